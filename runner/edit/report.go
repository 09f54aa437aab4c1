package edit

import (
	"errors"
	"fmt"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/patch"
)

// problem is one entry of a refusal's list.
type problem struct {
	Path string `json:"path"`
	// Hunk is zero where the fault is not that of one hunk.
	Hunk           int            `json:"hunk,omitempty"`
	Message        string         `json:"message"`
	Nearest        *patch.Nearest `json:"nearest,omitempty"`
	CandidateLines []int          `json:"candidateLines,omitempty"`
}

// refusals collects the errors of a patch's sections, so that one answer can list them all.
type refusals struct {
	found []*api.Error
	// unexplained counts the bad hunks past patch.MaxProblems.
	unexplained int
}

// add keeps an error that concerns only one file, and reports whether it did.
func (r *refusals) add(err error) bool {
	if hunks, ok := errors.AsType[*patch.BadHunks](err); ok {
		r.found, r.unexplained = append(r.found, hunks.Explained...), r.unexplained+hunks.More
		return true
	}
	public, ok := errors.AsType[*api.Error](err)
	if !ok || public.Code != api.InvalidPatch || public.Details["path"] == nil {
		return false
	}
	r.found = append(r.found, public)
	return true
}

// err gives the first refusal with the list of them all, or nil. An error's data is repeated in its text,
// so the list takes only a quarter of the room.
func (r *refusals) err(room int) error {
	if len(r.found) == 0 {
		return nil
	}
	first := r.found[0]
	if len(r.found) == 1 && first.Details["hunk"] == nil {
		return first
	}
	var problems []problem
	for _, e := range r.found[:min(len(r.found), patch.MaxProblems)] {
		p := problem{Message: e.Message}
		p.Path, _ = e.Details["path"].(string)
		p.Hunk, _ = e.Details["hunk"].(int)
		p.CandidateLines, _ = e.Details["candidateLines"].([]int)
		problems = append(problems, p)
	}
	problems = atLeastOne(problems, room/4)
	left := room/4 - (clip.JSONSize(problems) - 1) // each element counts with one comma
	// Naming every bad hunk matters more than quoting the file for each, so the quotes get what is left.
	for i := range problems {
		nearest, ok := r.found[i].Details["nearest"].(patch.Nearest)
		if !ok {
			continue
		}
		if text := clip.Fit(nearest.Text, room/8); text != nearest.Text {
			nearest.Text = text + "…"
			r.found[i].Details["nearest"] = nearest
		}
		if size := clip.JSONSize(nearest) + len(`,"nearest":`); size <= left {
			problems[i].Nearest, left = &nearest, left-size
		}
	}
	if more := len(r.found) + r.unexplained - len(problems); more > 0 {
		first = first.With("moreProblems", more)
	}
	return first.With("problems", problems)
}

// atLeastOne returns the items that fit in room as JSON, and the first even if it does not.
func atLeastOne[T any](items []T, room int) []T {
	return items[:max(len(clip.Items(items, room)), min(len(items), 1))]
}

// fitWarnings keeps the warnings that fit in room, and adds one that counts the rest.
func fitWarnings(warnings []string, unexplained, room int) []string {
	kept := len(atLeastOne(warnings, room))
	if more := len(warnings) - kept + unexplained; more > 0 {
		return append(warnings[:kept:kept],
			fmt.Sprintf("Further warnings were left out (%d); review the changes with show_changes.", more))
	}
	return warnings
}

// fitHunks lists as many hunks in an effect as fit in room, and gives the room that is left.
func fitHunks(e *api.FileEffect, hunks []api.HunkPlace, total, room int) int {
	for _, h := range hunks {
		if room -= clip.JSONSize(h) + 1; room < 0 {
			break
		}
		e.Hunks = append(e.Hunks, h)
	}
	e.MoreHunks = total - len(e.Hunks)
	return room
}
