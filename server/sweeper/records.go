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
	// keepEnded is how long a chat's ids replay. An ended execution stays a day longer, for the Owner's undo.
	keepEnded = 7 * 24 * time.Hour
	// keepHistory is how long Threads' events are kept, and an idle chat stays in the Owner's list.
	keepHistory = 365 * 24 * time.Hour
)

// expireRecords ends idle executions, and deletes old ended ones, old operations and old history.
func (s *Sweeper) expireRecords(ctx context.Context) error {
	now := time.Now()
	idle := func(q *store.Queries) ([]string, error) { return q.IdleExecutions(ctx, now.Add(-maxIdle)) }
	return errors.Join(s.endExecutions(ctx, idle),
		s.Queries.DeleteEndedExecutions(ctx, now.Add(-keepEnded)),
		s.Queries.DeleteExpiredOperations(ctx, now.Add(-keepEnded)),
		s.Queries.DeleteOldHistory(ctx, now.Add(-keepHistory)))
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
