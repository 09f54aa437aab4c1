package project

import (
	"context"
	"encoding/json"
	"strings"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/link"
)

const (
	maxHistoryPatches = 1000
	maxHistoryBytes   = 64 << 20

	maxCheckpointPathBytes = 1500
)

// ApplyPatch applies a patch exactly once, and adds it to the execution's history.
// It fills in the request's Workspace and Attempt.
func (s *Service) ApplyPatch(
	ctx context.Context, ex *Execution, intent Intent, request api.PatchRequest,
) (Done[api.PatchResult], error) {
	// The history is these texts end to end.
	entry := []byte(strings.TrimSuffix(request.Patch, "\n") + "\n")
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
			request.Workspace, request.Attempt = ex.Workspace, attempt
			return link.Call(ctx, to, api.ApplyPatch, request)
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
	// A checkpoint shares the first page with a Task's summary.
	for clip.JSONSize(facts.Paths) > maxCheckpointPathBytes {
		facts.Paths = facts.Paths[:len(facts.Paths)-1]
	}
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
