package owner

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/hub"
)

// maxCallsPerPage bounds the calls that one page of a timeline has besides its steps.
const maxCallsPerPage = 1000

// Step is a patch, a command or an undo. Ending is nil unless it is a command whose ending is on record.
type Step struct {
	api.Step
	Ending *api.Ending `json:"ending,omitempty"`
}

// FileCount is how many files the step changed.
func (s Step) FileCount() int { return max(s.ChangedCount, len(s.ChangedFiles)) }

// Title says what a step was. steps are the chat's, newest first, for naming what an undo took back.
func (s Step) Title(steps []Step) string {
	name := func(id string) string {
		if at := slices.IndexFunc(steps, func(step Step) bool { return step.ID == id }); at >= 0 {
			return fmt.Sprint("step ", steps[at].Number)
		}
		return "an earlier step"
	}
	who := "The chat"
	if s.ByOwner {
		who = "You"
	}
	switch {
	case s.Kind == api.CommandStep:
		return s.Label
	case s.Kind == api.PatchStep && s.FileCount() == 1:
		return "Patched 1 file"
	case s.Kind == api.PatchStep:
		return fmt.Sprintf("Patched %d files", s.FileCount())
	case IsTakingBack(s.Undid.Step, steps):
		return who + " redid what " + name(s.Undid.Step) + " took back"
	case s.Undid.Path != "":
		return who + " took back one file"
	case s.Undid.Step != "":
		return who + " took back " + name(s.Undid.Step)
	case s.Undid.From != "":
		return who + " restored to before " + name(s.Undid.From)
	}
	return who + " took back everything"
}

// Timeline is a page of what a chat did, newest first.
type Timeline struct {
	Items []TimelineItem
	// Before is the Number to ask for the next page with, or zero on the last.
	Before int
	// Expired means that earlier steps are no longer kept.
	Expired bool
}

// TimelineItem is a step, or the calls between two steps, or one thing that the Owner did.
type TimelineItem struct {
	Step *Step
	// Calls are reads, refused effects and saves, newest first. They come from the audit trail.
	Calls  []audit.Entry
	Action *audit.Entry
}

// stepEvents make a step when they succeed.
var stepEvents = []string{"apply_patch", "exec_command", "steps_undone"}

// ownerEvents are the Owner's actions that a timeline shows by themselves. An undo is a step.
var ownerEvents = []string{
	"chat_paused", "chat_unpaused", "command_stopped", "worktree_committed", "worktree_merged", "worktree_discarded",
	"worktree_removed",
}

// Steps returns the newest limit steps of a chat whose Number is below before, or any if that is zero.
func (s *Service) Steps(ctx context.Context, id int64, before, limit int) ([]Step, error) {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return nil, err
	}
	steps, _, err := s.steps(ctx, c, before, limit)
	return steps, err
}

func (s *Service) steps(ctx context.Context, c Chat, before, limit int) ([]Step, api.StepList, error) {
	request := api.StepsRequest{Workspace: s.workspace(c), Before: before, Limit: limit}
	list, err := hub.Call(ctx, s.Hub, c.Runner, api.ListSteps, request)
	if err != nil {
		return nil, list, err
	}
	steps, sessions := make([]Step, len(list.Steps)), make([]int64, len(list.Steps))
	for i, step := range list.Steps {
		steps[i].Step, sessions[i] = step, step.Command.Session
	}
	endings, err := s.Queries.CommandEndings(ctx, sessions)
	if err != nil {
		return nil, list, fmt.Errorf("reading how a chat's commands ended: %w", err)
	}
	for _, row := range endings {
		if err := json.Unmarshal(row.Ending, &steps[slices.Index(sessions, row.Session)].Ending); err != nil {
			return nil, list, fmt.Errorf("reading how session %d ended: %w", row.Session, err)
		}
	}
	return steps, list, nil
}

// Gaps says what a chat's net diff lacks.
type Gaps struct {
	// Expired means that its earliest steps are no longer kept.
	Expired bool
	// Unwatched counts the latest commands whose writes were not all seen.
	Unwatched int
}

// Gaps asks the runner what a chat's net diff lacks.
func (s *Service) Gaps(ctx context.Context, c Chat) (Gaps, error) {
	list, err := hub.Call(ctx, s.Hub, c.Runner, api.ListSteps, api.StepsRequest{Workspace: s.workspace(c)})
	gaps := Gaps{Expired: c.expired(list)}
	for _, step := range list.Steps {
		if step.Unwatched != "" {
			gaps.Unwatched++
		}
	}
	return gaps, err
}

// expired also covers a chat of which the runner has no step left, and so does not know that there were any.
// A command that has only just ended may not be a step yet.
func (c Chat) expired(list api.StepList) bool {
	hadSteps := c.Files > 0 || c.LastEnding != nil && !c.PredatesSteps && time.Since(c.ActiveAt) > time.Minute
	return list.Expired || len(list.Steps) == 0 && hadSteps
}

// Timeline is Steps with the other calls between them.
func (s *Service) Timeline(ctx context.Context, c Chat, before, limit int) (Timeline, error) {
	since, until := time.Time{}, time.Now().Add(time.Hour)
	// A later page starts where the last step of the page before did, so that step is fetched too.
	extra := min(before, 1)
	steps, list, err := s.steps(ctx, c, before+extra, limit+extra)
	if err != nil {
		return Timeline{}, err
	}
	if len(steps) > 0 && steps[0].Number == before {
		until, steps = steps[0].Started, steps[1:]
	}
	timeline := Timeline{Expired: c.expired(list)}
	if list.More && len(steps) > 0 {
		last := steps[len(steps)-1]
		since, timeline.Before = last.Started, last.Number
	}
	entries, err := audit.OfWork(ctx, s.Queries, c.ID, since, until, maxCallsPerPage)
	timeline.Items = interleave(steps, entries)
	return timeline, err
}

// interleave puts audit entries between the steps that they came between. Both are newest first.
func interleave(steps []Step, entries []audit.Entry) (items []TimelineItem) {
	addStepsAfter := func(moment time.Time) {
		for ; len(steps) > 0 && !steps[0].Started.Before(moment); steps = steps[1:] {
			items = append(items, TimelineItem{Step: &steps[0]})
		}
	}
	for _, entry := range entries {
		if entry.Outcome == audit.OK && slices.Contains(stepEvents, entry.Event) {
			continue // its step shows it
		}
		if entry.Outcome != audit.OK && (entry.Event == "steps_undone" || slices.Contains(ownerEvents, entry.Event)) {
			continue // the Owner has seen the refusal, and nothing happened
		}
		addStepsAfter(entry.Time)
		switch last := len(items) - 1; {
		case slices.Contains(ownerEvents, entry.Event):
			items = append(items, TimelineItem{Action: &entry})
		case last >= 0 && items[last].Calls != nil:
			items[last].Calls = append(items[last].Calls, entry)
		default:
			items = append(items, TimelineItem{Calls: []audit.Entry{entry}})
		}
	}
	addStepsAfter(time.Time{})
	return items
}

// Output returns a command's output from its runner: the end, or with fromStart the page at an offset.
func (s *Service) Output(
	ctx context.Context, id int64, command api.CommandID, fromStart bool, offset int64,
) (api.OutputPage, error) {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return api.OutputPage{}, err
	}
	request := api.OutputRequest{Workspace: s.workspace(c), Session: command.Session, Mode: api.OutputTail}
	request.Workspace.Execution = command.Execution
	if fromStart {
		request.Mode, request.Offset = api.OutputPaged, offset
	}
	return hub.Call(ctx, s.Hub, c.Runner, api.ReadOutput, request)
}

// Summary returns what the chat's Task says of its progress, in a model's words, or "".
func (s *Service) Summary(ctx context.Context, c Chat) (string, error) {
	if c.row.ChatWork.TaskRef == nil {
		return "", nil
	}
	task, err := s.Queries.TaskByRef(ctx, *c.row.ChatWork.TaskRef)
	if err != nil && !core.NoRows(err) {
		return "", fmt.Errorf("reading the chat's Task: %w", err)
	}
	return task.Progress, nil
}
