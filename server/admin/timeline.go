package admin

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"devspace/server/audit"
	"devspace/server/owner"
)

const (
	stepsPerPage = 50
	// filesInSummary is how many files a folded step names.
	filesInSummary = 4
)

var (
	readTools   = []string{"read_files", "inspect", "show_changes", "read_process_output", "skills"}
	actionNames = map[string]string{
		"chat_paused": "You paused the chat", "chat_unpaused": "You unpaused the chat",
		"command_stopped": "You stopped a command", "worktree_committed": "You committed the worktree's changes",
		"worktree_merged": "You merged the branch", "worktree_discarded": "You discarded the worktree",
		"worktree_removed": "The worktree was removed",
	}
)

type shownTimeline struct {
	owner.Timeline
	Chat  owner.Chat
	Rows  []timelineRow
	Paged bool
}

// timelineRow is an item with the words for its folded form.
type timelineRow struct {
	owner.TimelineItem
	Title string
	// Names are the first files of a step, and More counts the others.
	Names []string
	More  int
	// Redoable is set for an undo, unless it is itself a redo.
	Redoable bool
	// Refused counts the calls that failed.
	Refused int
}

func (p *Panel) timeline(ctx context.Context, r *http.Request) (_ view, err error) {
	before := formNumber(r, "before")
	shown := shownTimeline{Paged: before > 0}
	if shown.Chat, err = p.Owner.StoredChat(ctx, pathID(r)); err != nil {
		return view{}, err
	}
	if shown.Timeline, err = p.Owner.Timeline(ctx, shown.Chat, before, stepsPerPage); err != nil {
		return view{}, err
	}
	var steps []owner.Step
	for _, item := range shown.Items {
		if item.Step != nil {
			steps = append(steps, *item.Step)
		}
	}
	for _, item := range shown.Items {
		row := timelineRow{TimelineItem: item}
		switch {
		case item.Step != nil:
			row.describeStep(steps)
		case item.Action != nil:
			row.Title = actionNames[item.Action.Event]
		default:
			row.describeCalls()
		}
		shown.Rows = append(shown.Rows, row)
	}
	return view{"timeline", shown}, nil
}

func (row *timelineRow) describeStep(steps []owner.Step) {
	step := row.Step
	for _, file := range step.ChangedFiles[:min(len(step.ChangedFiles), filesInSummary)] {
		row.Names = append(row.Names, file.Path)
	}
	row.More, row.Title = step.FileCount()-len(row.Names), step.Title(steps)
	row.Redoable = owner.IsTakingBack(step.ID, steps)
}

func (row *timelineRow) describeCalls() {
	var reads, others int
	var parts []string
	for _, call := range slices.Backward(row.Calls) {
		switch {
		case call.Outcome != audit.OK:
			row.Refused++
		case slices.Contains(readTools, call.Event):
			reads++
		case call.Event == "save_progress":
			parts = append(parts, "saved progress")
		case call.Event == "project_control" && (call.Detail == "open" || call.Detail == "resume"):
			parts = append(parts, map[string]string{"open": "opened the Project", "resume": "resumed the Task"}[call.Detail])
		default:
			others++
		}
	}
	if parts = slices.Compact(parts); reads > 0 {
		parts = append(parts, owner.Count(reads, "read"))
	}
	if len(parts) == 0 {
		parts = append(parts, owner.Count(len(row.Calls), "call"))
	} else if others > 0 {
		parts = append(parts, owner.Count(others, "other call"))
	}
	row.Title = strings.Join(parts, ", ")
	row.Title = strings.ToUpper(row.Title[:1]) + row.Title[1:]
}
