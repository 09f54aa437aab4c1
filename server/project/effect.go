package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/hub"
)

// Done is the result of an effect on a runner.
type Done[Out any] struct {
	Result Out
	// ID is the operation's number, and so a command's sessionId.
	ID       int64
	Replayed bool
}

// effect is one operation that a runner carries out.
type effect[Out any] struct {
	kind    string
	payload []byte
	send    func(ctx context.Context, to *link.Client, id int64, attempt api.Attempt) (Out, error)
}

// perform carries an effect out at most once, however often it is asked for and whatever crashes.
func perform[Out any](ctx context.Context, s *Service, ex *Execution, intent Intent, e effect[Out]) (Done[Out], error) {
	op, err := s.newOperation(ex.ID, e.kind, ex.ProjectRef, intent)
	if err != nil {
		return Done[Out]{}, err
	}
	op.ExecutionID, op.Payload = &ex.ID, e.payload
	unlock, err := s.locks.lock(ctx, operationLock(op.Namespace, op.OperationID, op.Kind))
	if err != nil {
		return Done[Out]{}, unsettled(err)
	}
	defer unlock()
	// Try the insert first: a new id is the common case, and then needs no lookup.
	for {
		runner, offline := s.Hub.Runner(ex.Project.Runner)
		if offline == nil {
			op.RunnerStore = runner.Store
			if inserted, err := insert(ctx, s.queries, &op); err != nil {
				return Done[Out]{}, err
			} else if inserted {
				result, err := carryOut(ctx, s, ex, runner, op, e)
				return Done[Out]{Result: result, ID: op.ID}, err
			}
		}
		finished, err := s.finished(ctx, op)
		switch {
		case err != nil:
			return Done[Out]{}, err
		case finished != nil:
			result, err := replay[Out](finished, op)
			if err == nil {
				err = committed(s.checkServed(ctx, ex.Project))
			}
			return Done[Out]{Result: result, ID: finished.ID, Replayed: true}, err
		case offline != nil:
			return Done[Out]{}, offline
		}
	}
}

// carryOut sends a pending operation to its runner and records how it ended.
func carryOut[Out any](ctx context.Context, s *Service, ex *Execution, runner *hub.Runner, op store.Operation, e effect[Out]) (Out, error) {
	result, failure := e.send(ctx, runner.Link, op.ID, attemptOf(op))
	refusal, refused := errors.AsType[*api.Error](failure)
	switch {
	case failure == nil:
		receipt, err := json.Marshal(result)
		if err == nil {
			err = s.commit(ctx, ex, op, receipt)
		}
		if err != nil {
			// The effect is real and the runner has its receipt, so the caller is told so.
			s.leaveToSweeper("record an operation", err)
		}
		return result, nil
	case refused && refusal.Code != api.OutcomeUnknown:
		if err := s.queries.FreeOperation(ctx, op.ID); err != nil {
			s.leaveToSweeper("free an operation's id", err)
		}
		return result, refusal.With("phase", api.NotStarted)
	}
	s.Log.Warn("an operation got no clear answer", "kind", op.Kind, "error", failure)
	settled, err := s.settle(ctx, op)
	switch {
	case err != nil:
		s.Nudge()
		return result, unsettled(err)
	case settled != nil:
		result, err := replay[Out](settled, op)
		if unknown, ok := errors.AsType[*api.Error](err); ok && errors.Is(failure, link.ErrDiskFull) {
			unknown.Message += " " + hub.DiskFull(runner.Name).Message
		}
		return result, err
	case errors.Is(failure, link.ErrDiskFull):
		return result, hub.DiskFull(runner.Name).With("phase", api.NotStarted)
	case errors.Is(failure, link.ErrLost):
		return result, hub.Offline(runner.Name)
	default:
		return result, api.Errorf(api.ToolFailed, "DevSpace failed before the operation began.").With("phase", api.NotStarted)
	}
}

// finished gives the operation that holds op's id, settling it first if it is pending. It is nil when the id is free.
func (s *Service) finished(ctx context.Context, op store.Operation) (*store.Operation, error) {
	found, err := s.earlier(ctx, op)
	if err != nil || found == nil || found.Phase != phasePending {
		return found, err
	}
	found, err = s.settle(ctx, *found)
	return found, unsettled(err)
}

// settle asks the runner how a pending operation ended, and records that. It gives nil if it never began.
func (s *Service) settle(ctx context.Context, op store.Operation) (*store.Operation, error) {
	if op.Kind == kindSelect {
		return nil, s.abandonWorktree(ctx, op)
	}
	ex, err := s.executionByID(ctx, orEmpty(op.ExecutionID))
	if err != nil {
		return nil, err
	}
	outcome, err := Ask(ctx, s, ex, api.Resolve, attemptOf(op))
	if err != nil {
		return nil, err
	}
	if outcome.Phase == api.Unknown && op.Kind == kindCommand {
		// A runner killed just after the start has no receipt, but it does have the command.
		_, err := Ask(ctx, s, ex, api.WatchOutput, api.WatchRequest{CommandID: api.CommandID{Execution: ex.ID, Session: op.ID}})
		if api.CodeOf(err) == api.RunnerOffline {
			return nil, err
		} else if err == nil {
			outcome = api.Outcome{Phase: api.Committed, Receipt: json.RawMessage("{}")}
		}
	}
	op.Phase, op.Receipt = string(outcome.Phase), outcome.Receipt
	switch outcome.Phase {
	case api.NotStarted:
		return nil, s.queries.FreeOperation(ctx, op.ID)
	case api.Committed:
		return &op, s.commit(ctx, ex, op, outcome.Receipt)
	default:
		op.Phase = string(api.Unknown)
		_, err := s.queries.FinishOperation(ctx, store.FinishOperationParams{ID: op.ID, Phase: op.Phase})
		return &op, err
	}
}

// commit stores an effect's receipt, its journal event and its audit entry together.
func (s *Service) commit(ctx context.Context, ex *Execution, op store.Operation, receipt []byte) error {
	defer s.news.signal(ex.ThreadRef)
	return s.transact(ctx, func(q *store.Queries) error {
		finished, err := q.FinishOperation(ctx, store.FinishOperationParams{ID: op.ID, Phase: string(api.Committed), Receipt: receipt})
		if err != nil || finished == 0 {
			return err
		}
		entry := audit.Entry{
			Time: op.CreatedAt, Duration: time.Since(op.CreatedAt), Event: op.Kind,
			GrantID: ex.GrantID, Runner: ex.Project.Runner, Project: ex.Project.Path,
		}
		switch op.Kind {
		case kindPatch:
			entry.Paths, err = recordPatch(ctx, q, ex, receipt)
		case kindCommand:
			entry.Command, entry.Detail = string(op.Payload), fmt.Sprintf("session %d", op.ID)
			err = recordCommand(ctx, q, ex, op.ID)
		case kindInterrupt:
			entry.Event, entry.Detail = "project_control", kindInterrupt
		}
		if err != nil || !s.Settings().Log.Audit {
			return err
		}
		return audit.Insert(ctx, q, entry)
	})
}

func attemptOf(op store.Operation) api.Attempt {
	return api.Attempt{ID: op.Attempt, Store: op.RunnerStore, IssuedAt: op.CreatedAt}
}

// unsettled marks a failure after which the operation may or may not have run. Repeating the call finds out.
func unsettled(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.With("phase", api.Unknown).
			Advise("The operation may have run: repeat the call with the same operationId, which never runs it twice.")
	}
	return err
}

// committed marks a failure that came after the effect.
func committed(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.With("phase", api.Committed)
	}
	return err
}
