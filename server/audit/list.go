package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"devspace/db/store"
)

// Filter narrows List. A zero field lets everything through.
type Filter struct {
	Since time.Time
	// BeforeTime and BeforeID identify the last entry of the previous page.
	BeforeTime time.Time
	BeforeID   int64
	Event      string
	GrantID    string // or a prefix of one
	Project    string
	Failed     bool // refused calls, and commands that did not exit with 0
	Limit      int  // 100 by default
}

// List gives the newest entries that match, newest first.
func List(ctx context.Context, db store.DBTX, f Filter) ([]Entry, error) {
	if f.BeforeTime.IsZero() {
		f.BeforeTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	rows, err := store.New(db).ListAuditEntries(ctx, store.ListAuditEntriesParams{
		Since: f.Since, BeforeTime: f.BeforeTime, BeforeID: f.BeforeID, Failed: f.Failed,
		Most: int64(cmp.Or(f.Limit, 100)), Event: storable(f.Event, maxName),
		GrantPrefix: storable(f.GrantID, maxName), Project: storable(f.Project, maxText),
	})
	if err != nil {
		return nil, fmt.Errorf("read the audit trail: %w", err)
	}
	return fromRows(rows)
}

// OfWork returns up to limit entries of one chat's work from a span of time, newest first.
func OfWork(ctx context.Context, q *store.Queries, work int64, since, before time.Time, limit int) ([]Entry, error) {
	query := store.AuditEntriesOfWorkParams{WorkID: work, Since: since, Before: before, Most: int64(limit)}
	rows, err := q.AuditEntriesOfWork(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("read a chat's audit entries: %w", err)
	}
	return fromRows(rows)
}

func fromRows(rows []store.AuditEntry) ([]Entry, error) {
	entries := make([]Entry, len(rows))
	for i, r := range rows {
		entries[i] = Entry{
			ID: r.ID, Time: r.HappenedAt, Event: r.Event, GrantID: r.GrantID, Project: r.Project, Runner: r.Runner,
			Paths: r.Paths, Outcome: r.Outcome, Command: r.Command, Detail: r.Detail,
			Duration: time.Duration(r.DurationMs) * time.Millisecond, Work: r.WorkID, Session: r.Session,
		}
		if r.Ending != nil {
			if err := json.Unmarshal(r.Ending, &entries[i].Ending); err != nil {
				return nil, fmt.Errorf("read how the command of audit entry %d ended: %w", r.ID, err)
			}
		}
	}
	return entries, nil
}
