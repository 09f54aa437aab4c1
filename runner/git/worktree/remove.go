package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

func (w *worktree) remove(ctx context.Context) error {
	if err := w.removeCheckout(ctx); err != nil {
		return err
	}
	return errors.Join(w.deleteBranchIfUnneeded(ctx), w.removeLeftovers())
}

// removeCheckout moves a clean worktree's folder and registration aside, for removeLeftovers. The branch stays.
func (w *worktree) removeCheckout(ctx context.Context) error {
	if fsutil.Exists(w.dir) {
		if err := w.ensure(ctx, IgnoredFiles{}); err != nil { // restores a lost registration, for checkClean
			return err
		}
		if err := w.checkClean(ctx); err != nil {
			return err
		}
	}
	if fsutil.Exists(w.Git) {
		if err := w.checkUnpushed(ctx, filepath.Join(w.Git, "modules"), ""); err != nil {
			return err
		}
		if err := w.saveHeadOnBranch(ctx); err != nil {
			return err
		}
		if err := os.Rename(w.dir, w.tempDir()); err != nil && fsutil.Exists(w.dir) {
			return err
		}
		if err := os.Rename(w.Git, w.tempGitDir()); err != nil {
			return err
		}
	}
	return nil
}

// saveHeadOnBranch makes sure that a branch holds the worktree's last commit, wherever its HEAD went.
func (w *worktree) saveHeadOnBranch(ctx context.Context) error {
	repo, err := w.open(ctx, w.scratch)
	if err != nil {
		return err
	}
	head, err := repo.CommitID(ctx, "HEAD")
	if err != nil || head == "" {
		return err
	}
	tip, err := repo.CommitID(ctx, git.BranchPrefix+w.branch)
	if err != nil || tip == head {
		return err
	}
	if tip != "" && !w.branchInUse(ctx) {
		// If HEAD is ahead of the branch, the branch moves up to it, so that a resumed Task finds the work.
		if _, err := repo.Output(ctx, "merge-base", "--is-ancestor", tip, head); err == nil {
			_, err = w.project.Output(ctx, "update-ref", "-m", "DevSpace: caught up", git.BranchPrefix+w.branch, head, tip)
			return err
		}
	}
	unique, err := repo.Output(ctx, "rev-list", "-1", head, "--not", "--branches", "--")
	if err != nil || unique == "" {
		return err
	}
	return w.createBranch(ctx, w.branch+"-"+head[:8], head)
}

// deleteBranchIfUnneeded deletes the branch if a resumed Task would miss nothing: either the Project's current
// branch has all its commits, or it never moved and one of the user's branches has the commit that it started at.
func (w *worktree) deleteBranchIfUnneeded(ctx context.Context) error {
	ref := git.BranchPrefix + w.branch
	tip, err := w.project.CommitID(ctx, ref)
	if err != nil || tip == "" || w.branchInUse(ctx) {
		return err
	}
	var elsewhere []string
	reflogEntries, err := w.project.Output(ctx, "rev-list", "--walk-reflogs", "--count", ref, "--")
	if err == nil && reflogEntries == "1" {
		elsewhere = []string{"--exclude=devspace/*", "--branches"}
	} else if current := w.project.Branch(ctx); current != "" {
		elsewhere = []string{git.BranchPrefix + current}
	}
	args := append([]string{"rev-list", "-1", "--ignore-missing", tip, "--not"}, elsewhere...)
	if unique, err := w.project.Output(ctx, append(args, "--")...); err != nil || unique != "" {
		return err
	}
	return w.deleteBranch(ctx, tip)
}
