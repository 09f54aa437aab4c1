// Package sweeper does the server's background work: it brings runners into line with the database,
// and deletes old records. Each job is in a file of its own.
package sweeper

import (
	"context"
	"errors"
	"time"

	"devspace/server/command"
	"devspace/server/core"
	"devspace/server/project"
)

// Sweeper runs the jobs.
type Sweeper struct {
	*core.Env
	Projects *project.Service
	Commands *command.Service
}

// Run works until ctx ends. It reconciles at once when a grant ends, a runner attaches or RequestReconcile is called.
// At each cleanup interval it also applies retention, and runs cleanups, which belong to other packages.
func (s *Sweeper) Run(ctx context.Context, cleanups ...func(context.Context) error) {
	jobs := &jobRunner{log: s.Log}
	defer jobs.running.Wait()
	jobs.running.Go(func() { s.listenForRevocations(ctx) })
	reconcile := func(jobCtx context.Context) error {
		err := s.endRevoked(jobCtx)
		// Each runner has jobs of its own, so that one that hangs delays no other.
		for _, runner := range s.Hub.Runners() {
			jobs.trigger(ctx, "release on "+runner.Name, s.ifAttached(runner.Name, s.Projects.ReleaseEnded))
			jobs.trigger(ctx, "recover on "+runner.Name, s.ifAttached(runner.Name, s.recoverPending))
			jobs.trigger(ctx, "containers on "+runner.Name, s.ifAttached(runner.Name, s.refreshContainers))
		}
		return err
	}
	// Any of these may end a grant or an execution, which a reconcile must then follow up.
	thenReconcile := func(steps ...func(context.Context) error) func(context.Context) error {
		return func(ctx context.Context) (err error) {
			defer s.RequestReconcile()
			for _, step := range steps {
				err = errors.Join(err, step(ctx))
			}
			return err
		}
	}
	for swept := (time.Time{}); ctx.Err() == nil; {
		jobs.trigger(ctx, "reconcile", reconcile)
		interval := s.Settings().CleanupInterval
		if time.Since(swept) >= interval {
			swept = time.Now()
			jobs.trigger(ctx, "retention", thenReconcile(s.sweepRunners, s.expireRecords))
			jobs.trigger(ctx, "cleanups", thenReconcile(cleanups...))
		}
		select {
		case <-ctx.Done():
		case <-s.ReconcileRequests:
		case <-s.Hub.Attached():
		case <-time.After(interval - time.Since(swept)):
		}
	}
}

// ifAttached makes a job that does nothing while its runner is away. The runner's return triggers it again.
func (s *Sweeper) ifAttached(runner string, work func(context.Context, string) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if _, offline := s.Hub.Runner(runner); offline == nil {
			return work(ctx, runner)
		}
		return nil
	}
}
