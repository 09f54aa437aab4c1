package project

import (
	"context"
	"encoding/json"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
)

// The types of a Thread's events. A change of status is "thread_" and the new status.
const (
	eventThreadCreated    = "thread_created"
	eventThreadResumed    = "thread_resumed"
	eventPatchApplied     = "patch_applied"
	eventCommandStarted   = "command_started"
	eventCommandCompleted = "command_completed"
	eventProgressSaved    = "progress_saved"
)

// Event is one fact that the server saw. It never holds a file's body, a command's text or output.
type Event struct {
	Sequence  int64           `json:"sequence"`
	Type      string          `json:"type"`
	Payload   json.RawMessage `json:"payload"`
	CreatedAt time.Time       `json:"createdAt"`
}

// Checkpoint is the last thing that the server saw done, and what the model last saved.
type Checkpoint struct {
	Cause          string          `json:"cause"`
	ServerObserved json.RawMessage `json:"serverObserved"`
	// UntrustedSummary is history in a model's words, to be checked against the files.
	UntrustedSummary string          `json:"untrustedSummary,omitempty"`
	Provenance       *api.Provenance `json:"provenance,omitempty"`
}

// note appends an event. Its caller signals the Thread's news after committing.
func note(ctx context.Context, q *store.Queries, threadRef, eventType string, facts any) error {
	return q.AppendThreadEvent(ctx, store.AppendThreadEventParams{ThreadRef: threadRef, Type: eventType, Payload: encode(facts)})
}

// checkpoint appends an event that is also the Thread's new checkpoint.
func checkpoint(ctx context.Context, q *store.Queries, threadRef, eventType string, facts any) error {
	payload := encode(facts)
	return q.AppendThreadEvent(ctx, store.AppendThreadEventParams{
		ThreadRef: threadRef, Type: eventType, Payload: payload, Checkpoint: encode(Checkpoint{Cause: eventType, ServerObserved: payload}),
	})
}

// progressOf gives a Thread's Task and checkpoint; either may be nil.
func progressOf(ctx context.Context, q *store.Queries, thread store.Thread) (*TaskSummary, *Checkpoint, error) {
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
	if absent(err) {
		return nil, latest, nil
	} else if err != nil {
		return nil, nil, err
	}
	if latest == nil {
		latest = &Checkpoint{Cause: eventProgressSaved, ServerObserved: encode(SavedTask{TaskRef: task.Ref, Status: task.Status, Version: task.Version})}
	}
	latest.UntrustedSummary, latest.Provenance = task.Progress, new(api.From(api.SourceRepository))
	return &TaskSummary{TaskRef: task.Ref, Title: task.Title, Version: task.Version}, latest, nil
}

// Activity gives up to limit events after a sequence number, waiting up to wait for the first.
func (s *Service) Activity(ctx context.Context, caller Caller, threadRef string, after int64, limit int, wait time.Duration) (events []Event, more bool, err error) {
	if _, _, err := s.ownThread(ctx, caller, threadRef); err != nil {
		return nil, false, err
	}
	deadline := time.NewTimer(wait)
	defer deadline.Stop()
	for waiting := true; ; {
		news, release := s.news.next(threadRef) // before the query, so that no event falls between the two
		rows, err := s.queries.ThreadEvents(ctx, store.ThreadEventsParams{ThreadRef: threadRef, After: after, MaxRows: int32(limit) + 1})
		if err != nil || len(rows) > 0 || !waiting {
			release()
			events = make([]Event, min(len(rows), limit))
			for i, row := range rows[:len(events)] {
				events[i] = Event{Sequence: row.Sequence, Type: row.Type, Payload: row.Payload, CreatedAt: shown(row.CreatedAt)}
			}
			return events, len(rows) > limit, err
		}
		select {
		case <-news:
		case <-deadline.C:
			waiting = false
		case <-s.stopping.Done():
			waiting = false
		case <-ctx.Done():
		}
		release()
	}
}
