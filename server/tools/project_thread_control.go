package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"devspace/runner/api"
	"devspace/server/project"
)

const defaultThreadRows = 50

var statusAfter = map[string]string{
	"pause": project.ThreadPaused, "archive": project.ThreadArchived, "complete": project.ThreadCompleted, "close": project.ThreadClosed,
}

var projectThreadControl = &tool{
	name: "project_thread_control", title: "Manage Threads", scopes: readScope, destructive: true, appOnly: true,
	description: "For the Project card: show and manage the user's private Threads. " +
		"pause, archive, complete and close end a Thread's commands; close also removes its clean worktree, with any ignored files. None completes a Task.",
	input: object(properties{
		"action":      oneOf("", "resolve", "list", "status", "activity", "pause", "archive", "complete", "close"),
		"projectRef":  name(""),
		"threadRef":   name(""),
		"operationId": operationID,
		"ifMatch":     number("The Thread's version.", 1, math.MaxInt32),
		"cursor":      name(""),
		"waitMs":      number("", 0, 20_000),
		"limit":       number("", 1, 100),
	}, "action"),
	run: typed(controlThread),
}

type threadInput struct {
	Action, ProjectRef, ThreadRef, OperationID, Cursor string
	IfMatch                                            int32
	WaitMs, Limit                                      int
}

func controlThread(ctx context.Context, c *call, in threadInput) (reply, error) {
	c.about(in.Action)
	c.entry.Detail = in.Action
	in.Limit = cmp.Or(in.Limit, defaultThreadRows)
	fields, handler := []string{"threadRef!", "operationId!", "ifMatch"}, changeThread
	switch in.Action {
	case "resolve":
		fields, handler = nil, resolveThread
	case "list":
		fields, handler = []string{"limit"}, listThreads
	case "status":
		fields, handler = []string{"threadRef!"}, threadStatus
	case "activity":
		fields, handler = []string{"threadRef", "cursor", "waitMs", "limit"}, threadActivity
	}
	if err := c.only("action "+in.Action, append(fields, "action", "projectRef")...); err != nil {
		return reply{}, err
	}
	return handler(ctx, c, in)
}

func resolveThread(ctx context.Context, c *call, _ threadInput) (reply, error) {
	ex, err := c.selected(ctx)
	if code := api.CodeOf(err); code == api.ExecutionRequired || code == api.HostSessionRequired {
		return reply{sentence: "This chat has no Thread.", data: map[string]any{"binding": "none"}}, nil
	} else if err != nil {
		return reply{}, err
	}
	thread, err := c.projects.Thread(ctx, c.caller, ex.ThreadRef)
	if err != nil {
		return reply{}, err
	}
	return reply{sentence: "Found this chat's Thread.", data: map[string]any{"binding": "resolved", "thread": thread, "titleTrust": "untrusted"}}, nil
}

func listThreads(ctx context.Context, c *call, in threadInput) (reply, error) {
	threads, err := c.projects.Threads(ctx, c.caller, in.ProjectRef, in.Limit)
	if err != nil {
		return reply{}, err
	}
	shown := itemsThatFit(threads, c.room())
	data := map[string]any{"threads": shown, "titleTrust": "untrusted"}
	if len(shown) < len(threads) {
		data["truncated"] = true
	}
	return reply{sentence: fmt.Sprintf("Found %s.", plural(len(shown), "Thread")), data: data}, nil
}

func threadStatus(ctx context.Context, c *call, in threadInput) (reply, error) {
	thread, err := c.projects.Thread(ctx, c.caller, in.ThreadRef)
	if err != nil {
		return reply{}, err
	}
	return reply{sentence: fmt.Sprintf("The Thread is %s.", thread.Status), data: map[string]any{"thread": thread, "titleTrust": "untrusted"}}, nil
}

func threadActivity(ctx context.Context, c *call, in threadInput) (reply, error) {
	at := struct {
		Thread string `json:"t"`
		After  int64  `json:"a"`
	}{Thread: in.ThreadRef}
	if in.Cursor != "" {
		if err := c.openCursor(c.caller.Actor, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	switch {
	case at.Thread == "":
		return reply{}, invalid("threadRef or cursor is required with action activity.")
	case in.ThreadRef != "" && in.ThreadRef != at.Thread:
		return reply{}, api.Errorf(api.InvalidCursor, "The cursor belongs to another Thread.")
	}
	events, more, err := c.projects.Activity(ctx, c.caller, at.Thread, at.After, in.Limit, time.Duration(in.WaitMs)*time.Millisecond)
	if err != nil {
		return reply{}, err
	}
	if shown := itemsThatFit(events, c.room()); len(shown) < len(events) {
		// An event that is too large by itself must still move the cursor on.
		events, more = events[:max(1, len(shown))], true
	}
	if len(events) > 0 {
		at.After = events[len(events)-1].Sequence
	}
	return reply{
		sentence: fmt.Sprintf("Found %s.", plural(len(events), "event")),
		data:     map[string]any{"events": events, "nextCursor": c.sealCursor(c.caller.Actor, at), "hasMore": more},
	}, nil
}

func changeThread(ctx context.Context, c *call, in threadInput) (reply, error) {
	change := project.ThreadChange{ThreadRef: in.ThreadRef, Status: statusAfter[in.Action]}
	change, replayed, err := c.projects.ChangeThread(ctx, c.caller, project.Intent{OperationID: in.OperationID, Arguments: in}, change, in.IfMatch)
	if err != nil {
		return reply{}, err
	}
	op := committed(in.OperationID, replayed)
	return reply{
		sentence: op.say(fmt.Sprintf("The Thread is %s.", change.Status)),
		data:     map[string]any{"threadRef": change.ThreadRef, "status": change.Status, "operation": op},
	}, nil
}
