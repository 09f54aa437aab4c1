package tools

import (
	"context"
	"fmt"

	"devspace/runner/api"
	"devspace/server/operation"
)

var writeStdin = &tool{
	name: "write_stdin", title: "Send input to a command", scopes: processScopes, destructive: true, openWorld: true,
	description: "Send input to a running command, close its input, or interrupt it, and get the output that follows. " +
		"To only wait, use read_process_output.",
	input: object(withWaitFields(properties{
		"operationId":      operationID,
		"sessionId":        number("", 1, 0),
		"chars":            text("Sent exactly; end a line with a newline. \\u0003 is Ctrl-C.", api.MaxInputBytes),
		"closeStdin":       boolean(""),
		"interrupt":        boolean("End the command and all that it started."),
		"expectedRevision": number("Refuse unless inputRevision is still this.", 0, 0),
	}), "operationId", "sessionId"),
	replies: []any{snapshotReply{}},
	run:     typed(sendInput),
}

type stdinInput struct {
	stdinEffect
	waitInput
}

// stdinEffect is the operation's identity.
type stdinEffect struct {
	OperationID, Chars    string
	SessionID             int64
	CloseStdin, Interrupt bool
	ExpectedRevision      *int
}

func sendInput(ctx context.Context, c *call, in stdinInput) (reply, error) {
	c.setSubject(fmt.Sprintf("session %d", in.SessionID))
	if in.Chars == "" && !in.CloseStdin && !in.Interrupt {
		return reply{}, invalid("Give chars, closeStdin or interrupt.").
			Advise("To wait for output, call read_process_output with the sessionId.")
	}
	wait, err := in.wait()
	if err != nil {
		return reply{}, err
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	request := api.InputRequest{Session: in.SessionID, Chars: in.Chars, CloseStdin: in.CloseStdin,
		Interrupt: in.Interrupt, ExpectedRevision: in.ExpectedRevision}
	intent := operation.Intent{OperationID: in.OperationID, Arguments: in.stdinEffect}
	polled, err := c.commands.WriteInput(ctx, ex, intent, request, wait)
	if err != nil {
		return reply{}, err
	}
	c.audited = !polled.Replayed
	return replyWithSnapshot(polled, committed(in.OperationID, polled.Replayed)), nil
}
