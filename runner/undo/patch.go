package undo

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/textdiff"
)

// This file finds a step by the attempt of its patch. The first release names patches that way, and knew no chats.

const maxPatchDiffBytes = 1 << 20

func (s *Service) stepOfAttempt(dir, attempt string) (chat string, step api.Step, steps []api.Step) {
	origin, found := s.store.Find(dir, func(o checkpoint.Origin) bool { return o.Attempt == attempt })
	if found {
		steps, _ = s.store.Steps(dir, origin.Chat)
		step = byID(steps, origin.ID)
	}
	return origin.Chat, step, steps
}

func byID(steps []api.Step, id string) api.Step {
	if i := slices.IndexFunc(steps, func(st api.Step) bool { return st.ID == id }); i >= 0 {
		return steps[i]
	}
	return api.Step{}
}

// DescribePatch gives the diff of an applied patch in the order of its receipt, for as long as its step is kept.
// root is nil if the checkout dir is gone.
func (s *Service) DescribePatch(dir string, root *files.Root, attempt string) (api.AppliedPatch, error) {
	receipt, err := s.journal.PatchReceipt(attempt)
	chat, step, _ := s.stepOfAttempt(dir, attempt)
	if err != nil || step.ID == "" {
		return api.AppliedPatch{}, err
	}
	described := api.AppliedPatch{Undone: step.UndoneBy != ""}
	edits, err := s.store.PatchEdits(dir, chat, step.ID)
	if errors.Is(err, checkpoint.ErrNoCopy) || errors.Is(err, checkpoint.ErrNoStep) {
		return described, nil
	} else if err != nil {
		return described, err
	}
	var out strings.Builder
	encodings := s.encodings(dir, root, chat)
	for _, change := range receipt.Changes {
		before, after := edits[cmp.Or(change.PreviousPath, change.Path)].Before, edits[change.Path].After
		d := encodings.of(change.Path)
		h, comparison := header(change.Path, before, after), textdiff.Compare(d.decode(before.Content), d.decode(after.Content))
		h.PreviousPath, described.Truncated = change.PreviousPath, described.Truncated || comparison.TooLong
		if out.WriteString(comparison.Text(h, textdiff.DefaultContext)); out.Len() > maxPatchDiffBytes {
			described.Truncated = true
			break
		}
	}
	described.Kept, described.Diff = true, cutAtLine(out.String(), maxPatchDiffBytes)
	return described, nil
}

// UndoPatch takes back a patch's step for the Owner, or redoes it. Asking again does nothing.
// The caller holds the root's lock.
func (s *Service) UndoPatch(root *files.Root, lookup api.PatchLookup) error {
	chat, step, steps := s.stepOfAttempt(root.Dir(), lookup.Attempt)
	target := step.ID
	switch undone := step.UndoneBy != ""; {
	case step.ID == "":
		return api.Errorf(api.NotFound,
			"This patch can no longer be undone, because the old contents of its files are no longer kept.")
	case undone != lookup.Redo:
		return nil
	case undone && byID(steps, step.UndoneBy).Undid.Step != step.ID:
		return api.Errorf(api.InvalidInput, "This patch was taken back together with other steps.").
			Advise("Redo them together, on their chat's page.")
	case undone:
		target = step.UndoneBy
	}
	lookup.Workspace.Chat = chat
	_, err := s.Undo(root, api.UndoRequest{
		Workspace: lookup.Workspace, Selection: api.Selection{Step: target}, ByOwner: true,
		Attempt: api.Attempt{ID: uuid.NewString(), Store: s.journal.Store(), IssuedAt: time.Now()},
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.RevertConflict {
		refusal.Code, refusal.Advice = api.VersionConflict, "Undo the later changes to it first."
		refusal.Message = strings.Replace(refusal.Message, "changed since,", "changed since this patch,", 1)
	}
	return err
}
