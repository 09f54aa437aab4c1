package journal

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/edit"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// receiptSuffix names a transaction's receipt while it is beside its plan.
const receiptSuffix = ".receipt"

// Apply applies a patch atomically, and at most once for the attempt.
// The caller holds the root's lock.
func (j *Journal) Apply(root *files.Root, a api.Attempt, p patch.Patch, options edit.Options) (api.PatchResult, error) {
	return writeOnce(j, root, a, func() (result api.PatchResult, err error) {
		prepared, err := edit.Prepare(root, p, options)
		if err != nil {
			return result, err
		}
		prepared.Plan.Step.Origin = options.Origin
		prepared.Plan.Step.Encodings = prepared.Encodings()
		err = j.transact(root, a.ID, prepared.Plan, func(t *edit.Transaction) any {
			result = prepared.Result(t)
			return result
		})
		if err == nil {
			prepared.Remember()
		}
		return result, err
	})
}

// writeOnce calls write, which runs a transaction, unless the attempt has arrived before.
func writeOnce[Out any](j *Journal, root *files.Root, a api.Attempt, write func() (Out, error)) (Out, error) {
	return unlessRecorded(j, a, func() (out Out, err error) {
		if err = j.Ready(root.Dir()); err == nil {
			out, err = write()
		}
		if err == nil {
			return out, nil
		}
		if j.logFault(err); api.CodeOf(err) != api.OutcomeUnknown {
			j.markVoid(a.ID)
		}
		return *new(Out), err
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

// transact runs a plan as a step that can be undone.
func (j *Journal) transact(root *files.Root, name string, plan *edit.Plan, receipt func(*edit.Transaction) any) error {
	t := plan.Transaction(root, name, j.log, j.crashHook)
	defer t.Close()
	origin, edits := stepOf(name, plan)
	var failure error
	err := j.steps.Record(root, origin, edits, func() error {
		if failure = j.commit(name, plan, t, receipt); failure == nil {
			j.crashHook("receipted", "")
		}
		return failure
	})
	if failure != nil {
		return failure
	} else if err != nil {
		return j.writeFailure(err)
	}
	if err := j.finish(name, t, plan.Root, true); err != nil {
		j.recoverLater(name, plan.Root, err)
	}
	return nil
}

// commit stores a plan, runs it and commits it by writing its receipt. After a failure it rolls back.
func (j *Journal) commit(name string, plan *edit.Plan, t *edit.Transaction, receipt func(*edit.Transaction) any) error {
	if err := j.begin(name, plan); err != nil {
		return j.writeFailure(errors.Join(err, j.discard(name)))
	}
	j.crashHook("planned", "")
	failure := t.Run()
	if failure == nil {
		j.crashHook("ran", "")
		receiptPath := j.path(pendingDir, name+receiptSuffix)
		err := writeSynced(receiptPath, func(w io.Writer) error { return json.NewEncoder(w).Encode(receipt(t)) })
		if err == nil {
			return nil
		}
		// The receipt may be on disk despite the error. It must be gone before a rollback starts.
		if stuck := errors.Join(unlessMissing(os.Remove(receiptPath)), disk.Sync(j.path(pendingDir))); stuck != nil {
			j.recoverLater(name, plan.Root, errors.Join(err, stuck))
			return api.Errorf(api.OutcomeUnknown, "The runner's disk failed while the patch was being committed.")
		}
		failure = j.writeFailure(err)
	}
	if err := j.finish(name, t, plan.Root, false); err != nil {
		j.recoverLater(name, plan.Root, err)
		return unavailable(err)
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
	return disk.Sync(j.path(pendingDir))
}
