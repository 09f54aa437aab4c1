package thread

import (
	"context"
	"encoding/json"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
)

// Event is one fact that the server saw. It never holds a file's contents, or a command's text or output.
type Event struct {
	Sequence  int64           `json:"sequence"`
	Type      string          `json:"type"`
	Payload   json.RawMessage `json:"payload"`
	CreatedAt time.Time       `json:"createdAt"`
}

// Checkpoint tells a chat that resumes work where it stood: the last notable event, and what the model last saved.
type Checkpoint struct {
	Cause          string          `json:"cause"`
	ServerObserved json.RawMessage `json:"serverObserved"`
	// UntrustedSummary is in a model's words, so it must be checked against the files.
	UntrustedSummary string          `json:"untrustedSummary,omitempty"`
	Provenance       *api.Provenance `json:"provenance,omitempty"`
}

// AddEvent appends an event to a Thread. After the transaction, tell Store.Changed.
func AddEvent(ctx context.Context, q *store.Queries, ref, eventType string, facts any) error {
	event := store.AppendThreadEventParams{ThreadRef: ref, Type: eventType, Payload: core.MustJSON(facts)}
	return q.AppendThreadEvent(ctx, event)
}

// AddCheckpoint is AddEvent for an event that also becomes the Thread's checkpoint.
func AddCheckpoint(ctx context.Context, q *store.Queries, ref, eventType string, facts any) error {
	payload := core.MustJSON(facts)
	return q.AppendThreadEvent(ctx, store.AppendThreadEventParams{
		ThreadRef: ref, Type: eventType, Payload: payload,
		Checkpoint: core.MustJSON(Checkpoint{Cause: eventType, ServerObserved: payload}),
	})
}

// ProgressOf returns a Thread's Task and checkpoint. Either may be nil.
func ProgressOf(ctx context.Context, q *store.Queries, thread store.Thread) (*TaskSummary, *Checkpoint, error) {
	var latest *Checkpoint
	if thread.Checkpoint != nil {
		if err := json.Unmarshal(thread.Checkpoint, &latest); err != nil {
			return nil, nil, err
		}
	}
	if thread.TaskRef == nil {
		return nil, latest, nil
	}
	task, err := q.TaskByRef(ctx, *thread.TaskRef)
	if core.NoRows(err) {
		return nil, latest, nil
	} else if err != nil {
		return nil, nil, err
	}
	if latest == nil {
		latest = &Checkpoint{Cause: eventProgressSaved, ServerObserved: core.MustJSON(savedTask(task))}
	}
	latest.UntrustedSummary, latest.Provenance = task.Progress, new(api.From(api.SourceRepository))
	return &TaskSummary{TaskRef: task.Ref, Title: task.Title, Version: task.Version}, latest, nil
}

// Events returns up to limit events after a sequence number. If there are none yet, it waits up to wait for one.
func (s *Store) Events(
	ctx context.Context, ref string, after int64, limit int, wait time.Duration,
) (events []Event, more bool, err error) {
	deadline := time.After(wait)
	query := store.ThreadEventsParams{ThreadRef: ref, After: after, MaxRows: int32(limit) + 1}
	for waiting := true; ; {
		changed, release := s.Changed.Next(ref) // before the query, so that no event is missed between the two
		rows, err := s.Queries.ThreadEvents(ctx, query)
		if err != nil || len(rows) > 0 || !waiting {
			release()
			events = make([]Event, min(len(rows), limit))
			for i, row := range rows[:len(events)] {
				events[i] = Event{row.Sequence, row.Type, row.Payload, core.ShortTime(row.CreatedAt)}
			}
			return events, len(rows) > limit, err
		}
		select {
		case <-changed:
		case <-deadline:
			waiting = false
		case <-s.Stopping.Done():
			waiting = false
		case <-ctx.Done():
		}
		release()
	}
}
