// Package live shows the Owner tool calls as they happen.
//
// It keeps only the latest calls, in memory, and a slow watcher never slows a call.
package live

import (
	"sync"
	"time"
)

const keptCalls = 200

// Call is one tool call. Its text comes from the model and is untrusted.
type Call struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	// Chat is a short tag that tells chats apart.
	Chat      string `json:"chat"`
	Grant     string `json:"grant"`
	Execution string `json:"-"`
	Project   string `json:"project"`
	Tool      string `json:"tool"`
	// Subject is what the call is about: paths, a pattern, the start of a command.
	Subject string `json:"subject"`
	// Outcome is empty while the call runs, then "ok" or an error code.
	Outcome    string `json:"outcome"`
	Message    string `json:"message"`
	DurationMs int64  `json:"durationMs"`
	// Work is the id of the chat's page, or zero.
	Work int64 `json:"work,omitempty"`
	// Ending says how a command ended, if the call saw that, and Failed that this was not by exit code 0.
	Ending string `json:"ending,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Revision grows with every change to any call.
	Revision int64 `json:"-"`
}

// Feed is the most recent calls. Its zero value is ready.
type Feed struct {
	mu       sync.Mutex
	ring     [keptCalls]Call
	lastID   int64
	revision int64
	changed  chan struct{}
}

// Publish adds a call, giving it an ID, or updates the one that has its ID.
func (f *Feed) Publish(call *Call) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if call.ID == 0 {
		f.lastID++
		call.ID = f.lastID
	}
	if call.ID <= f.lastID-keptCalls {
		return
	}
	f.revision++
	call.Revision = f.revision
	f.ring[call.ID%keptCalls] = *call
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// Since gives the calls that changed after a revision, oldest first, then the
// revision to ask with next, and a channel that closes when there is more.
func (f *Feed) Since(revision int64) ([]Call, int64, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var calls []Call
	for id := max(1, f.lastID-keptCalls+1); id <= f.lastID; id++ {
		if call := f.ring[id%keptCalls]; call.Revision > revision {
			calls = append(calls, call)
		}
	}
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return calls, f.revision, f.changed
}
