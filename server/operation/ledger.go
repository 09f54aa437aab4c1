package operation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
)

// Pending is the stored phase of an operation whose end is not recorded yet.
const Pending = "pending"

// Ledger records operations in Postgres.
type Ledger struct {
	*core.Env
	// AfterCommit is called when a runner's effect has been recorded, or the attempt to record it has failed.
	AfterCommit func(Record)
}

// Intent identifies a call. Another call with the same id and the same arguments is its retry.
type Intent struct {
	OperationID string
	// Arguments are compared by their JSON, which must stay the same from release to release.
	Arguments any
	// Part is empty except for a call's second effect, such as the command after a patch. Perform records it apart.
	Part string
}

// Begin describes a call as an operation and takes its lock. It stores nothing: Insert or Commit does.
// namespace is where the operationId must be unique, such as an execution or a chat.
func (l *Ledger) Begin(
	ctx context.Context, kind *Kind, namespace string, intent Intent,
) (op store.Operation, unlock func(), err error) {
	op = store.Operation{
		Namespace: namespace, OperationID: intent.OperationID, Kind: kind.Name, Phase: Pending,
		Digest: l.Sign(kind.Name, string(core.MustJSON(intent.Arguments))), Attempt: uuid.NewString(),
	}
	unlock, err = l.Locks.Lock(ctx, kind.lockName(namespace, intent.OperationID))
	return op, unlock, err
}

// Insert stores op and fills in its ID. It reports false if the operationId is taken.
func Insert(ctx context.Context, q *store.Queries, op *store.Operation) (bool, error) {
	row, err := q.BeginOperation(ctx, store.BeginOperationParams{
		Namespace: op.Namespace, OperationID: op.OperationID, Kind: op.Kind, Digest: op.Digest, Phase: op.Phase,
		ProjectRef: op.ProjectRef, ExecutionID: op.ExecutionID, Attempt: op.Attempt, RunnerStore: op.RunnerStore,
		Payload: op.Payload, Receipt: op.Receipt,
	})
	if core.NoRows(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("storing a %s operation: %w", op.Kind, err)
	}
	op.ID, op.CreatedAt = row.ID, row.CreatedAt
	return true, nil
}

// Find returns the stored operation with op's namespace and operationId, or nil.
func (l *Ledger) Find(ctx context.Context, op store.Operation) (*store.Operation, error) {
	key := store.FindOperationParams{Namespace: op.Namespace, OperationID: op.OperationID}
	found, err := l.Queries.FindOperation(ctx, key)
	if core.NoRows(err) {
		return nil, nil
	}
	return &found, err
}

// Replay answers op with the result of the finished operation that has its id.
func Replay[Out any](finished *store.Operation, op store.Operation) (out Out, err error) {
	switch {
	case !bytes.Equal(finished.Digest, op.Digest):
		return out, idConflict()
	case finished.Phase == string(api.Unknown):
		return out, api.Errorf(api.OutcomeUnknown,
			"A crash hid whether this operation ran, so it will not be run again under this id.")
	}
	return out, json.Unmarshal(finished.Receipt, &out)
}

func idConflict() *api.Error {
	return api.Errorf(api.OperationConflict, "This operationId was already used with other arguments.")
}

// Commit stores op with its result. q must be the transaction that makes op's effect.
func Commit(ctx context.Context, q *store.Queries, op store.Operation, result any) error {
	op.Phase, op.Receipt = string(api.Committed), core.MustJSON(result)
	if op.ID != 0 {
		_, err := q.FinishOperation(ctx, store.FinishOperationParams{ID: op.ID, Phase: op.Phase, Receipt: op.Receipt})
		return err
	}
	inserted, err := Insert(ctx, q, &op)
	if err == nil && !inserted {
		return idConflict()
	}
	return err
}

// Once replays an operation if its id is taken. Otherwise it calls act, which must Commit op with its effect.
func Once[Out any](
	ctx context.Context, l *Ledger, kind *Kind, namespace string, intent Intent, act func(store.Operation) (Out, error),
) (done Done[Out], err error) {
	op, unlock, err := l.Begin(ctx, kind, namespace, intent)
	if err != nil {
		return done, err
	}
	defer unlock()
	finished, err := l.findFinished(ctx, op)
	if err != nil {
		return done, err
	}
	if done.Replayed = finished != nil; done.Replayed {
		done.Result, err = Replay[Out](finished, op)
	} else {
		done.Result, err = act(op)
	}
	return done, err
}

// WithEarlierPhase adds to a refusal how far the chat's operation with that id got before.
// Otherwise a retry that is refused before it reaches the ledger would claim that nothing happened.
func (l *Ledger) WithEarlierPhase(ctx context.Context, chat, operationID string, err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused || operationID == "" || chat == "" {
		return err
	}
	phase, err := l.Queries.PhaseInChat(ctx, store.PhaseInChatParams{Key: chat, OperationID: operationID})
	switch {
	case core.NoRows(err):
		return refusal
	case err != nil:
		return fmt.Errorf("looking for an earlier operation: %w", err)
	case phase == string(api.Committed):
		refusal.Message += " An earlier call with this operationId was carried out."
		return refusal.With("phase", api.Committed)
	default:
		refusal.Message += " An earlier call with this operationId may have been carried out."
		return refusal.With("phase", api.Unknown)
	}
}
