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

// Rollback restores each path that still holds what the plan put there, and
// removes every temporary file. It does what it can, and gives the first failure.
func (t *Transaction) Rollback() error {
	var failure error
	for i, s := range slices.Backward(t.plan.Steps) {
		var err error
		if s.onFolder() {
			err = t.restoreFolder(i, s)
		} else {
			err = t.restoreFile(i, s, failure == nil)
		}
		// A folder that is gone, or a name that is taken, is someone else's doing.
		if err != nil && !missing(err) && !errors.Is(err, os.ErrExist) {
			failure = cmp.Or(failure, explain(s.Path, err))
		}
		Checkpoint("restored", s.Path)
	}
	return cmp.Or(failure, explain(".", t.Sync()))
}

func (t *Transaction) restoreFolder(i int, s step) error {
	if i >= t.reached {
		return nil
	}
	t.tree.trim()
	target, err := t.tree.spot(s.Path)
	if err != nil {
		return err
	}
	if now, err := target.look(); err != nil || now.Kind != s.After.Kind {
		return err
	}
	t.dirty[path.Dir(s.Path)] = true
	return t.setFolder(target, s.Path, s.Before)
}

// restoreFile gives up on a file whose place is taken only if final, since an earlier failure may be the cause.
func (t *Transaction) restoreFile(i int, s step, final bool) error {
	draft, spare, err := t.temporaries(i)
	if err != nil {
		return err
	}
	if err := draft.remove(); err != nil {
		return err
	}
	target, err := t.tree.spot(s.Path)
	blocked := missing(err)
	if err == nil {
		t.dirty[path.Dir(s.Path)] = true
		blocked, err = t.swapBack(i, s, target, draft, spare)
	}
	if err != nil && !missing(err) && !errors.Is(err, errChanged) && !errors.Is(err, os.ErrExist) {
		return err
	}
	held, err := spare.look()
	switch {
	case err != nil || held.Kind == absent:
		return err
	case s.is(held.node, s.After) || s.is(held.node, s.Before) && !blocked:
		return spare.remove()
	case !final:
		return nil
	}
	// It is the only copy, and its place holds someone else's work.
	return t.keep(i, spare, "a file could not go back to its place, so it was kept under another name")
}

// keep gives the file at a step's spare a lasting name nearby, and logs why.
func (t *Transaction) keep(i int, spare spot, why string) error {
	s := t.plan.Steps[i]
	kept := spot{spare.dir, fmt.Sprintf("%.40s.kept-%.8s-%d", path.Base(s.Path), t.name, i)}
	t.log.Warn(why, "project", t.plan.Root, "path", s.Path, "kept", path.Join(s.Home, kept.name))
	return spare.renameToVacant(kept)
}

// swapBack undoes one step if the target is still ours. It reports whether a folder is in the file's way.
func (t *Transaction) swapBack(i int, s step, target, draft, spare spot) (blocked bool, err error) {
	held, err := spare.look()
	if err != nil {
		return false, err
	}
	// An outside edit is at the spare if a crash came between a swap and its check.
	displaced := held.Kind != absent && !s.is(held.node, s.Before) && !s.is(held.node, s.After)
	if i >= t.reached && !displaced {
		return false, nil
	}
	now, err := target.look()
	if err != nil {
		return false, err
	}
	ours := s.is(now.node, s.After)
	switch {
	case displaced && (ours || s.is(now.node, s.Before)):
		_, err = swap(target, spare, now.node, held.node, s.Path, nil)
	case ours:
		if s.Before.hasContent() && !s.is(held.node, s.Before) {
			// The old file is gone: something cleaned the Project, or the file system has no exchange.
			err = t.rewrite(s.Before, draft, spare)
		}
		if err == nil {
			_, err = swap(target, spare, now.node, s.Before, s.Path, nil)
		}
	}
	return now.Kind == folder, err
}

func (t *Transaction) rewrite(n node, draft, spare spot) error {
	f, err := draft.create(n, t.plan.contents[n.Hash])
	if f != nil {
		err = syncAndClose(f)
	}
	if err != nil {
		return errors.Join(err, draft.remove())
	}
	Checkpoint("rewritten", draft.name)
	return draft.rename(spare)
}

// OpenRoot opens the Plan's Project for recovery, and refuses a disk that is not mounted.
func (p *Plan) OpenRoot() (*files.Root, error) {
	away := api.Errorf(api.ProjectUnavailable, "Its folder cannot be opened, or its disk is not mounted.")
	root, err := files.Open(p.Root, nil)
	if err != nil {
		return nil, away
	}
	t := newTree(root)
	defer t.close()
	// Inode numbers do not last on every file system, so only an empty stranger is taken for a mount point.
	inode, err := t.rootInode()
	if err == nil && inode != p.RootInode {
		if _, err = t.open["."].Readdirnames(1); !errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if err != nil {
		_ = root.Close()
		return nil, away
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
