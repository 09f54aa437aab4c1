package sweeper

import (
	"context"
	"errors"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api/backoff"
)

// endRevoked disconnects runners whose token was revoked, and ends the executions of ended grants.
func (s *Sweeper) endRevoked(ctx context.Context) error {
	ofEndedGrants := func(q *store.Queries) ([]string, error) { return q.ExecutionsOfEndedGrants(ctx) }
	return errors.Join(s.Hub.DropRevoked(ctx), s.endExecutions(ctx, ofEndedGrants))
}

// listenForRevocations requests a reconcile whenever a grant or a runner's token ends, also in another process.
func (s *Sweeper) listenForRevocations(ctx context.Context) {
	listen := func() error {
		// Only the pool can connect: its config alone lacks the password from DEVSPACE_DATABASE_PASSWORD_FILE.
		pooled, err := s.Pool.Acquire(ctx)
		if err != nil {
			return err
		}
		conn := pooled.Hijack()
		defer conn.Close(ctx)
		for _, err = conn.Exec(ctx, "LISTEN "+oauth.GrantsChannel); err == nil; _, err = conn.WaitForNotification(ctx) {
			s.RequestReconcile() // the first time, this covers whatever was missed while nobody listened
		}
		return err
	}
	for ctx.Err() == nil {
		s.Log.Debug("not listening for revocations", "error", listen())
		backoff.Sleep(ctx, firstRetry)
	}
}
