package command

import (
	"context"
	"errors"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/link"
	"devspace/server/core"
	"devspace/server/thread"
)

// commandFacts is the payload of a command's events in its Thread.
type commandFacts struct {
	SessionID int64 `json:"sessionId"`
	api.Ending
}

// recordEnding stores how a command ended and makes that its Thread's checkpoint, unless it is stored already.
func (s *Service) recordEnding(ctx context.Context, threadRef string, id api.CommandID, ending api.Ending) {
	defer s.Projects.Threads.Changed.Broadcast(threadRef)
	var first int64
	err := s.Transact(ctx, func(q *store.Queries) (err error) {
		first, err = q.EndCommand(ctx, store.EndCommandParams{Session: id.Session, Ending: core.MustJSON(ending)})
		if err != nil || first == 0 {
			return err
		}
		if err := thread.AddCheckpoint(ctx, q, threadRef, "command_completed", commandFacts{id.Session, ending}); err != nil {
			return err
		}
		return showEndingToOwner(ctx, q, id, core.MustJSON(ending))
	})
	if err != nil {
		s.LeaveToSweeper("record a command's end", err)
	} else if first > 0 {
		s.notifyIfOutlived(ctx, id, ending)
	}
}

// notifyIfOutlived tells the Owner of a command's end, unless the call that started it is still there to report it.
func (s *Service) notifyIfOutlived(ctx context.Context, id api.CommandID, ending api.Ending) {
	if _, inFirstCall := s.starting.Load(id.Session); inFirstCall {
		return
	}
	row, err := s.Queries.ExecutionByID(context.WithoutCancel(ctx), id.Execution)
	if err != nil {
		s.Log.Warn("could not find a command's Project for a notification", "session", id.Session, "error", err)
	} else if row.Execution.EndedAt == nil { // otherwise DevSpace itself stopped the command
		s.Notify.CommandEnded(row.Project.Path, ending)
	}
}

// showEndingToOwner adds a command's ending to its audit entry and to its chat's row in the Owner's list.
func showEndingToOwner(ctx context.Context, q *store.Queries, id api.CommandID, ending []byte) error {
	if err := q.SetAuditEnding(ctx, store.SetAuditEndingParams{Session: id.Session, Ending: ending}); err != nil {
		return err
	}
	return q.TouchChatWork(ctx, store.TouchChatWorkParams{ExecutionID: id.Execution, Ending: ending})
}

// WatchRunning watches every command of a runner whose end is not stored yet.
func (s *Service) WatchRunning(ctx context.Context, runner string) error {
	commands, err := s.Queries.RunningCommands(ctx, runner)
	for _, c := range commands {
		s.watch(runner, c.ThreadRef, api.CommandID{Execution: c.ExecutionID, Session: c.Session})
	}
	return err
}

// watch records a command's end in the background. It stops if the link breaks, and the sweeper starts it again.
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
		ending, err := link.Call(s.Stopping, attached.Link, api.AwaitExit, id)
		if api.CodeOf(err) == api.UnknownSession {
			ending, err = api.Ending{OutcomeUnknown: true}, nil
		}
		if err == nil {
			s.recordEnding(s.Stopping, threadRef, id, ending)
		} else if !errors.Is(err, link.ErrLost) {
			s.Log.Warn("could not wait for a command to end", "runner", runner, "session", id.Session, "error", err)
		}
	})
}
