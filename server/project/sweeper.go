package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

const (
	retireAfter = 7 * 24 * time.Hour
	// keepEnded is how long an ended execution's patches stay in the Owner's list, and a chat's ids replay.
	keepEnded = 7 * 24 * time.Hour
)

// Run brings runners into line with the record until ctx ends: at once when a
// grant ends or a runner attaches, and with a full sweep at each cleanup interval.
// Chores are other packages' clean-ups, which join that sweep.
func (s *Service) Run(ctx context.Context, chores ...func(context.Context) error) {
	jobs := &crew{log: s.Log}
	defer jobs.working.Wait()
	jobs.working.Go(func() { s.listenForRevocations(ctx) })
	reconcile := func(timed context.Context) error {
		err := errors.Join(s.Hub.DropRevoked(timed),
			s.retire(timed, func(q *store.Queries) ([]string, error) { return q.ExecutionsOfEndedGrants(timed) }))
		for _, runner := range s.Hub.Runners() {
			jobs.ask(ctx, "release on "+runner.Name, s.whileAttached(runner.Name, s.release))
			jobs.ask(ctx, "settle on "+runner.Name, s.whileAttached(runner.Name, s.settlePending))
		}
		return err
	}
	doChores := func(ctx context.Context) (err error) {
		defer s.Nudge() // one may have ended a grant
		for _, chore := range chores {
			err = errors.Join(err, chore(ctx))
		}
		return err
	}
	for swept := (time.Time{}); ctx.Err() == nil; {
		jobs.ask(ctx, "reconcile", reconcile)
		interval := s.Settings().CleanupInterval
		if time.Since(swept) >= interval {
			swept = time.Now()
			jobs.ask(ctx, "sweep", s.sweep)
			jobs.ask(ctx, "chores", doChores)
		}
		select {
		case <-ctx.Done():
		case <-s.nudges:
		case <-s.Hub.Attached():
		case <-time.After(interval - time.Since(swept)):
		}
	}
}

// whileAttached makes a job that is not tried again while its runner is away: its return starts a pass.
func (s *Service) whileAttached(runner string, work func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if _, away := s.Hub.Runner(runner); away == nil {
			return work(ctx, runner)
		}
		return nil
	}
}

// Nudge asks Run for a pass soon.
func (s *Service) Nudge() { ring(s.nudges) }

func (s *Service) leaveToSweeper(what string, err error) {
	s.Log.Warn("could not "+what+"; the sweeper will", "error", err)
	s.Nudge()
}

// listenForRevocations hears of grants and runner tokens that end, also in another process.
func (s *Service) listenForRevocations(ctx context.Context) {
	listen := func() error {
		// Only the pool can connect: its config alone lacks the password from DEVSPACE_DATABASE_PASSWORD_FILE.
		pooled, err := s.Pool.Acquire(ctx)
		if err != nil {
			return err
		}
		conn := pooled.Hijack()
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

// onEachRunner works on all attached runners at once, and waits for them all.
func (s *Service) onEachRunner(work func(*hub.Runner) error) error {
	return errors.Join(gather(s.Hub, func(runner *hub.Runner) []error {
		if err := work(runner); err != nil {
			return []error{fmt.Errorf("runner %s: %w", runner.Name, err)}
		}
		return nil
	})...)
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

// settlePending settles the pending operations that no call is working on, and awaits the running commands.
func (s *Service) settlePending(ctx context.Context, runner string) error {
	pending, err := s.queries.PendingOperations(ctx, runner)
	var skipped error
	for _, row := range pending {
		unlock, ok := s.locks.tryLock(operationLock(row.Namespace, row.OperationID, row.Kind))
		if !ok {
			skipped = errNotYet // that call may leave it pending too
			continue
		}
		_, failure := s.finished(ctx, store.Operation{Namespace: row.Namespace, OperationID: row.OperationID})
		unlock()
		err = errors.Join(err, failure)
	}
	commands, failure := s.queries.RunningCommands(ctx, runner)
	for _, command := range commands {
		s.watch(runner, command.ThreadRef, api.CommandID{Execution: command.ExecutionID, Session: command.Session})
	}
	return cmp.Or(errors.Join(err, failure), skipped)
}

// sweep applies retention on the runners, retires idle executions and drops old records.
func (s *Service) sweep(ctx context.Context) error {
	err := s.onEachRunner(func(runner *hub.Runner) error {
		ctx, cancel := context.WithTimeout(ctx, jobTimeout/2) // a runner that hangs leaves time for the records
		defer cancel()
		holdings, err := link.Call(ctx, runner.Link, api.Sweep, s.Settings().Limits)
		if err != nil {
			return err
		}
		if err := s.queries.TouchExecutions(ctx, holdings.Busy); err != nil {
			return err
		}
		// These are names on the runner's disk. Postgres would refuse them all for one .DS_Store.
		held := slices.DeleteFunc(holdings.Executions, func(name string) bool {
			id, err := uuid.Parse(name)
			return err != nil || id.String() != name
		})
		strays, err := s.queries.StrayExecutions(ctx, held)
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
