package project

import (
	"context"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/thread"
)

// OpenForReading returns the chat's execution for a read that names a Project by ref or label.
// If the chat has nothing open, it opens that Project, because some ChatGPT plans allow only read-only tools.
// It never moves a chat away from another Project.
func (s *Service) OpenForReading(ctx context.Context, caller Caller, name string) (ex *Execution, opened bool, err error) {
	if err := caller.requireChat(); err != nil {
		return nil, false, err
	}
	ref, err := s.refOf(ctx, caller, name)
	if err != nil {
		return nil, false, err
	}
	// Parallel reads must not open one execution each.
	unlock, err := s.Locks.Lock(ctx, caller.Chat)
	if err != nil {
		return nil, false, err
	}
	defer unlock()
	ex, err = s.Selected(ctx, caller)
	switch {
	case api.CodeOf(err) == api.ExecutionRequired:
		ex, err = s.openWithoutPages(ctx, caller, ref)
		return ex, err == nil, err
	case err == nil && ex.ProjectRef != ref:
		return nil, false, api.Errorf(api.InvalidInput, "This chat has another Project open, and a read never changes that.").
			Advise("Leave out projectRef to read the open one. For this one, call project_control with action open, " +
				"or ask the user to start a new chat.")
	}
	return ex, false, err
}

// openWithoutPages opens a Project with no instructions seen, so that the read brings them as its instructionsDelta.
func (s *Service) openWithoutPages(ctx context.Context, caller Caller, ref string) (*Execution, error) {
	listing, err := s.Choose(ctx, caller, ref)
	if err != nil {
		return nil, err
	}
	ex := s.draftExecution(caller, listing.project)
	if _, err := Call(ctx, ex, api.OpenProject, api.OpenRequest{Workspace: ex.Workspace}); err != nil {
		return nil, err
	}
	ex.Briefed = true
	return ex, s.Transact(ctx, func(q *store.Queries) error {
		if err := thread.Create(ctx, q, caller.Actor, &ex.Execution, listing.Label); err != nil {
			return err
		}
		if err := createExecution(ctx, q, caller, ex); err != nil {
			return err
		}
		return q.SetBriefing(ctx, store.SetBriefingParams{ID: ex.ID, Briefed: true, Seen: hashes(nil)})
	})
}
