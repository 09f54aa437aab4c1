package operation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
)

// findFinished returns the operation that has op's id, after recovering it if it is pending. nil means a free id.
func (l *Ledger) findFinished(ctx context.Context, op store.Operation) (*store.Operation, error) {
	found, err := l.Find(ctx, op)
	if err != nil || found == nil || found.Phase != Pending {
		return found, err
	}
	found, err = l.Recover(ctx, *found)
	return found, mayHaveRun(err)
}

// Recover finds out how a pending operation ended, and records that. The caller holds its lock.
// If it never began, Recover frees its id and returns nil.
func (l *Ledger) Recover(ctx context.Context, pending store.Operation) (*store.Operation, error) {
	op, err := l.load(ctx, pending)
	if err != nil {
		return nil, fmt.Errorf("loading a pending %s operation: %w", pending.Kind, err)
	}
	findOutcome := kindNamed(op.Kind).Recover
	if findOutcome == nil {
		findOutcome = AskRunner
	}
	outcome, err := findOutcome(ctx, l.Env, op)
	if err != nil {
		return nil, err
	}
	op.Phase, op.Receipt = string(outcome.Phase), outcome.Receipt
	switch outcome.Phase {
	case api.NotStarted:
		return nil, l.Queries.FreeOperation(ctx, op.ID)
	case api.Committed:
		return &op.Operation, l.commitReceipt(ctx, op)
	default:
		op.Phase = string(api.Unknown)
		_, err := l.Queries.FinishOperation(ctx, store.FinishOperationParams{ID: op.ID, Phase: op.Phase})
		return &op.Operation, err
	}
}

func (l *Ledger) load(ctx context.Context, op store.Operation) (Record, error) {
	if op.ExecutionID == nil {
		project, err := l.Queries.ProjectByRef(ctx, op.ProjectRef)
		return Record{Operation: op, Project: project}, err
	}
	row, err := l.Queries.ExecutionByID(ctx, *op.ExecutionID)
	return Record{op, row.Execution, row.Project}, err
}

// RecoverAll recovers a runner's pending operations. It skips those that a call is working on, and then reports busy.
func (l *Ledger) RecoverAll(ctx context.Context, runner string) (busy bool, err error) {
	pending, err := l.Queries.PendingOperations(ctx, runner)
	for _, row := range pending {
		kind := kindNamed(row.Kind)
		if kind.RecoverAfter > 0 && time.Since(row.CreatedAt) < kind.RecoverAfter {
			continue
		}
		unlock, ok := l.Locks.TryLock(kind.lockName(row.Namespace, row.OperationID))
		if !ok {
			busy = true
			continue
		}
		_, failure := l.findFinished(ctx, store.Operation{Namespace: row.Namespace, OperationID: row.OperationID})
		unlock()
		err = errors.Join(err, failure)
	}
	return busy, err
}
