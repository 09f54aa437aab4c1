// Package patch is the server's side of patches: it has a runner apply each exactly once, and keeps their history.
package patch

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/operation"
	"devspace/server/project"
	"devspace/server/thread"
)

const (
	maxHistoryPatches = 1000
	maxHistoryBytes   = 64 << 20
	// maxCheckpointPathBytes is small because a checkpoint shares the first page with a Task's summary.
	maxCheckpointPathBytes = 1500
)

var kind = operation.Register(operation.Kind{Name: "apply_patch", OnCommit: recordPatch})

// Apply applies a patch exactly once, and adds it to the execution's history.
// It fills in the request's Workspace and Attempt.
func Apply(
	ctx context.Context, q *store.Queries, ex *project.Execution, intent operation.Intent, request api.PatchRequest,
) (operation.Done[api.PatchResult], error) {
	return Save(ctx, q, ex, intent, request, nil)
}

// Save is Apply for a request that may have a NewFile. It gets that file's content from download, but not for a replay.
func Save(
	ctx context.Context, q *store.Queries, ex *project.Execution, intent operation.Intent, request api.PatchRequest,
	download func(context.Context) ([]byte, error),
) (operation.Done[api.PatchResult], error) {
	send := func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.PatchResult, error) {
		// The size includes pending patches, so two at once cannot both get under the limit.
		size, err := q.HistorySize(ctx, ex.ID)
		if err != nil {
			return api.PatchResult{}, fmt.Errorf("measuring the patch history: %w", err)
		}
		if size.Patches > maxHistoryPatches || size.Bytes > maxHistoryBytes {
			return api.PatchResult{}, api.Errorf(api.HistoryLimit,
				"This chat's patch history is full: it holds %d patches or %d MiB.", maxHistoryPatches, maxHistoryBytes>>20)
		}
		if request.NewFile != nil {
			if request.NewFile.Content, err = download(ctx); err != nil {
				return api.PatchResult{}, err
			}
		}
		request.Workspace, request.Attempt = ex.Workspace, attempt
		return link.Call(ctx, to, api.ApplyPatch, request)
	}
	effect := operation.Effect[api.PatchResult]{Kind: kind, Intent: intent, Payload: historyText(request), Send: send}
	return project.Perform(ctx, ex, effect)
}

// historyText is a request as the history shows it. The history is these joined together, so each ends with a newline.
func historyText(request api.PatchRequest) (text []byte) {
	if request.NewFile != nil {
		return fmt.Appendf(nil, "*** Save attachment as: %q\n", request.NewFile.Path)
	}
	for _, replacement := range request.Replace {
		text = fmt.Appendf(text, "*** Replace: %s\n", core.MustJSON(replacement))
	}
	if text == nil {
		return []byte(strings.TrimSuffix(request.Patch, "\n") + "\n")
	}
	return text
}

// recordPatch makes a patch its Thread's checkpoint, and adds the paths that it touched to the audit entry.
func recordPatch(ctx context.Context, q *store.Queries, op operation.Record, entry *audit.Entry) error {
	var result api.PatchResult
	if err := json.Unmarshal(op.Receipt, &result); err != nil {
		return err
	}
	for _, file := range result.Files {
		if file.PreviousPath != "" {
			entry.Paths = append(entry.Paths, file.PreviousPath)
		}
		entry.Paths = append(entry.Paths, file.Path)
	}
	facts := struct {
		api.ChangeSummary
		Paths []string `json:"paths"`
	}{Summarize(result.Changes), clip.Items(entry.Paths[:min(len(entry.Paths), api.ReviewFiles)], maxCheckpointPathBytes)}
	return thread.AddCheckpoint(ctx, q, op.Execution.ThreadRef, "patch_applied", facts)
}

// Summarize adds up the files and lines of changes.
func Summarize(changes []api.FileChange) api.ChangeSummary {
	summary := api.ChangeSummary{Files: len(changes)}
	for _, change := range changes {
		summary.Additions += change.Additions
		summary.Removals += change.Removals
	}
	return summary
}
