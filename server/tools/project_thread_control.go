package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/operation"
	"devspace/server/thread"
)

const defaultThreadRows = 50

var statusAfter = map[string]string{
	"pause": thread.Paused, "archive": thread.Archived,
	"complete": thread.Completed, "close": thread.Closed,
}

var projectThreadControl = &tool{
	name: "project_thread_control", title: "Manage Threads", scopes: readScope, destructive: true, appOnly: true,
	description: "For the Project card: show and manage the user's private Threads. " +
		"pause, archive, complete and close end a Thread's commands; " +
		"close also removes its clean worktree, with any ignored files. None completes a Task.",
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
	replies: []any{threadReply{}, activityReply{}, threadChangeReply{}},
	run:     typed(controlThread),
}

// threadReply answers resolve, list and status.
type threadReply struct {
	Binding    string          `json:"binding,omitempty"`
	Thread     *thread.Thread  `json:"thread,omitempty"`
	Threads    []thread.Thread `json:"threads,omitzero"`
	Truncated  bool            `json:"truncated,omitempty"`
	TitleTrust string          `json:"titleTrust,omitempty"`
}

type activityReply struct {
	Events     []thread.Event `json:"events"`
	NextCursor string         `json:"nextCursor"`
	HasMore    bool           `json:"hasMore"`
}

type threadChangeReply struct {
	thread.Change
	Operation *operationReply `json:"operation"`
}

type threadInput struct {
	Action, ProjectRef, ThreadRef, OperationID, Cursor string
	IfMatch                                            int32
	WaitMs, Limit                                      int
}

func controlThread(ctx context.Context, c *call, in threadInput) (reply, error) {
	c.setSubject(in.Action)
	c.entry.Detail = in.Action
	in.Limit = cmp.Or(in.Limit, defaultThreadRows)
	fields, handle := []string{"threadRef!", "operationId!", "ifMatch"}, changeThread
	switch in.Action {
	case "resolve":
		fields, handle = nil, resolveThread
	case "list":
		fields, handle = []string{"limit"}, listThreads
	case "status":
		fields, handle = []string{"threadRef!"}, threadStatus
	case "activity":
		fields, handle = []string{"threadRef", "cursor", "waitMs", "limit"}, threadActivity
	}
	if err := c.allowOnly("action "+in.Action, append(fields, "action", "projectRef")...); err != nil {
		return reply{}, err
	}
	return handle(ctx, c, in)
}

func resolveThread(ctx context.Context, c *call, _ threadInput) (reply, error) {
	ex, err := c.selected(ctx)
	if code := api.CodeOf(err); code == api.ExecutionRequired || code == api.HostSessionRequired {
		return reply{sentence: "This chat has no Thread.", data: threadReply{Binding: "none"}}, nil
	} else if err != nil {
		return reply{}, err
	}
	data, err := describeThread(ctx, c, ex.ThreadRef)
	data.Binding = "resolved"
	return reply{sentence: "Found this chat's Thread.", data: data}, err
}

func listThreads(ctx context.Context, c *call, in threadInput) (reply, error) {
	threads, err := c.projects.OwnThreads(ctx, c.caller, in.ProjectRef, in.Limit)
	shown := clip.Items(threads, c.room())
	data := threadReply{Threads: shown, Truncated: len(shown) < len(threads), TitleTrust: untrusted}
	return reply{sentence: fmt.Sprintf("Found %s.", plural(len(shown), "Thread")), data: data}, err
}

func threadStatus(ctx context.Context, c *call, in threadInput) (reply, error) {
	data, err := describeThread(ctx, c, in.ThreadRef)
	return reply{sentence: fmt.Sprintf("The Thread is %s.", data.Thread.Status), data: data}, err
}

func describeThread(ctx context.Context, c *call, ref string) (threadReply, error) {
	row, _, err := c.projects.OwnThread(ctx, c.caller, ref)
	shown := thread.FromRow(row)
	if err == nil {
		_, shown.Checkpoint, err = thread.ProgressOf(ctx, c.projects.Queries, row)
	}
	return threadReply{Thread: &shown, TitleTrust: untrusted}, err
}

func threadActivity(ctx context.Context, c *call, in threadInput) (reply, error) {
	at := struct {
		Thread string `json:"t"`
		After  int64  `json:"a"`
	}{Thread: in.ThreadRef}
	if in.Cursor != "" {
		if err := c.parseCursor(c.caller.Actor, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	switch {
	case at.Thread == "":
		return reply{}, invalid("threadRef or cursor is required with action activity.")
	case in.ThreadRef != "" && in.ThreadRef != at.Thread:
		return reply{}, api.Errorf(api.InvalidCursor, "The cursor belongs to another Thread.")
	}
	if _, _, err := c.projects.OwnThread(ctx, c.caller, at.Thread); err != nil {
		return reply{}, err
	}
	wait := time.Duration(in.WaitMs) * time.Millisecond
	events, more, err := c.projects.Threads.Events(ctx, at.Thread, at.After, in.Limit, wait)
	if err != nil {
		return reply{}, err
	}
	if shown := clip.Items(events, c.room()); len(shown) < len(events) {
		// An event that is too large by itself must still move the cursor on.
		events, more = events[:max(1, len(shown))], true
	}
	if len(events) > 0 {
		at.After = events[len(events)-1].Sequence
	}
	data := activityReply{events, c.makeCursor(c.caller.Actor, at), more}
	return reply{sentence: fmt.Sprintf("Found %s.", plural(len(events), "event")), data: data}, nil
}

func changeThread(ctx context.Context, c *call, in threadInput) (reply, error) {
	intent := operation.Intent{OperationID: in.OperationID, Arguments: in}
	change := thread.Change{ThreadRef: in.ThreadRef, Status: statusAfter[in.Action]}
	done, err := c.projects.ChangeThread(ctx, c.caller, intent, change, in.IfMatch)
	op := committed(in.OperationID, done.Replayed)
	sentence := fmt.Sprintf("The Thread is %s.", done.Result.Status)
	return reply{sentence: op.markReplay(sentence), data: threadChangeReply{done.Result, op}}, err
}
