package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// voidSuffix names the file that says an attempt had no effect and never will. The file is empty, so it cannot be half
// written and fits on a full disk.
const voidSuffix = ".void"

// Once runs act at most once for the attempt, whatever crashes. A second call
// gives the first one's answer, or refuses. An *api.Error from act means that
// nothing happened, unless its code is OutcomeUnknown.
func Once[Out any](j *Journal, a api.Attempt, act func() (Out, error)) (Out, error) {
	return unlessRecorded(j, a, func() (Out, error) {
		claim := j.path(attemptsDir, a.ID)
		if err := j.createSynced(a.ID); err != nil {
			_ = os.Remove(claim) // if it stays it reads as unknown, which is safe
			return *new(Out), j.writeFailure(err)
		}
		out, err := act()
		// A claim alone means an unknown outcome, which is safe. So the writes below need no sync, and may fail.
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.OutcomeUnknown {
			j.warnUnrecorded(a.ID, os.Rename(claim, claim+voidSuffix))
		} else if err == nil {
			receipt, err := json.Marshal(out)
			if err == nil {
				err = os.WriteFile(claim, receipt, 0o600)
			}
			j.warnUnrecorded(a.ID, err)
		}
		return out, err
	})
}

func (j *Journal) warnUnrecorded(id string, err error) {
	if err != nil {
		j.log.Warn("could not record how an attempt ended", "attempt", id, "error", err)
	}
}

// unlessRecorded calls act if the attempt is new, and otherwise answers from its record.
func unlessRecorded[Out any](j *Journal, a api.Attempt, act func() (Out, error)) (Out, error) {
	var out Out
	release, err := j.lockAttempt(context.Background(), a.ID)
	if err != nil {
		return out, err
	}
	defer release()
	outcome, err := j.lookUp(a)
	if err != nil {
		return out, err
	}
	switch outcome.Phase {
	case notArrived:
		return act()
	case api.Committed:
		err = json.Unmarshal(outcome.Receipt, &out)
		return out, err
	case api.NotStarted:
		return out, api.Errorf(api.ToolFailed,
			"This call had already been given up when it reached the runner, so nothing was done.")
	default:
		return out, api.Errorf(api.OutcomeUnknown,
			"The runner cannot tell whether this operation already ran, so it did not run it again.")
	}
}

// Resolve returns the final outcome of an attempt. It waits for one that is running. One that never arrived is marked
// void, so that it cannot run late.
func (j *Journal) Resolve(ctx context.Context, a api.Attempt) (api.Outcome, error) {
	release, err := j.lockAttempt(ctx, a.ID)
	if err != nil {
		return api.Outcome{}, err
	}
	defer release()
	outcome, err := j.lookUp(a)
	if err != nil || outcome.Phase == api.Committed || outcome.Phase == api.Unknown {
		return outcome, err
	}
	// An existing void file may not have been synced yet, so write it again.
	if err := j.createSynced(a.ID + voidSuffix); err != nil {
		return api.Outcome{}, fmt.Errorf("mark an attempt as void: %w", err)
	}
	return api.Outcome{Phase: api.NotStarted}, nil
}

// notArrived is the phase of an attempt that has provably not arrived.
const notArrived api.Phase = ""

func (j *Journal) lookUp(a api.Attempt) (api.Outcome, error) {
	if a.Store != j.store {
		return api.Outcome{Phase: api.Unknown}, nil
	}
	receipt, err := j.receipt(a.ID)
	if err != nil || receipt != nil {
		return api.Outcome{Phase: api.Committed, Receipt: receipt}, err
	}
	if void, err := exists(j.path(attemptsDir, a.ID+voidSuffix)); void || err != nil {
		return api.Outcome{Phase: api.NotStarted}, err
	}
	if claimed, err := exists(j.path(attemptsDir, a.ID)); claimed || err != nil {
		return api.Outcome{Phase: api.Unknown}, err
	}
	if interrupted, err := exists(j.path(pendingDir, a.ID)); interrupted || err != nil {
		return api.Outcome{Phase: api.NotStarted}, err
	}
	if time.Since(a.IssuedAt) > attemptLife {
		return api.Outcome{Phase: api.Unknown}, nil
	}
	return api.Outcome{Phase: notArrived}, nil
}

// receipt returns the answer of a committed attempt, or nil. A half-written receipt counts as none.
func (j *Journal) receipt(name string) (json.RawMessage, error) {
	// A patch's receipt moves from the first place to the second, so this order cannot miss it.
	for _, path := range []string{j.path(pendingDir, name+receiptSuffix), j.path(attemptsDir, name)} {
		data, err := os.ReadFile(path)
		if unlessMissing(err) != nil {
			return nil, fmt.Errorf("read a receipt: %w", err)
		}
		if json.Valid(data) {
			return data, nil
		}
	}
	return nil, nil
}

// createSynced durably makes an empty file among the attempts.
func (j *Journal) createSynced(name string) error {
	if err := os.WriteFile(j.path(attemptsDir, name), nil, 0o600); err != nil {
		return err
	}
	return disk.Sync(j.path(attemptsDir))
}

// lockAttempt gives its caller sole use of an attempt's records.
func (j *Journal) lockAttempt(ctx context.Context, id string) (release func(), err error) {
	if err := checkAttemptID(id); err != nil {
		return nil, err
	}
	return j.locks.Lock(ctx, id)
}

// checkAttemptID is needed because the id becomes a file name.
func checkAttemptID(id string) error {
	if parsed, err := uuid.Parse(id); err != nil || parsed.String() != id {
		return api.Errorf(api.InvalidInput, "The attempt's id is not a UUID in its usual form.")
	}
	return nil
}

// writeFailure logs a failed write to the journal, and returns the error for the effect that it prevented.
func (j *Journal) writeFailure(cause error) error {
	j.log.Error("could not write to the journal", "error", cause)
	if disk.IsFull(cause) {
		return api.Errorf(api.ToolFailed, "The disk of the runner's state folder is full, so nothing was done.").
			Advise("Ask the user to free disk space, then repeat the same call.")
	}
	return api.Errorf(api.ToolFailed, "The runner could not write to its state folder, so nothing was done.").
		Advise("Ask the user to check the runner's log and its state folder, then repeat the same call.")
}
