package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/edit"
	"devspace/runner/files"
)

// The first release kept each committed plan in releasedUndoDir, and named the Undo of a patch with this suffix.
const releasedUndoDir, releasedUndoSuffix = "undo", ".undo"

// Restore carries out an undo atomically, and at most once for the attempt. plan works it out, and receipt words the
// answer once the files are written. The caller holds the root's lock.
func Restore[Out any](
	j *Journal, root *files.Root, a api.Attempt,
	plan func() (checkpoint.Origin, []checkpoint.Edit, error), receipt func(*edit.Transaction) Out,
) (Out, error) {
	return writeOnce(j, root, a, func() (out Out, err error) {
		origin, edits, err := plan()
		if err != nil {
			return out, err
		}
		restore, err := edit.Restore(root, edits)
		if err != nil {
			return out, err
		}
		restore.Step = edit.StepNote{Origin: origin}
		for _, e := range edits {
			if e.Unlisted {
				restore.Step.Unlisted = append(restore.Step.Unlisted, []byte(e.Path))
			}
			if e.Shared {
				restore.Step.Shared = append(restore.Step.Shared, []byte(e.Path))
			}
		}
		err = j.transact(root, a.ID, restore, func(t *edit.Transaction) any {
			out = receipt(t)
			return out
		})
		return out, err
	})
}

// stepOf returns the step that the transaction of a plan makes.
func stepOf(name string, plan *edit.Plan) (checkpoint.Origin, []checkpoint.Edit) {
	origin, edits := plan.Step.Origin, plan.Edits()
	if undone, isUndo := strings.CutSuffix(name, releasedUndoSuffix); isUndo {
		origin = checkpoint.Origin{ID: name, Kind: api.UndoStep, Undid: api.Selection{Step: undone}, ByOwner: true}
	} else if origin.ID == "" {
		origin = checkpoint.Origin{ID: name, Kind: api.PatchStep}
	}
	origin.Attempt = name
	unlisted, shared := setOf(plan.Step.Unlisted), setOf(plan.Step.Shared)
	for i, e := range edits {
		edits[i].Unlisted, edits[i].Shared = e.Unlisted || unlisted[e.Path], shared[e.Path]
	}
	return origin, edits
}

func setOf(paths [][]byte) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[string(path)] = true
	}
	return set
}

// PatchReceipt returns the answer that a committed patch gave. It is empty once the record has expired.
func (j *Journal) PatchReceipt(attemptID string) (result api.PatchResult, err error) {
	if err := checkAttemptID(attemptID); err != nil {
		return result, err
	}
	receipt, err := j.receipt(attemptID)
	if receipt != nil {
		err = json.Unmarshal(receipt, &result)
	}
	return result, err
}

// importReleasedUndo turns the undo data of the first release into steps. If that fails, as on a full disk, the data
// stays for the next start.
func (j *Journal) importReleasedUndo() error {
	entries, err := os.ReadDir(j.path(releasedUndoDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var plans []fs.FileInfo
	for _, entry := range entries {
		info, failure := entry.Info()
		if err = errors.Join(err, failure); failure == nil {
			plans = append(plans, info)
		}
	}
	slices.SortFunc(plans, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range plans {
		if err == nil && time.Since(info.ModTime()) <= attemptLife {
			err = j.importPlan(info.Name(), info.ModTime())
		}
	}
	if err = errors.Join(err, j.steps.Flush()); err == nil {
		err = os.RemoveAll(j.path(releasedUndoDir))
	}
	if err != nil {
		j.log.Warn("could not import the undo data of earlier patches; trying again at the next start", "error", err)
	}
	return nil
}

func (j *Journal) importPlan(name string, at time.Time) error {
	data, err := os.ReadFile(j.path(releasedUndoDir, name))
	if err != nil {
		return err
	}
	plan, err := edit.Decode(data)
	if errors.Is(err, edit.ErrIncomplete) {
		j.log.Warn("dropping the damaged undo data of a patch", "attempt", name)
		return nil
	} else if err != nil {
		return fmt.Errorf("read the plan %s: %w", name, err)
	}
	origin, edits := stepOf(name, plan)
	if err := j.steps.RecordPast(plan.Root, origin, edits, at); err != nil {
		return err
	}
	if undone, err := j.receipt(name + releasedUndoSuffix); undone == nil {
		return err
	}
	// The plan of its Undo was not kept, but it was this one in reverse.
	origin, edits = stepOf(name+releasedUndoSuffix, plan)
	for i, e := range edits {
		edits[i].Before, edits[i].After = e.After, e.Before
	}
	return j.steps.RecordPast(plan.Root, origin, edits, at)
}
