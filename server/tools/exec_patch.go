package tools

import (
	"context"

	"devspace/runner/api"
	"devspace/server/command"
)

// minOutputRoom is what a command's snapshot may take beside a list of effects that fills the result, and is never cut.
const minOutputRoom = 4000

type patchedSnapshotReply struct {
	snapshotReply
	patchOutcome
}

// patchThenStart is exec_command with a patch. The patch is the same operation as an apply_patch with this id, and
// the command is a second one. So whatever is killed between them, a retry replays the patch and goes on to the command.
func patchThenStart(
	ctx context.Context, c *call, in commandInput, start func(part string) (command.Polled, error),
) (reply, error) {
	ex := c.execution
	request := api.PatchRequest{Patch: in.Patch, Replace: in.Replace, RefuseDoubtful: true}
	done, err := c.applyChange(ctx, in.OperationID, request)
	if err != nil {
		return reply{}, err
	}
	outcome, sentence := outcomeOf(done.Result), patchSentence(done.Result)
	room := ex.Workspace.Room()
	if ex.Workspace.AnswerBytes = room - resultSize(sentence, outcome); ex.Workspace.AnswerBytes <= 0 {
		ex.Workspace.AnswerBytes = min(room, minOutputRoom)
	}
	polled, err := start("command")
	if api.CodeOf(err) == api.RevertConflict {
		return reply{}, err // the patch no longer stands
	} else if err != nil {
		return reply{data: outcome, partial: true, alreadyDone: "The patch was applied and stands: repeating this call " +
			"with its operationId does not patch again, but under a new one, leave the patch out. " +
			"As for the command:"}, err
	}
	op := committed(in.OperationID, polled.Replayed)
	if done.Replayed && !polled.Replayed {
		sentence = "By the earlier call with this operationId: " + sentence
	}
	sentence += " " + describeSnapshot(polled.Snapshot)
	data := patchedSnapshotReply{snapshotOf(polled, op), outcome}
	return reply{sentence: op.markReplay(sentence), data: data, neverCut: true}, nil
}
