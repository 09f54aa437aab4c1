package journal

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"devspace/runner/api"
)

func (w *world) neverRuns(a api.Attempt) (int, error) {
	w.Helper()
	return Once(w.Journal, a, func() (int, error) {
		w.Error("the attempt ran")
		return 0, nil
	})
}

func TestOnceActsOnceAndReplays(t *testing.T) {
	w := newWorld(t, nil)
	a := w.attempt()
	var runs atomic.Int64
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			if n, err := Once(w.Journal, a, func() (int64, error) { return runs.Add(1), nil }); n != 1 || err != nil {
				t.Errorf("got %d, %v", n, err)
			}
		})
	}
	callers.Wait()
	w.restart()
	if n, err := w.neverRuns(a); n != 1 || err != nil {
		t.Errorf("after a restart: %d, %v", n, err)
	}
	if outcome, err := w.Resolve(t.Context(), a); err != nil || outcome.Phase != api.Committed || string(outcome.Receipt) != "1" {
		t.Errorf("resolved as %+v, %v", outcome, err)
	}
}

func TestHowAFailureResolves(t *testing.T) {
	w := newWorld(t, nil)
	for failure, want := range map[error]api.Phase{
		api.Errorf(api.SpawnFailed, "No."):       api.NotStarted,
		api.Errorf(api.OutcomeUnknown, "Maybe."): api.Unknown,
		errors.New("internal"):                   api.Unknown,
	} {
		a := w.attempt()
		if _, err := Once(w.Journal, a, func() (int, error) { return 0, failure }); !errors.Is(err, failure) {
			t.Errorf("got %v, want %v", err, failure)
		}
		if _, err := w.neverRuns(a); err == nil || w.phase(a) != want {
			t.Errorf("%v: again %v, phase %s, want %s", failure, err, w.phase(a), want)
		}
	}
}

func TestAFencedAttemptNeverRuns(t *testing.T) {
	w := newWorld(t, nil)
	a := w.attempt()
	if phase := w.phase(a); phase != api.NotStarted {
		t.Fatal(phase)
	}
	w.restart()
	_, err := w.neverRuns(a)
	w.refused(err, api.ToolFailed, "nothing was done")
	_, err = w.try(a, "*** Add File: late")
	w.refused(err, api.ToolFailed, "nothing was done")
	w.holds(nil)
}

func TestResolveWaitsForAnAttemptInFlight(t *testing.T) {
	w := newWorld(t, nil)
	a, resolved := w.attempt(), make(chan api.Phase)
	_, err := Once(w.Journal, a, func() (int, error) {
		go func() {
			outcome, _ := w.Resolve(t.Context(), a)
			resolved <- outcome.Phase
		}()
		impatient, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		if _, err := w.Resolve(impatient, a); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("did not wait: %v", err)
		}
		return 1, nil
	})
	if phase := <-resolved; err != nil || phase != api.Committed {
		t.Errorf("got %s, %v", phase, err)
	}
}

func TestAWipedJournalKnowsNothing(t *testing.T) {
	for _, part := range []string{"", attemptsDir, pendingDir, storeFile} {
		w := newWorld(t, nil)
		a := w.attempt()
		w.must(os.RemoveAll(w.path(part)))
		w.restart()
		_, err := w.neverRuns(a)
		w.refused(err, api.OutcomeUnknown, "cannot tell")
		if w.phase(a) != api.Unknown {
			t.Errorf("without %q: %s", part, w.phase(a))
		}
	}
}

func TestAnIDIsNeverAPath(t *testing.T) {
	w := newWorld(t, nil)
	a := w.attempt()
	a.ID = "../store"
	_, err := w.neverRuns(a)
	w.refused(err, api.InvalidInput, "UUID")
	_, err = w.PatchReceipt(a.ID)
	w.refused(err, api.InvalidInput, "UUID")
}

func TestRetention(t *testing.T) {
	w := newWorld(t, nil)
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		age   time.Duration
		phase api.Phase
	}{"a": {7 * day, api.Committed}, "b": {9 * day, api.Committed}, "c": {11 * day, api.Unknown}} {
		a := w.attempt()
		_, err := w.try(a, "*** Add File: "+name)
		w.must(err)
		a.IssuedAt = time.Now().Add(-c.age)
		w.must(os.Chtimes(w.path(attemptsDir, a.ID), a.IssuedAt, a.IssuedAt))
		w.must(w.Sweep())
		if w.phase(a) != c.phase {
			t.Errorf("after %v: %s", c.age, w.phase(a))
		}
		if c.phase == api.Unknown {
			_, err := w.neverRuns(a)
			w.refused(err, api.OutcomeUnknown, "cannot tell")
		}
	}
}
