package project

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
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
	maxResumableTasks = 20
	maxCompletedTasks = 80
)

// TaskSummary names a Task without giving its progress. The title is untrusted.
type TaskSummary struct {
	TaskRef   string    `json:"taskRef"`
	Title     string    `json:"title"`
	Version   int32     `json:"version"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// Progress is what a chat saves. IfMatch is zero before its Task exists.
type Progress struct {
	Title   string
	Text    string
	Status  string
	IfMatch int32
}

// SavedTask is the receipt of a save.
type SavedTask struct {
	TaskRef string `json:"taskRef"`
	Status  string `json:"status"`
	Version int32  `json:"version"`
}

func taskCompleted() *api.Error {
	return api.Errorf(api.TaskCompleted, "This Task was completed, and can no longer be changed or resumed.")
}

func (s *Service) resumableTasks(ctx context.Context, projectRef string) ([]TaskSummary, error) {
	rows, err := s.queries.ResumableTasks(ctx, projectRef)
	tasks := make([]TaskSummary, len(rows))
	for i, row := range rows {
		tasks[i] = TaskSummary{TaskRef: row.Ref, Title: row.Title, Version: row.Version, UpdatedAt: shown(row.UpdatedAt)}
	}
	return tasks, err
}

// shown drops digits of a time that would only cost the model tokens.
func shown(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// Save creates or updates the execution's one Task.
func (s *Service) Save(ctx context.Context, ex *Execution, intent Intent, progress Progress) (saved SavedTask, replayed bool, err error) {
	if err := progress.checkSize(); err != nil {
		return saved, false, err
	}
	if err := s.checkServed(ctx, ex.Project); err != nil {
		return saved, false, err
	}
	op, err := s.newOperation(ex.ID, kindSave, ex.ProjectRef, intent)
	if err != nil {
		return saved, false, err
	}
	op.ExecutionID = &ex.ID
	defer s.news.signal(ex.ThreadRef)
	return once(ctx, s, op, func() (SavedTask, error) {
		err := s.transact(ctx, func(q *store.Queries) (err error) {
			if saved, err = save(ctx, q, ex, progress); err != nil {
				return err
			}
			return record(ctx, q, op, saved)
		})
		return saved, err
	})
}

func (p Progress) checkSize() error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]string{"title": p.Title, "progress": p.Text}); err != nil {
		return err
	}
	for _, part := range []struct {
		name        string
		size, limit int
	}{
		{"The title", len(p.Title), maxTitleBytes},
		{"The progress", len(p.Text), maxProgressBytes},
		{"Written as JSON, the Task", text.Len() - len("\n"), maxTaskJSONBytes},
	} {
		if part.size > part.limit {
			return api.Errorf(api.TaskTooLarge, "%s has %d bytes, and the limit is %d.", part.name, part.size, part.limit)
		}
	}
	return nil
}

func save(ctx context.Context, q *store.Queries, ex *Execution, progress Progress) (SavedTask, error) {
	// One save at a time in a Project, so that its limits and versions hold.
	if err := q.LockProject(ctx, ex.ProjectRef); err != nil {
		return SavedTask{}, err
	}
	task, err := currentTask(ctx, q, ex)
	if err != nil {
		return SavedTask{}, err
	}
	if err := admitSave(ctx, q, task, progress); err != nil {
		return SavedTask{}, err
	}
	saved := SavedTask{TaskRef: task.Ref, Status: progress.Status, Version: task.Version + 1}
	if err := q.SaveTask(ctx, store.SaveTaskParams{
		Ref: task.Ref, ProjectRef: ex.ProjectRef, Title: progress.Title, Progress: progress.Text,
		Status: saved.Status, Version: saved.Version, Worktree: ex.Worktree,
	}); err != nil {
		return saved, err
	}
	if err := q.AdoptTask(ctx, store.AdoptTaskParams{ExecutionID: ex.ID, TaskRef: &task.Ref, Title: progress.Title}); err != nil {
		return saved, err
	}
	if err := q.TrimCompletedTasks(ctx, store.TrimCompletedTasksParams{ProjectRef: ex.ProjectRef, Keep: maxCompletedTasks}); err != nil {
		return saved, err
	}
	return saved, checkpoint(ctx, q, ex.ThreadRef, eventProgressSaved, saved)
}

// currentTask gives the execution's Task as it is now, or a new one at version 0.
func currentTask(ctx context.Context, q *store.Queries, ex *Execution) (store.Task, error) {
	now, err := q.ExecutionByID(ctx, ex.ID)
	if err != nil || now.Execution.TaskRef == nil {
		return store.Task{Ref: newRef("task"), ProjectRef: ex.ProjectRef}, err
	}
	task, err := q.TaskByRef(ctx, *now.Execution.TaskRef)
	if absent(err) || task.Status == TaskCompleted { // only completed Tasks are ever dropped
		return task, taskCompleted()
	}
	return task, err
}

func admitSave(ctx context.Context, q *store.Queries, task store.Task, progress Progress) error {
	conflict := func(message, advice string) error {
		return api.Errorf(api.TaskRevisionConflict, "%s", message).Advise(advice).With("currentVersion", task.Version)
	}
	switch {
	case progress.IfMatch == task.Version:
	case task.Version == 0:
		return conflict("This chat has saved no Task yet.", "Call again without ifMatch.")
	case progress.IfMatch == 0:
		return conflict("This chat's Task exists, so ifMatch is needed.", "Call again with the version that you last saw as ifMatch.")
	default:
		return conflict("The Task was saved again since that version.",
			"Read it with project_control hydrate, merge, and call again with currentVersion as ifMatch.")
	}
	if task.Version > 0 || progress.Status == TaskCompleted {
		return nil
	}
	resumable, err := q.ResumableTasks(ctx, task.ProjectRef)
	if err == nil && len(resumable) >= maxResumableTasks {
		return api.Errorf(api.TaskCapacity, "The Project has %d resumable Tasks, which is the limit.", maxResumableTasks).
			With("oldestTaskRef", resumable[len(resumable)-1].Ref)
	}
	return err
}
