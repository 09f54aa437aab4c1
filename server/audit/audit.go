// Package audit keeps the trail of which grant did what to which Project.
//
// Recording never waits: entries queue, and go to Postgres in batches. When the
// queue is full they are dropped, and the trail then says how many. The queue,
// each entry and the table are all bounded.
package audit

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"devspace/db/store"
	"devspace/runner/api/backoff"
)

const (
	// KeptEntries is how many entries a Sweep leaves.
	KeptEntries = 100_000
	queueLength = 8192
	// batchDelay lets a burst of calls share one commit.
	batchDelay   = 200 * time.Millisecond
	writeTimeout = 10 * time.Second
)

type Trail struct {
	queries *store.Queries
	enabled func() bool
	log     *slog.Logger

	// Pointers keep the idle queue small.
	queue   chan *store.InsertAuditEntryParams
	dropped atomic.Int64
	stop    context.CancelFunc
	stopped chan struct{}
}

// New starts a trail, which records nothing while enabled returns false.
func New(db store.DBTX, enabled func() bool, log *slog.Logger) *Trail {
	ctx, stop := context.WithCancel(context.Background())
	t := &Trail{
		queries: store.New(db), enabled: enabled, log: log,
		queue: make(chan *store.InsertAuditEntryParams, queueLength), stop: stop, stopped: make(chan struct{}),
	}
	go t.run(ctx)
	return t
}

func (t *Trail) Record(e Entry) {
	if !t.enabled() {
		return
	}
	row := e.row()
	select {
	case t.queue <- &row:
	default:
		t.dropped.Add(1)
	}
}

// Insert writes an entry at once, in the caller's transaction. The caller checks that auditing is on.
func Insert(ctx context.Context, q *store.Queries, e Entry) error {
	return q.InsertAuditEntry(ctx, e.row())
}

// Sweep removes all but the newest KeptEntries.
func (t *Trail) Sweep(ctx context.Context) error { return t.queries.TrimAuditEntries(ctx, KeptEntries) }

// Close writes what is queued. Call it before closing the database.
func (t *Trail) Close() {
	t.stop()
	<-t.stopped
}

func (t *Trail) run(ctx context.Context) {
	defer close(t.stopped)
	var batch []store.CopyAuditEntriesParams
	failing := false
	for closing := false; !closing; {
		if len(batch) == 0 {
			select {
			case row := <-t.queue:
				batch = append(batch, store.CopyAuditEntriesParams(*row))
			case <-ctx.Done():
			}
		}
		closing = !backoff.Sleep(ctx, batchDelay)
		if !failing || closing {
			batch = t.drain(batch)
		}
		err := t.write(batch)
		if err == nil {
			batch = nil
		} else if closing {
			t.log.Error("audit entries were lost", "count", len(batch), "error", err)
		} else if !failing {
			t.log.Warn("cannot write the audit trail; retrying", "error", err)
		}
		failing = err != nil
	}
}

func (t *Trail) drain(batch []store.CopyAuditEntriesParams) []store.CopyAuditEntriesParams {
	for range len(t.queue) {
		batch = append(batch, store.CopyAuditEntriesParams(*<-t.queue))
	}
	if n := t.dropped.Swap(0); n > 0 {
		detail := fmt.Sprintf("%d entries came faster than they could be stored", n)
		gap := Entry{Event: "audit_gap", Outcome: "dropped", Detail: detail}
		batch = append(batch, store.CopyAuditEntriesParams(gap.row()))
	}
	return batch
}

func (t *Trail) write(batch []store.CopyAuditEntriesParams) error {
	if len(batch) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	_, err := t.queries.CopyAuditEntries(ctx, batch)
	return err
}

// Import adds entries from another trail as the oldest ones, and returns how many were new.
// It keeps their Time, Event, Outcome and Detail. Each Detail must start with a name for the entry and a colon.
func Import(ctx context.Context, q *store.Queries, entries []Entry) (int64, error) {
	var columns store.ImportAuditEntriesParams
	for _, entry := range entries {
		row := entry.row()
		columns.Times, columns.Events = append(columns.Times, row.HappenedAt), append(columns.Events, row.Event)
		columns.Outcomes, columns.Details = append(columns.Outcomes, row.Outcome), append(columns.Details, row.Detail)
	}
	return q.ImportAuditEntries(ctx, columns)
}
