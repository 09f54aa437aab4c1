package owner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/project"
	"devspace/server/undo"
)

// Diff returns a page of a chat's net diff, or of one step's. It fills in the request's Workspace.
func (s *Service) Diff(ctx context.Context, id int64, request api.DiffRequest) (api.DiffPage, error) {
	c, err := s.StoredChat(ctx, id)
	if err != nil {
		return api.DiffPage{}, err
	}
	request.Workspace = s.workspace(c)
	return hub.Call(ctx, s.Hub, c.Runner, api.DiffSteps, request)
}

// Undo says what to take back of a chat.
type Undo struct {
	Chat int64 `json:"chat"`
	// Step picks one step by its number, and From a step and all later ones. With neither, it is all steps.
	// Taking back a step that is itself an undo is the redo.
	Step int `json:"step,omitempty"`
	From int `json:"from,omitempty"`
	// Path limits any of these to one file.
	Path string `json:"path,omitempty"`
	// Digest is the preview's. The undo is refused if it would now do something else.
	Digest string `json:"digest,omitempty"`
	// Files is the page of a preview's diff.
	Files api.FileRange `json:"files,omitzero"`
}

// Preview is what an undo would do.
type Preview struct {
	api.UndoPreview
	// Redo means that the step to take back is an undo.
	Redo bool `json:"redo,omitempty"`
	// StillOnBranch says, for a worktree, that its commits keep what the undo takes out of the files.
	StillOnBranch string `json:"stillOnBranch,omitempty"`
}

// Empty reports whether the undo would change nothing.
func (p Preview) Empty() bool { return p.Summary.Files+p.SharedFiles+len(p.Ignored) == 0 }

// Undone is what an undo did.
type Undone struct {
	api.UndoResult
	// Number is the undo's own step, which redoes it when taken back. It is zero if the runner did not say.
	Number        int    `json:"number,omitempty"`
	Redo          bool   `json:"redo,omitempty"`
	StillOnBranch string `json:"stillOnBranch,omitempty"`
}

// FileCount is how many files it changed, ignored ones too.
func (u Undone) FileCount() int { return len(u.Files) + u.MoreFiles + u.IgnoredFiles }

// PreviewUndo works out an undo and changes nothing.
func (s *Service) PreviewUndo(ctx context.Context, u Undo) (preview Preview, err error) {
	c, which, redo, err := s.selection(ctx, u)
	if err != nil {
		return preview, err
	}
	request := api.PreviewRequest{Workspace: s.workspace(c), Selection: which, FileRange: u.Files}
	if preview.UndoPreview, err = hub.Call(ctx, s.Hub, c.Runner, api.PreviewUndo, request); err != nil {
		return preview, s.explainToOwner(ctx, c, err)
	}
	preview.Redo, preview.StillOnBranch = redo, s.stillOnBranch(ctx, c, preview.HeadMoved && !redo)
	return preview, nil
}

// TakeBack carries out an undo, wholly or not at all, and tells the chat.
func (s *Service) TakeBack(ctx context.Context, u Undo) (undone Undone, err error) {
	c, which, redo, err := s.selection(ctx, u)
	if err != nil {
		return undone, err
	}
	ex, err := s.anyExecution(ctx, c)
	if err != nil {
		return undone, err
	}
	if undone.UndoResult, err = undo.ForOwner(ctx, ex, which, u.Digest); err != nil {
		entry := c.auditEntry("steps_undone")
		entry.Outcome = string(api.CodeOf(err))
		s.record(entry)
		return undone, s.explainToOwner(ctx, c, err)
	}
	undone.Redo, undone.StillOnBranch = redo, s.stillOnBranch(ctx, c, undone.HeadMoved && !redo)
	s.tell(ctx, undone.notice(c), c.row.ChatWork.Chat)
	steps, _, _ := s.steps(ctx, c, 0, stepsToSearch) // the timeline offers the redo too
	for _, step := range steps {
		if step.ID == undone.Step {
			undone.Number = step.Number
		}
	}
	return undone, nil
}

func (u Undone) notice(c Chat) string {
	var paths []string
	for _, file := range u.Files {
		paths = append(paths, file.Path)
	}
	notice := undoNotice(c.Project, paths, u.MoreFiles, u.Redo)
	if u.StillOnBranch != "" {
		notice += " The branch's commits still hold them."
	}
	return notice
}

// undoNotice tells a chat which files the Owner put back.
func undoNotice(projectName string, paths []string, unlisted int, redo bool) string {
	const room = project.MaxNoticeBytes / 2
	named := clip.Items(paths, room)
	files := strings.Trim(string(core.MustJSON(append([]string{}, named...))), "[]")
	if more := len(paths) + unlisted - len(named); more > 0 {
		files += fmt.Sprintf(" and %d more", more)
	} else if len(paths) == 0 {
		files = "ignored files"
	}
	action, advice := "took back", "Read them again before you patch them, and do not redo the changes unasked."
	if redo {
		action, advice = "restored", "Read them again before you patch them."
	}
	return fmt.Sprintf("In %.60q the user %s this chat's changes to %s. %s", projectName, action, files, advice)
}

// selection turns the numbers of an Undo into the runner's ids.
func (s *Service) selection(ctx context.Context, u Undo) (c Chat, which api.Selection, redo bool, err error) {
	if u.Step < 0 || u.From < 0 || u.Step > 0 && u.From > 0 {
		return c, which, false, api.Errorf(api.InvalidInput, "Give one step by its number, from 1.")
	}
	which.Path = u.Path
	if c, err = s.StoredChat(ctx, u.Chat); err != nil || u.Step+u.From == 0 {
		return c, which, false, err
	}
	number := u.Step + u.From
	steps, _, err := s.steps(ctx, c, number+1, stepsToSearch)
	switch {
	case err != nil:
	case len(steps) == 0 || steps[0].Number != number:
		err = api.Errorf(api.NotFound, "The chat has no step %d, or it has expired.", number)
	case u.Step > 0:
		which.Step, redo = steps[0].ID, IsTakingBack(steps[0].ID, steps)
	default:
		which.From = steps[0].ID
	}
	return c, which, redo, err
}

// IsTakingBack reports whether the step with that id is an undo, and not a redo, which is the undo of an undo.
func IsTakingBack(id string, steps []Step) bool {
	at := slices.IndexFunc(steps, func(step Step) bool { return step.ID == id })
	return at >= 0 && steps[at].Kind == api.UndoStep && !IsTakingBack(steps[at].Undid.Step, steps[at+1:])
}

// anyExecution returns an execution under which the ledger can record an undo. It may have ended.
func (s *Service) anyExecution(ctx context.Context, c Chat) (*project.Execution, error) {
	id, err := s.Queries.LatestExecutionOfWork(ctx, c.ID)
	if core.NoRows(err) {
		return nil, api.Errorf(api.NotFound, "The chat's records have expired or were deleted, so it cannot be taken back.")
	} else if err != nil {
		return nil, fmt.Errorf("finding the chat's execution: %w", err)
	}
	ex, err := s.Projects.ExecutionByID(ctx, id)
	if err == nil {
		ex.Workspace.Chat = c.row.ChatWork.Chat
	}
	return ex, err
}

// stillOnBranch returns a sentence if an undo in a worktree leaves the change in commits.
func (s *Service) stillOnBranch(ctx context.Context, c Chat, committedSince bool) string {
	if c.Worktree == "" || !committedSince {
		return ""
	}
	tree, err := s.Worktree(ctx, c.Worktree)
	if err == nil && tree.Unmerged == 0 && len(tree.Commits) > 0 {
		return "The branch " + tree.Branch + " still holds this change and has been merged, so the Project keeps it. " +
			"Only the worktree's files go back."
	}
	return "The branch " + tree.Branch + " still holds this change in its commits: only the worktree's files go back. " +
		"Commit that before you merge, or discard the worktree."
}

// explainToOwner rewords the refusals whose advice is meant for a model.
func (s *Service) explainToOwner(ctx context.Context, c Chat, err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	switch {
	case !refused:
		return err
	case refusal.Code == api.VersionConflict:
		return api.Errorf(refusal.Code, "Nothing was changed, because the files are no longer as the preview found them.")
	case refusal.Code == api.ProjectUnavailable && c.Worktree != "":
		if tree, err := s.Worktree(ctx, c.Worktree); err == nil && tree.Dir == "" {
			return api.Errorf(refusal.Code, "The worktree has been removed, so there are no files to put back. "+
				"Commits that are on its branch, or were merged, still hold the change.")
		}
	}
	return api.Errorf(refusal.Code, "%s", refusal.Message)
}
