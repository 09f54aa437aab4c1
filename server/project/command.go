package project

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/link"
	"devspace/server/hub"
)

// confirmPatience is within the time that a poll's wait leaves of its call.
const confirmPatience = time.Second

// Polled is a snapshot of a command, taken after an operation on it or by itself.
type Polled struct {
	api.Snapshot
	Session  int64
	Replayed bool
}

// Exec starts a command at most once, and waits a while for its exit. A replay shows its output from the start.
// auditText is kept for the audit trail, and is empty unless the Owner asked for command text there.
func (s *Service) Exec(ctx context.Context, ex *Execution, intent Intent, request api.CommandRequest, auditText string) (Polled, error) {
	done, err := perform(ctx, s, ex, intent, effect[api.None]{kind: kindCommand, payload: []byte(auditText),
		send: func(ctx context.Context, to *link.Client, id int64, attempt api.Attempt) (api.None, error) {
			request.Workspace, request.Attempt, request.Session = ex.Workspace, attempt, id
			return link.Call(ctx, to, api.StartCommand, request)
		}})
	if err != nil {
		return Polled{}, err
	}
	return s.pollAfter(ctx, ex, api.PollRequest{Session: done.ID}, done.Replayed, 0)
}

// WriteInput sends input at most once, and waits for the output that it causes.
func (s *Service) WriteInput(ctx context.Context, ex *Execution, intent Intent, request api.InputRequest) (Polled, error) {
	done, err := perform(ctx, s, ex, intent, effect[api.InputReceipt]{kind: kindInput,
		send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.InputReceipt, error) {
			request.Workspace, request.Attempt = ex.Workspace, attempt
			return link.Call(ctx, to, api.WriteInput, request)
		}})
	if err != nil {
		return Polled{}, err
	}
	return s.pollAfter(ctx, ex, api.PollRequest{Session: request.Session, UntilPause: true}, done.Replayed, done.Result.From)
}

// Interrupt ends every process of the execution.
func (s *Service) Interrupt(ctx context.Context, ex *Execution, intent Intent) (Done[api.Interrupted], error) {
	return perform(ctx, s, ex, intent, effect[api.Interrupted]{kind: kindInterrupt,
		send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.Interrupted, error) {
			return link.Call(ctx, to, api.Interrupt, api.InterruptRequest{Workspace: ex.Workspace, Attempt: attempt})
		}})
}

// Poll waits for a command's exit, twice as long as its start did.
func (s *Service) Poll(ctx context.Context, ex *Execution, session int64) (Polled, error) {
	return s.poll(ctx, ex, api.PollRequest{Session: session, Wait: 2 * s.Settings().CommandWait})
}

// pollAfter takes the snapshot that answers an operation. Output is never stored here, so a replay reads it again.
func (s *Service) pollAfter(ctx context.Context, ex *Execution, request api.PollRequest, replayed bool, from int64) (Polled, error) {
	request.Wait = s.Settings().CommandWait
	if replayed {
		request.From = &from
	}
	polled, err := s.poll(ctx, ex, request)
	polled.Replayed = replayed
	if err == nil {
		return polled, nil
	}
	s.Nudge() // someone must still wait for its exit
	code := api.CodeOf(err)
	if code == api.ExecutionRequired {
		return polled, committed(err)
	}
	if code == api.ToolFailed {
		s.Log.Error("could not poll a command", "error", err)
	}
	return polled, api.Errorf(code, "The operation was carried out, but the command's state could not be read (%s).", code).
		Advise("Poll read_process_output with the sessionId, or repeat the call with the same operationId.").
		With("phase", api.Committed).With("sessionId", request.Session)
}

func (s *Service) poll(ctx context.Context, ex *Execution, request api.PollRequest) (Polled, error) {
	request.Workspace, request.WillConfirm = ex.Workspace, true
	if deadline, ok := ctx.Deadline(); ok {
		request.Wait = max(0, min(request.Wait, time.Until(deadline)-2*time.Second))
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	answer, err := Ask(waiting, s, ex, api.PollCommand, request)
	if err != nil && s.stopping.Err() != nil {
		request.Wait = 0
		answer, err = Ask(ctx, s, ex, api.PollCommand, request)
	}
	snapshot, id := answer.Snapshot, api.CommandID{Execution: ex.ID, Session: request.Session}
	switch {
	case api.CodeOf(err) == api.UnknownSession:
		snapshot, err = s.remembered(ctx, id, err)
	case err != nil:
	case snapshot.Status == api.Running:
		s.watch(ex.Project.Runner, ex.ThreadRef, id)
	default:
		s.recordEnding(ctx, ex.ThreadRef, id, snapshot.Ending)
	}
	if err == nil && answer.Confirm != nil {
		s.confirm(ctx, ex, api.ConfirmRequest{CommandID: id, Shown: *answer.Confirm})
	}
	return Polled{Snapshot: snapshot, Session: request.Session}, err
}

// confirm tells the runner that a snapshot arrived. If that fails, or the caller
// has gone, the next snapshot repeats the output, which is better than losing it.
func (s *Service) confirm(ctx context.Context, ex *Execution, request api.ConfirmRequest) {
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, confirmPatience)
	defer cancel()
	if _, err := Ask(ctx, s, ex, api.ConfirmPoll, request); err != nil {
		s.Log.Debug("could not confirm a snapshot", "session", request.Session, "error", err)
	}
}

// remembered gives the end of a command that its runner has since forgotten.
func (s *Service) remembered(ctx context.Context, id api.CommandID, unknown error) (api.Snapshot, error) {
	snapshot := api.Snapshot{Status: api.Exited, Output: api.OutputText{Truncated: true}}
	ending, err := s.queries.CommandEnding(ctx, store.CommandEndingParams{Session: id.Session, ExecutionID: id.Execution})
	if absent(err) {
		if ex, err := s.executionByID(ctx, id.Execution); err == nil && ex.EndedAt != nil {
			return snapshot, executionEnded()
		}
		return snapshot, unknown
	} else if err != nil {
		return snapshot, err
	}
	return snapshot, json.Unmarshal(ending, &snapshot.Ending)
}

type commandFacts struct {
	SessionID int64 `json:"sessionId"`
	api.Ending
}

func recordCommand(ctx context.Context, q *store.Queries, ex *Execution, session int64) error {
	if err := q.CreateCommand(ctx, store.CreateCommandParams{Session: session, ExecutionID: ex.ID}); err != nil {
		return err
	}
	return note(ctx, q, ex.ThreadRef, eventCommandStarted, commandFacts{SessionID: session})
}

// recordEnding writes a command's checkpoint, unless someone else saw its end first.
func (s *Service) recordEnding(ctx context.Context, threadRef string, id api.CommandID, ending api.Ending) {
	defer s.news.signal(threadRef)
	err := s.transact(ctx, func(q *store.Queries) error {
		first, err := q.EndCommand(ctx, store.EndCommandParams{Session: id.Session, Ending: encode(ending)})
		if err != nil || first == 0 {
			return err
		}
		return checkpoint(ctx, q, threadRef, eventCommandCompleted, commandFacts{SessionID: id.Session, Ending: ending})
	})
	if err != nil {
		s.leaveToSweeper("record a command's end", err)
	}
}

// watch records a command's end when it comes. It lasts as long as the link; the sweeper starts it again.
func (s *Service) watch(runner, threadRef string, id api.CommandID) {
	attached, err := s.Hub.Runner(runner)
	if err != nil {
		return
	}
	type watcher struct {
		link    *link.Client
		session int64
	}
	key := watcher{attached.Link, id.Session}
	if _, watching := s.watched.LoadOrStore(key, true); watching {
		return
	}
	go panics.Log(s.Log, "waiting for a command's end", func() {
		defer s.watched.Delete(key)
		ending, err := link.Call(s.stopping, attached.Link, api.AwaitExit, id)
		if api.CodeOf(err) == api.UnknownSession {
			ending, err = api.Ending{OutcomeUnknown: true}, nil
		}
		if err == nil {
			s.recordEnding(s.stopping, threadRef, id, ending)
		} else if !errors.Is(err, link.ErrLost) {
			s.Log.Warn("could not wait for a command to end", "runner", runner, "session", id.Session, "error", err)
		}
	})
}

// StopAll ends every command on every attached runner.
func (s *Service) StopAll(ctx context.Context) error {
	return s.onEachRunner(func(runner *hub.Runner) error {
		commands, err := link.Call(ctx, runner.Link, api.ListCommands, api.None{})
		for _, command := range commands {
			if _, failure := link.Call(ctx, runner.Link, api.StopCommand, command.CommandID); api.CodeOf(failure) == api.ToolFailed {
				err = failure
			}
		}
		return err
	})
}
