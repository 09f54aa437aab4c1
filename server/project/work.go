package project

import (
	"context"
	"fmt"

	"devspace/db/store"
	"devspace/runner/api"
)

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

// RequireUnpaused returns chat_paused if the Owner has paused the caller's chat.
func (s *Service) RequireUnpaused(ctx context.Context, caller Caller) error {
	if caller.Chat == "" {
		return nil
	}
	if paused, err := s.Queries.ChatIsPaused(ctx, caller.Chat); err != nil {
		return fmt.Errorf("checking whether the chat is paused: %w", err)
	} else if paused {
		return api.Errorf(api.ChatPaused, "The user has paused this chat in DevSpace, so it can change and run nothing.")
	}
	return nil
}

// OwnerWorkspace returns the Workspace for a call that the Owner makes about a Project or one of its worktrees.
func (s *Service) OwnerWorkspace(project store.Project, worktree string) api.Workspace {
	const noExecution = "00000000-0000-0000-0000-000000000000"
	return workspace(s.Env, project, noExecution, worktree)
}
