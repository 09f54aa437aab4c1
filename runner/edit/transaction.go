package edit

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// parallelSyncs lets a file system commit many files at once.
const parallelSyncs = 16

var errChanged = errors.New("changed by someone else")

// Transaction is one run of a Plan.
//
// Each step uses two temporary files. The new contents are written to the "draft", which may be incomplete and is
// always safe to delete. It is then renamed to the "spare", which is exchanged with the target. So a spare is always a
// complete file, new or old. Old files stay there until the commit, so a rollback needs no free space.
type Transaction struct {
	plan *Plan
	tree *tree
	name string
	// reached is the number of steps that may have taken effect. Recovery must assume that all did.
	reached int
	// dirty are the folders whose entries changed.
	dirty  map[string]bool
	mtimes map[string]int64
	// moveSources are the paths that files are moved away from.
	moveSources map[string]bool
	// waited is the time spent waiting for other programs to close files.
	waited time.Duration
	// heldOpen are the files that were replaced although another program kept them open for writing.
	heldOpen []string
	log      *slog.Logger
	// crashHook is called wherever a crash would leave a different state on disk, so that tests can crash there.
	crashHook func(event, path string)
}

// Transaction sets up a run of the Plan. name must be unique, since it names the temporary files. Close it after use.
func (p *Plan) Transaction(root *files.Root, name string, log *slog.Logger, crashHook func(_, _ string)) *Transaction {
	return &Transaction{
		plan: p, tree: newTree(root), name: name, reached: len(p.Steps), log: log, crashHook: crashHook,
		dirty: map[string]bool{}, mtimes: map[string]int64{}, moveSources: p.movedPaths(),
	}
}

// Close releases the open folders.
func (t *Transaction) Close() { t.tree.close() }

// ModTime returns the time, in nanoseconds, of a file that Run wrote.
func (t *Transaction) ModTime(path string) int64 { return t.mtimes[path] }

// Run makes every change durable. The caller then records the commit and calls Cleanup.
// After a failure, which holds an *api.Error, the caller rolls back.
func (t *Transaction) Run() error {
	t.reached = 0
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	if err := cmp.Or(t.writeDrafts(&syncs), syncs.Wait()); err != nil {
		return err
	}
	for i, s := range t.plan.Steps {
		if err := t.runStep(i, s); err != nil {
			return explain(s.Path, err)
		}
		t.crashHook("made", s.Path)
	}
	if err := t.Sync(); err != nil {
		return explain(".", err)
	}
	t.crashHook("synced", "")
	return t.checkOldFiles()
}

func (t *Transaction) tempFiles(i int) (draft, spare location, err error) {
	t.tree.limitOpen()
	home := t.plan.Steps[i].TempDir
	base, err := t.tree.locate(path.Join(home, fmt.Sprintf(".devspace-%s-%d", t.name, i)))
	t.dirty[home] = true
	return location{base.dir, base.name + ".draft"}, location{base.dir, base.name + ".spare"}, err
}

func (t *Transaction) writeDrafts(syncs *errgroup.Group) error {
	for i, s := range t.plan.Steps {
		if !s.After.hasContent() {
			continue
		}
		draft, _, err := t.tempFiles(i)
		var f *os.File
		if err == nil {
			f, err = draft.create(s.After, t.plan.contents[s.After.Hash])
		}
		if err != nil {
			return explain(s.Path, err)
		}
		if f != nil {
			if info, err := f.Stat(); err == nil {
				t.mtimes[s.Path] = info.ModTime().UnixNano()
			}
			syncs.Go(func() error { return explain(s.Path, syncAndClose(f)) })
		}
		t.crashHook("drafted", s.Path)
	}
	return nil
}

func syncAndClose(f *os.File) error { return errors.Join(f.Sync(), f.Close()) }

func (t *Transaction) runStep(i int, s step) error {
	draft, spare, err := t.tempFiles(i)
	if err != nil {
		return err
	}
	target, err := t.tree.locate(s.Path)
	if err != nil {
		return err
	}
	t.dirty[path.Dir(s.Path)] = true
	if s.onFolder() {
		err := t.setFolder(target, s.Path, s.After)
		if !errors.Is(err, unix.EEXIST) {
			t.reached = i + 1
		}
		return err
	}
	if s.After.hasContent() {
		if err := draft.rename(spare); err != nil {
			return err
		}
		t.crashHook("readied", s.Path)
	}
	changed, err := t.swapWhenClosed(target, spare, s)
	if changed {
		t.reached = i + 1
	}
	return err
}

func (t *Transaction) setFolder(target location, name string, to node) error {
	t.tree.closeFolder(name)
	if to.Kind == absent {
		return unix.Unlinkat(target.dir, target.name, unix.AT_REMOVEDIR)
	}
	dir, err := target.create(to, nil)
	if err == nil {
		t.tree.open[name], t.dirty[name] = dir, true
	}
	return err
}

// swap exchanges the files at target and spare, which should hold old and next. Either may be absent. It exchanges
// them back if the target did not hold old, or if a program is waiting to write to leased (the open target, or nil).
// changed reports whether the target is left changed, also after an error.
func (t *Transaction) swap(
	target, spare location, old, next node, name string, leased *os.File,
) (changed bool, err error) {
	putBack := func() error { return renameWith(spare, target, exchange) }
	switch {
	case old.Kind == absent:
		err = spare.renameNoReplace(target)
		return err == nil, err
	case next.Kind == absent:
		err, putBack = target.rename(spare), func() error { return spare.renameNoReplace(target) }
	default:
		if err = renameWith(spare, target, exchange); unsupported(err) {
			if err = target.verify(old); err == nil {
				err = spare.rename(target)
			}
			return err == nil, err
		}
	}
	if err != nil {
		return false, err
	}
	t.crashHook("swapped", name)
	if leased != nil && writerWaits(leased) {
		return putBack() != nil, errOpenForWriting
	}
	if err = spare.verify(old); err != nil {
		return putBack() != nil, err
	}
	return true, nil
}

// Sync makes the changes to folders durable, with one sync for each.
func (t *Transaction) Sync() error {
	for name := range t.dirty {
		t.tree.limitOpen()
		dir, err := t.tree.folder(name)
		if err == nil {
			err = dir.Sync()
		}
		// Some shared file systems cannot sync a folder.
		if err != nil && !missing(err) && !unsupported(err) {
			return err
		}
		delete(t.dirty, name)
	}
	return nil
}

// Cleanup removes the old files after the commit. One that was written meanwhile is kept under another name.
func (t *Transaction) Cleanup() error {
	for i, s := range t.plan.Steps {
		if !s.Before.hasContent() {
			continue
		}
		_, spare, err := t.tempFiles(i)
		if err == nil && t.writtenAfterSwap(s, spare) {
			err = t.keepSpare(i, spare, "a file was written while a patch replaced it, so the old one was kept")
		} else if err == nil {
			err = spare.remove()
		}
		if err != nil && !missing(err) {
			return explain(s.Path, err)
		}
		t.crashHook("tidied", s.Path)
	}
	return nil
}

// explain turns a failure to change a path into a message for the model.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[unix.Errno](err)
	fail := func(code api.Code, format string, args ...any) *api.Error {
		return api.Errorf(code, format, append([]any{patch.Quote(name)}, args...)...).With("path", name)
	}
	switch {
	case errors.Is(err, errChanged), errors.Is(err, errOpenForWriting), missing(err),
		errors.Is(err, os.ErrExist), errno == unix.EISDIR:
		return fail(api.VersionConflict, "%s was changed by something else during this call.")
	case errors.Is(err, errOwner):
		return fail(api.PathDenied, "%s belongs to another user, and the runner cannot rewrite it under that owner.").
			Advise("Ask the user to take ownership of the file.")
	case errors.Is(err, os.ErrPermission), errno == unix.EROFS, errno == unix.EBUSY, errno == unix.EXDEV:
		return fail(api.PathDenied, "%s cannot be changed: %v.", errno).
			Advise("Ask the user to make the file readable and its folder writable, then repeat the same call.")
	case errno == unix.ENAMETOOLONG, errno == unix.EILSEQ, errno == unix.EINVAL:
		return fail(api.PathDenied, "%s is not a name that the file system takes: %v.", errno).Advise("Use another name.")
	case disk.IsFull(err):
		return fail(api.ToolFailed, "The Project's disk is full, so there is no room to write %s: %v.", errno).
			Advise("Ask the user to free disk space, then repeat the same call.")
	case errno == unix.EFBIG:
		return fail(api.ToolFailed, "There is no room to write %s: %v.", errno).
			Advise("Ask the user to raise the limit on the size of files, then repeat the same call.")
	case errno != 0:
		return &Fault{fail(api.ToolFailed, "%s could not be changed: %v.", errno), err}
	}
	return &Fault{fail(api.ToolFailed, "%s could not be changed because the file system failed."), err}
}

// Fault is an unexpected failure of the file system. Its Cause may name host paths, so it is only for the log.
type Fault struct {
	Refusal *api.Error
	Cause   error
}

func (f *Fault) Error() string { return f.Refusal.Error() }

func (f *Fault) Unwrap() error { return f.Refusal }
