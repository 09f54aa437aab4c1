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

// Checkpoint is called wherever a crash leaves a different state on disk. Tests set it, to crash or interfere there.
var Checkpoint = func(event, path string) {}

// parallelSyncs lets a file system commit many files at once.
const parallelSyncs = 16

var errChanged = errors.New("changed by someone else")

// Transaction is one run of a Plan.
//
// A step has two temporary names. Its draft may be half written and is always
// ours. Its spare is always whole: the file about to go in, or the one that came
// out. The old files wait there for the commit, so a rollback needs no room.
type Transaction struct {
	plan *Plan
	tree *tree
	name string
	// reached is the number of steps that may have been made.
	reached int
	// dirty are the folders whose entries changed.
	dirty  map[string]bool
	mtimes map[string]int64
	// moved are the paths that files are moved away from.
	moved map[string]bool
	// waited is the time spent waiting for other programs to close files.
	waited time.Duration
	// heldOpen are the files that were replaced although another program kept them open for writing.
	heldOpen []string
	log      *slog.Logger
}

// Transaction takes up a Plan under a name that no other run has. It must be closed.
func (p *Plan) Transaction(root *files.Root, name string, log *slog.Logger) *Transaction {
	t := &Transaction{
		plan: p, tree: newTree(root), name: name, reached: len(p.Steps), log: log,
		dirty: map[string]bool{}, mtimes: map[string]int64{}, moved: map[string]bool{},
	}
	for _, s := range p.Steps {
		t.moved[s.MovedFrom] = true
	}
	return t
}

// Close releases the open folders.
func (t *Transaction) Close() { t.tree.close() }

// Run makes every change durable. After a failure, which holds an *api.Error, the caller rolls back.
func (t *Transaction) Run() error {
	t.reached = 0
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	if err := cmp.Or(t.writeDrafts(&syncs), syncs.Wait()); err != nil {
		return err
	}
	for i, s := range t.plan.Steps {
		if err := t.make(i, s); err != nil {
			return explain(s.Path, err)
		}
		Checkpoint("made", s.Path)
	}
	if err := t.Sync(); err != nil {
		return explain(".", err)
	}
	Checkpoint("synced", "")
	return t.checkOldFiles()
}

func (t *Transaction) temporaries(i int) (draft, spare spot, err error) {
	t.tree.trim()
	home := t.plan.Steps[i].Home
	base, err := t.tree.spot(path.Join(home, fmt.Sprintf(".devspace-%s-%d", t.name, i)))
	t.dirty[home] = true
	return spot{base.dir, base.name + ".draft"}, spot{base.dir, base.name + ".spare"}, err
}

func (t *Transaction) writeDrafts(syncs *errgroup.Group) error {
	for i, s := range t.plan.Steps {
		if !s.After.hasContent() {
			continue
		}
		draft, _, err := t.temporaries(i)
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
		Checkpoint("drafted", s.Path)
	}
	return nil
}

func syncAndClose(f *os.File) error { return errors.Join(f.Sync(), f.Close()) }

func (t *Transaction) make(i int, s step) error {
	draft, spare, err := t.temporaries(i)
	if err != nil {
		return err
	}
	target, err := t.tree.spot(s.Path)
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
		Checkpoint("readied", s.Path)
	}
	moved, err := t.swapUnwritten(target, spare, s)
	if moved {
		t.reached = i + 1
	}
	return err
}

func (t *Transaction) setFolder(target spot, name string, to node) error {
	t.tree.forget(name)
	if to.Kind == absent {
		return unix.Unlinkat(target.dir, target.name, unix.AT_REMOVEDIR)
	}
	dir, err := target.create(to, nil)
	if err == nil {
		t.tree.open[name], t.dirty[name] = dir, true
	}
	return err
}

// swap puts in, which is at spare, in the place of out, which is at target.
// If something other than out comes out, or wanted says that a writer is opening it, it goes straight back.
func swap(target, spare spot, out, in node, name string, wanted func() bool) (moved bool, err error) {
	putBack := func() error { return renameWith(spare, target, exchange) }
	switch {
	case out.Kind == absent:
		err = spare.renameToVacant(target)
		return err == nil, err
	case in.Kind == absent:
		err, putBack = target.rename(spare), func() error { return spare.renameToVacant(target) }
	default:
		if err = renameWith(spare, target, exchange); unsupported(err) {
			if err = target.holds(out); err == nil {
				err = spare.rename(target)
			}
			return err == nil, err
		}
	}
	if err != nil {
		return false, err
	}
	Checkpoint("swapped", name)
	if wanted != nil && wanted() {
		return putBack() != nil, errOpenForWriting
	}
	if err = spare.holds(out); err != nil {
		return putBack() != nil, err
	}
	return true, nil
}

// Sync makes the changes to folders durable, with one sync for each.
func (t *Transaction) Sync() error {
	for name := range t.dirty {
		t.tree.trim()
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

// Tidy removes the old files once the transaction is committed, but for one that was written meanwhile.
func (t *Transaction) Tidy() error {
	for i, s := range t.plan.Steps {
		if !s.Before.hasContent() {
			continue
		}
		_, spare, err := t.temporaries(i)
		if err == nil && t.writtenLate(s, spare) {
			err = t.keep(i, spare, "a file was written while a patch replaced it, so the old one was kept")
		} else if err == nil {
			err = spare.remove()
		}
		if err != nil && !missing(err) {
			return explain(s.Path, err)
		}
		Checkpoint("tidied", s.Path)
	}
	return nil
}

// explain words a failure to change a path.
func explain(name string, err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[unix.Errno](err)
	quoted := patch.Quote(name)
	var refusal *api.Error
	switch {
	case errors.Is(err, errChanged), errors.Is(err, errOpenForWriting), missing(err),
		errors.Is(err, os.ErrExist), errno == unix.EISDIR:
		refusal = api.Errorf(api.VersionConflict, "%s was changed by something else during this call.", quoted)
	case errors.Is(err, errOwner):
		refusal = api.Errorf(api.PathDenied, "%s belongs to another user, and the runner cannot rewrite it under that owner.", quoted).
			Advise("Ask the user to take ownership of the file.")
	case errors.Is(err, os.ErrPermission), errno == unix.EROFS, errno == unix.EBUSY, errno == unix.EXDEV:
		refusal = api.Errorf(api.PathDenied, "%s cannot be changed: %v.", quoted, errno).
			Advise("Ask the user to make the file readable and its folder writable, then repeat the same call.")
	case errno == unix.ENAMETOOLONG, errno == unix.EILSEQ, errno == unix.EINVAL:
		refusal = api.Errorf(api.PathDenied, "%s is not a name that the file system takes: %v.", quoted, errno).Advise("Use another name.")
	case disk.IsFull(err):
		refusal = api.Errorf(api.ToolFailed, "The Project's disk is full, so there is no room to write %s: %v.",
			quoted, errno).Advise("Ask the user to free disk space, then repeat the same call.")
	case errno == unix.EFBIG:
		refusal = api.Errorf(api.ToolFailed, "There is no room to write %s: %v.", quoted, errno).
			Advise("Ask the user to raise the limit on the size of files, then repeat the same call.")
	default:
		refusal = api.Errorf(api.ToolFailed, "%s could not be changed because the file system failed.", quoted)
		if errno != 0 {
			refusal = api.Errorf(api.ToolFailed, "%s could not be changed: %v.", quoted, errno)
		}
		return &Fault{Refusal: refusal.With("path", name), Cause: err}
	}
	return refusal.With("path", name)
}

// Fault is a failure of the file system that nobody expected. Its Cause may name host paths, so it is only for a log.
type Fault struct {
	Refusal *api.Error
	Cause   error
}

func (f *Fault) Error() string { return f.Refusal.Error() }

func (f *Fault) Unwrap() error { return f.Refusal }
