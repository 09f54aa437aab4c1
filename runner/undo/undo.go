package undo

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/checkpoint"
	"devspace/runner/edit"
	"devspace/runner/files"
	"devspace/runner/journal"
)

// maxListed bounds each list of paths in a preview or a receipt.
const maxListed = 1000

func first(paths []string) []string { return paths[:min(len(paths), maxListed)] }

func (s *Service) plan(root *files.Root, chat string, which api.Selection) (*checkpoint.Plan, error) {
	if which.Path != "" {
		if which.Path = path.Clean(which.Path); which.Path == "." {
			which.Path = ""
		}
	}
	plan, err := s.store.PlanUndo(root, chat, which)
	return plan, explain(err)
}

// Preview says what an undo would do to the files as they are now.
func (s *Service) Preview(root *files.Root, request api.PreviewRequest) (api.UndoPreview, error) {
	plan, err := s.plan(root, request.Workspace.Chat, request.Selection)
	if err != nil {
		return api.UndoPreview{}, err
	}
	preview := api.UndoPreview{UndoLimits: limits(plan), Conflicts: first(plan.Conflicts), Digest: digest(plan)}
	var changed []changedFile
	for _, e := range plan.Edits {
		if change := e.Change(); change != "" && e.Unlisted {
			preview.Ignored = append(preview.Ignored, e.Path)
		} else if change != "" {
			load := func() (before, after checkpoint.Version, err error) { return e.Before, e.After, nil }
			changed = append(changed, changedFile{File: checkpoint.File{Path: e.Path, Change: change}, load: load})
		}
	}
	preview.Ignored = first(preview.Ignored)
	s.encodings(root.Dir(), root, request.Workspace.Chat).applyTo(changed)
	preview.DiffPage, err = s.page(changed, request.FileRange)
	return preview, err
}

// digest leaves out ignored files: a log that keeps changing must not make every preview stale.
func digest(plan *checkpoint.Plan) string {
	sum := sha256.New()
	for _, e := range plan.Edits {
		if !e.Unlisted {
			for _, v := range []checkpoint.Version{e.Before, e.After} {
				fmt.Fprintf(sum, "%q %d %o %d\n", e.Path, v.Kind, v.Mode, len(v.Content))
				sum.Write(v.Content)
			}
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:16])
}

// Undo takes steps back as a new step. The caller holds the root's lock.
func (s *Service) Undo(root *files.Root, request api.UndoRequest) (api.UndoResult, error) {
	origin := Origin(request.Workspace, request.Attempt, api.UndoStep)
	origin.Undid, origin.ByOwner = request.Selection, request.ByOwner
	var plan *checkpoint.Plan
	result, err := journal.Restore(s.journal, root, request.Attempt, func() (checkpoint.Origin, []checkpoint.Edit, error) {
		var err error
		if request.Operation != "" {
			origin.Undid.Step, err = s.stepOfOperation(root.Dir(), origin.Chat, request.Operation)
		}
		if err == nil {
			plan, err = s.plan(root, origin.Chat, origin.Undid)
		}
		switch {
		case err != nil:
			return origin, nil, err
		case len(plan.Conflicts) > 0:
			return origin, nil, conflict(plan.Conflicts, request.Workspace.Room())
		case request.Digest != "" && request.Digest != digest(plan):
			return origin, nil, api.Errorf(api.VersionConflict, "The files have changed since the preview, so nothing was undone.").
				Advise("Look at the preview again.")
		}
		return origin, plan.Edits, nil
	}, func(t *edit.Transaction) api.UndoResult { return receipt(origin.ID, plan, t) })
	if err == nil && plan != nil && !request.ByOwner {
		remember(root, plan.Edits)
	}
	return result, err
}

// remember lets the chat go on patching the files that it had seen.
func remember(root *files.Root, edits []checkpoint.Edit) {
	for _, e := range edits {
		if e.After.Kind != checkpoint.Regular {
			root.Seen.Forget(e.Path)
		} else if e.Before.Kind == checkpoint.Regular {
			root.Seen.Rewrote(e.Path, files.Hash(e.Before.Content), files.Hash(e.After.Content))
		}
	}
}

func (s *Service) stepOfOperation(dir, chat, operation string) (string, error) {
	step, found := s.store.Find(dir, func(o checkpoint.Origin) bool {
		_, id, _ := strings.Cut(o.ID, "/")
		return o.Chat == chat && id == operation
	})
	if !found {
		return "", api.Errorf(api.StepNotFound, "This chat made no patch, command or revert in this Project with the "+
			"operationId %.200q, or that step has expired.", operation)
	}
	return step.ID, nil
}

func conflict(paths []string, room int) error {
	which := fmt.Sprintf("%.200q has", paths[0])
	if len(paths) > 1 {
		which = fmt.Sprintf("%.200q and %d more have", paths[0], len(paths)-1)
	}
	return api.Errorf(api.RevertConflict, "%s changed since, in the same place, so nothing was undone.", which).
		With("paths", clip.Items(paths[:min(len(paths), api.ReviewFiles)], room/4))
}

var operations = map[string]string{api.Added: "add", api.Modified: "update", api.Deleted: "delete"}

func receipt(id string, plan *checkpoint.Plan, t *edit.Transaction) api.UndoResult {
	result := api.UndoResult{Step: id, Files: []api.FileEffect{}, UndoLimits: limits(plan)}
	result.Notes = append(result.Notes, t.WriterWarnings()...)
	for _, e := range plan.Edits {
		switch change := e.Change(); {
		case change == "":
		case e.Unlisted:
			result.IgnoredFiles++
		case len(result.Files) == maxListed:
			result.MoreFiles++
		default:
			effect := api.FileEffect{Path: e.Path, Operation: operations[change]}
			if e.After.Kind == checkpoint.Regular {
				mtime := strconv.FormatInt(max(t.ModTime(e.Path), 0), 10)
				effect.Version = &api.FileVersion{ContentHash: files.Hash(e.After.Content), MtimeNs: mtime}
			}
			result.Files = append(result.Files, effect)
		}
	}
	return result
}

// notes are sentences for the model and the Owner alike.
type notes []string

// count adds a sentence about n things, unless there are none.
func (said *notes) count(n int, noun, format string) {
	if n > 1 {
		noun += "s"
	}
	if n > 0 {
		*said = append(*said, fmt.Sprintf(format, strconv.Itoa(n)+" "+noun))
	}
}

// limits words what a plan leaves as it is.
func limits(plan *checkpoint.Plan) api.UndoLimits {
	var said notes
	said.count(len(plan.NotRestored)-plan.Kept, "path", "Not restored: %s with no copy, or ignored and changed again.")
	said.count(plan.Kept, "new file", "Not removed: %s that may be all that is left of something with no copy.")
	said.count(len(plan.Shared), "file", "Changes to %s stay, because they may be someone else's: undo their step by itself.")
	said.count(len(plan.Unwatched), "command", "Changes by %s may stay, because not all of them were watched.")
	said.count(len(plan.Running), "running command", "Changes by %s stay.")
	if plan.Expired {
		said = append(said, "The chat's earliest steps have expired, and their changes stay.")
	}
	if plan.HeadMoved {
		said = append(said, "HEAD has moved since. Only files are restored: commits and branches stay.")
	}
	return api.UndoLimits{
		NotRestored: first(plan.NotRestored), Shared: first(plan.Shared), Notes: said, HeadMoved: plan.HeadMoved,
	}
}
