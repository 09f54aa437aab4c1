package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"devspace/runner/files"
	"devspace/runner/git/worktree"
)

// Uninstall removes a runner's folder, and the runner's traces in the user's repositories.
type Uninstall struct {
	Options
	// Roots are searched for repositories whose worktree has lost its folder.
	Roots []string
}

// ownEntries are what a runner keeps in its folder, apart from worktrees. Anything else there is the user's.
// The names by which Present knows the folder come last, so that an uninstall that was cut short can be repeated.
var ownEntries = []string{
	checkpointsDir, "commands", "git", "mounts", "reviews", "sandbox", "attached", "journal", "lock", "pairing.json",
}

// Present reports whether Dir is a runner's folder. A folder of the user's that has its name is not.
func (u Uninstall) Present() bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(u.Dir, name))
		return err == nil
	}
	return !has(".git") && (has("lock") && has("journal") || has("pairing.json"))
}

func (u Uninstall) manager() worktree.Manager {
	return worktree.Manager{Home: filepath.Join(resolveLinks(u.Dir), "worktrees"), Log: u.Log}
}

// Worktrees lists the runner's worktrees, and which of them Run would keep.
func (u Uninstall) Worktrees(ctx context.Context) ([]worktree.Installed, error) {
	var projects []string
	for _, folder := range files.Discover(u.Roots, withTargets(u.Hidden)) {
		projects = append(projects, folder.Path)
	}
	return u.manager().Survey(ctx, projects)
}

// Run returns the worktrees that it kept and unlocked. It fails, and removes nothing, while a runner uses Dir.
func (u Uninstall) Run(ctx context.Context) (kept []worktree.Installed, err error) {
	// Opening rolls back a patch that a crash interrupted, and closing ends the commands and containers that are left.
	r, err := Open(u.Options)
	if err != nil {
		return nil, err
	}
	if err := r.Close(ctx); err != nil {
		return nil, fmt.Errorf("end the runner's commands: %w", err)
	}
	lock, err := lockDir(u.Dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := r.commits.DeliverAll(ctx); err != nil {
		return nil, err
	}
	worktrees, err := u.Worktrees(ctx)
	if err != nil {
		return nil, err
	}
	for _, installed := range worktrees {
		if installed.Keep, err = u.manager().Release(ctx, installed); err != nil {
			return kept, err
		} else if installed.Keep != "" {
			kept = append(kept, installed)
		}
	}
	return kept, u.removeState()
}

func (u Uninstall) removeState() error {
	problems := []error{u.manager().RemoveHome()}
	for _, name := range ownEntries {
		problems = append(problems, os.RemoveAll(filepath.Join(u.Dir, name)))
	}
	_ = os.Remove(u.Dir) // it stays while it holds a worktree, or a file of the user's
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("remove the runner's state: %w", err)
	}
	return nil
}
