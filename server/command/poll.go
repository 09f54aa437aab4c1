package command

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/operation"
	"devspace/server/project"
)

// MaxWait is the longest wait that leaves a call time to answer.
const MaxWait = 40 * time.Second

// confirmTimeout fits in the time that a poll's wait leaves of its call.
const confirmTimeout = time.Second

// Polled is a snapshot of a command, taken after an operation on it or by itself.
type Polled struct {
	api.Snapshot
	Session  int64
	Replayed bool
}

// Wait is what a caller asks of a snapshot. Its zero value gives the defaults.
type Wait struct {
	// Limit replaces the wait that the settings give.
	Limit *time.Duration
	// For is a pattern that ends the wait once new output matches it.
	For string
	// MaxBytes bounds the output's text.
	MaxBytes int
}

func (w Wait) request(session int64, usual time.Duration) api.PollRequest {
	return api.PollRequest{
		Session: session, Wait: min(*cmp.Or(w.Limit, &usual), MaxWait), WaitFor: w.For, MaxBytes: w.MaxBytes,
		IgnorePauses: w.Limit != nil || w.For != "",
	}
}

// Poll waits for a command's exit, by default twice as long as its start did.
func (s *Service) Poll(ctx context.Context, ex *project.Execution, session int64, wait Wait) (Polled, error) {
	return s.poll(ctx, ex, wait.request(session, 2*s.Settings().CommandWait))
}

// pollAfter takes the snapshot that answers an operation. Output is never stored here, so a replay reads it again.
func (s *Service) pollAfter(
	ctx context.Context, ex *project.Execution, request api.PollRequest, replayed bool, from int64,
) (Polled, error) {
	if replayed {
		request.From = &from
	}
	polled, err := s.poll(ctx, ex, request)
	polled.Replayed = replayed
	if err == nil {
		return polled, nil
	}
	s.RequestReconcile() // so that the sweeper records its exit
	code := api.CodeOf(err)
	if code == api.ExecutionRequired {
		return polled, operation.AfterEffect(err)
	}
	if code == api.ToolFailed {
		s.Log.Error("could not poll a command", "error", err)
	}
	return polled, api.Errorf(code,
		"The operation was carried out, but the command's state could not be read (%s).", code).
		Advise("Poll read_process_output with the sessionId, or repeat the call with the same operationId.").
		With("phase", api.Committed).With("sessionId", request.Session)
}

func (s *Service) poll(ctx context.Context, ex *project.Execution, request api.PollRequest) (Polled, error) {
	request.Workspace, request.WillConfirm = ex.Workspace, true
	if deadline, ok := ctx.Deadline(); ok {
		request.Wait = max(0, min(request.Wait, time.Until(deadline)-2*time.Second))
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.Stopping, cancel)()
	answer, err := project.Call(waiting, ex, api.PollCommand, request)
	if err != nil && s.Stopping.Err() != nil {
		request.Wait = 0
		answer, err = project.Call(ctx, ex, api.PollCommand, request)
	}
	snapshot, id := answer.Snapshot, api.CommandID{Execution: ex.ID, Session: request.Session}
	switch {
	case api.CodeOf(err) == api.UnknownSession:
		snapshot, err = s.storedEnding(ctx, id, err)
	case err != nil:
	case snapshot.Status == api.Running:
		s.watch(ex.Project.Runner, ex.ThreadRef, id)
	default:
		s.recordEnding(ctx, ex.ThreadRef, id, snapshot.Ending)
	}
	if answer.NewlyBlocked {
		s.Notify.HostBlocked(ex.Project.Path)
	}
	s.LinkPreviews(ex.ID, snapshot.Previews)
	if err == nil && answer.Confirm != nil {
		s.confirm(ctx, ex, api.ConfirmRequest{CommandID: id, Shown: *answer.Confirm})
	}
	return Polled{Snapshot: snapshot, Session: request.Session}, err
}

// confirm tells the runner that a snapshot arrived. If that fails, or the caller
// has gone, the next snapshot repeats the output, which is better than losing it.
func (s *Service) confirm(ctx context.Context, ex *project.Execution, request api.ConfirmRequest) {
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if _, err := project.Call(ctx, ex, api.ConfirmPoll, request); err != nil {
		s.Log.Debug("could not confirm a snapshot", "session", request.Session, "error", err)
	}
}

// storedEnding returns the end of a command that its runner has since forgotten, or else the error unknown.
func (s *Service) storedEnding(ctx context.Context, id api.CommandID, unknown error) (api.Snapshot, error) {
	snapshot := api.Snapshot{Status: api.Exited, Output: api.OutputText{Truncated: true}}
	key := store.CommandEndingParams{Session: id.Session, ExecutionID: id.Execution}
	ending, err := s.Queries.CommandEnding(ctx, key)
	if core.NoRows(err) {
		if ex, err := s.Projects.ExecutionByID(ctx, id.Execution); err == nil && ex.EndedAt != nil {
			return snapshot, project.EndedError()
		}
		return snapshot, unknown
	} else if err != nil {
		return snapshot, err
	}
	return snapshot, json.Unmarshal(ending, &snapshot.Ending)
}
