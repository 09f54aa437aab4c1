package audit

import (
	"context"

	"devspace/db/store"
)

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
