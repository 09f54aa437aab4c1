// Package undo is the server's side of taking a chat's steps back. The steps themselves stay on the runner.
package undo

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/operation"
	"devspace/server/project"
	"devspace/server/thread"
)

// maxCheckpointPathBytes is small because a Thread's checkpoint shares the first page with a Task's summary.
const maxCheckpointPathBytes = 1500

var (
	chatKind  = operation.Register(operation.Kind{Name: "revert", OnCommit: recordRevert})
	ownerKind = operation.Register(operation.Kind{Name: "owner_undo", OnCommit: recordOwnerUndo})
)

// ForChat takes back, exactly once, the chat's step with the operationId target, or all its steps if that is empty.
func ForChat(
	ctx context.Context, ex *project.Execution, operationID, target string,
) (operation.Done[api.UndoResult], error) {
	intent := operation.Intent{OperationID: operationID, Arguments: target}
	return perform(ctx, ex, chatKind, intent, api.UndoRequest{Operation: target})
}

// ForOwner takes steps back for the Owner, and adds the audit entry. ex is any execution of the chat on that
// checkout, ended or not, with Workspace.Chat set. digest is a preview's, or empty.
func ForOwner(ctx context.Context, ex *project.Execution, which api.Selection, digest string) (api.UndoResult, error) {
	intent := operation.Intent{OperationID: "owner-" + uuid.NewString()}
	done, err := perform(ctx, ex, ownerKind, intent, api.UndoRequest{Selection: which, ByOwner: true, Digest: digest})
	return done.Result, err
}

func perform(
	ctx context.Context, ex *project.Execution, kind *operation.Kind, intent operation.Intent, request api.UndoRequest,
) (operation.Done[api.UndoResult], error) {
	return project.Perform(ctx, ex, operation.Effect[api.UndoResult]{Kind: kind, Intent: intent,
		Send: func(ctx context.Context, to *link.Client, _ int64, attempt api.Attempt) (api.UndoResult, error) {
			request.Workspace, request.Attempt = ex.Workspace, attempt
			return link.Call(ctx, to, api.UndoSteps, request)
		}})
}

func recordRevert(ctx context.Context, q *store.Queries, op operation.Record, entry *audit.Entry) error {
	entry.Event, entry.Detail = "apply_patch", "revert"
	return recordUndo(ctx, q, op, entry)
}

func recordOwnerUndo(ctx context.Context, q *store.Queries, op operation.Record, entry *audit.Entry) error {
	entry.Event, entry.Detail, entry.GrantID = "steps_undone", "by the Owner", "" // the chat's grant had no part in it
	return recordUndo(ctx, q, op, entry)
}

// recordUndo adds an undo's paths to its audit entry, and makes it its Thread's checkpoint.
func recordUndo(ctx context.Context, q *store.Queries, op operation.Record, entry *audit.Entry) error {
	var result api.UndoResult
	if err := json.Unmarshal(op.Receipt, &result); err != nil {
		return err
	}
	for _, file := range result.Files {
		entry.Paths = append(entry.Paths, file.Path)
	}
	paths := clip.Items(entry.Paths[:min(len(entry.Paths), api.ReviewFiles)], maxCheckpointPathBytes)
	facts := map[string]any{"files": len(result.Files) + result.MoreFiles, "paths": paths}
	return thread.AddCheckpoint(ctx, q, op.Execution.ThreadRef, "steps_undone", facts)
}
