package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/api/disk"
)

// voidSuffix names the empty file that says an attempt had no effect and never
// will. Being empty, it cannot be torn, and a full disk has room for it.
const voidSuffix = ".void"

// Once runs act at most once for the attempt, whatever crashes. A second call
// gives the first one's answer, or refuses. An *api.Error from act means that
// nothing happened, unless its code is OutcomeUnknown.
func Once[Out any](j *Journal, a api.Attempt, act func() (Out, error)) (Out, error) {
	return firstTime(j, a, func() (Out, error) {
		claim := j.path(attemptsDir, a.ID)
		if err := j.mark(a.ID); err != nil {
			_ = os.Remove(claim) // if it stays it reads as unknown, which is safe
			return *new(Out), j.unrecorded(err)
		}
		out, err := act()
		// The claim alone reads as unknown, so what follows needs no sync, and may fail.
		var lost error
		if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != api.OutcomeUnknown {
			lost = os.Rename(claim, claim+voidSuffix)
		} else if err == nil {
			var receipt []byte
			if receipt, lost = json.Marshal(out); lost == nil {
				lost = os.WriteFile(claim, receipt, 0o600)
			}
		}
		if lost != nil {
			j.log.Warn("could not record how an attempt ended", "attempt", a.ID, "error", lost)
		}
		return out, err
	})
}

// firstTime calls act if the attempt is new, and otherwise answers from its record.
func firstTime[Out any](j *Journal, a api.Attempt, act func() (Out, error)) (Out, error) {
	var out Out
	release, err := j.hold(context.Background(), a.ID)
	if err != nil {
		return out, err
	}
	defer release()
	outcome, err := j.lookUp(a)
	if err != nil {
		return out, err
	}
	switch outcome.Phase {
	case unseen:
		return act()
	case api.Committed:
		err = json.Unmarshal(outcome.Receipt, &out)
		return out, err
	case api.NotStarted:
		return out, api.Errorf(api.ToolFailed, "This call had already been given up when it reached the runner, so nothing was done.")
	default:
		return out, api.Errorf(api.OutcomeUnknown, "The runner cannot tell whether this operation already ran, so it did not run it again.")
	}
}

// Resolve gives the last word on an attempt. It waits for one in flight, and
// fences off one that never arrived, so that it cannot run late.
func (j *Journal) Resolve(ctx context.Context, a api.Attempt) (api.Outcome, error) {
	release, err := j.hold(ctx, a.ID)
	if err != nil {
		return api.Outcome{}, err
	}
	defer release()
	outcome, err := j.lookUp(a)
	if err != nil || outcome.Phase == api.Committed || outcome.Phase == api.Unknown {
		return outcome, err
	}
	// A fence that is already there may not have been synced.
	if err := j.mark(a.ID + voidSuffix); err != nil {
		return api.Outcome{}, fmt.Errorf("fence an attempt: %w", err)
	}
	return api.Outcome{Phase: api.NotStarted}, nil
}

// unseen is the phase of an attempt that has provably not arrived.
const unseen api.Phase = ""

func (j *Journal) lookUp(a api.Attempt) (api.Outcome, error) {
	if a.Store != j.store {
		return api.Outcome{Phase: api.Unknown}, nil
	}
	receipt, err := j.receipt(a.ID)
	if err != nil || receipt != nil {
		return api.Outcome{Phase: api.Committed, Receipt: receipt}, err
	}
	if fenced, err := exists(j.path(attemptsDir, a.ID+voidSuffix)); fenced || err != nil {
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
	return api.Outcome{Phase: unseen}, nil
}

// receipt gives the answer of a committed attempt, or nil. A torn receipt is none.
func (j *Journal) receipt(name string) (json.RawMessage, error) {
	// A patch's receipt moves from the first place to the second, so this order cannot miss it.
	for _, path := range []string{j.path(pendingDir, name+receiptSuffix), j.path(attemptsDir, name)} {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if json.Valid(data) {
			return data, nil
		}
	}
	return nil, nil
}

// mark durably makes an empty file among the attempts.
func (j *Journal) mark(name string) error {
	if err := os.WriteFile(j.path(attemptsDir, name), nil, 0o600); err != nil {
		return err
	}
	return syncPath(j.path(attemptsDir))
}

// hold gives its caller sole use of an attempt's records.
func (j *Journal) hold(ctx context.Context, id string) (release func(), err error) {
	if parsed, err := uuid.Parse(id); err != nil || parsed.String() != id {
		return nil, api.Errorf(api.InvalidInput, "The attempt's id is not a UUID in its usual form.")
	}
	done := make(chan struct{})
	for {
		other, busy := j.inFlight.LoadOrStore(id, done)
		if !busy {
			return func() {
				j.inFlight.Delete(id)
				close(done)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// unrecorded refuses an effect that could not be recorded first.
func (j *Journal) unrecorded(cause error) error {
	j.log.Error("could not write to the journal", "error", cause)
	if disk.IsFull(cause) {
		return api.Errorf(api.ToolFailed, "The disk of the runner's state folder is full, so nothing was done.").
			Advise("Ask the user to free disk space, then repeat the same call.")
	}
	return api.Errorf(api.ToolFailed, "The runner could not write to its state folder, so nothing was done.").
		Advise("Ask the user to check the runner's log and its state folder, then repeat the same call.")
}
