package project

import (
	"cmp"
	"context"
	"slices"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/operation"
	"devspace/server/thread"
)

var threadKind = operation.Register(operation.Kind{Name: "thread"})

// OwnThread returns one of the caller's Threads. Someone else's gets the same error as one that does not exist.
func (s *Service) OwnThread(ctx context.Context, caller Caller, ref string) (store.Thread, store.Project, error) {
	row, err := s.Queries.ThreadByRef(ctx, ref)
	if core.NoRows(err) || (err == nil && (row.Actor != caller.Actor || !caller.hasProject(row.ProjectRef))) {
		err = api.Errorf(api.ThreadNotFound, "You have no Thread with that threadRef in an approved Project.")
	}
	if err != nil {
		return row, store.Project{}, err
	}
	project, err := s.Queries.ProjectByRef(ctx, row.ProjectRef)
	if err != nil {
		return row, project, err
	}
	return row, project, s.CheckServed(ctx, project)
}

// OwnThreads lists the caller's Threads in the named Project, or in all: the newest first, the closed last.
func (s *Service) OwnThreads(ctx context.Context, caller Caller, name string, limit int) ([]thread.Thread, error) {
	listings, err := s.List(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	query := store.ThreadsOfActorParams{Actor: caller.Actor, MaxRows: int32(limit)}
	for _, listing := range listings {
		query.ProjectRefs = append(query.ProjectRefs, listing.ProjectRef)
	}
	rows, err := s.Queries.ThreadsOfActor(ctx, query)
	threads := make([]thread.Thread, len(rows))
	for i, row := range rows {
		threads[i] = thread.FromRow(row)
	}
	return threads, err
}

// ChangeThread sets a Thread's status and ends its executions. Closing also removes a clean worktree.
func (s *Service) ChangeThread(
	ctx context.Context, caller Caller, intent operation.Intent, change thread.Change, ifMatch int32,
) (operation.Done[thread.Change], error) {
	row, project, err := s.OwnThread(ctx, caller, change.ThreadRef)
	if err != nil {
		return operation.Done[thread.Change]{}, err
	}
	namespace := caller.Grant.ID + caller.Actor // not the chat, because a card's calls may name none
	return operation.Once(ctx, s.Ledger, threadKind, namespace, intent, func(op store.Operation) (thread.Change, error) {
		op.ProjectRef = project.Ref
		unlock, err := s.Locks.Lock(ctx, *cmp.Or(row.Worktree, &row.Ref)) // a resume locks the worktree too
		if err != nil {
			return change, err
		}
		defer unlock()
		if change.Status == thread.Closed {
			current, err := change.Check(ctx, s.Queries, ifMatch)
			if err == nil && current.Status != thread.Closed {
				err = s.prepareToClose(ctx, caller, project, current)
			}
			if err != nil {
				return change, err
			}
		}
		defer s.RequestReconcile()
		defer s.Threads.Changed.Broadcast(row.Ref)
		return change, s.Transact(ctx, func(q *store.Queries) error {
			if err := q.LockProject(ctx, project.Ref); err != nil {
				return err
			}
			// A close was checked above. It must not fail now, because its worktree is already removed.
			if change.Status != thread.Closed {
				if _, err := change.Check(ctx, q, ifMatch); err != nil {
					return err
				}
			}
			if err := change.Apply(ctx, q); err != nil {
				return err
			}
			return operation.Commit(ctx, q, op, change)
		})
	})
}

// prepareToClose refuses while one of a Thread's commands runs.
// It then removes the Thread's worktree, unless another Thread works there now.
func (s *Service) prepareToClose(ctx context.Context, caller Caller, project store.Project, row store.Thread) error {
	executions, err := s.Queries.LiveExecutionsOfThread(ctx, row.Ref)
	if err != nil || (len(executions) == 0 && row.Worktree == nil) {
		return err
	}
	if err := caller.RequireScopes(oauth.ScopeWrite); err != nil && row.Worktree != nil {
		return err
	}
	commands, err := hub.Call(ctx, s.Hub, project.Runner, api.ListCommands, api.None{})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(commands, func(c api.LiveCommand) bool { return slices.Contains(executions, c.Execution) }) {
		return api.Errorf(api.ProjectBusy, "A command of this Thread is still running.")
	}
	if row.Worktree == nil {
		return nil
	}
	users, err := s.Queries.LiveExecutionsInWorktree(ctx, row.Worktree)
	if err != nil {
		return err
	}
	ws := workspace(s.Env, project, *row.Worktree, *row.Worktree)
	for _, user := range users {
		if user.ThreadRef != row.Ref {
			return nil
		}
		ws.Execution = user.ID
	}
	// The commands of an execution that has just ended may still be writing there.
	if err := s.ReleaseEnded(ctx, project.Runner); err != nil {
		return err
	}
	_, err = hub.Call(ctx, s.Hub, project.Runner, api.RemoveWorktree, ws)
	return err
}
