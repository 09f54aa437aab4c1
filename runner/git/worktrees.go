package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/paths"
)

// Worktrees keeps managed worktrees in the folder Home, which is absolute and free of links.
//
// A worktree is three things, made in this order and removed in the reverse: a
// branch, a registration in the repository, and a folder. Each appears and goes
// by one rename, so the next call can finish what a crash interrupted.
type Worktrees struct {
	Home string
	Log  *slog.Logger
}

// Dir gives the folder of the worktree with that id.
func (w Worktrees) Dir(id string) string { return filepath.Join(w.Home, id) }

// Mirror gives the places in a worktree of those paths that lie in its Project.
// What is hidden or disabled in the Project must be so there too.
func (w Worktrees) Mirror(project, id string, folders []string) []string {
	var mirrored []string
	for _, path := range folders {
		if paths.Within(path, project) {
			mirrored = append(mirrored, w.Dir(id)+strings.TrimPrefix(path, project))
		}
	}
	return mirrored
}

// Sweep removes what a crash left behind. It never touches a worktree.
func (w Worktrees) Sweep() { sweepScratch(w.Home) }

// Ensure makes the worktree with that id unless it is there: from its branch if that exists, else from HEAD.
func (w Worktrees) Ensure(ctx context.Context, project, id string, guidance Guidance) error {
	if _, err := checkoutFolders(ctx, project, id); err == nil && id != "" && exists(w.Dir(id)) {
		return nil
	}
	err := w.with(ctx, project, id, func(t *worktree) error {
		t.guidance = guidance
		return t.ensure(ctx)
	})
	return explain(w.Log, err, api.WorktreeUnavailable, "A worktree cannot be made")
}

// Remove takes away a worktree with its ignored files, unless that would lose a change or a commit.
func (w Worktrees) Remove(ctx context.Context, project, id string) error {
	err := w.with(ctx, project, id, func(t *worktree) error { return t.remove(ctx) })
	if errors.Is(err, errNoRepository) && !exists(w.Dir(id)) {
		return nil
	}
	err = explain(w.Log, err, api.WorktreeUnavailable, "The worktree cannot be removed")
	if public, ok := errors.AsType[*api.Error](err); ok && public.Code == api.WorktreeUnavailable && public.Advice == "" {
		public.Advice = "Repair the repository and close it again, or archive the Thread instead."
	}
	return err
}

// worktree is one managed worktree while its repository's lock is held.
type worktree struct {
	Folders
	project     *repository
	dir, branch string
	scratch     string
	guidance    Guidance
	log         *slog.Logger
}

func (w Worktrees) with(ctx context.Context, project, id string, act func(*worktree) error) error {
	if err := checkID(id); err != nil {
		return err
	}
	folders, err := locate(ctx, project)
	if err != nil {
		return err
	}
	lock, err := w.lock(ctx, folders.Common)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	scratch, err := newScratch(w.Home)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	repo, err := open(ctx, folders, project, scratch)
	if err != nil {
		return err
	}
	repo.lock = lock
	// The end of a UUID is random in every version.
	t := &worktree{
		Folders: folders.worktree(id), project: repo, dir: w.Dir(id), branch: "devspace/" + id[max(len(id)-12, 0):],
		scratch: scratch, log: w.Log,
	}
	if err := t.checkWorktree(); errors.Is(err, errForeign) {
		return err
	}
	err = errors.Join(t.discardLeftovers(), act(t), t.giveRefs())
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return errors.Join(unusable("the runner may not write to the repository or to the worktree"), err)
	}
	return err
}

// lock waits until no other call, or Git left by a crashed one, works on the repository's worktrees.
func (w Worktrees) lock(ctx context.Context, common string) (*os.File, error) {
	folder := filepath.Join(w.Home, ".locks")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(fmt.Sprintf("%s/%x", folder, sha256.Sum256([]byte(common))), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err(), file.Close())
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// spareGit and spareDir hold a registration and a folder that are not yet, or no longer, in place.
func (t *worktree) spareGit() string { return filepath.Join(t.Common, filepath.Base(t.Git)+".tmp") }
func (t *worktree) spareDir() string { return t.dir + ".tmp" }

func (t *worktree) discardLeftovers() error {
	// A Git that was killed leaves its lock on the branch. Without the worktree, nobody else would hold one.
	if !exists(t.dir) {
		_ = os.Remove(filepath.Join(t.Common, heads, t.branch+".lock"))
	}
	return errors.Join(removeTree(t.spareGit()), removeTree(t.spareDir()))
}

// open prepares the worktree for Git, with its files in dir.
func (t *worktree) open(ctx context.Context, dir string) (*repository, error) {
	repo, err := open(ctx, t.Folders, dir, t.scratch)
	if err == nil {
		repo.lock = t.project.lock
	}
	return repo, err
}

// branchInUse reports whether another checkout of the repository is on the worktree's branch.
func (t *worktree) branchInUse(ctx context.Context) bool {
	gitDirs := []string{t.Common}
	entries, _ := os.ReadDir(filepath.Dir(t.Git))
	for _, entry := range entries {
		gitDirs = append(gitDirs, filepath.Join(filepath.Dir(t.Git), entry.Name()))
	}
	for _, gitDir := range gitDirs {
		if gitDir != t.Git && (Folders{gitDir, t.Common}).branch(ctx) == t.branch {
			return true
		}
	}
	return false
}

// removeTree removes a folder even if it holds read-only ones, as package caches do.
func removeTree(dir string) error {
	if !exists(dir) || os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // a folder; RemoveAll reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}
