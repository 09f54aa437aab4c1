package journal

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"devspace/runner/api"
	"devspace/runner/edit"
	"devspace/runner/files"
	"devspace/runner/patch"
)

const (
	// receiptSuffix names a transaction's receipt while it is beside its plan.
	receiptSuffix = ".receipt"
	// undoSuffix turns the name of a patch's transaction into that of its Undo.
	undoSuffix = ".undo"
)

// Apply applies a patch atomically, and at most once for the attempt.
// The caller holds the root's lock.
func (j *Journal) Apply(root *files.Root, a api.Attempt, p patch.Patch, options edit.Options) (api.PatchResult, error) {
	return unlessRecorded(j, a, func() (api.PatchResult, error) {
		result, err := j.apply(root, a.ID, p, options)
		if err == nil {
			return result, nil
		}
		if j.logFault(err); api.CodeOf(err) != api.OutcomeUnknown {
			j.markVoid(a.ID)
		}
		return api.PatchResult{}, err
	})
}

// logFault logs the cause of an unexpected failure of a Project's file system, which its refusal leaves out.
func (j *Journal) logFault(err error) {
	if fault, ok := errors.AsType[*edit.Fault](err); ok {
		j.log.Error("could not change a file", "path", fault.Refusal.Details["path"], "error", fault.Cause)
	}
}

// markVoid records that a patch had no effect. It does not sync: Resolve does, before it answers from the record.
func (j *Journal) markVoid(id string) {
	j.warnUnrecorded(id, os.WriteFile(j.path(attemptsDir, id+voidSuffix), nil, 0o600))
}

func (j *Journal) apply(
	root *files.Root, id string, p patch.Patch, options edit.Options,
) (result api.PatchResult, err error) {
	if err := j.Ready(root.Dir()); err != nil {
		return result, err
	}
	prepared, err := edit.Prepare(root, p, options)
	if err != nil {
		return result, err
	}
	err = j.transact(root, id, prepared.Plan, func(t *edit.Transaction) any {
		result = prepared.Result(t)
		return result
	})
	if err == nil {
		prepared.Remember()
	}
	return result, err
}

// Describe gives the diff of an applied patch, for as long as it is kept.
func (j *Journal) Describe(attemptID string) (api.AppliedPatch, error) {
	release, err := j.lockAttempt(context.Background(), attemptID)
	if err != nil {
		return api.AppliedPatch{}, err
	}
	defer release()
	plan, undone, err := j.committedPlan(attemptID)
	described := api.AppliedPatch{Kept: plan != nil, Undone: undone}
	if plan != nil {
		described.Diff, described.Truncated = plan.Diff()
	}
	return described, err
}

// Undo puts back what a patch changed, wholly or not at all. Undoing it again does nothing.
// The caller holds the root's lock.
func (j *Journal) Undo(root *files.Root, attemptID string) (err error) {
	defer func() { j.logFault(err) }()
	release, err := j.lockAttempt(context.Background(), attemptID)
	if err != nil {
		return err
	}
	defer release()
	if err := j.Ready(root.Dir()); err != nil {
		return err
	}
	plan, undone, err := j.committedPlan(attemptID)
	switch {
	case err != nil || undone:
		return err
	case plan == nil:
		return api.Errorf(api.NotFound,
			"This patch can no longer be undone, because the old contents of its files are no longer kept.")
	case plan.Root != root.Dir():
		return api.Errorf(api.InvalidInput, "This patch was applied to another folder.")
	}
	reversed, err := plan.Reverse(root)
	if err != nil {
		return err
	}
	return j.transact(root, attemptID+undoSuffix, reversed, func(*edit.Transaction) any { return api.None{} })
}

// committedPlan gives the plan of a committed patch, or nil if it is not kept.
func (j *Journal) committedPlan(id string) (plan *edit.Plan, undone bool, err error) {
	receipt, err := j.receipt(id + undoSuffix)
	if err != nil {
		return nil, false, err
	}
	data, err := os.ReadFile(j.path(undoDir, id))
	if err == nil {
		plan, err = edit.Decode(data)
	}
	if unlessMissing(err) != nil {
		return nil, false, fmt.Errorf("read a patch's undo data: %w", err)
	}
	return plan, receipt != nil, nil
}

// transact stores a plan, runs it and commits it by writing its receipt.
func (j *Journal) transact(root *files.Root, name string, plan *edit.Plan, receipt func(*edit.Transaction) any) error {
	if err := j.begin(name, plan); err != nil {
		return j.writeFailure(errors.Join(err, j.discard(name)))
	}
	j.crashHook("planned", "")
	t := plan.Transaction(root, name, j.log, j.crashHook)
	defer t.Close()
	failure := t.Run()
	if failure == nil {
		j.crashHook("ran", "")
		receiptPath := j.path(pendingDir, name+receiptSuffix)
		err := writeSynced(receiptPath, func(w io.Writer) error { return json.NewEncoder(w).Encode(receipt(t)) })
		if err != nil {
			// The receipt may be on disk despite the error. It must be gone before a rollback starts.
			if stuck := errors.Join(unlessMissing(os.Remove(receiptPath)), syncPath(j.path(pendingDir))); stuck != nil {
				j.recoverLater(name, plan.Root, errors.Join(err, stuck))
				return api.Errorf(api.OutcomeUnknown, "The runner's disk failed while the patch was being committed.")
			}
			failure = j.writeFailure(err)
		}
	}
	if err := j.finish(name, t, plan.Root, failure == nil); err != nil {
		j.recoverLater(name, plan.Root, err)
		if failure != nil {
			return unavailable(err)
		}
	}
	return failure
}

// begin makes a plan durable. It also creates the empty receipt, so that the commit need not sync the folder again.
func (j *Journal) begin(name string, plan *edit.Plan) error {
	if err := os.WriteFile(j.path(pendingDir, name+receiptSuffix), nil, 0o600); err != nil {
		return err
	}
	err := writeSynced(j.path(pendingDir, name), func(w io.Writer) error {
		j.crashHook("planning", "")
		buffered := bufio.NewWriterSize(w, 32<<10)
		return errors.Join(plan.Encode(buffered), buffered.Flush())
	})
	if err != nil {
		return err
	}
	return syncPath(j.path(pendingDir))
}
