package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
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
	rows, err := s.queries.RecentPatches(ctx, store.RecentPatchesParams{BeforeID: beforeID, MaxRows: int32(limit)})
	records := make([]PatchRecord, len(rows))
	for i, row := range rows {
		var result api.PatchResult
		if err := json.Unmarshal(row.Receipt, &result); err != nil {
			return nil, err
		}
		records[i] = PatchRecord{ID: row.ID, Time: row.CreatedAt, Project: row.Project, Summary: summarize(result.Changes), Changes: result.Changes}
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

// DescribePatch asks a patch's runner about it. When only that fails, Changes are given with the error.
func (s *Service) DescribePatch(ctx context.Context, id int64) (PatchDetail, error) {
	patch, ex, err := s.appliedPatch(ctx, id)
	if err != nil {
		return PatchDetail{}, err
	}
	var result api.PatchResult
	if err := json.Unmarshal(patch.Receipt, &result); err != nil {
		return PatchDetail{}, err
	}
	applied, err := Ask(ctx, s, ex, api.DescribePatch, api.PatchLookup{Workspace: ex.Workspace, Attempt: patch.Attempt})
	return PatchDetail{AppliedPatch: applied, Changes: result.Changes, InWorktree: ex.Worktree != nil}, err
}

// UndoPatch puts back all that a patch changed, or nothing, and says in which Project. Undoing it again does nothing more.
func (s *Service) UndoPatch(ctx context.Context, id int64) (store.Project, error) {
	patch, ex, err := s.appliedPatch(ctx, id)
	if err != nil {
		return store.Project{}, err
	}
	_, err = Ask(ctx, s, ex, api.UndoPatch, api.PatchLookup{Workspace: ex.Workspace, Attempt: patch.Attempt})
	return ex.Project, err
}

func (s *Service) appliedPatch(ctx context.Context, id int64) (store.PatchByIDRow, *Execution, error) {
	patch, err := s.queries.PatchByID(ctx, id)
	if absent(err) {
		return patch, nil, api.Errorf(api.NotFound, "That patch is no longer on record.")
	} else if err != nil {
		return patch, nil, err
	}
	ex, err := s.executionByID(ctx, patch.ExecutionID)
	return patch, ex, err
}

// gather asks all attached runners at once, so that one that hangs costs no other its answer.
func gather[T any](h *hub.Hub, ask func(*hub.Runner) []T) []T {
	runners := h.Runners()
	answers := make([][]T, len(runners))
	var group sync.WaitGroup
	for i, runner := range runners {
		group.Go(func() { answers[i] = ask(runner) })
	}
	group.Wait()
	return slices.Concat(answers...)
}

// Offers lists the folders that the attached runners offer for approval now.
func (s *Service) Offers(ctx context.Context) ([]oauth.Offer, error) {
	settings := s.Settings()
	offers := gather(s.Hub, func(runner *hub.Runner) (offers []oauth.Offer) {
		folders, err := link.Call(ctx, runner.Link, api.ListFolders, settings.Policy(runner.Name, ""))
		if err != nil {
			s.Log.Warn("a runner did not list its folders", "runner", runner.Name, "error", err)
		}
		for _, folder := range folders {
			offer := oauth.Offer{Runner: runner.Name, Path: folder.Path, Root: folder.Root, Isolation: runner.Isolation}
			if settings.Policy(runner.Name, folder.Path).Sandbox.Mode == api.ModeContainer {
				offer.Isolation = api.InContainer
			}
			offers = append(offers, offer)
		}
		return offers
	})
	return offers, ctx.Err()
}

// Diagnose checks the runners and counts executions.
func (s *Service) Diagnose(ctx context.Context) []api.Finding {
	findings, err := s.diagnose(ctx)
	if err != nil {
		findings = append(findings, api.Finding{Check: "executions", Health: api.Failing, Detail: err.Error(), Remedy: "Check Postgres and the server's log."})
	}
	return findings
}

func (s *Service) diagnose(ctx context.Context) ([]api.Finding, error) {
	paired, err := s.queries.ListRunners(ctx)
	if err != nil {
		return nil, err
	}
	projects, err := s.queries.ApprovedProjects(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := s.queries.CountExecutions(ctx) // before a runner can use up the time
	if err != nil {
		return nil, err
	}
	var findings []api.Finding
	if len(s.Hub.Runners()) == 0 {
		findings = append(findings, api.Finding{Check: "runners", Health: api.Failing, Detail: "No runner is attached.",
			Remedy: "Start the server and its runner: `docker compose up`, or `devspace serve`."})
	}
	for _, runner := range paired {
		if _, err := s.Hub.Runner(runner.Name); err != nil {
			findings = append(findings, api.Finding{Check: "runner " + runner.Name, Health: api.Warning, Detail: "Paired, but not attached.",
				Remedy: "Start `devspace runner` on its machine, or run `devspace runner revoke " + runner.Name + "`."})
		}
	}
	findings = append(findings, gather(s.Hub, func(runner *hub.Runner) []api.Finding {
		return s.diagnoseRunner(ctx, runner, projects)
	})...)
	return append(findings, api.Finding{Check: "executions", Health: api.Healthy, Detail: fmt.Sprintf(
		"%d live, %d waiting for their runner to release them; %d commands running; %d operations pending.",
		counts.Live, counts.Ending, counts.Commands, counts.Pending)}), nil
}

func (s *Service) diagnoseRunner(ctx context.Context, runner *hub.Runner, projects []store.Project) []api.Finding {
	settings := s.Settings()
	request := api.DiagnoseRequest{Policy: settings.Policy(runner.Name, ""), Projects: map[string]api.Sandbox{}}
	for _, project := range projects {
		if project.Runner == runner.Name {
			request.Projects[project.Path] = settings.Policy(runner.Name, project.Path).Sandbox
		}
	}
	check := "runner " + runner.Name
	findings, err := link.Call(ctx, runner.Link, api.Diagnose, request)
	if errors.Is(err, link.ErrLost) {
		return []api.Finding{{Check: check, Health: api.Failing, Detail: "It gave no answer: " + err.Error(),
			Remedy: "Check that its machine is awake, and its log."}}
	} else if err != nil {
		return []api.Finding{{Check: check, Health: api.Failing, Detail: err.Error(), Remedy: "Read the runner's log."}}
	}
	for i := range findings {
		findings[i].Check = check + ": " + findings[i].Check
	}
	return append([]api.Finding{{Check: check, Health: api.Healthy, Detail: fmt.Sprintf("Release %s on %s.", runner.Release, runner.OS)}}, findings...)
}
