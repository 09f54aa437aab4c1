package tools

import (
	"context"
	"fmt"
	"slices"

	"devspace/runner/api"
	"devspace/server/project"
)

const maxBatchItems = 8

var readProjectRef = name("In a chat's first call: the Project's name, which opens it.")

// forReading finds the chat's execution for read_files and inspect, which may name a Project to open.
func (c *call) forReading(ctx context.Context, projectRef string) (*project.Execution, error) {
	if projectRef == "" {
		return c.requireInstructionsRead(ctx)
	}
	ex, opened, err := c.projects.OpenForReading(ctx, c.caller, projectRef)
	if err != nil {
		return nil, err
	}
	c.setExecution(ex)
	if c.openedProject = opened; !ex.Briefed {
		return nil, instructionsUnread()
	}
	return ex, nil
}

// batchReply is the data of read_files and inspect.
type batchReply[Item any] struct {
	Items             []Item                `json:"items"`
	Provenance        *api.Provenance       `json:"provenance,omitempty"`
	InstructionsDelta []api.InstructionText `json:"instructionsDelta,omitempty"`
}

// batchOutcome is what finishBatch needs to word a batch's result.
type batchOutcome struct {
	// done says what succeeded, such as "Read 2 files".
	done     string
	failures []*api.ItemError
	// allFailed is the call's error code if no item succeeded.
	allFailed api.Code
	delta     []api.Instruction
}

// finishBatch adds new instructions to a read or a search. The call fails only if every item did.
func finishBatch[Item any](ctx context.Context, c *call, data batchReply[Item], outcome batchOutcome) (reply, error) {
	var err error
	if data.InstructionsDelta, err = c.projects.Deliver(ctx, c.execution, outcome.delta); err != nil {
		return reply{}, err
	}
	if len(outcome.failures) == len(data.Items) {
		return reply{data: data, partial: true}, api.Errorf(outcome.allFailed, "%s", outcome.failures[0].Message)
	}
	sentence := outcome.done
	if c.openedProject {
		sentence = "Opened the Project. " + sentence
	}
	if len(outcome.failures) > 0 {
		sentence += fmt.Sprintf("; %d failed", len(outcome.failures))
	}
	if data.InstructionsDelta != nil {
		sentence += "; instructionsDelta has new instructions"
	}
	if slices.ContainsFunc(data.InstructionsDelta, func(file api.InstructionText) bool { return file.Fragment != nil }) {
		sentence += ", and read_files gives the rest of a partial one"
	}
	return reply{sentence: sentence + ".", data: data}, nil
}
