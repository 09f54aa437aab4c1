package project

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/operation"
	"devspace/server/thread"
)

// selectKind is an open or a resume. It is pending only while a worktree is being made,
// which for a large repository can take several calls, so the sweeper leaves it alone for a while.
var selectKind = operation.Register(operation.Kind{
	Name: "select", Ordered: true, Recover: removeUnfinishedWorktree, RecoverAfter: 10 * time.Minute,
})

// Choice is what a chat asks to work on: a saved Task if Resume is set, and otherwise a Project.
// Without TaskRef, the Task is the Project's only unfinished one.
type Choice struct {
	ProjectRef, TaskRef string
	Resume, Worktree    bool
}

// Selection is an execution that a chat has just selected, with its first page.
type Selection struct {
	Execution *Execution
	Page      Page
	Replayed  bool
}

// Select makes an execution for the caller's chat and selects it. A replay selects the same one again.
// An intent without an id is never replayed, but a repeat of it still finishes the worktree that it began.
func (s *Service) Select(ctx context.Context, caller Caller, intent operation.Intent, choice Choice) (Selection, error) {
	if err := caller.requireChat(); err != nil {
		return Selection{}, err
	}
	op, unlock, err := s.Ledger.Begin(ctx, selectKind, caller.Chat, intent)
	if err != nil {
		return Selection{}, err
	}
	defer unlock()
	found, err := s.Ledger.Find(ctx, op)
	switch {
	case err != nil, found == nil:
	case found.Phase != operation.Pending:
		return s.selectAgain(ctx, caller, found, op)
	case bytes.Equal(found.Digest, op.Digest):
		op = *found // its worktree may be half made, and is finished under the same name
	default:
		_, err = s.Ledger.Recover(ctx, *found)
	}
	if err != nil {
		return Selection{}, err
	} else if choice.Resume {
		return s.resume(ctx, caller, op, choice)
	}
	return s.open(ctx, caller, op, choice)
}

func (s *Service) selectAgain(
	ctx context.Context, caller Caller, finished *store.Operation, op store.Operation,
) (Selection, error) {
	id, err := operation.Replay[string](finished, op)
	if err != nil {
		return Selection{}, err
	}
	ex, err := s.ExecutionByID(ctx, id)
	if core.NoRows(err) || (err == nil && ex.EndedAt != nil) {
		return Selection{}, api.Errorf(api.ExecutionRequired, "The work that this operationId began has ended.").
			Advise("Open or resume again with a new operationId.")
	} else if err != nil {
		return Selection{}, err
	}
	ex.Workspace.HideSecrets = caller.Grant.HideSecrets
	page, err := s.Hydrate(ctx, caller, ex, PagePosition{})
	if err != nil {
		return Selection{}, err
	}
	return Selection{Execution: ex, Page: page, Replayed: true},
		s.Queries.SelectExecution(ctx, store.SelectExecutionParams{Key: caller.Chat, ExecutionID: id})
}

func (s *Service) open(ctx context.Context, caller Caller, op store.Operation, choice Choice) (Selection, error) {
	listing, err := s.Choose(ctx, caller, choice.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	op.ProjectRef = listing.ProjectRef
	ex := s.draftExecution(caller, listing.project)
	if choice.Worktree {
		if err := s.RequireUnpaused(ctx, caller); err != nil {
			return Selection{}, err
		}
		if _, err := s.Hub.Runner(ex.Project.Runner); err != nil {
			return Selection{}, err
		}
		// The worktree is named after the pending operation, so that a retry or the sweeper finds it after a crash.
		if op.ID == 0 {
			if _, err := operation.Insert(ctx, s.Queries, &op); err != nil {
				return Selection{}, err
			}
		}
		if err := ex.useWorktree(ctx, op.Attempt); err != nil {
			return Selection{}, err
		}
	}
	return s.commitSelection(ctx, caller, op, ex, func(q *store.Queries) error {
		return thread.Create(ctx, q, caller.Actor, &ex.Execution, listing.Label)
	})
}

func (s *Service) resume(ctx context.Context, caller Caller, op store.Operation, choice Choice) (Selection, error) {
	ref, err := s.refOf(ctx, caller, choice.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	if choice.TaskRef == "" {
		if choice.TaskRef, err = s.onlyTask(ctx, caller, choice.ProjectRef); err != nil {
			return Selection{}, err
		}
	}
	task, err := s.Queries.TaskByRef(ctx, choice.TaskRef)
	switch {
	case core.NoRows(err), err == nil && (!caller.hasProject(task.ProjectRef) || ref != "" && ref != task.ProjectRef):
		return Selection{}, api.Errorf(api.TaskNotFound, "No approved Project has a Task with that taskRef.")
	case err != nil:
		return Selection{}, err
	case task.Status != thread.TaskResumable:
		return Selection{}, thread.CompletedError()
	}
	project, err := s.Queries.ProjectByRef(ctx, task.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	ex := s.draftExecution(caller, project)
	op.ProjectRef, ex.TaskRef = project.Ref, &task.Ref
	if task.Worktree != nil && caller.HasScope(oauth.ScopeWrite) {
		if err := s.RequireUnpaused(ctx, caller); err != nil { // it would take the worktree from another chat
			return Selection{}, err
		}
		unlock, err := s.Locks.Lock(ctx, *task.Worktree)
		if err != nil {
			return Selection{}, err
		}
		defer unlock()
		if err := ex.useWorktree(ctx, *task.Worktree); err != nil {
			return Selection{}, err
		}
		defer s.RequestReconcile() // to stop the commands of the chat that had the worktree before
	}
	return s.commitSelection(ctx, caller, op, ex, func(q *store.Queries) error {
		// With this lock, a save or a change of the Thread's status comes wholly before or after.
		if err := q.LockProject(ctx, project.Ref); err != nil {
			return err
		}
		if err := EndExecutionsInWorktree(ctx, q, ex.Worktree); err != nil {
			return err
		}
		return thread.Resume(ctx, q, caller.Actor, &ex.Execution, task)
	})
}

// onlyTask returns the ref of a Project's one unfinished Task. It never chooses among several.
func (s *Service) onlyTask(ctx context.Context, caller Caller, projectRef string) (string, error) {
	listing, err := s.Choose(ctx, caller, projectRef)
	if err != nil {
		return "", err
	}
	tasks, err := s.Threads.ResumableTasks(ctx, listing.ProjectRef)
	switch {
	case err != nil:
		return "", err
	case len(tasks) == 0:
		return "", api.Errorf(api.TaskNotFound, "The Project has no unfinished Task.").
			Advise("Tell the user so, or begin new work with action open.")
	case len(tasks) > 1:
		return "", api.Errorf(api.TaskNotFound, "The Project has %d unfinished Tasks, and no taskRef was given.", len(tasks)).
			With("tasks", tasks).With("taskTrust", "untrusted").
			Advise("Resume the one that the user means, by its taskRef.")
	}
	return tasks[0].TaskRef, nil
}

// draftExecution returns a new execution that is not stored yet.
func (s *Service) draftExecution(caller Caller, project store.Project) *Execution {
	row := store.Execution{ID: uuid.NewString(), GrantID: caller.Grant.ID, ProjectRef: project.Ref}
	ex := &Execution{Execution: row, Project: project, Workspace: workspace(s.Env, project, row.ID, ""), service: s}
	ex.Workspace.Chat = caller.Chat
	ex.Workspace.HideSecrets = caller.Grant.HideSecrets
	return ex
}

// commitSelection stores a draft and selects it, once its runner has opened the folder.
// joinThread sets the draft's ThreadRef.
func (s *Service) commitSelection(
	ctx context.Context, caller Caller, op store.Operation, ex *Execution, joinThread func(*store.Queries) error,
) (Selection, error) {
	request := api.OpenRequest{Workspace: ex.Workspace, WithOverview: true, MayRun: caller.HasScope(oauth.ScopeExecute)}
	opened, err := Call(ctx, ex, api.OpenProject, request)
	if err != nil {
		return Selection{}, err
	}
	selection := Selection{Execution: ex}
	err = s.Transact(ctx, func(q *store.Queries) error {
		if err := joinThread(q); err != nil {
			return err
		}
		if err := createExecution(ctx, q, caller, ex); err != nil {
			return err
		}
		if selection.Page, err = deliverPage(ctx, q, caller, ex, opened, PagePosition{}); err != nil {
			return err
		}
		if op.OperationID == "" {
			return q.FreeOperation(ctx, op.ID)
		}
		return operation.Commit(ctx, q, op, ex.ID)
	})
	s.Threads.Changed.Broadcast(ex.ThreadRef)
	return selection, err
}

// createExecution stores an execution and makes it the chat's.
func createExecution(ctx context.Context, q *store.Queries, caller Caller, ex *Execution) error {
	if err := q.CreateExecution(ctx, store.CreateExecutionParams{
		ID: ex.ID, GrantID: ex.GrantID, ProjectRef: ex.ProjectRef,
		ThreadRef: ex.ThreadRef, TaskRef: ex.TaskRef, Worktree: ex.Worktree,
	}); err != nil {
		return err
	}
	if err := startWork(ctx, q, caller, ex); err != nil {
		return err
	}
	return q.SelectExecution(ctx, store.SelectExecutionParams{Key: caller.Chat, ExecutionID: ex.ID})
}

// useWorktree moves a draft into a worktree, which the runner makes if it does not exist.
func (ex *Execution) useWorktree(ctx context.Context, worktree string) error {
	ex.Worktree, ex.Workspace.Worktree = &worktree, worktree
	_, err := Call(ctx, ex, api.EnsureWorktree, ex.Workspace)
	return err
}

// EndExecutionsInWorktree frees a worktree for a new execution, since only one chat works in it at a time.
func EndExecutionsInWorktree(ctx context.Context, q *store.Queries, worktree *string) error {
	users, err := q.LiveExecutionsInWorktree(ctx, worktree) // none for nil
	if err != nil {
		return err
	}
	var ids []string
	for _, user := range users {
		ids = append(ids, user.ID)
	}
	return EndExecutions(ctx, q, ids)
}

// removeUnfinishedWorktree undoes an open that never finished.
func removeUnfinishedWorktree(ctx context.Context, env *core.Env, op operation.Record) (api.Outcome, error) {
	ws := workspace(env, op.Project, op.Attempt, op.Attempt)
	_, err := hub.Call(ctx, env.Hub, op.Project.Runner, api.RemoveWorktree, ws)
	// Any other refusal is final: there is no such worktree, or it must be left as it is.
	if code := api.CodeOf(err); code == api.RunnerOffline || code == api.ToolFailed || code == api.ProjectBusy {
		return api.Outcome{}, err
	}
	return api.Outcome{Phase: api.NotStarted}, nil
}

// startWork files a new execution under its chat's work on that checkout, which is what the Owner reviews.
func startWork(ctx context.Context, q *store.Queries, caller Caller, ex *Execution) (err error) {
	if ex.Worktree != nil {
		if err := q.UseWorktree(ctx, store.UseWorktreeParams{ID: *ex.Worktree, ProjectRef: ex.ProjectRef}); err != nil {
			return fmt.Errorf("recording a worktree: %w", err)
		}
	}
	work := store.StartChatWorkParams{Chat: caller.Chat, ExecutionID: ex.ID}
	if ex.WorkID, err = q.StartChatWork(ctx, work); err != nil {
		return fmt.Errorf("recording a chat's work: %w", err)
	}
	return nil
}
