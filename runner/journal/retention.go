package journal

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	// attemptLife is how long the lack of a record proves that an attempt never arrived.
	attemptLife = 8 * 24 * time.Hour
	// recordLife is longer, to allow for a difference between the server's clock and ours.
	recordLife = attemptLife + 2*24*time.Hour

	maxUndoBytes = 256 << 20
	// minUndoBytes is what the smallest plan counts for, which bounds their number.
	minUndoBytes = 16 << 10
)

// Sweep drops what is past its retention, and tries again to recover interrupted patches.
func (j *Journal) Sweep() error {
	for name := range j.unrecovered.Range {
		_ = j.retry(name.(string)) // the failure is already logged, and Ready reports it
	}
	return errors.Join(j.trimUndo(), eachFile(j.path(attemptsDir), func(info fs.FileInfo) error {
		if time.Since(info.ModTime()) <= recordLife {
			return nil
		}
		// Recovery would roll back a committed patch if its receipt were gone.
		if _, waiting := j.unrecovered.Load(info.Name()); waiting {
			return nil
		}
		return unlessMissing(os.Remove(j.path(attemptsDir, info.Name())))
	}))
}

func (j *Journal) keepForUndo(name string) error {
	info, err := os.Stat(j.path(pendingDir, name))
	if err == nil {
		err = os.Rename(j.path(pendingDir, name), j.path(undoDir, name))
	}
	if err != nil {
		return err
	}
	if j.undoBytes.Add(undoCost(info)) > j.undoLimit {
		if err := j.trimUndo(); err != nil {
			j.log.Warn("could not drop old undo data", "error", err)
		}
	}
	return nil
}

func undoCost(info fs.FileInfo) int64 { return max(info.Size(), minUndoBytes) }

// trimUndo drops the expired plans. Over the limit it also drops the oldest, down to 90% of the limit, so that it need
// not run after every patch.
func (j *Journal) trimUndo() error {
	j.trimming.Lock()
	defer j.trimming.Unlock()
	counted := j.undoBytes.Load()
	var plans []fs.FileInfo
	var total int64
	err := eachFile(j.path(undoDir), func(info fs.FileInfo) error {
		plans, total = append(plans, info), total+undoCost(info)
		return nil
	})
	if err != nil {
		return err
	}
	defer func() { j.undoBytes.Add(total - counted) }()
	room := j.undoLimit
	if total > room {
		room -= room / 10
	}
	slices.SortFunc(plans, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range plans {
		if total <= room && time.Since(info.ModTime()) <= attemptLife {
			break
		}
		if err := unlessMissing(os.Remove(j.path(undoDir, info.Name()))); err != nil {
			return err
		}
		total -= undoCost(info)
	}
	return nil
}
