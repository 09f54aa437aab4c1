package project

import (
	"bytes"
	"context"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/hub"
)

// Choice is what a chat asks to work on: a saved Task, or else a Project.
type Choice struct {
	ProjectRef string
	TaskRef    string
	Worktree   bool
}

// Selection is an execution that a chat has just selected, with its first page.
type Selection struct {
	Execution *Execution
	Page      Page
	Replayed  bool
}

// Select makes an execution for the caller's chat and selects it. A replay selects the same one again.
func (s *Service) Select(ctx context.Context, caller Caller, intent Intent, choice Choice) (Selection, error) {
	if err := caller.needChat(); err != nil {
		return Selection{}, err
	}
	op, err := s.newOperation(caller.Chat, kindSelect, "", intent)
	if err != nil {
		return Selection{}, err
	}
	unlock, err := s.locks.lock(ctx, operationLock(op.Namespace, op.OperationID, op.Kind))
	if err != nil {
		return Selection{}, err
	}
	defer unlock()
	found, err := s.earlier(ctx, op)
	switch {
	case err != nil:
		return Selection{}, err
	case found == nil:
	case found.Phase != phasePending:
		return s.reselect(ctx, caller, found, op)
	case bytes.Equal(found.Digest, op.Digest):
		op = *found // its worktree may be half made, and is finished under the same name
	default:
		if err := s.abandonWorktree(ctx, *found); err != nil {
			return Selection{}, err
		}
	}
	if choice.TaskRef != "" {
		return s.resume(ctx, caller, op, choice)
	}
	return s.open(ctx, caller, op, choice)
}

func (s *Service) reselect(ctx context.Context, caller Caller, finished *store.Operation, op store.Operation) (Selection, error) {
	id, err := replay[string](finished, op)
	if err != nil {
		return Selection{}, err
	}
	ex, err := s.executionByID(ctx, id)
	if absent(err) || (err == nil && ex.EndedAt != nil) {
		return Selection{}, api.Errorf(api.ExecutionRequired, "The work that this operationId began has ended.").
			Advise("Open or resume again with a new operationId.")
	} else if err != nil {
		return Selection{}, err
	}
	page, err := s.Hydrate(ctx, caller, ex, PagePosition{})
	if err != nil {
		return Selection{}, err
	}
	return Selection{Execution: ex, Page: page, Replayed: true},
		s.queries.SelectExecution(ctx, store.SelectExecutionParams{Key: caller.Chat, ExecutionID: id})
}

func (s *Service) open(ctx context.Context, caller Caller, op store.Operation, choice Choice) (Selection, error) {
	listing, err := s.choose(ctx, caller, choice.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	op.ProjectRef = listing.ProjectRef
	ex := s.draft(caller, listing.project)
	if choice.Worktree {
		if _, err := s.Hub.Runner(ex.Project.Runner); err != nil {
			return Selection{}, err
		}
		// The pending operation names the worktree, so a retry or the sweeper finds it after a crash.
		if op.ID == 0 {
			if _, err := insert(ctx, s.queries, &op); err != nil {
				return Selection{}, err
			}
		}
		if err := s.enterWorktree(ctx, ex, op.Attempt); err != nil {
			return Selection{}, err
		}
	}
	return s.begin(ctx, caller, op, ex, func(q *store.Queries) error {
		return createThread(ctx, q, caller, ex, listing.Label)
	})
}

func (s *Service) resume(ctx context.Context, caller Caller, op store.Operation, choice Choice) (Selection, error) {
	ref, err := s.refOf(ctx, caller, choice.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	task, err := s.queries.TaskByRef(ctx, choice.TaskRef)
	switch {
	case absent(err), err == nil && (!caller.has(task.ProjectRef) || (ref != "" && ref != task.ProjectRef)):
		return Selection{}, api.Errorf(api.TaskNotFound, "No approved Project has a Task with that taskRef.")
	case err != nil:
		return Selection{}, err
	case task.Status != TaskResumable:
		return Selection{}, taskCompleted()
	}
	project, err := s.queries.ProjectByRef(ctx, task.ProjectRef)
	if err != nil {
		return Selection{}, err
	}
	op.ProjectRef = project.Ref
	ex := s.draft(caller, project)
	ex.TaskRef = &task.Ref
	if task.Worktree != nil && caller.Can(oauth.ScopeWrite) {
		unlock, err := s.locks.lock(ctx, *task.Worktree)
		if err != nil {
			return Selection{}, err
		}
		defer unlock()
		if err := s.enterWorktree(ctx, ex, *task.Worktree); err != nil {
			return Selection{}, err
		}
		defer s.Nudge() // for the execution that is taken over
	}
	return s.begin(ctx, caller, op, ex, func(q *store.Queries) error {
		// A save or a change of the Thread's status comes wholly before this, or after.
		if err := q.LockProject(ctx, project.Ref); err != nil {
			return err
		}
		if err := takeOverWorktree(ctx, q, ex); err != nil {
			return err
		}
		return resumeThread(ctx, q, caller, ex, task)
	})
}

// draft is an execution that is not stored yet.
func (s *Service) draft(caller Caller, project store.Project) *Execution {
	id := uuid.NewString()
	return &Execution{
		Execution: store.Execution{ID: id, GrantID: caller.Grant.ID, ProjectRef: project.Ref},
		Project:   project, Workspace: s.workspace(project, id, ""),
	}
}

// begin stores a draft and selects it, once its runner has shown that it can be worked in.
// joinThread sets the draft's ThreadRef.
func (s *Service) begin(ctx context.Context, caller Caller, op store.Operation, ex *Execution, joinThread func(*store.Queries) error) (Selection, error) {
	opened, err := Ask(ctx, s, ex, api.OpenProject, ex.Workspace)
	if err != nil {
		return Selection{}, err
	}
	selection := Selection{Execution: ex}
	err = s.transact(ctx, func(q *store.Queries) error {
		if err := joinThread(q); err != nil {
			return err
		}
		if err := createExecution(ctx, q, caller, ex); err != nil {
			return err
		}
		if selection.Page, err = brief(ctx, q, caller, ex, opened, PagePosition{}); err != nil {
			return err
		}
		return record(ctx, q, op, ex.ID)
	})
	s.news.signal(ex.ThreadRef)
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
	return q.SelectExecution(ctx, store.SelectExecutionParams{Key: caller.Chat, ExecutionID: ex.ID})
}

func (s *Service) enterWorktree(ctx context.Context, ex *Execution, worktree string) error {
	ex.Worktree, ex.Workspace.Worktree = &worktree, worktree
	_, err := Ask(ctx, s, ex, api.EnsureWorktree, ex.Workspace)
	return err
}

func takeOverWorktree(ctx context.Context, q *store.Queries, ex *Execution) error {
	if ex.Worktree == nil {
		return nil
	}
	holders, err := q.LiveExecutionsInWorktree(ctx, ex.Worktree)
	if err != nil {
		return err
	}
	for _, holder := range holders {
		if err := endExecutions(ctx, q, []string{holder.ID}); err != nil {
			return err
		}
	}
	return nil
}

// abandonWorktree removes what an open that never finished has left, and frees its id.
func (s *Service) abandonWorktree(ctx context.Context, op store.Operation) error {
	project, err := s.queries.ProjectByRef(ctx, op.ProjectRef)
	if err != nil {
		return err
	}
	_, err = hub.Call(ctx, s.Hub, project.Runner, api.RemoveWorktree, s.workspace(project, op.Attempt, op.Attempt))
	// Any other refusal is final: there is no such worktree, or it must be left as it is.
	if code := api.CodeOf(err); code == api.RunnerOffline || code == api.ToolFailed || code == api.ProjectBusy {
		return err
	}
	return s.queries.FreeOperation(ctx, op.ID)
}
