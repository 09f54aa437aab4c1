package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// give hands paths in a folder, and with deep all under them, to the repository's owner.
// What root wrote would otherwise be closed to the user's own Git, and to a sandbox.
func (t *worktree) give(folder string, deep bool, paths ...string) error {
	var owner unix.Stat_t
	if err := unix.Stat(t.Common, &owner); err != nil || os.Geteuid() != 0 || owner.Uid == 0 {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, path := range paths {
		err := fs.WalkDir(root.FS(), path, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				err = root.Lchown(path, int(owner.Uid), int(owner.Gid))
			}
			if err == nil && !deep && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// giveRefs hands over all that making or removing a worktree may have written in the repository.
func (t *worktree) giveRefs() error {
	registration := filepath.Join("worktrees", filepath.Base(t.Git))
	return errors.Join(
		t.give(t.Common, false, "worktrees", "packed-refs", "refs/heads", "logs", "logs/refs", "logs/refs/heads"),
		t.give(t.Common, true, registration, "refs/heads/devspace", "logs/refs/heads/devspace", "reftable"),
	)
}
