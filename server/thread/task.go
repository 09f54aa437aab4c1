package thread

import (
	"context"
	"fmt"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/core"
	"devspace/server/operation"
)

// The states of a Task.
const (
	TaskResumable = "resumable"
	TaskCompleted = "completed"
)

const (
	maxTitleBytes     = 256
	maxProgressBytes  = 8 << 10
	maxTaskJSONBytes  = 12_000
	maxCompletedTasks = 80

	eventProgressSaved = "progress_saved"
)

// MaxResumableTasks is how many unfinished Tasks a Project may have.
const MaxResumableTasks = 20

var saveKind = operation.Register(operation.Kind{Name: "save_progress"})

// TaskSummary names a Task without its progress. The title is untrusted.
type TaskSummary struct {
	TaskRef   string    `json:"taskRef"`
	Title     string    `json:"title"`
	Version   int32     `json:"version"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// Progress is what a chat saves. IfMatch is the Task's version, or zero before it exists.
type Progress struct {
	Title, Text, Status string
	IfMatch             int32
	// UseVersionSeen replaces IfMatch with the version that the chat last saw.
	// It is no part of the operation's digest, so that a save made to an earlier release still replays.
	UseVersionSeen bool `json:"-"`
}

// SavedTask is the result of a save.
type SavedTask struct {
	TaskRef string `json:"taskRef"`
	Status  string `json:"status"`
	Version int32  `json:"version"`
}

func savedTask(task store.Task) SavedTask { return SavedTask{task.Ref, task.Status, task.Version} }

// CompletedError refuses to change or resume a completed Task.
func CompletedError() error {
	return api.Errorf(api.TaskCompleted, "This Task was completed, and can no longer be changed or resumed.")
}

// ResumableTasks lists a Project's unfinished Tasks, the newest first.
func (s *Store) ResumableTasks(ctx context.Context, projectRef string) ([]TaskSummary, error) {
	rows, err := s.Queries.ResumableTasks(ctx, projectRef)
	tasks := make([]TaskSummary, len(rows))
	for i, row := range rows {
		tasks[i] = TaskSummary{row.Ref, row.Title, row.Version, core.ShortTime(row.UpdatedAt)}
	}
	return tasks, err
}

// Save creates or updates the execution's one Task. The caller has called progress.CheckSize.
func (s *Store) Save(
	ctx context.Context, ex store.Execution, operationID string, progress Progress,
) (operation.Done[SavedTask], error) {
	defer s.Changed.Broadcast(ex.ThreadRef)
	intent := operation.Intent{OperationID: operationID, Arguments: progress}
	return operation.Once(ctx, s.Ledger, saveKind, ex.ID, intent, func(op store.Operation) (saved SavedTask, err error) {
		op.ProjectRef, op.ExecutionID = ex.ProjectRef, &ex.ID
		err = s.Transact(ctx, func(q *store.Queries) error {
			if saved, err = save(ctx, q, ex, progress); err != nil {
				return err
			}
			return operation.Commit(ctx, q, op, saved)
		})
		return saved, err
	})
}

// CheckSize refuses progress that would not fit the first page of a chat that resumes it.
func (p Progress) CheckSize() error {
	asJSON := clip.JSONSize(map[string]string{"title": p.Title, "progress": p.Text})
	for _, part := range []struct {
		name        string
		size, limit int
	}{
		{"The title", len(p.Title), maxTitleBytes},
		{"The progress", len(p.Text), maxProgressBytes},
		{"Written as JSON, the Task", asJSON, maxTaskJSONBytes},
	} {
		if part.size > part.limit {
			return api.Errorf(api.TaskTooLarge, "%s has %d bytes, and the limit is %d.", part.name, part.size, part.limit)
		}
	}
	return nil
}

func save(ctx context.Context, q *store.Queries, ex store.Execution, progress Progress) (saved SavedTask, err error) {
	// Saves in a Project take turns, so that two cannot pass the same check of a version or a limit.
	if err := q.LockProject(ctx, ex.ProjectRef); err != nil {
		return saved, err
	}
	now, err := q.ExecutionByID(ctx, ex.ID) // another save may have come first
	if err != nil {
		return saved, err
	}
	task, err := taskOf(ctx, q, now.Execution)
	if err != nil {
		return saved, err
	}
	if progress.UseVersionSeen {
		progress.IfMatch = now.Execution.TaskVersionSeen
	}
	if err := checkSave(ctx, q, task, progress); err != nil {
		return saved, err
	}
	saved = SavedTask{TaskRef: task.Ref, Status: progress.Status, Version: task.Version + 1}
	if err := q.SaveTask(ctx, store.SaveTaskParams{
		Ref: task.Ref, ProjectRef: ex.ProjectRef, Title: progress.Title, Progress: progress.Text,
		Status: saved.Status, Version: saved.Version, Worktree: ex.Worktree,
	}); err != nil {
		return saved, err
	}
	adopt := store.AdoptTaskParams{ExecutionID: ex.ID, TaskRef: &task.Ref, TaskVersion: saved.Version, Title: progress.Title}
	if err := q.AdoptTask(ctx, adopt); err != nil {
		return saved, err
	}
	trim := store.TrimCompletedTasksParams{ProjectRef: ex.ProjectRef, Keep: maxCompletedTasks}
	if err := q.TrimCompletedTasks(ctx, trim); err != nil {
		return saved, err
	}
	if err := AddCheckpoint(ctx, q, ex.ThreadRef, eventProgressSaved, saved); err != nil {
		return saved, err
	}
	work := store.TouchChatWorkParams{ExecutionID: ex.ID, TaskRef: &task.Ref, Title: &progress.Title}
	return saved, q.TouchChatWork(ctx, work)
}

// taskOf returns the execution's Task, or a new one at version 0.
func taskOf(ctx context.Context, q *store.Queries, ex store.Execution) (store.Task, error) {
	if ex.TaskRef == nil {
		return store.Task{Ref: newRef("task"), ProjectRef: ex.ProjectRef}, nil
	}
	task, err := q.TaskByRef(ctx, *ex.TaskRef)
	if core.NoRows(err) || task.Status == TaskCompleted { // to a chat, a deleted Task is a completed one
		return task, CompletedError()
	}
	return task, err
}

func checkSave(ctx context.Context, q *store.Queries, task store.Task, progress Progress) error {
	conflict := func(message, advice string) error {
		return api.Errorf(api.TaskRevisionConflict, "%s", message).Advise(advice).With("currentVersion", task.Version)
	}
	switch {
	case progress.IfMatch == task.Version:
	case task.Version == 0:
		return conflict("This chat has saved no Task yet.", "Call again without ifMatch.")
	case progress.IfMatch == 0:
		return conflict("This chat's Task exists, so ifMatch is needed.",
			"Call again with the version that you last saw as ifMatch.")
	default:
		return conflict(fmt.Sprintf("The Task was saved again since version %d.", progress.IfMatch),
			"Read it with project_control hydrate, merge, and call again with currentVersion as ifMatch.")
	}
	if task.Version > 0 || progress.Status == TaskCompleted {
		return nil
	}
	resumable, err := q.ResumableTasks(ctx, task.ProjectRef)
	if err == nil && len(resumable) >= MaxResumableTasks {
		return api.Errorf(api.TaskCapacity, "The Project has %d resumable Tasks, which is the limit.", MaxResumableTasks).
			With("oldestTaskRef", resumable[len(resumable)-1].Ref)
	}
	return err
}

// ImportTask stores a Task that was saved elsewhere, unless its ref is known: that one may have been saved since.
// A Task that breaks a limit gets an *api.Error.
func ImportTask(ctx context.Context, q *store.Queries, task store.SaveTaskParams) (added bool, err error) {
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
	return true, q.SaveTask(ctx, task)
}
