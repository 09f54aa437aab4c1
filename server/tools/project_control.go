package tools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/uuid"

	"devspace/oauth"
	"devspace/runner/api/clip"
	"devspace/server/command"
	"devspace/server/operation"
	"devspace/server/project"
	"devspace/server/thread"
)

var projectControl = &tool{
	name: "project_control", title: "Open a Project", scopes: readScope,
	description: "open: start fresh work, with an overview of the Project; needed only for a worktree, to switch " +
		"Projects, or to run a command before any read. resume: go on with a saved Task; its summary may be out of " +
		"date. hydrate: get the instructions and saved Task again, or with cursor their next page; tools wait for " +
		"the last page. interrupt: end all of this chat's commands, and those that a resumed Task left running.",
	input: object(properties{
		"action":      oneOf("", "open", "resume", "hydrate", "interrupt"),
		"operationId": {Type: "string", Description: "Optional.", maxBytes: operationID.maxBytes},
		"projectRef":  name("A Project's ref or label. Optional when there is one Project."),
		"taskRef":     name("For resume. Leave it out unless you know it: an only Task is resumed, and several are listed."),
		"checkoutKind": oneOf("For open. worktree works on a new Git branch from HEAD, apart from the user's files.",
			thread.InCheckout, thread.InWorktree),
		"cursor": name("For hydrate."),
	}, "action"),
	replies: []any{pageReply{}, interruptReply{}},
	run:     typed(controlProject),
}

type pageReply struct {
	project.Page
	LeftRunning []command.LeftRunning `json:"leftRunning,omitempty"`
	NextCursor  string                `json:"nextCursor,omitempty"`
	Operation   *operationReply       `json:"operation,omitempty"`
}

type interruptReply struct {
	Interrupted int             `json:"interrupted"`
	Operation   *operationReply `json:"operation,omitempty"`
}

type controlInput struct {
	Action, OperationID, ProjectRef, TaskRef, CheckoutKind, Cursor string
}

func controlProject(ctx context.Context, c *call, in controlInput) (reply, error) {
	c.setSubject(in.Action)
	c.entry.Detail = in.Action
	fields, handle := []string(nil), interrupt
	switch in.Action {
	case "open":
		in.CheckoutKind = cmp.Or(in.CheckoutKind, thread.InCheckout)
		fields, handle = []string{"projectRef", "checkoutKind"}, selectProject
	case "resume":
		fields, handle = []string{"taskRef", "projectRef"}, selectProject
	case "hydrate":
		fields, handle = []string{"cursor"}, hydrate
	}
	if err := c.allowOnly("action "+in.Action, append(fields, "action", "operationId")...); err != nil {
		return reply{}, err
	}
	return handle(ctx, c, in)
}

func selectProject(ctx context.Context, c *call, in controlInput) (reply, error) {
	choice := project.Choice{ProjectRef: in.ProjectRef, TaskRef: in.TaskRef, Resume: in.Action == "resume"}
	if choice.Worktree = in.CheckoutKind == thread.InWorktree; choice.Worktree {
		if err := c.caller.RequireScopes(oauth.ScopeRead, oauth.ScopeWrite); err != nil {
			return reply{}, err
		}
	}
	intent := operation.Intent{OperationID: in.OperationID, Arguments: in}
	selection, err := c.projects.Select(ctx, c.caller, intent, choice)
	if err != nil {
		return reply{}, err
	}
	c.setExecution(selection.Execution)
	var left []command.LeftRunning
	if choice.Resume && c.caller.HasScope(oauth.ScopeExecute) {
		if left, err = c.commands.Inherit(ctx, selection.Execution); err != nil {
			return reply{}, operation.AfterEffect(err)
		}
	}
	return replyWithPage(c, selection.Page, committed(in.OperationID, selection.Replayed), left...), nil
}

func hydrate(ctx context.Context, c *call, in controlInput) (reply, error) {
	ex, err := c.selected(ctx)
	if err != nil {
		return reply{}, err
	}
	var at project.PagePosition
	if in.Cursor != "" {
		if err := c.parseCursor(ex.ID, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	page, err := c.projects.Hydrate(ctx, c.caller, ex, at)
	if err != nil {
		return reply{}, err
	}
	return replyWithPage(c, page, nil), nil
}

func replyWithPage(c *call, page project.Page, op *operationReply, left ...command.LeftRunning) reply {
	data := pageReply{Page: page, Operation: op}
	sentence := "The Project is open and its tools are ready."
	if page.Next != nil {
		data.NextCursor = c.makeCursor(c.execution.ID, page.Next)
		sentence = "More instructions follow: call project_control with action hydrate and nextCursor before any other tool."
	}
	if page.Project != nil && page.Project.Commands == project.CommandsNotApproved {
		sentence += " Running commands was not approved. If the work needs it, ask the user to connect DevSpace again " +
			"and allow running commands on the approval page."
	}
	if page.Project != nil && page.Project.SecretsHidden {
		sentence += " Secrets show as [hidden-secret:…], to prevent accidents; the files and commands have the real text. " +
			"A marker may be in a hunk's old lines, but never in new text."
	}
	if len(left) > 0 {
		data.LeftRunning = clip.Items(left, c.room()-clip.JSONSize(page))
		sentence += fmt.Sprintf(" Earlier work on this Task left %s running (leftRunning), "+
			"which action interrupt also ends.", plural(len(left), "command"))
	}
	return reply{sentence: op.markReplay(sentence), data: data}
}

func interrupt(ctx context.Context, c *call, in controlInput) (reply, error) {
	if err := c.caller.RequireScopes(processScopes...); err != nil {
		return reply{}, err
	}
	ex, err := c.selected(ctx)
	if err != nil {
		return reply{}, err
	}
	done, err := c.commands.Interrupt(ctx, ex, cmp.Or(in.OperationID, uuid.NewString()))
	if err != nil {
		return reply{}, err
	}
	c.audited = !done.Replayed
	op := committed(in.OperationID, done.Replayed)
	sentence := fmt.Sprintf("Interrupted %s.", plural(done.Result.Interrupted, "command"))
	if done.Result.AllExited && done.Result.Interrupted > 0 {
		sentence += " Every process has exited, so there is no need to check."
	}
	return reply{sentence: op.markReplay(sentence), data: interruptReply{done.Result.Interrupted, op}}, nil
}
