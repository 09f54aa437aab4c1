package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"devspace/server/thread"
)

var saveProgress = &tool{
	name: "save_progress", title: "Save progress", scopes: readScope,
	description: "Save this chat's work as a Task that a later chat can resume. Not needed for work that is " +
		"finished in one chat. Each save replaces the last, so write all that a reader without this chat needs: " +
		"goal, what is done, what was tested, the next step. Leave out secrets. Save with status completed when a " +
		"saved Task is finished.",
	input: object(properties{
		"operationId": operationID,
		// The limits on these two have an error code of their own.
		"title":    {Type: "string", Description: "Up to 256 bytes.", maxBytes: math.MaxInt},
		"progress": {Type: "string", Description: "Up to 8 KiB.", maxBytes: math.MaxInt},
		"ifMatch":  number("Default: the version that this chat last saw.", 0, math.MaxInt32),
		"status":   oneOf("", thread.TaskResumable, thread.TaskCompleted),
	}, "operationId", "title", "progress"),
	replies: []any{saveReply{}},
	run:     typed(saveTask),
}

type saveReply struct {
	Task      thread.SavedTask `json:"task"`
	Operation *operationReply  `json:"operation"`
}

type saveInput struct {
	OperationID, Title, Progress, Status string
	IfMatch                              int32
}

func saveTask(ctx context.Context, c *call, in saveInput) (reply, error) {
	c.setSubject(in.Title)
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	status := cmp.Or(in.Status, thread.TaskResumable)
	progress := thread.Progress{Title: in.Title, Text: in.Progress, Status: status, IfMatch: in.IfMatch}
	progress.UseVersionSeen = c.arguments["ifMatch"] == nil
	if err := cmp.Or(progress.CheckSize(), c.projects.CheckServed(ctx, ex.Project)); err != nil {
		return reply{}, err
	}
	done, err := c.projects.Threads.Save(ctx, ex.Execution, in.OperationID, progress)
	op := committed(in.OperationID, done.Replayed)
	sentence := fmt.Sprintf("Saved version %d of the Task, as %s.", done.Result.Version, done.Result.Status)
	return reply{sentence: op.markReplay(sentence), data: saveReply{done.Result, op}}, err
}
