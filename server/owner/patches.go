package owner

import (
	"context"
	"encoding/json"
	"math"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/patch"
	"devspace/server/project"
)

// PatchRecord is an applied patch in the Owner's list.
type PatchRecord struct {
	ID      int64
	Time    time.Time
	Project store.Project
	Summary api.ChangeSummary
	Changes []api.FileChange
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
		records[i] = PatchRecord{row.ID, row.CreatedAt, row.Project, patch.Summarize(result.Changes), result.Changes}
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

// UndoPatch puts back all that a patch changed, or nothing, and returns its Project. It is safe to repeat.
func (s *Service) UndoPatch(ctx context.Context, id int64) (store.Project, error) {
	row, ex, err := s.appliedPatch(ctx, id)
	if err != nil {
		return store.Project{}, err
	}
	_, err = project.Call(ctx, ex, api.UndoPatch, api.PatchLookup{Workspace: ex.Workspace, Attempt: row.Attempt})
	return ex.Project, err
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
