package owner

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/patch"
	"devspace/server/project"
)

// PatchRecord is an applied patch in the Owner's list.
type PatchRecord struct {
	ID     int64     `json:"id,string"`
	Time   time.Time `json:"time"`
	Path   string    `json:"path"`
	Runner string    `json:"runner"`
	api.ChangeSummary
	Changes []api.FileChange `json:"changes"`
	// Chat is zero for a patch that is no chat's step.
	Chat int64 `json:"chat,string,omitempty"`
}

// RecentPatches lists applied patches, the newest first. beforeID is zero, or the last ID of the page before.
func (s *Service) RecentPatches(ctx context.Context, beforeID int64, limit int) ([]PatchRecord, error) {
	if beforeID == 0 {
		beforeID = math.MaxInt64
	}
	rows, err := s.Queries.RecentPatches(ctx, store.RecentPatchesParams{BeforeID: beforeID, MaxRows: int32(limit)})
	records := make([]PatchRecord, len(rows))
	for i, row := range rows {
		var result api.PatchResult
		if err := json.Unmarshal(row.Receipt, &result); err != nil {
			return nil, err
		}
		summary := patch.Summarize(result.Changes)
		records[i] = PatchRecord{row.ID, row.CreatedAt, row.Project.Path, row.Project.Runner, summary, result.Changes, row.WorkID}
	}
	return records, err
}

// PatchDetail is what a patch really changed, and whether it was undone.
type PatchDetail struct {
	api.AppliedPatch
	// Changes are in the order of the diff.
	Changes    []api.FileChange
	InWorktree bool
}

// DescribePatch asks a patch's runner about it. If only the runner fails, the result still has Changes.
func (s *Service) DescribePatch(ctx context.Context, id int64) (PatchDetail, error) {
	row, ex, err := s.appliedPatch(ctx, id)
	if err != nil {
		return PatchDetail{}, err
	}
	var result api.PatchResult
	if err := json.Unmarshal(row.Receipt, &result); err != nil {
		return PatchDetail{}, err
	}
	lookup := api.PatchLookup{Workspace: ex.Workspace, Attempt: row.Attempt}
	applied, err := project.Call(ctx, ex, api.DescribePatch, lookup)
	return PatchDetail{AppliedPatch: applied, Changes: result.Changes, InWorktree: ex.Worktree != nil}, err
}

// UndoPatch puts back all that a patch changed, or nothing, and tells its chat.
// With redo it reverses that. Both are safe to repeat.
func (s *Service) UndoPatch(ctx context.Context, id int64, redo bool) error {
	row, ex, err := s.appliedPatch(ctx, id)
	if err != nil {
		return err
	}
	var result api.PatchResult
	if err := json.Unmarshal(row.Receipt, &result); err != nil {
		return err
	}
	lookup := api.PatchLookup{Workspace: ex.Workspace, Attempt: row.Attempt, Redo: redo}
	_, err = project.Call(ctx, ex, api.UndoPatch, lookup)
	entry := audit.Entry{
		Event: "patch_undone", Project: ex.Project.Path, Runner: ex.Project.Runner, Outcome: string(api.CodeOf(err)),
	}
	if redo {
		entry.Event = "patch_redone"
	}
	for _, change := range result.Changes {
		entry.Paths = append(entry.Paths, change.Path)
	}
	if s.record(entry); err != nil || ex.WorkID == nil {
		return err
	}
	c, err := s.StoredChat(ctx, *ex.WorkID)
	if err != nil {
		return err
	}
	s.tell(ctx, undoNotice(c.Project, entry.Paths, 0, redo), c.row.ChatWork.Chat)
	return s.Queries.TouchChatWork(ctx, store.TouchChatWorkParams{ExecutionID: ex.ID})
}

func (s *Service) appliedPatch(ctx context.Context, id int64) (store.PatchByIDRow, *project.Execution, error) {
	row, err := s.Queries.PatchByID(ctx, id)
	if core.NoRows(err) {
		return row, nil, api.Errorf(api.NotFound, "That patch is no longer on record.")
	} else if err != nil {
		return row, nil, err
	}
	ex, err := s.Projects.ExecutionByID(ctx, row.ExecutionID)
	return row, ex, err
}
