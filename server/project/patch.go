package project

import (
	"context"
	"encoding/json"
	"math"
	"strings"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
)

const (
	maxHistoryPatches = 1000
	maxHistoryBytes   = 64 << 20
)

// ApplyPatch applies a patch exactly once, and adds it to the execution's history.
func (s *Service) ApplyPatch(ctx context.Context, ex *Execution, intent Intent, patch string, ifMatch api.Expected) (Done[api.PatchResult], error) {
	// The history is these texts end to end.
	entry := []byte(strings.TrimSuffix(patch, "\n") + "\n")
	return perform(ctx, s, ex, intent, effect[api.PatchResult]{kind: kindPatch, payload: entry,
		send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.PatchResult, error) {
			// Pending patches count, this one among them, so racing ones cannot pass the limit together.
			size, err := s.queries.HistorySize(ctx, ex.ID)
			if err != nil {
				return api.PatchResult{}, err
			}
			if size.Patches > maxHistoryPatches || size.Bytes > maxHistoryBytes {
				return api.PatchResult{}, api.Errorf(api.HistoryLimit, "This chat's patch history is full: it holds %d patches or %d MiB.",
					maxHistoryPatches, maxHistoryBytes>>20)
			}
			return link.Call(ctx, to, api.ApplyPatch, api.PatchRequest{Workspace: ex.Workspace, Attempt: attempt, Patch: patch, IfMatch: ifMatch})
		}})
}

// recordPatch writes a patch's checkpoint and gives the paths that it touched.
func recordPatch(ctx context.Context, q *store.Queries, ex *Execution, receipt []byte) ([]string, error) {
	var result api.PatchResult
	if err := json.Unmarshal(receipt, &result); err != nil {
		return nil, err
	}
	var paths []string
	for _, file := range result.Files {
		if file.PreviousPath != "" {
			paths = append(paths, file.PreviousPath)
		}
		paths = append(paths, file.Path)
	}
	facts := struct {
		api.ChangeSummary
		Paths []string `json:"paths"`
	}{summarize(result.Changes), paths[:min(len(paths), api.ReviewFiles)]}
	return paths, checkpoint(ctx, q, ex.ThreadRef, eventPatchApplied, facts)
}

func summarize(changes []api.FileChange) api.ChangeSummary {
	summary := api.ChangeSummary{Files: len(changes)}
	for _, change := range changes {
		summary.Additions += change.Additions
		summary.Removals += change.Removals
	}
	return summary
}

// HistoryPosition is a place in the patch history as it stood at its first page. Its zero value is the start.
type HistoryPosition struct {
	LastID int64
	Offset int64
}

// History gives a page of the patches that the execution applied under a path, as they were sent.
func (s *Service) History(ctx context.Context, ex *Execution, under string, at HistoryPosition) (api.ReviewPage, *HistoryPosition, error) {
	var page api.ReviewPage
	if err := s.checkServed(ctx, ex.Project); err != nil {
		return page, nil, err
	}
	if at.LastID == 0 {
		at.LastID = math.MaxInt64
	}
	rows, err := s.queries.PatchHistory(ctx, store.PatchHistoryParams{ExecutionID: ex.ID, LastID: at.LastID})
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
		// One byte past the page shows whether it would end inside a character.
		if start, room := max(0, at.Offset-total), api.ReviewPageBytes+1-len(text); start < row.Bytes && room > 0 {
			part, err := s.queries.PatchText(ctx, store.PatchTextParams{ID: row.ID, Start: int32(start) + 1, Length: int32(room)})
			if err != nil {
				return page, nil, err
			}
			text = append(text, part...)
		}
		total += row.Bytes
	}
	page.Summary = summarize(files.changes)
	if at.Offset == 0 {
		page.Files = files.changes[:min(len(files.changes), api.ReviewFiles)]
	}
	if page.Patch = wholeLines(string(text), api.ReviewPageBytes); page.Patch == "" {
		page.Patch = wholeCharacters(string(text), api.ReviewPageBytes)
	}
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

// add counts the changes under a path, and reports whether there were any.
func (t *fileTotals) add(changes []api.FileChange, under string) (found bool) {
	within := func(path string) bool { return under == "" || path == under || strings.HasPrefix(path, under+"/") }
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
