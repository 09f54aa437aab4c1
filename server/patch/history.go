package patch

import (
	"context"
	"encoding/json"
	"math"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/server/project"
)

// HistoryPosition is a place in the patch history as it stood at its first page. Its zero value is the start.
type HistoryPosition struct {
	LastID int64
	Offset int64
}

// History returns a page of the patches that the execution applied under some paths, or all, as they were sent.
// The page takes at most room bytes as JSON.
func History(
	ctx context.Context, s *project.Service, ex *project.Execution, under []string, at HistoryPosition, room int,
) (api.ReviewPage, *HistoryPosition, error) {
	var page api.ReviewPage
	if err := s.CheckServed(ctx, ex.Project); err != nil {
		return page, nil, err
	}
	if at.LastID == 0 {
		at.LastID = math.MaxInt64
	}
	rows, err := s.Queries.PatchHistory(ctx, store.PatchHistoryParams{ExecutionID: ex.ID, LastID: at.LastID})
	if err != nil {
		return page, nil, err
	}
	var (
		files fileTotals
		text  []byte
		total int64
	)
	for _, row := range rows {
		at.LastID = row.ID
		var result api.PatchResult
		if err := json.Unmarshal(row.Receipt, &result); err != nil {
			return page, nil, err
		}
		if !files.add(result.Changes, under) {
			continue
		}
		if start, wanted := max(0, at.Offset-total), api.ReviewLookahead(room)-len(text); start < row.Bytes && wanted > 0 {
			span := store.PatchTextParams{ID: row.ID, Start: int32(start) + 1, Length: int32(wanted)}
			part, err := s.Queries.PatchText(ctx, span)
			if err != nil {
				return page, nil, err
			}
			text = append(text, part...)
		}
		total += row.Bytes
	}
	page.Summary = Summarize(files.changes)
	if at.Offset == 0 {
		page.Files = files.changes[:min(len(files.changes), api.ReviewFiles)]
	}
	page.Fill(text, room)
	if at.Offset += int64(len(page.Patch)); at.Offset < total {
		return page, &at, nil
	}
	return page, nil, nil
}

// fileTotals sums many patches' changes, one row for each path.
type fileTotals struct {
	changes []api.FileChange
	rows    map[string]int
}

// add counts the changes under some paths, and reports whether there were any.
func (t *fileTotals) add(changes []api.FileChange, under []string) (found bool) {
	within := func(path string) bool { return len(under) == 0 || paths.WithinAny(path, under) }
	if t.rows == nil {
		t.rows = map[string]int{}
	}
	for _, change := range changes {
		if !within(change.Path) && !within(change.PreviousPath) {
			continue
		}
		found = true
		row, known := t.rows[change.Path]
		if !known {
			t.rows[change.Path] = len(t.changes)
			t.changes = append(t.changes, change)
			continue
		}
		total := &t.changes[row]
		total.Additions += change.Additions
		total.Removals += change.Removals
		if change.Change != api.Modified {
			total.Change, total.PreviousPath = change.Change, change.PreviousPath
		}
	}
	return found
}
