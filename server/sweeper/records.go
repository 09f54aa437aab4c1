package sweeper

import (
	"context"
	"errors"
	"time"

	"devspace/db/store"
	"devspace/server/project"
)

const (
	maxIdle = 7 * 24 * time.Hour
	// keepEnded is how long an ended execution's patches stay in the Owner's list, and a chat's ids replay.
	keepEnded = 7 * 24 * time.Hour
)

// expireRecords ends idle executions, and deletes old ended ones and old operations.
func (s *Sweeper) expireRecords(ctx context.Context) error {
	now := time.Now()
	idle := func(q *store.Queries) ([]string, error) { return q.IdleExecutions(ctx, now.Add(-maxIdle)) }
	return errors.Join(s.endExecutions(ctx, idle),
		s.Queries.DeleteEndedExecutions(ctx, now.Add(-keepEnded)),
		s.Queries.DeleteExpiredOperations(ctx, now.Add(-keepEnded)))
}

func (s *Sweeper) endExecutions(ctx context.Context, which func(*store.Queries) ([]string, error)) error {
	return s.Transact(ctx, func(q *store.Queries) error {
		ids, err := which(q)
		if err != nil {
			return err
		}
		return project.EndExecutions(ctx, q, ids)
	})
}
