package tools

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"devspace/server/project"
)

var saveProgress = &tool{
	name: "save_progress", title: "Save progress", scopes: readScope,
	description: "Save this chat's work as a Task that a later chat can resume. Each save replaces the last, so write all that a reader " +
		"without this chat needs: goal, what is done, what was tested, the next step. Leave out secrets. Save with status completed when the work is finished.",
	input: object(properties{
		"operationId": operationID,
		// The limits on these two have an error code of their own.
		"title":    {Type: "string", Description: "Up to 256 bytes.", maxBytes: math.MaxInt},
		"progress": {Type: "string", Description: "Up to 8 KiB.", maxBytes: math.MaxInt},
		"ifMatch":  number("The Task's current version. Leave out on the first save.", 0, math.MaxInt32),
		"status":   oneOf("", project.TaskResumable, project.TaskCompleted),
	}, "operationId", "title", "progress"),
	run: typed(saveTask),
}

type saveInput struct {
	OperationID, Title, Progress, Status string
	IfMatch                              int32
}

func saveTask(ctx context.Context, c *call, in saveInput) (reply, error) {
	c.about(in.Title)
	ex, err := c.briefed(ctx)
	if err != nil {
		return reply{}, err
	}
	progress := project.Progress{Title: in.Title, Text: in.Progress, Status: cmp.Or(in.Status, project.TaskResumable), IfMatch: in.IfMatch}
	task, replayed, err := c.projects.Save(ctx, ex, project.Intent{OperationID: in.OperationID, Arguments: progress}, progress)
	if err != nil {
		return reply{}, err
	}
	op := committed(in.OperationID, replayed)
	return reply{
		sentence: op.say(fmt.Sprintf("Saved version %d of the Task, as %s.", task.Version, task.Status)),
		data:     map[string]any{"task": task, "operation": op},
	}, nil
}
