// Package undo answers the calls about a chat's steps: it lists them, shows their diff and takes them back.
// Package checkpoint knows the steps and works out each undo, and the journal writes it.
package undo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/journal"
)

const (
	defaultPageSize = 100
	maxPageSize     = 5000
	// rememberedCounts is how many files' line counts are kept, so that paging a diff compares each file once.
	rememberedCounts = 20_000
)

// Service is safe for concurrent use.
type Service struct {
	store   *checkpoint.Store
	journal *journal.Journal
	counts  *lru.Cache[[2]blob.Hash, counted]
}

// New returns a Service for the store in which the journal records its steps.
func New(store *checkpoint.Store, j *journal.Journal) *Service {
	counts, _ := lru.New[[2]blob.Hash, counted](rememberedCounts) // fails only for a size below 1
	return &Service{store, j, counts}
}

// Origin names the step that an attempt makes. A server of the first release names no chat and no operation.
func Origin(ws api.Workspace, a api.Attempt, kind api.StepKind) checkpoint.Origin {
	origin := checkpoint.Origin{Chat: ws.Chat, ID: a.ID, Kind: kind}
	if a.Operation != "" {
		origin.ID = api.StepID(ws.Execution, a.Operation)
	}
	return origin
}

// List returns a page of a chat's steps on the checkout dir.
func (s *Service) List(dir string, request api.StepsRequest) (api.StepList, error) {
	chat := request.Workspace.Chat
	steps, expired := s.store.Steps(dir, chat)
	list := api.StepList{Steps: []api.Step{}, Expired: expired}
	for _, step := range slices.Backward(steps) {
		if request.Before > 0 && step.Number >= request.Before {
			continue
		}
		if list.More = len(list.Steps) == pageSize(request.Limit); list.More {
			break
		}
		changed, err := s.store.Files(dir, chat, step.ID)
		if errors.Is(err, checkpoint.ErrNoCopy) || errors.Is(err, checkpoint.ErrNoStep) {
			step.Unwatched = "The list of this step's changes is no longer kept."
		} else if err != nil {
			return list, err
		}
		step.StepChanges = Changes(checkpoint.Outcome{Files: changed, Unwatched: step.Unwatched})
		list.Steps = append(list.Steps, step)
	}
	return list, nil
}

func pageSize(limit int) int { return min(cmp.Or(max(limit, 0), defaultPageSize), maxPageSize) }

// Changes lists the first of the files that a step changed.
func Changes(outcome checkpoint.Outcome) api.StepChanges {
	changes := api.StepChanges{Unwatched: outcome.Unwatched}
	for _, file := range outcome.Files[:min(len(outcome.Files), api.ReviewFiles)] {
		changed := api.ChangedFile{Path: file.Path, Change: file.Change, Shared: file.Shared}
		if !file.Restorable {
			changed.Restorable = new(false)
		}
		changes.ChangedFiles = append(changes.ChangedFiles, changed)
	}
	if len(outcome.Files) > len(changes.ChangedFiles) {
		changes.ChangedCount = len(outcome.Files)
	}
	return changes
}

// explain turns the store's refusals into errors that may be shown.
func explain(err error) error {
	switch {
	case errors.Is(err, checkpoint.ErrNoStep):
		return api.Errorf(api.StepNotFound, "This chat has no such step in this Project, or the step has expired.")
	case errors.Is(err, checkpoint.ErrNoCopy):
		return api.Errorf(api.StepNotFound, "The record of a step's changes is missing or damaged.").
			Advise("Name the other steps one at a time.")
	case errors.Is(err, checkpoint.ErrRunning):
		return api.Errorf(api.ProjectBusy, "That step's command is still running, so nothing was undone.")
	case errors.Is(err, checkpoint.ErrTooLarge):
		return api.Errorf(api.InvalidInput, "Nothing was undone, because %v.", err).
			Advise("Revert one step at a time, or ask the user to take back single files or folders in the panel.")
	case err != nil:
		return fmt.Errorf("read a chat's steps: %w", err)
	}
	return nil
}
