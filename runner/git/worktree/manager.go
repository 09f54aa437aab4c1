// Package worktree makes and removes the Git worktrees that DevSpace manages for Tasks.
//
// A worktree has three parts, made in this order and removed in the reverse: a branch, a registration
// (its folder under .git/worktrees), and the folder with its files. Each appears and disappears by one
// rename, so the next call can finish what a crash interrupted.
package worktree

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
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// Besides worktrees and scratch folders, Home holds the locks, and worktrees that are being made or removed.
const (
	locksName  = ".locks"
	tempSuffix = ".tmp"
)

// Manager keeps worktrees in the folder Home, whose path is absolute and has no links.
type Manager struct {
	Home string
	Log  *slog.Logger
}

// Dir returns the folder of the worktree with that id.
func (m Manager) Dir(id string) string { return filepath.Join(m.Home, id) }

// Mirror takes those of the folders that are in the Project, and returns their counterparts in a worktree.
// Callers use it so that what is hidden or disabled in the Project is so in the worktree too.
func (m Manager) Mirror(project, id string, folders []string) []string {
	var mirrored []string
	for _, path := range folders {
		if paths.Within(path, project) {
			mirrored = append(mirrored, m.Dir(id)+strings.TrimPrefix(path, project))
		}
	}
	return mirrored
}

// Sweep removes what a crash left behind. It never touches a worktree.
func (m Manager) Sweep() { fsutil.SweepScratch(m.Home) }

// Ensure makes the worktree with that id unless it is there: from its branch if that exists, else from HEAD.
func (m Manager) Ensure(ctx context.Context, project, id string, ignored IgnoredFiles) error {
	if _, err := git.Locate(ctx, project, id); err == nil && id != "" && fsutil.Exists(m.Dir(id)) {
		return nil
	}
	err := m.withLock(ctx, project, id, func(w *worktree) error { return w.ensure(ctx, ignored) })
	return git.Explain(m.Log, err, api.WorktreeUnavailable, "A worktree cannot be made")
}

// Remove removes a worktree with its ignored files, unless that would lose a change or a commit.
func (m Manager) Remove(ctx context.Context, project, id string) error {
	err := m.withLock(ctx, project, id, func(w *worktree) error { return w.remove(ctx) })
	if errors.Is(err, git.ErrNoRepository) && !fsutil.Exists(m.Dir(id)) {
		return nil
	}
	err = git.Explain(m.Log, err, api.WorktreeUnavailable, "The worktree cannot be removed")
	if api.CodeOf(err) == api.WorktreeUnavailable {
		return withAdvice(err, "Repair the repository and close it again, or archive the Thread instead.")
	}
	return err
}

// worktree is one managed worktree while its repository's lock is held.
type worktree struct {
	git.Folders
	project     *git.Repository
	dir, branch string
	scratch     string
	log         *slog.Logger
}

// withLock calls act while it holds the repository's lock. The worktree need not exist.
func (m Manager) withLock(ctx context.Context, project, id string, act func(*worktree) error) error {
	if err := git.CheckID(id); err != nil {
		return err
	}
	folders, err := git.Locate(ctx, project, "")
	if err != nil {
		return err
	}
	lock, err := m.lock(ctx, folders.Common)
	if err != nil {
		return err
	}
	defer lock.Close()
	scratch, err := fsutil.NewScratch(m.Home)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	repo, err := git.Open(ctx, folders, project, scratch)
	if err != nil {
		return err
	}
	repo.Lock = lock
	w := &worktree{Folders: folders.Worktree(id), project: repo, dir: m.Dir(id), scratch: scratch, log: m.Log}
	w.branch = "devspace/" + id[max(len(id)-12, 0):] // the end of a UUID is its most random part
	if err := w.CheckWorktree(); errors.Is(err, git.ErrForeignData) {
		return err
	}
	err = errors.Join(w.removeLeftovers(), act(w), w.chownGitData())
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return errors.Join(git.UnusableError("the runner may not write to the repository or to the worktree"), err)
	}
	return err
}

// lock waits until no other call, and no Git that outlived a crashed call, works on the repository's worktrees.
// It returns the locked file for Git to inherit, which the flock module does not offer.
func (m Manager) lock(ctx context.Context, common string) (*os.File, error) {
	folder := filepath.Join(m.Home, locksName)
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

// tempGitDir and tempDir are the names of the registration and the folder while they are built or deleted.
func (w *worktree) tempGitDir() string { return filepath.Join(w.Common, filepath.Base(w.Git)+".tmp") }
func (w *worktree) tempDir() string    { return w.dir + tempSuffix }

func (w *worktree) removeLeftovers() error {
	// A killed Git leaves the branch's lock file behind. While the worktree is missing, no live Git can own it.
	if !fsutil.Exists(w.dir) {
		_ = os.Remove(filepath.Join(w.Common, git.BranchPrefix, w.branch+".lock"))
	}
	return errors.Join(removeTree(w.tempGitDir()), removeTree(w.tempDir()))
}

// open prepares the worktree for Git, with its files in dir.
func (w *worktree) open(ctx context.Context, dir string) (*git.Repository, error) {
	repo, err := git.Open(ctx, w.Folders, dir, w.scratch)
	if err == nil {
		repo.Lock = w.project.Lock
	}
	return repo, err
}

// branchInUse reports whether another checkout of the repository is on the worktree's branch.
func (w *worktree) branchInUse(ctx context.Context) bool {
	gitDirs := []string{w.Common}
	entries, _ := os.ReadDir(filepath.Dir(w.Git))
	for _, entry := range entries {
		gitDirs = append(gitDirs, filepath.Join(filepath.Dir(w.Git), entry.Name()))
	}
	for _, gitDir := range gitDirs {
		if gitDir != w.Git && (git.Folders{Git: gitDir, Common: w.Common}).Branch(ctx) == w.branch {
			return true
		}
	}
	return false
}

// removeTree removes a folder even if it holds read-only ones, as package caches do.
func removeTree(dir string) error {
	if !fsutil.Exists(dir) || os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays
		}
		return nil
	})
	return os.RemoveAll(dir)
}
