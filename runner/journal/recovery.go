package journal

import (
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/edit"
)

// unsettled is a transaction that could be neither finished nor rolled back.
type unsettled struct {
	dir string
	sync.Mutex
	done bool
}

// Ready refuses a Project that an interrupted patch has left half changed,
// after trying again to recover it. With no such patch it touches no disk.
func (j *Journal) Ready(projectDir string) error {
	var failure error
	j.unsettled.Range(func(name, value any) bool {
		if u := value.(*unsettled); u.concerns(projectDir) {
			if err := j.retry(name.(string), u); err != nil {
				failure = unavailable(err)
			}
		}
		return failure == nil
	})
	return failure
}

// concerns allows for one Project inside another. An inner one that is gone holds up no other.
func (u *unsettled) concerns(projectDir string) bool {
	if paths.Within(projectDir, u.dir) {
		return true
	}
	if !paths.Within(u.dir, projectDir) {
		return false
	}
	there, _ := exists(u.dir)
	return there
}

func (j *Journal) retry(name string, u *unsettled) error {
	u.Lock()
	defer u.Unlock()
	if !u.done {
		if _, err := j.recover(name); err != nil {
			return err
		}
		u.done = true
		j.unsettled.Delete(name)
	}
	return nil
}

func unavailable(cause error) error {
	why := "The runner cannot use its state folder."
	if public, ok := errors.AsType[*api.Error](cause); ok {
		why = public.Message
	} else if disk.IsFull(cause) {
		why = "The disk of the runner's state folder is full."
	}
	return api.Errorf(api.ProjectUnavailable, "The Project is closed until an interrupted patch can be cleared up. %s", why).
		Advise("Ask the user to put that right, then repeat the same call; recovery runs by itself.")
}

func (j *Journal) postpone(name, dir string, cause error) {
	j.logFault(cause)
	j.log.Warn("an interrupted patch cannot be recovered yet", "project", dir, "attempt", name, "error", cause)
	j.unsettled.Store(name, &unsettled{dir: dir})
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
			return err // nothing says which Project to hold back
		} else if err != nil {
			j.postpone(name, dir, err)
		}
	}
	return nil
}

// recover settles a transaction from what is on disk. It gives the Project's folder, if it could read the plan.
func (j *Journal) recover(name string) (dir string, err error) {
	receipt, err := j.receipt(name)
	if err != nil {
		return "", err
	}
	if receipt != nil {
		// The crash may have come before its sync.
		if err := unlessMissing(syncPath(j.path(pendingDir, name+receiptSuffix))); err != nil {
			return "", err
		}
	} else if !strings.HasSuffix(name, undoSuffix) {
		j.void(name)
	}
	data, err := os.ReadFile(j.path(pendingDir, name))
	if unlessMissing(err) != nil {
		return "", err
	}
	plan, err := edit.Decode(data)
	if errors.Is(err, edit.ErrTorn) {
		// Either no file was touched yet, or all that is left to do is to file the receipt.
		if receipt != nil {
			if err := j.fileReceipt(name); err != nil {
				return "", err
			}
		}
		return "", j.discard(name)
	} else if err != nil {
		return "", &os.PathError{Op: "recover", Path: j.path(pendingDir, name), Err: err}
	}
	root, err := plan.OpenRoot()
	if err != nil {
		return plan.Dir(), err
	}
	defer root.Close()
	t := plan.Transaction(root, name, j.log)
	defer t.Close()
	return plan.Dir(), j.settle(name, t, plan.Dir(), receipt != nil)
}

// settle is the one way in which a transaction ends, after success, an error or a crash.
func (j *Journal) settle(name string, t *edit.Transaction, dir string, committed bool) error {
	if !committed {
		if err := t.Rollback(); err != nil {
			return err
		}
		edit.Checkpoint("rolled back", "")
		return j.discard(name)
	}
	edit.Checkpoint("committed", "")
	if err := t.Tidy(); err != nil {
		return err
	}
	// A power cut must not keep the old files and lose the plan that names them. One file system keeps the order by itself.
	if !sameDevice(dir, j.dir) {
		if err := t.Sync(); err != nil {
			return err
		}
	}
	if err := j.fileReceipt(name); err != nil {
		return err
	}
	edit.Checkpoint("filed", "")
	if strings.HasSuffix(name, undoSuffix) {
		return os.Remove(j.path(pendingDir, name))
	}
	return j.keepForUndo(name)
}

func (j *Journal) fileReceipt(name string) error {
	return unlessMissing(os.Rename(j.path(pendingDir, name+receiptSuffix), j.path(attemptsDir, name)))
}

// discard durably forgets a plan: were it to come back, it would roll back a later patch that wrote the same.
func (j *Journal) discard(name string) error {
	return errors.Join(
		unlessMissing(os.Remove(j.path(pendingDir, name+receiptSuffix))),
		unlessMissing(os.Remove(j.path(pendingDir, name))),
		syncPath(j.path(pendingDir)))
}

func sameDevice(a, b string) bool {
	var statA, statB unix.Stat_t
	return unix.Stat(a, &statA) == nil && unix.Stat(b, &statB) == nil && statA.Dev == statB.Dev
}
