package operation

import (
	"context"
	"errors"
	"path"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/hub"
)

// Done is an operation's result.
type Done[Out any] struct {
	Result Out
	// ID is the row id of an effect on a runner. A command uses it as its sessionId.
	ID       int64
	Replayed bool
}

// Effect is one operation that a runner carries out for an execution.
type Effect[Out any] struct {
	Kind   *Kind
	Intent Intent
	// Payload is stored with the operation until its execution ends.
	Payload []byte
	// Send makes the call. An api.Error from it promises that nothing happened, unless it is OutcomeUnknown.
	Send func(ctx context.Context, to *link.Client, id int64, attempt api.Attempt) (Out, error)
}

// Perform carries out an effect at most once, however often it is asked for and whatever crashes.
func Perform[Out any](
	ctx context.Context, l *Ledger, execution store.Execution, project store.Project, e Effect[Out],
) (done Done[Out], err error) {
	op, unlock, err := l.Begin(ctx, e.Kind, path.Join(execution.ID, e.Intent.Part), e.Intent)
	if err != nil {
		return done, mayHaveRun(err)
	}
	defer unlock()
	op.ProjectRef, op.ExecutionID, op.Payload = project.Ref, &execution.ID, e.Payload
	// The insert comes first because a new id is the common case, which then needs no lookup.
	// The loop repeats when the id was held by a pending operation that turns out never to have begun.
	for {
		runner, offline := l.Hub.Runner(project.Runner)
		if offline == nil {
			op.RunnerStore = runner.Store
			if inserted, err := Insert(ctx, l.Queries, &op); err != nil {
				return done, err
			} else if inserted {
				result, err := sendAndRecord(ctx, l, runner, Record{op, execution, project}, e)
				return Done[Out]{Result: result, ID: op.ID}, err
			}
		}
		finished, err := l.findFinished(ctx, op)
		switch {
		case err != nil:
			return done, err
		case finished != nil:
			result, err := Replay[Out](finished, op)
			return Done[Out]{Result: result, ID: finished.ID, Replayed: true}, err
		case offline != nil:
			return done, offline
		}
	}
}

// sendAndRecord sends a pending operation to its runner, and records how it ended.
func sendAndRecord[Out any](ctx context.Context, l *Ledger, runner *hub.Runner, op Record, e Effect[Out]) (Out, error) {
	result, failure := e.Send(ctx, runner.Link, op.ID, op.attempt())
	refusal, refused := errors.AsType[*api.Error](failure)
	switch {
	case failure == nil:
		op.Receipt = core.MustJSON(result)
		if err := l.commitReceipt(ctx, op); err != nil {
			// The effect happened and the runner keeps its receipt, so the caller is still told of success.
			l.LeaveToSweeper("record an operation", err)
		}
		return result, nil
	case refused && refusal.Code != api.OutcomeUnknown:
		if err := l.Queries.FreeOperation(ctx, op.ID); err != nil {
			l.LeaveToSweeper("free an operation's id", err)
		}
		return result, refusal.With("phase", api.NotStarted)
	}
	l.Log.Warn("an operation got no clear answer", "kind", op.Kind, "error", failure)
	finished, err := l.Recover(ctx, op.Operation)
	switch {
	case err != nil:
		l.RequestReconcile()
		return result, mayHaveRun(err)
	case finished != nil:
		result, err := Replay[Out](finished, op.Operation)
		if unknown, ok := errors.AsType[*api.Error](err); ok && errors.Is(failure, link.ErrDiskFull) {
			unknown.Message += " " + hub.DiskFull(runner.Name).Message
		}
		return result, err
	case errors.Is(failure, link.ErrDiskFull):
		return result, hub.DiskFull(runner.Name).With("phase", api.NotStarted)
	case errors.Is(failure, link.ErrLost):
		return result, hub.Offline(runner.Name)
	default:
		return result, api.Errorf(api.ToolFailed, "DevSpace failed before the operation began.").
			With("phase", api.NotStarted)
	}
}

// commitReceipt stores an effect's receipt, what its Kind adds, and its audit entry in one transaction.
func (l *Ledger) commitReceipt(ctx context.Context, op Record) error {
	defer l.AfterCommit(op)
	return l.Transact(ctx, func(q *store.Queries) error {
		finish := store.FinishOperationParams{ID: op.ID, Phase: string(api.Committed), Receipt: op.Receipt}
		if wasPending, err := q.FinishOperation(ctx, finish); err != nil || wasPending == 0 {
			return err
		}
		entry := audit.Entry{
			Time: op.CreatedAt, Duration: time.Since(op.CreatedAt), Event: op.Kind,
			GrantID: op.Execution.GrantID, Runner: op.Project.Runner, Project: op.Project.Path,
			Work: audit.WorkOf(op.Execution),
		}
		if onCommit := kindNamed(op.Kind).OnCommit; onCommit != nil {
			if err := onCommit(ctx, q, op, &entry); err != nil {
				return err
			}
		}
		if op.Execution.WorkID != nil {
			if err := q.TouchChatWork(ctx, store.TouchChatWorkParams{ExecutionID: op.Execution.ID}); err != nil {
				return err
			}
		}
		if !l.Settings().Log.Audit {
			return nil
		}
		return audit.Insert(ctx, q, entry)
	})
}

// mayHaveRun marks a failure after which the operation may or may not have run.
func mayHaveRun(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.With("phase", api.Unknown).
			Advise("The operation may have run: repeat the call with the same operationId, which never runs it twice.")
	}
	return err
}

// AfterEffect marks a failure that came after the effect had happened.
func AfterEffect(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.With("phase", api.Committed)
	}
	return err
}
