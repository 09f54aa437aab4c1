package live

import (
	"context"
	"slices"
	"strings"

	"devspace/db/store"
	"devspace/runner/api/clip"
	"devspace/server/audit"
)

// Restore fills the feed from the audit trail, so that a restart does not empty it.
// The trail has no patterns or messages, and command text only if the Owner asked for it.
func (f *Feed) Restore(ctx context.Context, db store.DBTX, tools []string) error {
	entries, err := audit.List(ctx, db, audit.Filter{Limit: keptCalls})
	for _, entry := range slices.Backward(entries) {
		if !slices.Contains(tools, entry.Event) {
			continue
		}
		call := Call{
			Time: entry.Time, Grant: entry.GrantID, Project: entry.Project, Tool: entry.Event, Work: entry.Work,
			Subject: clip.Label(strings.Join(entry.Paths, ", ")+entry.Command, 300), Outcome: entry.Outcome,
			DurationMs: entry.Duration.Milliseconds(),
		}
		if entry.Ending != nil {
			call.SetEnding(entry.Ending)
		}
		f.Publish(&call)
	}
	return err
}

// commandState is api.Ending, and any reply that embeds one.
type commandState interface {
	Ended() bool
	Succeeded() bool
	Describe() string
}

// SetEnding records how a command ended, if reply is about one that has.
func (c *Call) SetEnding(reply any) {
	if state, ok := reply.(commandState); ok && state.Ended() {
		c.Ending, c.Failed = state.Describe(), !state.Succeeded()
	}
}
