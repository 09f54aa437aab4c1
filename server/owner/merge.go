package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/hub"
	"devspace/server/project"
)

// worktreeIdleLimit is how long a worktree that holds nothing is kept while its Task is not done.
const worktreeIdleLimit = 30 * 24 * time.Hour

// Commit commits a worktree's uncommitted files, so that they can be merged.
func (s *Service) Commit(ctx context.Context, id, message string) error {
	if message = strings.TrimSpace(message); message == "" || strings.ContainsRune(message, 0) {
		return api.Errorf(api.InvalidInput, "A commit needs a message, in plain text.")
	}
	tree, err := s.storedWorktree(ctx, id)
	if err != nil {
		return err
	}
	request := api.CommitRequest{Workspace: s.Projects.OwnerWorkspace(tree.Project, id), Message: message}
	_, err = hub.Call(ctx, s.Hub, tree.Runner, api.CommitWorktree, request)
	s.report(ctx, tree, "worktree_committed", "", "The user committed this worktree's uncommitted files.", err)
	return err
}

// Merge brings a worktree's commits into the Project's branch. tip and target are as the Owner was shown them.
func (s *Service) Merge(ctx context.Context, id, tip, target string) (api.Merged, error) {
	tree, err := s.storedWorktree(ctx, id)
	if err != nil {
		return api.Merged{}, err
	}
	request := api.MergeRequest{Workspace: s.Projects.OwnerWorkspace(tree.Project, id), Tip: tip, Target: target}
	merged, err := hub.Call(ctx, s.Hub, tree.Runner, api.MergeWorktree, request)
	notice := fmt.Sprintf("The user merged this worktree's commits into the branch %.100q.", target)
	s.report(ctx, tree, "worktree_merged", "into "+target, notice, err)
	if err == nil {
		_, _ = s.Worktree(ctx, id) // only so that the lists show it at once
	}
	return merged, err
}

// Discard stops the commands in a worktree, and removes it with its branch and all that they hold.
// runner is needed only for a folder that the database has no record of.
func (s *Service) Discard(ctx context.Context, runner, id string) (api.Discarded, error) {
	tree, err := s.storedWorktree(ctx, id)
	recorded := err == nil
	if api.CodeOf(err) == api.NotFound && uuid.Validate(id) == nil {
		tree = Worktree{ID: id, Runner: runner}
	} else if err != nil {
		return api.Discarded{}, err
	}
	if _, offline := s.Hub.Runner(tree.Runner); offline != nil {
		return api.Discarded{}, offline
	}
	unlock, err := s.Locks.Lock(ctx, id) // a resume takes it too
	if err != nil {
		return api.Discarded{}, err
	}
	defer unlock()
	if err := s.endWorkIn(ctx, tree); err != nil {
		return api.Discarded{}, err
	}
	discarded, err := hub.Call(ctx, s.Hub, tree.Runner, api.DiscardWorktree, s.Projects.OwnerWorkspace(tree.Project, id))
	const notice = "The user discarded this chat's worktree, with its branch and all changes there. " +
		"Do not redo them unasked."
	s.report(ctx, tree, "worktree_discarded", strings.TrimSpace(tree.Branch+" "+discarded.Tip), notice, err)
	if tree.State != WorktreeMerged {
		tree.State = WorktreeDiscarded
	}
	if err == nil && recorded {
		err = s.storeState(ctx, tree, true)
	}
	return discarded, err
}

// Remove removes a worktree with its ignored files, unless it has uncommitted changes or unmerged commits.
func (s *Service) Remove(ctx context.Context, id string) error {
	unlock, err := s.Locks.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	tree, err := s.Worktree(ctx, id)
	if err != nil {
		return err
	} else if tree.Unmerged+tree.UncommittedCount > 0 {
		return api.Errorf(api.WorktreeDirty, "The worktree was kept, because it now holds work that is not merged.")
	}
	if err := s.endWorkIn(ctx, tree); err != nil {
		return err
	}
	_, err = hub.Call(ctx, s.Hub, tree.Runner, api.RemoveWorktree, s.Projects.OwnerWorkspace(tree.Project, id))
	s.report(ctx, tree, "worktree_removed", tree.Branch, "The user removed this chat's worktree.", err)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.WorktreeDirty {
		refusal.Advice = fmt.Sprintf("To delete it all the same, run `devspace worktrees discard %s`.", id)
	} else if err == nil {
		_, err = s.Worktree(ctx, id) // so that the lists show it at once
	}
	return err
}

// endWorkIn ends the executions in a worktree, and waits until their commands have stopped.
func (s *Service) endWorkIn(ctx context.Context, tree Worktree) error {
	err := s.Transact(ctx, func(q *store.Queries) error { return project.EndExecutionsInWorktree(ctx, q, &tree.ID) })
	if err != nil {
		return fmt.Errorf("ending the work in a worktree: %w", err)
	}
	return s.Projects.ReleaseEnded(ctx, tree.Runner)
}

// report audits an action on a worktree and, unless it failed, tells the chats that worked there.
func (s *Service) report(ctx context.Context, tree Worktree, event, detail, notice string, failure error) {
	s.record(audit.Entry{
		Event: event, Outcome: string(api.CodeOf(failure)), Project: tree.Project.Path, Runner: tree.Runner,
		Work: tree.Chat, Detail: detail,
	})
	if failure != nil {
		return
	}
	chats, err := s.Queries.ChatsInWorktree(ctx, tree.ID)
	if err != nil {
		s.Log.Warn("a worktree's chats were not told what became of it", "error", err)
	}
	s.tell(ctx, notice, chats...)
}

// CleanUpWorktrees removes the worktrees that hold nothing, once their Task is done or they have long been idle.
func (s *Service) CleanUpWorktrees(ctx context.Context) error {
	trees, _, err := s.Worktrees(ctx)
	for _, tree := range trees {
		if tree.Project.Ref == "" || !s.isFinished(tree) {
			continue
		}
		// A refusal, such as a Project that is gone, is for the Owner to settle in the panel.
		if failure := s.cleanUp(ctx, tree.ID); api.CodeOf(failure) == api.ToolFailed {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// isFinished leaves a chat that has just completed its Task one interval for its last reads.
func (s *Service) isFinished(tree Worktree) bool {
	idle := time.Since(tree.ActiveAt)
	return idle > worktreeIdleLimit || tree.TaskDone && idle > s.Settings().CleanupInterval
}

func (s *Service) cleanUp(ctx context.Context, id string) error {
	unlock, free := s.Locks.TryLock(id)
	if !free {
		return nil
	}
	defer unlock()
	tree, err := s.Worktree(ctx, id) // again, since a chat may have resumed it before the lock was taken
	if err != nil || !s.isFinished(tree) || !tree.Disposable() {
		return err
	}
	if busy, err := s.hasCommands(ctx, tree); busy || err != nil {
		return err
	}
	removed, err := hub.Call(ctx, s.Hub, tree.Runner, api.CleanUpWorktree, s.Projects.OwnerWorkspace(tree.Project, id))
	if !removed {
		return err
	}
	const notice = "This chat's worktree held nothing unmerged, and was removed."
	s.report(ctx, tree, "worktree_removed", tree.Branch, notice, nil)
	_, err = s.Worktree(ctx, id)
	return errors.Join(err, s.endWorkIn(ctx, tree))
}

func (s *Service) hasCommands(ctx context.Context, tree Worktree) (bool, error) {
	users, err := s.Queries.LiveExecutionsInWorktree(ctx, &tree.ID)
	if err != nil {
		return false, fmt.Errorf("finding who works in a worktree: %w", err)
	}
	commands, err := hub.Call(ctx, s.Hub, tree.Runner, api.ListCommands, api.None{})
	return slices.ContainsFunc(users, func(user store.LiveExecutionsInWorktreeRow) bool {
		return slices.ContainsFunc(commands, func(c api.LiveCommand) bool { return c.Execution == user.ID })
	}), err
}
