package project

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

const (
	retireAfter = 7 * 24 * time.Hour
	// keepEnded is how long an ended execution's patches stay in the Owner's list, and a chat's ids replay.
	keepEnded   = 7 * 24 * time.Hour
	passTimeout = 2 * time.Minute
	retryAfter  = time.Second
	lastRetry   = time.Minute
)

// Run brings runners into line with the record until ctx ends: at once when a
// grant ends or a runner attaches, and with a full sweep at each cleanup interval.
// Chores are other packages' clean-ups, which join that sweep.
func (s *Service) Run(ctx context.Context, chores ...func(context.Context) error) {
	var listener sync.WaitGroup
	defer listener.Wait()
	listener.Go(func() { s.listenForRevocations(ctx) })
	var swept time.Time
	for pause := retryAfter; ; {
		pass, cancel := context.WithTimeout(ctx, passTimeout)
		err := s.reconcile(pass)
		interval := s.Settings().CleanupInterval
		if time.Since(swept) >= interval {
			swept = time.Now()
			err = errors.Join(err, s.Sweep(pass))
			for _, chore := range chores {
				err = errors.Join(err, chore(pass))
			}
		}
		cancel()
		wait := interval - time.Since(swept)
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("the sweeper will try again", "error", err)
			wait, pause = min(wait, pause), min(2*pause, lastRetry)
		} else {
			pause = retryAfter
		}
		select {
		case <-ctx.Done():
			return
		case <-s.nudges:
		case <-s.Hub.Attached():
		case <-time.After(wait):
		}
	}
}

// Nudge asks Run for a pass soon.
func (s *Service) Nudge() {
	select {
	case s.nudges <- struct{}{}:
	default:
	}
}

func (s *Service) leaveToSweeper(what string, err error) {
	s.Log.Warn("could not "+what+"; the sweeper will", "error", err)
	s.Nudge()
}

// listenForRevocations hears of grants and runner tokens that end, also in another process.
func (s *Service) listenForRevocations(ctx context.Context) {
	listen := func() error {
		conn, err := pgx.ConnectConfig(ctx, s.Pool.Config().ConnConfig)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		for _, err = conn.Exec(ctx, "LISTEN "+oauth.GrantsChannel); err == nil; _, err = conn.WaitForNotification(ctx) {
			s.Nudge() // the first covers whatever was missed while nobody listened
		}
		return err
	}
	for ctx.Err() == nil {
		s.Log.Debug("not listening for revocations", "error", listen())
		select {
		case <-ctx.Done():
		case <-time.After(retryAfter):
		}
	}
}

// onEachRunner works on all attached runners at once, so that a slow one delays no other.
func (s *Service) onEachRunner(work func(*hub.Runner) error) error {
	runners := s.Hub.Runners()
	failures := make([]error, len(runners))
	var group sync.WaitGroup
	for i, runner := range runners {
		group.Go(func() {
			if err := work(runner); err != nil {
				failures[i] = fmt.Errorf("runner %s: %w", runner.Name, err)
			}
		})
	}
	group.Wait()
	return errors.Join(failures...)
}

// reconcile finishes what crashes, absences and revocations have left open.
func (s *Service) reconcile(ctx context.Context) error {
	if err := s.Hub.DropRevoked(ctx); err != nil {
		return err
	}
	if err := s.retire(ctx, func(q *store.Queries) ([]string, error) { return q.ExecutionsOfEndedGrants(ctx) }); err != nil {
		return err
	}
	return s.onEachRunner(func(runner *hub.Runner) error {
		return errors.Join(s.release(ctx, runner.Name), s.settlePending(ctx, runner.Name), s.watchRunning(ctx, runner.Name))
	})
}

func (s *Service) retire(ctx context.Context, which func(*store.Queries) ([]string, error)) error {
	return s.transact(ctx, func(q *store.Queries) error {
		ids, err := which(q)
		if err != nil {
			return err
		}
		return endExecutions(ctx, q, ids)
	})
}

// release has a runner end all that it holds for ended executions.
func (s *Service) release(ctx context.Context, runner string) error {
	for {
		ids, err := s.queries.ExecutionsToRelease(ctx, runner)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := s.endOnRunner(ctx, runner, ids); err != nil {
			return err
		}
		if err := s.queries.ReleaseExecutions(ctx, ids); err != nil {
			return err
		}
	}
}

func (s *Service) endOnRunner(ctx context.Context, runner string, ids []string) error {
	_, err := hub.Call(ctx, s.Hub, runner, api.EndExecutions, api.EndRequest{Executions: ids, Grace: s.Settings().Limits.Grace})
	return err
}

// settlePending settles the pending operations that no call is working on.
func (s *Service) settlePending(ctx context.Context, runner string) error {
	pending, err := s.queries.PendingOperations(ctx, runner)
	for _, row := range pending {
		if unlock, ok := s.locks.tryLock(operationLock(row.Namespace, row.OperationID, row.Kind)); ok {
			_, failure := s.finished(ctx, store.Operation{Namespace: row.Namespace, OperationID: row.OperationID})
			unlock()
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (s *Service) watchRunning(ctx context.Context, runner string) error {
	commands, err := s.queries.RunningCommands(ctx, runner)
	for _, command := range commands {
		s.watch(runner, command.ThreadRef, api.CommandID{Execution: command.ExecutionID, Session: command.Session})
	}
	return err
}

// Sweep applies retention on the runners, retires idle executions and drops old records.
func (s *Service) Sweep(ctx context.Context) error {
	err := s.onEachRunner(func(runner *hub.Runner) error {
		holdings, err := link.Call(ctx, runner.Link, api.Sweep, s.Settings().Limits)
		if err != nil {
			return err
		}
		if err := s.queries.TouchExecutions(ctx, holdings.Busy); err != nil {
			return err
		}
		strays, err := s.queries.StrayExecutions(ctx, holdings.Executions)
		if err != nil || len(strays) == 0 {
			return err
		}
		return s.endOnRunner(ctx, runner.Name, strays)
	})
	defer s.Nudge()
	now := time.Now()
	return errors.Join(err,
		s.retire(ctx, func(q *store.Queries) ([]string, error) { return q.IdleExecutions(ctx, now.Add(-retireAfter)) }),
		s.queries.DeleteEndedExecutions(ctx, now.Add(-keepEnded)),
		s.queries.DeleteExpiredOperations(ctx, now.Add(-keepEnded)))
}
