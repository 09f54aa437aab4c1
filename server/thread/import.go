package thread

import (
	"context"
	"fmt"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
)

// ImportTask stores a Task that was saved elsewhere, unless its ref is known: that one may have been saved since.
// A Task that breaks a limit gets an *api.Error.
func ImportTask(ctx context.Context, q *store.Queries, task store.ImportTaskParams) (added bool, err error) {
	if err := q.LockProject(ctx, task.ProjectRef); err != nil {
		return false, fmt.Errorf("lock a Project: %w", err)
	}
	if _, err := q.TaskByRef(ctx, task.Ref); !core.NoRows(err) {
		return false, err
	}
	if err := (Progress{Title: task.Title, Text: task.Progress}).CheckSize(); err != nil {
		return false, err
	}
	count, err := q.CountTasks(ctx, store.CountTasksParams{ProjectRef: task.ProjectRef, Status: task.Status})
	switch {
	case err != nil:
		return false, fmt.Errorf("count a Project's Tasks: %w", err)
	case task.Status == TaskResumable && count >= MaxResumableTasks:
		return false, api.Errorf(api.TaskCapacity,
			"Its Project has %d resumable Tasks, which is the limit: complete some, and import again.", MaxResumableTasks)
	case task.Status == TaskCompleted && count >= maxCompletedTasks:
		return false, api.Errorf(api.TaskCapacity, "A Project keeps only %d completed Tasks.", maxCompletedTasks)
	}
	return true, q.ImportTask(ctx, task)
}
