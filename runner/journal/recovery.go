package journal

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/edit"
)

// Ready refuses a Project that an interrupted patch has left half changed,
// after trying again to recover it. With no such patch it touches no disk.
func (j *Journal) Ready(projectDir string) error {
	for name, dir := range j.unrecovered.Range {
		if affects(dir.(string), projectDir) {
			if err := j.retry(name.(string)); err != nil {
				return unavailable(err)
			}
		}
	}
	return nil
}

// affects reports whether a half-applied patch in dir concerns a Project. Projects can nest, but an inner one whose
// folder is gone does not block the outer one.
func affects(dir, projectDir string) bool {
	if paths.Within(dir, projectDir) && dir != projectDir {
		there, _ := exists(dir)
		return there
	}
	return paths.Within(projectDir, dir)
}

// retry tries again to recover a transaction, unless another call has just done so.
func (j *Journal) retry(name string) error {
	// The attempt's own lock would not do: the caller may hold it.
	release, _ := j.locks.Lock(context.Background(), "recover "+name) // fails only when its context ends
	defer release()
	if _, waiting := j.unrecovered.Load(name); !waiting {
		return nil
	}
	_, err := j.recover(name)
	if err == nil {
		j.unrecovered.Delete(name)
	}
	return err
}

func unavailable(cause error) error {
	why := "The runner cannot use its state folder."
	if public, ok := errors.AsType[*api.Error](cause); ok {
		why = public.Message
	} else if disk.IsFull(cause) {
		why = "The disk of the runner's state folder is full."
	}
	return api.Errorf(api.ProjectUnavailable,
		"The Project is closed until an interrupted patch can be cleared up. %s", why).
		Advise("Ask the user to put that right, then repeat the same call; recovery runs by itself.")
}

func (j *Journal) recoverLater(name, dir string, cause error) {
	j.logFault(cause)
	j.log.Warn("an interrupted patch cannot be recovered yet", "project", dir, "attempt", name, "error", cause)
	j.unrecovered.Store(name, dir)
}

func (j *Journal) recoverAll() error {
	entries, err := os.ReadDir(j.path(pendingDir))
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), receiptSuffix)
		if seen[name] {
			continue
		}
		seen[name] = true
		if dir, err := j.recover(name); err != nil && dir == "" {
			return err // the plan is unreadable, so we cannot tell which Project to close
		} else if err != nil {
			j.recoverLater(name, dir, err)
		}
	}
	return nil
}

// recover finishes or rolls back a transaction from what is on disk. dir is its Project's folder, if the plan was read.
func (j *Journal) recover(name string) (dir string, err error) {
	receipt, err := j.receipt(name)
	if err != nil {
		return "", err
	}
	if receipt != nil {
		// The crash may have come between the receipt's write and its sync.
		if err := unlessMissing(disk.Sync(j.path(pendingDir, name+receiptSuffix))); err != nil {
			return "", err
		}
	} else {
		j.markVoid(name)
	}
	data, err := os.ReadFile(j.path(pendingDir, name))
	if unlessMissing(err) != nil {
		return "", err
	}
	plan, err := edit.Decode(data)
	if errors.Is(err, edit.ErrIncomplete) {
		// The plan is half written, so no file was touched; or it has moved on, and only the receipt is left.
		if receipt != nil {
			if err := j.archiveReceipt(name); err != nil {
				return "", err
			}
		}
		return "", j.discard(name)
	} else if err != nil {
		return "", &os.PathError{Op: "recover", Path: j.path(pendingDir, name), Err: err}
	}
	root, err := plan.OpenRoot()
	if err != nil {
		return plan.Root, err
	}
	defer root.Close()
	if receipt != nil {
		origin, edits := stepOf(name, plan)
		// A failure must not close the Project: the files are whole, and only their undo is lost.
		if err := j.steps.RecordPast(plan.Root, origin, edits, time.Now()); err != nil {
			j.log.Warn("could not record a recovered patch for undo", "attempt", name, "error", err)
		}
	}
	t := plan.Transaction(root, name, j.log, j.crashHook)
	defer t.Close()
	return plan.Root, j.finish(name, t, plan.Root, receipt != nil)
}

// finish cleans up after a committed transaction, and rolls back any other. Recovery uses it too.
func (j *Journal) finish(name string, t *edit.Transaction, dir string, committed bool) error {
	if !committed {
		if err := t.Rollback(); err != nil {
			return err
		}
		j.crashHook("rolled back", "")
		return j.discard(name)
	}
	j.crashHook("committed", "")
	if err := t.Cleanup(); err != nil {
		return err
	}
	// After a power cut, old files must not reappear without the plan that names them. A single file system keeps these
	// changes in order by itself; across two, a sync is needed.
	if !disk.SameDevice(dir, j.dir) {
		if err := t.Sync(); err != nil {
			return err
		}
	}
	if err := j.archiveReceipt(name); err != nil {
		return err
	}
	j.crashHook("filed", "")
	return os.Remove(j.path(pendingDir, name))
}

func (j *Journal) archiveReceipt(name string) error {
	return unlessMissing(os.Rename(j.path(pendingDir, name+receiptSuffix), j.path(attemptsDir, name)))
}

// discard removes a plan and syncs. If the plan came back after a crash, it could roll back a later, identical patch.
func (j *Journal) discard(name string) error {
	return errors.Join(
		unlessMissing(os.Remove(j.path(pendingDir, name+receiptSuffix))),
		unlessMissing(os.Remove(j.path(pendingDir, name))),
		disk.Sync(j.path(pendingDir)))
}
