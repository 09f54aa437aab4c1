package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// CleanUp removes a worktree if it holds no uncommitted change, no unmerged commit and no ignored file but caches.
func (m Manager) CleanUp(ctx context.Context, project, id string) (removed bool, err error) {
	err = m.withLock(ctx, project, id, func(w *worktree) error {
		info, err := w.describe(ctx)
		if err != nil || !info.Disposable() {
			return err
		}
		// remove looks further, at submodules and at a rebase under way.
		if err = w.remove(ctx); api.CodeOf(err) == api.WorktreeDirty {
			return nil
		}
		removed = err == nil
		return err
	})
	return removed, git.Explain(m.Log, err, api.WorktreeUnavailable, "The worktree cannot be removed")
}

// Discard removes a worktree and its branch, whatever they hold. Branches that a command made there stay.
func (m Manager) Discard(ctx context.Context, project, id string) (result api.Discarded, err error) {
	err = m.withLock(ctx, project, id, func(w *worktree) (err error) {
		result, err = w.discard(ctx)
		return err
	})
	if errors.Is(err, git.ErrNoRepository) {
		return m.DiscardFolder(id)
	}
	return result, git.Explain(m.Log, err, api.WorktreeUnavailable, "The worktree cannot be discarded")
}

// DiscardFolder removes only the folder of a worktree whose repository is out of reach.
func (m Manager) DiscardFolder(id string) (api.Discarded, error) {
	if err := git.CheckID(id); err != nil {
		return api.Discarded{}, err
	}
	if err := removeTree(m.Dir(id)); err != nil {
		return api.Discarded{}, fmt.Errorf("remove a worktree's folder: %w", err)
	}
	return api.Discarded{BranchKept: true}, nil
}

func (w *worktree) discard(ctx context.Context) (result api.Discarded, err error) {
	ref := git.BranchPrefix + w.branch
	if result.Tip, err = w.project.CommitID(ctx, ref); err != nil {
		return result, err
	}
	for _, move := range [][2]string{{w.dir, w.tempDir()}, {w.Git, w.tempGitDir()}} {
		if err := os.Rename(move[0], move[1]); err != nil && fsutil.Exists(move[0]) {
			return result, err
		}
	}
	if result.BranchKept = w.branchInUse(ctx); !result.BranchKept && result.Tip != "" {
		err = w.deleteBranch(ctx, result.Tip)
	}
	return result, errors.Join(err, w.removeLeftovers())
}

func (w *worktree) deleteBranch(ctx context.Context, tip string) error {
	_, err := w.project.Output(ctx, "update-ref", "-d", git.BranchPrefix+w.branch, tip)
	return err
}
