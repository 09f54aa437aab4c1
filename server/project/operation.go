package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/runner/api"
)

// The kinds of operation, as they are stored.
const (
	kindSelect    = "select"
	kindThread    = "thread"
	kindSave      = "save_progress"
	kindPatch     = "apply_patch"
	kindCommand   = "exec_command"
	kindInput     = "write_stdin"
	kindInterrupt = "interrupt"
)

const phasePending = "pending"

// Intent is what makes a retry a retry: the caller's id, and the arguments that came with it.
type Intent struct {
	OperationID string
	Arguments   any
}

// newOperation describes an operation that is not stored yet.
func (s *Service) newOperation(namespace, kind, projectRef string, intent Intent) (store.Operation, error) {
	arguments, err := json.Marshal(intent.Arguments)
	return store.Operation{
		Namespace: namespace, OperationID: intent.OperationID, Kind: kind, Digest: s.Sign(kind, string(arguments)),
		Phase: phasePending, ProjectRef: projectRef, Attempt: uuid.NewString(),
	}, err
}

// operationLock names the lock that is held while an operation is worked on.
// A chat's selections share one, which keeps them in the order they came.
func operationLock(namespace, operationID, kind string) string {
	if kind == kindSelect {
		return namespace
	}
	return namespace + "/" + operationID
}

// insert stores op and fills in its id. It reports false when the operationId is taken.
func insert(ctx context.Context, q *store.Queries, op *store.Operation) (bool, error) {
	row, err := q.BeginOperation(ctx, store.BeginOperationParams{
		Namespace: op.Namespace, OperationID: op.OperationID, Kind: op.Kind, Digest: op.Digest, Phase: op.Phase,
		ProjectRef: op.ProjectRef, ExecutionID: op.ExecutionID, Attempt: op.Attempt, RunnerStore: op.RunnerStore,
		Payload: op.Payload, Receipt: op.Receipt,
	})
	if absent(err) {
		return false, nil
	}
	op.ID, op.CreatedAt = row.ID, row.CreatedAt
	return err == nil, err
}

// earlier finds the stored operation that has op's id, if there is one.
func (s *Service) earlier(ctx context.Context, op store.Operation) (*store.Operation, error) {
	found, err := s.queries.FindOperation(ctx, store.FindOperationParams{Namespace: op.Namespace, OperationID: op.OperationID})
	if absent(err) {
		return nil, nil
	}
	return &found, err
}

// replay answers op from the finished operation that has its id.
func replay[Out any](finished *store.Operation, op store.Operation) (out Out, err error) {
	switch {
	case !bytes.Equal(finished.Digest, op.Digest):
		return out, idConflict()
	case finished.Phase == string(api.Unknown):
		return out, outcomeUnknown()
	}
	return out, json.Unmarshal(finished.Receipt, &out)
}

func idConflict() *api.Error {
	return api.Errorf(api.OperationConflict, "This operationId was already used with other arguments.")
}

func outcomeUnknown() *api.Error {
	return api.Errorf(api.OutcomeUnknown, "A crash hid whether this operation ran, so it will not be run again under this id.")
}

// record stores op as committed, in the transaction that made its effect.
func record(ctx context.Context, q *store.Queries, op store.Operation, result any) error {
	receipt, err := json.Marshal(result)
	if err != nil {
		return err
	}
	op.Phase, op.Receipt = string(api.Committed), receipt
	if op.ID != 0 {
		_, err = q.FinishOperation(ctx, store.FinishOperationParams{ID: op.ID, Phase: op.Phase, Receipt: receipt})
		return err
	}
	inserted, err := insert(ctx, q, &op)
	if err == nil && !inserted {
		return idConflict()
	}
	return err
}

// once replays op if its id is taken. Otherwise it calls act, which must record op together with its effect.
func once[Out any](ctx context.Context, s *Service, op store.Operation, act func() (Out, error)) (out Out, replayed bool, err error) {
	unlock, err := s.locks.lock(ctx, operationLock(op.Namespace, op.OperationID, op.Kind))
	if err != nil {
		return out, false, err
	}
	defer unlock()
	finished, err := s.finished(ctx, op)
	if err != nil {
		return out, false, err
	}
	if finished != nil {
		out, err = replay[Out](finished, op)
		return out, true, err
	}
	out, err = act()
	return out, false, err
}

// WithEarlierPhase adds to a refusal how far an operation of the chat got before.
// A retry that is turned away at the door must not pass for one that never ran.
func (s *Service) WithEarlierPhase(ctx context.Context, caller Caller, operationID string, err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused || operationID == "" || caller.Chat == "" {
		return err
	}
	phase, err := s.queries.PhaseInChat(ctx, store.PhaseInChatParams{Key: caller.Chat, OperationID: operationID})
	switch {
	case absent(err):
		return refusal
	case err != nil:
		return err
	case phase == string(api.Committed):
		refusal.Message += " An earlier call with this operationId was carried out."
		return refusal.With("phase", api.Committed)
	default:
		refusal.Message += " An earlier call with this operationId may have been carried out."
		return refusal.With("phase", api.Unknown)
	}
}
