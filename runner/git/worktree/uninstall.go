package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// Installed is a managed worktree, as an uninstall finds it. Its folder or its registration may be lost.
type Installed struct {
	Dir string
	// Registration is its folder in the repository's Git data, or "" if no repository was found for it.
	Registration string
	Branch       string
	// Keep says why it must not be removed. It is empty for a clean worktree.
	Keep string
}

// Locked reports whether its repository holds it as locked, so that Git never prunes it.
func (i Installed) Locked() bool {
	return i.Registration != "" && fsutil.Exists(filepath.Join(i.Registration, "locked"))
}

// Survey lists the worktrees in Home, and those that the given Projects' repositories still register there.
// It needs no record of them, and changes none.
func (m Manager) Survey(ctx context.Context, projects []string) ([]Installed, error) {
	entries, err := os.ReadDir(m.Home)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list the worktrees: %w", err)
	}
	registered := m.registeredIn(ctx, projects)
	var found []Installed
	for _, entry := range entries {
		id := entry.Name()
		if git.CheckID(id) != nil {
			continue // a lock, or a temporary folder
		}
		installed := Installed{Dir: m.Dir(id), Registration: registered[id]}
		delete(registered, id)
		// The worktree stands in for its Project. Locate accepts its .git file only if the repository points back.
		if folders, err := git.Locate(ctx, installed.Dir, ""); err != nil || folders != folders.Worktree(id) {
			installed.Keep = "no repository that knows it was found, so its files may be the only copy"
		} else {
			installed.Registration, installed.Branch = folders.Git, folders.Branch(ctx)
			installed.Keep = reasonToKeep(m.withLock(ctx, installed.Dir, id, func(w *worktree) error {
				return errors.Join(w.checkClean(ctx), w.checkUnpushed(ctx, filepath.Join(w.Git, "modules"), ""))
			}))
		}
		found = append(found, installed)
	}
	for id, registration := range registered {
		found = append(found, Installed{Dir: m.Dir(id), Registration: registration,
			Keep: "its folder is gone, and `git worktree prune` will forget it"})
	}
	return found, nil
}

// registeredIn returns, by id, the registrations in the Projects' repositories that lead to Home.
func (m Manager) registeredIn(ctx context.Context, projects []string) map[string]string {
	registered := map[string]string{}
	for _, project := range projects {
		folders, err := git.Locate(ctx, project, "")
		if err != nil {
			continue // no repository, so no worktrees
		}
		entries, _ := os.ReadDir(filepath.Join(folders.Common, "worktrees"))
		for _, entry := range entries {
			id, managed := strings.CutPrefix(entry.Name(), "devspace-")
			registration := folders.Worktree(id).Git
			target := strings.TrimSpace(fsutil.ReadStart(filepath.Join(registration, "gitdir"), fsutil.MaxFileBytes))
			if managed && target == filepath.Join(m.Dir(id), ".git") {
				registered[id] = registration
			}
		}
	}
	return registered
}

// Release removes a clean worktree, but never its branch. Any other is unlocked, and is then an ordinary
// worktree of the user's. It returns why the worktree was kept, or "".
func (m Manager) Release(ctx context.Context, installed Installed) (kept string, err error) {
	if kept = installed.Keep; kept == "" {
		kept = reasonToKeep(m.withLock(ctx, installed.Dir, filepath.Base(installed.Dir), func(w *worktree) error {
			if err := w.removeCheckout(ctx); err != nil {
				return err
			}
			return w.removeLeftovers()
		}))
	}
	if installed.Registration == "" {
		return kept, nil
	}
	if err := os.Remove(filepath.Join(installed.Registration, "locked")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return kept, fmt.Errorf("unlock the worktree %s: %w", installed.Dir, err)
	}
	return kept, nil
}

func reasonToKeep(err error) string {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.WorktreeDirty {
		return strings.TrimSuffix(strings.TrimPrefix(refusal.Message, keptBecause), ".")
	} else if err != nil {
		return err.Error()
	}
	return ""
}

// RemoveHome deletes Home, except for the worktrees that are left in it and for what the user put there.
func (m Manager) RemoveHome() error {
	entries, _ := os.ReadDir(m.Home)
	var problems []error
	for _, entry := range entries {
		name := entry.Name()
		id, temporary := strings.CutSuffix(name, tempSuffix)
		if name == locksName || name == fsutil.ScratchName || temporary && git.CheckID(id) == nil {
			problems = append(problems, removeTree(m.Dir(name)))
		}
	}
	_ = os.Remove(m.Home) // it stays unless it is empty
	return errors.Join(problems...)
}
