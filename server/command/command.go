// Package command is the server's side of commands: it starts each at most once, and records how it ended.
// A command's text and output stay on its runner.
package command

import (
	"context"
	"fmt"
	"sync"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/operation"
	"devspace/server/project"
	"devspace/server/thread"
)

var (
	execKind      = operation.Register(operation.Kind{Name: "exec_command", Recover: recoverStart, OnCommit: recordStart})
	inputKind     = operation.Register(operation.Kind{Name: "write_stdin"})
	interruptKind = operation.Register(operation.Kind{Name: "interrupt", OnCommit: auditInterrupt})
)

// Service starts, feeds and polls commands.
type Service struct {
	*core.Env
	Projects *project.Service
	// watched has a key for each command whose exit a goroutine is waiting for.
	watched sync.Map
	// starting has the session of each command whose exec_command call has yet to answer.
	starting sync.Map
}

// Exec starts a command at most once, and waits a while for its exit. A replay shows its output from the start.
// auditText is kept for the audit trail, and is empty unless the Owner asked for command text there.
func (s *Service) Exec(
	ctx context.Context, ex *project.Execution, intent operation.Intent, request api.CommandRequest, auditText string,
	wait Wait,
) (Polled, error) {
	defer func() { s.starting.Delete(request.Session) }()
	done, err := project.Perform(ctx, ex, operation.Effect[api.None]{
		Kind: execKind, Intent: intent, Payload: []byte(auditText),
		Send: func(ctx context.Context, to *link.Client, id int64, attempt api.Attempt) (api.None, error) {
			request.Workspace, request.Attempt, request.Session = ex.Workspace, attempt, id
			s.starting.Store(id, true)
			return link.Call(ctx, to, api.StartCommand, request)
		}})
	if err != nil {
		return Polled{}, err
	}
	return s.pollAfter(ctx, ex, wait.request(done.ID, s.Settings().CommandWait), done.Replayed, 0)
}

// recoverStart also looks for the command itself: a runner that was killed just after the start has no receipt.
func recoverStart(ctx context.Context, env *core.Env, op operation.Record) (api.Outcome, error) {
	outcome, err := operation.AskRunner(ctx, env, op)
	if err != nil || outcome.Phase != api.Unknown {
		return outcome, err
	}
	request := api.WatchRequest{CommandID: api.CommandID{Execution: op.Execution.ID, Session: op.ID}}
	if _, err := hub.Call(ctx, env.Hub, op.Project.Runner, api.WatchOutput, request); err == nil {
		return api.Outcome{Phase: api.Committed, Receipt: []byte("{}")}, nil
	} else if api.CodeOf(err) == api.RunnerOffline {
		return outcome, err
	}
	return outcome, nil
}

func recordStart(ctx context.Context, q *store.Queries, op operation.Record, entry *audit.Entry) error {
	entry.Command, entry.Detail = string(op.Payload), fmt.Sprintf("session %d", op.ID)
	entry.Session = op.ID
	if err := q.CreateCommand(ctx, store.CreateCommandParams{Session: op.ID, ExecutionID: op.Execution.ID}); err != nil {
		return err
	}
	return thread.AddEvent(ctx, q, op.Execution.ThreadRef, "command_started", commandFacts{SessionID: op.ID})
}

// WriteInput sends input at most once, and waits for the output that it causes.
func (s *Service) WriteInput(
	ctx context.Context, ex *project.Execution, intent operation.Intent, request api.InputRequest, wait Wait,
) (Polled, error) {
	done, err := project.Perform(ctx, ex, operation.Effect[api.InputReceipt]{Kind: inputKind, Intent: intent,
		Send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.InputReceipt, error) {
			request.Workspace, request.Attempt = ex.Workspace, attempt
			return link.Call(ctx, to, api.WriteInput, request)
		}})
	if err != nil {
		return Polled{}, err
	}
	poll := wait.request(request.Session, s.Settings().CommandWait)
	poll.UntilPause = true
	return s.pollAfter(ctx, ex, poll, done.Replayed, done.Result.From)
}

// Interrupt ends every process of the execution, and of the commands that it inherited.
func (s *Service) Interrupt(
	ctx context.Context, ex *project.Execution, operationID string,
) (done operation.Done[api.Interrupted], err error) {
	request := api.InterruptRequest{Workspace: ex.Workspace}
	if request.Inherited, err = s.inherited(ctx, ex); err != nil {
		return done, err
	}
	return project.Perform(ctx, ex, operation.Effect[api.Interrupted]{
		Kind: interruptKind, Intent: operation.Intent{OperationID: operationID},
		Send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.Interrupted, error) {
			request.Attempt = attempt
			return link.Call(ctx, to, api.Interrupt, request)
		}})
}

// auditInterrupt files the entry under the tool that was called.
func auditInterrupt(_ context.Context, _ *store.Queries, _ operation.Record, entry *audit.Entry) error {
	entry.Event, entry.Detail = "project_control", "interrupt"
	return nil
}
