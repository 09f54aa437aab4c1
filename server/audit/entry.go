package audit

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// OK is the Outcome of a success.
const OK = "ok"

// Bounds on one entry, in bytes.
const (
	maxName  = 128
	maxText  = 1024
	maxPaths = 8 << 10
)

// Entry says who did what to which Project. Time and Outcome default to now and OK.
type Entry struct {
	ID   int64     `json:"id"` // set by List
	Time time.Time `json:"time"`
	// Event is a tool's name, or another event such as grant_approved.
	Event   string `json:"event"`
	GrantID string `json:"grantId,omitempty"`
	// Project is the folder's path.
	Project string   `json:"project,omitempty"`
	Runner  string   `json:"runner,omitempty"`
	Paths   []string `json:"paths,omitempty"`
	// Outcome is OK or an error code.
	Outcome string `json:"outcome"`
	// Command must be left empty by the caller unless DEVSPACE_LOG_SHELL_COMMANDS is on.
	Command  string        `json:"command,omitempty"`
	Detail   string        `json:"detail,omitempty"`
	Duration time.Duration `json:"-"`
	// Work is the id that the Owner knows the chat by, or zero.
	Work int64 `json:"chatId,omitempty,string"`
	// Session is the command that the call started, and Ending how that ended. List sets Ending, once it is known.
	Session int64 `json:"-"`
	*api.Ending
}

// WorkOf returns the Work of an execution's entries.
func WorkOf(execution store.Execution) int64 {
	if execution.WorkID == nil {
		return 0
	}
	return *execution.WorkID
}

// row is the entry as it is stored: bounded, and sharing no memory with the caller.
func (e Entry) row() store.InsertAuditEntryParams {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	paths, room := []string{}, maxPaths
	for i, path := range e.Paths {
		path = storable(path, maxText)
		if room -= len(path) + 1; room < 0 {
			paths = append(paths, fmt.Sprintf("… and %d more", len(e.Paths)-i))
			break
		}
		paths = append(paths, path)
	}
	return store.InsertAuditEntryParams{
		HappenedAt: e.Time, Event: storable(e.Event, maxName),
		GrantID: storable(e.GrantID, maxName), Project: storable(e.Project, maxText), Runner: storable(e.Runner, maxName),
		Paths: paths, Outcome: storable(cmp.Or(e.Outcome, OK), maxName),
		Command: storable(e.Command, maxText), Detail: storable(e.Detail, maxText), DurationMs: e.Duration.Milliseconds(),
		WorkID: e.Work, Session: e.Session,
	}
}

// storable cuts text to a size, and replaces what Postgres would refuse.
func storable(text string, limit int) string {
	// Map also replaces each invalid byte. Head keeps one character past the limit, so that Label marks the cut.
	text = strings.Map(func(r rune) rune { return cmp.Or(r, '\uFFFD') }, clip.Head(text, limit+utf8.UTFMax))
	return strings.Clone(clip.Label(text, limit))
}
