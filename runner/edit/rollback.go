package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files"
)

// Rollback restores each path that still holds what the plan put there, and removes every temporary file. It goes on
// after a failure, and returns the first one.
func (t *Transaction) Rollback() error {
	var failure error
	for i, s := range slices.Backward(t.plan.Steps) {
		var err error
		if s.onFolder() {
			err = t.restoreFolder(i, s)
		} else {
			err = t.restoreFile(i, s, failure == nil)
		}
		// A missing folder or a taken name means that someone else changed the path, so it is left alone.
		if err != nil && !missing(err) && !errors.Is(err, os.ErrExist) {
			failure = cmp.Or(failure, explain(s.Path, err))
		}
		t.crashHook("restored", s.Path)
	}
	return cmp.Or(failure, explain(".", t.Sync()))
}

func (t *Transaction) restoreFolder(i int, s step) error {
	if i >= t.reached {
		return nil
	}
	t.tree.limitOpen()
	target, err := t.tree.locate(s.Path)
	if err != nil {
		return err
	}
	if now, err := target.load(); err != nil || now.Kind != s.After.Kind {
		return err
	}
	t.dirty[path.Dir(s.Path)] = true
	return t.setFolder(target, s.Path, s.Before)
}

// restoreFile undoes a step on a file or link. If the old file cannot go back, it is kept under another name, but only
// if final is set: after an earlier failure, a later rollback may still succeed.
func (t *Transaction) restoreFile(i int, s step, final bool) error {
	draft, spare, err := t.tempFiles(i)
	if err != nil {
		return err
	}
	if err := draft.remove(); err != nil {
		return err
	}
	target, err := t.tree.locate(s.Path)
	blocked := missing(err)
	if err == nil {
		t.dirty[path.Dir(s.Path)] = true
		blocked, err = t.swapBack(i, s, target, draft, spare)
	}
	if err != nil && !missing(err) && !errors.Is(err, errChanged) && !errors.Is(err, os.ErrExist) {
		return err
	}
	held, err := spare.load()
	switch {
	case err != nil || held.Kind == absent:
		return err
	case s.matches(held.node, s.After) || s.matches(held.node, s.Before) && !blocked:
		return spare.remove()
	case !final:
		return nil
	}
	// The spare is the only copy of its contents, and someone else's work is at its path.
	return t.keepSpare(i, spare, "a file could not go back to its place, so it was kept under another name")
}

// keepSpare renames a step's spare to a permanent name in the same folder, and logs why.
func (t *Transaction) keepSpare(i int, spare location, why string) error {
	s := t.plan.Steps[i]
	kept := location{spare.dir, fmt.Sprintf("%.40s.kept-%.8s-%d", path.Base(s.Path), t.name, i)}
	t.log.Warn(why, "project", t.plan.Root, "path", s.Path, "kept", path.Join(s.TempDir, kept.name))
	return spare.renameNoReplace(kept)
}

// swapBack undoes one step if the target still holds what the step put there. blocked means that it is now a folder.
func (t *Transaction) swapBack(i int, s step, target, draft, spare location) (blocked bool, err error) {
	held, err := spare.load()
	if err != nil {
		return false, err
	}
	// After a crash between a swap and its check, the spare may hold a file that someone else edited.
	displaced := held.Kind != absent && !s.matches(held.node, s.Before) && !s.matches(held.node, s.After)
	if i >= t.reached && !displaced {
		return false, nil
	}
	now, err := target.load()
	if err != nil {
		return false, err
	}
	ours := s.matches(now.node, s.After)
	switch {
	case displaced && (ours || s.matches(now.node, s.Before)):
		_, err = t.swap(target, spare, now.node, held.node, s.Path, nil)
	case ours:
		if s.Before.hasContent() && !s.matches(held.node, s.Before) {
			// The old file is gone: something cleaned the Project, or the file system has no exchange.
			err = t.rewrite(s.Before, draft, spare)
		}
		if err == nil {
			_, err = t.swap(target, spare, now.node, s.Before, s.Path, nil)
		}
	}
	return now.Kind == folder, err
}

func (t *Transaction) rewrite(n node, draft, spare location) error {
	f, err := draft.create(n, t.plan.contents[n.Hash])
	if f != nil {
		err = syncAndClose(f)
	}
	if err != nil {
		return errors.Join(err, draft.remove())
	}
	t.crashHook("rewritten", draft.name)
	return draft.rename(spare)
}

// OpenRoot opens the Plan's Project for recovery, and refuses a disk that is not mounted.
func (p *Plan) OpenRoot() (*files.Root, error) {
	unavailable := api.Errorf(api.ProjectUnavailable, "Its folder cannot be opened, or its disk is not mounted.")
	root, err := files.Open(p.Root, nil)
	if err != nil {
		return nil, unavailable
	}
	t := newTree(root)
	defer t.close()
	// Some file systems renumber inodes, so another inode means a bare mount point only if the folder is also empty.
	inode, err := t.rootInode()
	if err == nil && inode != p.RootInode {
		if _, err = t.open["."].Readdirnames(1); !errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		_ = root.Close()
		return nil, unavailable
	}
	return root, nil
}

func (t *tree) rootInode() (uint64, error) {
	var stat unix.Stat_t
	dir, err := t.folder(".")
	if err == nil {
		err = unix.Fstat(int(dir.Fd()), &stat)
	}
	return stat.Ino, err
}
