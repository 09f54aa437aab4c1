package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/undo"
)

// revertReply is the answer of apply_patch when it takes steps back.
type revertReply struct {
	Effects patchEffects `json:"effects"`
	// ChangedCount is set if Effects lists only some of the files.
	ChangedCount int             `json:"changedCount,omitempty"`
	NotRestored  []string        `json:"notRestored,omitempty"`
	Shared       []string        `json:"shared,omitempty"`
	HeadMoved    bool            `json:"headMoved,omitempty"`
	Warnings     []string        `json:"warnings,omitempty"`
	Operation    *operationReply `json:"operation"`
}

func revertSteps(ctx context.Context, c *call, in patchInput) (reply, error) {
	form, allowed := "revertAll", []string{"operationId", "revertAll"}
	if !in.RevertAll {
		form, allowed = "revert", append(allowed, "revert")
	}
	c.setSubject(form)
	if err := c.allowOnly(form, allowed...); err != nil {
		return reply{}, err
	}
	if in.Revert == in.OperationID {
		return reply{}, invalid("revert names the step to take back, so this call needs a new operationId of its own.")
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	done, err := undo.ForChat(ctx, ex, in.OperationID, in.Revert)
	if err != nil {
		return reply{}, err
	}
	c.audited = !done.Replayed
	result, room := done.Result, ex.Workspace.Room()
	data := revertReply{
		Effects:     patchEffects{clip.Items(result.Files, room/2)},
		NotRestored: clip.Items(result.NotRestored, room/8), Shared: clip.Items(result.Shared, room/8),
		HeadMoved: result.HeadMoved, Warnings: result.Notes, Operation: committed(in.OperationID, done.Replayed),
	}
	if total := len(result.Files) + result.MoreFiles; total > len(data.Effects.Files) {
		data.ChangedCount = total
	}
	return reply{sentence: data.Operation.markReplay(revertSentence(result)), data: data}, nil
}

func revertSentence(result api.UndoResult) string {
	sentence := "Nothing was left to take back."
	if total := len(result.Files) + result.MoreFiles + result.IgnoredFiles; total > 0 {
		sentence = "Took back the changes to " + plural(total, "file")
		if result.IgnoredFiles > 0 {
			sentence += fmt.Sprintf(" (%d ignored by Git, and not listed)", result.IgnoredFiles)
		}
		sentence += "; to redo them, revert this call's operationId."
	} else if len(result.Notes) > 0 { // they say what stays
		sentence = "No file was changed."
	}
	return strings.Join(append([]string{sentence}, result.Notes...), " ")
}

// describeChanges says, after a command's own sentence, what it did to the Project's files.
func describeChanges(changes api.StepChanges) string {
	var sentence string
	if count := max(changes.ChangedCount, len(changes.ChangedFiles)); count > 0 {
		sentence = " It changed " + plural(count, "file")
		if slices.ContainsFunc(changes.ChangedFiles, func(f api.ChangedFile) bool { return f.Shared }) {
			sentence += "; those marked shared may be someone else's edits"
		}
		if slices.ContainsFunc(changes.ChangedFiles, func(f api.ChangedFile) bool { return f.Restorable != nil }) {
			sentence += "; those not restorable have no copy to revert to"
		}
		sentence += "."
	}
	return strings.TrimRight(sentence+" "+changes.Unwatched, " ")
}
