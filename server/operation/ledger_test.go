package operation

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/core/coretest"
)

// These two are all that a new kind of effect needs to register.
var (
	greeting = Register(Kind{Name: "greeting", OnCommit: func(_ context.Context, _ *store.Queries, op Record, entry *audit.Entry) error {
		entry.Detail = string(op.Receipt)
		return nil
	}})
	slowToRecover = Register(Kind{Name: "slow", RecoverAfter: time.Hour, Recover: func(context.Context, *core.Env, Record) (api.Outcome, error) {
		return api.Outcome{Phase: api.NotStarted}, nil
	}})
)

type fixture struct {
	*coretest.Fixture
	ledger    *Ledger
	execution store.Execution
	sent      atomic.Int32
	// journal is the runner's answer about a pending operation. nil makes that call fail.
	journal atomic.Pointer[api.Outcome]
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Fixture: coretest.New(t)}
	f.ledger, f.execution = &Ledger{Env: f.Env, AfterCommit: func(Record) {}}, f.NewExecution()
	link.Handle(f.Runner, api.Resolve, func(context.Context, api.Attempt) (api.Outcome, error) {
		if outcome := f.journal.Load(); outcome != nil {
			return *outcome, nil
		}
		return api.Outcome{}, api.Errorf(api.ProjectBusy, "Not now.")
	})
	return f
}

// greet performs the operation "op", whose call to the runner ends with failure.
func (f *fixture) greet(arguments string, failure error) (Done[string], error) {
	return Perform(context.Background(), f.ledger, f.execution, f.Project, Effect[string]{
		Kind: greeting, Intent: Intent{OperationID: "op", Arguments: arguments},
		Send: func(context.Context, *link.Client, int64, api.Attempt) (string, error) {
			f.sent.Add(1)
			return "hello", failure
		},
	})
}

func phaseOf(err error) any {
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal.Details["phase"]
}

func TestRetriesAtOnceHaveOneEffect(t *testing.T) {
	f := newFixture(t)
	var calls sync.WaitGroup
	var replays atomic.Int32
	for range 8 {
		calls.Go(func() {
			done, err := f.greet("a", nil)
			if err != nil || done.Result != "hello" {
				t.Errorf("got %+v, %v", done, err)
			}
			if done.Replayed {
				replays.Add(1)
			}
		})
	}
	calls.Wait()
	if _, err := f.greet("b", nil); api.CodeOf(err) != api.OperationConflict || f.sent.Load() != 1 || replays.Load() != 7 {
		t.Errorf("sent %d, replayed %d, and other arguments gave %v", f.sent.Load(), replays.Load(), err)
	}
	f.Expect(`greeting "hello"`, "SELECT event || ' ' || detail FROM audit_entries")
}

func TestARefusalFreesTheID(t *testing.T) {
	f := newFixture(t)
	if _, err := f.greet("a", api.Errorf(api.InvalidPatch, "No.")); phaseOf(err) != api.NotStarted {
		t.Errorf("got %v", err)
	}
	if done, err := f.greet("b", nil); err != nil || done.Replayed || f.sent.Load() != 2 {
		t.Errorf("got %+v, %v", done, err)
	}
}

func TestALostAnswerIsDecidedByTheRunnersJournal(t *testing.T) {
	for phase, want := range map[api.Phase]struct {
		result string
		code   api.Code
		sent   int32
	}{
		api.Committed:  {"from the journal", "", 1},
		api.NotStarted: {"hello", "", 2},
		api.Unknown:    {"", api.OutcomeUnknown, 1},
	} {
		t.Run(string(phase), func(t *testing.T) {
			f := newFixture(t)
			if _, err := f.greet("a", link.ErrLost); phaseOf(err) != api.Unknown {
				t.Fatalf("while the runner cannot say: %v", err)
			}
			f.Expect(Pending, "SELECT phase FROM operations")
			f.journal.Store(&api.Outcome{Phase: phase, Receipt: []byte(`"from the journal"`)})
			for range 2 {
				if done, err := f.greet("a", nil); done.Result != want.result || api.CodeOf(err) != want.code || f.sent.Load() != want.sent {
					t.Errorf("got %+v, %v after %d sends", done, err, f.sent.Load())
				}
			}
		})
	}
}

func TestOnceCommitsWithItsTransactionOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	save := func(failure error) (Done[int32], error) {
		return Once(t.Context(), f.ledger, greeting, "chat", Intent{OperationID: "op"}, func(op store.Operation) (int32, error) {
			op.ProjectRef = f.Project.Ref
			count := f.sent.Add(1)
			return count, f.Transact(t.Context(), func(q *store.Queries) error {
				return errors.Join(Commit(t.Context(), q, op, count), failure)
			})
		})
	}
	if _, err := save(errors.New("rolled back")); err == nil {
		t.Error("the failure was lost")
	}
	for _, replayed := range []bool{false, true} {
		if done, err := save(nil); err != nil || done.Result != 2 || done.Replayed != replayed {
			t.Errorf("got %+v, %v", done, err)
		}
	}
}

func TestRecoverAllLeavesWhatIsLockedOrTooNew(t *testing.T) {
	f := newFixture(t)
	op, unlock, err := f.ledger.Begin(t.Context(), slowToRecover, "chat", Intent{OperationID: "op"})
	op.ProjectRef = f.Project.Ref
	if _, insertErr := Insert(t.Context(), f.Queries, &op); err != nil || insertErr != nil {
		t.Fatal(err, insertErr)
	}
	expect := func(wantBusy bool, left string) {
		t.Helper()
		if busy, err := f.ledger.RecoverAll(t.Context(), "laptop"); busy != wantBusy || err != nil {
			t.Errorf("busy %v, %v", busy, err)
		}
		f.Expect(left, "SELECT count(*) FROM operations")
	}
	expect(false, "1")
	f.Exec("UPDATE operations SET created_at = now() - interval '61 minutes'")
	expect(true, "1")
	unlock()
	expect(false, "0")
}

// A changed digest would turn every retry of a call to an earlier release into a conflict.
func TestTheDigestSignsTheKindAndTheArgumentsJSON(t *testing.T) {
	ledger := &Ledger{Env: core.New(nil, nil, nil, []byte("key"), nil)}
	op, _, err := ledger.Begin(t.Context(), greeting, "chat", Intent{OperationID: "op", Arguments: []any{"<a>", nil}})
	if want := ledger.Sign("greeting", `["\u003ca\u003e",null]`); err != nil || string(op.Digest) != string(want) {
		t.Errorf("got %x, %v", op.Digest, err)
	}
}
