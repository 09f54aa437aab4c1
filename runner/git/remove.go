package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

func (t *worktree) remove(ctx context.Context) error {
	if exists(t.dir) {
		if err := t.ensure(ctx); err != nil {
			return err
		}
		if err := t.checkFiles(ctx); err != nil {
			return err
		}
	}
	if exists(t.Git) {
		if err := t.checkModules(ctx, filepath.Join(t.Git, "modules"), ""); err != nil {
			return err
		}
		if err := t.keepHead(ctx); err != nil {
			return err
		}
		if err := os.Rename(t.dir, t.spareDir()); err != nil && exists(t.dir) {
			return err
		}
		if err := os.Rename(t.Git, t.spareGit()); err != nil {
			return err
		}
	}
	return errors.Join(t.dropBranch(ctx), t.discardLeftovers())
}

// keepHead makes sure that a branch holds the worktree's last commit, wherever its HEAD went.
func (t *worktree) keepHead(ctx context.Context) error {
	repo, err := t.open(ctx, t.scratch)
	if err != nil {
		return err
	}
	head, err := repo.commit(ctx, "HEAD")
	if err != nil || head == "" {
		return err
	}
	tip, err := repo.commit(ctx, heads+t.branch)
	if err != nil || tip == head {
		return err
	}
	if tip != "" && !t.branchInUse(ctx) {
		// The work went on from the branch, so a resumed Task should find it there.
		if _, err := repo.git(ctx, "merge-base", "--is-ancestor", tip, head); err == nil {
			_, err = t.project.git(ctx, "update-ref", "-m", "DevSpace: caught up", heads+t.branch, head, tip)
			return err
		}
	}
	alone, err := repo.git(ctx, "rev-list", "-1", head, "--not", "--branches", "--")
	if err != nil || alone == "" {
		return err
	}
	return t.createBranch(ctx, t.branch+"-"+head[:8], head)
}

// dropBranch deletes the branch if a resumed Task would miss nothing: the Project's
// own branch has its commits, or it got none and a branch of the user's has its start.
func (t *worktree) dropBranch(ctx context.Context) error {
	ref := heads + t.branch
	tip, err := t.project.commit(ctx, ref)
	if err != nil || tip == "" || t.branchInUse(ctx) {
		return err
	}
	var elsewhere []string
	if moves, err := t.project.git(ctx, "rev-list", "--walk-reflogs", "--count", ref, "--"); err == nil && moves == "1" {
		elsewhere = []string{"--exclude=devspace/*", "--branches"}
	} else if current := t.project.branch(ctx); current != "" {
		elsewhere = []string{heads + current}
	}
	args := append([]string{"rev-list", "-1", "--ignore-missing", tip, "--not"}, elsewhere...)
	if alone, err := t.project.git(ctx, append(args, "--")...); err != nil || alone != "" {
		return err
	}
	_, err = t.project.git(ctx, "update-ref", "-d", ref, tip)
	return err
}
