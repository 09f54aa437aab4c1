package tools

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/server/project"
)

// maxOutputCursorBytes holds a query whose every byte JSON escapes to six, in base64.
const maxOutputCursorBytes = 9 * maxQueryBytes

var readProcessOutput = &tool{
	name: "read_process_output", title: "Read a command's output", scopes: processScopes, readOnly: true,
	description: "With sessionId alone: wait for the command to exit, and get its output since the last call. " +
		"With outputId: read the kept output at once, by mode: page, tail, search, " +
		"or errors for the failure lines of compilers and tests. Or give cursor.",
	input: object(withWaitFields(properties{
		"sessionId":  number("", 1, 0),
		"outputId":   name(""),
		"mode":       oneOf("", api.OutputPaged, api.OutputTail, api.OutputSearch, api.OutputErrors),
		"offset":     number("Start at this byte, such as a match's offsetBytes.", 0, 0),
		"query":      text("Plain text to search for.", maxQueryBytes),
		"ignoreCase": boolean(""),
		"cursor":     {Type: "string", Description: cursorField.Description, maxBytes: maxOutputCursorBytes},
	})),
	replies: []any{snapshotReply{}, outputReply{}},
	run:     typed(readOutput),
}

// outputReply has Search for the modes search and errors, and Output for the others.
type outputReply struct {
	Status     string             `json:"status"`
	Output     *api.OutputText    `json:"output,omitempty"`
	Search     *api.OutputMatches `json:"search,omitempty"`
	NextCursor string             `json:"nextCursor,omitempty"`
	DiskFull   bool               `json:"diskFull,omitempty"`
	Provenance api.Provenance     `json:"provenance"`
}

type outputInput struct {
	waitInput
	SessionID, Offset             int64
	OutputID, Mode, Query, Cursor string
	IgnoreCase                    bool
}

type outputPosition struct {
	Session    int64  `json:"s"`
	Mode       string `json:"m"`
	Offset     int64  `json:"o"`
	Query      string `json:"q,omitempty"`
	IgnoreCase bool   `json:"i,omitempty"`
}

func (in *outputInput) check(c *call) error {
	if in.Query != "" {
		in.Mode = cmp.Or(in.Mode, api.OutputSearch)
	}
	// With a mode, a sessionId plainly names its command's output.
	if in.SessionID != 0 && in.Mode != "" {
		in.SessionID, in.OutputID = 0, cmp.Or(in.OutputID, outputID(in.SessionID))
	}
	switch {
	case in.Cursor != "":
		return c.allowOnly("cursor", "cursor", "maxOutputBytes")
	case in.SessionID != 0:
		return c.allowOnly("sessionId, which only waits; use outputId in its place to read kept output",
			"sessionId", "waitMs", "waitFor", "maxOutputBytes")
	case in.OutputID == "":
		return invalid("Give one of sessionId, outputId or cursor.")
	case (in.Mode == api.OutputSearch) != (in.Query != ""):
		return invalid("mode search needs a query, and no other mode takes one.")
	}
	return nil
}

func readOutput(ctx context.Context, c *call, in outputInput) (reply, error) {
	if err := in.check(c); err != nil {
		return reply{}, err
	}
	wait, err := in.wait()
	if err != nil {
		return reply{}, err
	}
	if in.SessionID != 0 {
		c.setSubject(fmt.Sprintf("session %d", in.SessionID))
	} else {
		c.setSubject(in.Mode + " " + in.OutputID)
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	if in.SessionID != 0 {
		polled, err := c.commands.Poll(ctx, ex, in.SessionID, wait)
		if err != nil {
			return reply{}, err
		}
		return replyWithSnapshot(polled, nil), nil
	}
	at := outputPosition{Mode: cmp.Or(in.Mode, api.OutputPaged), Offset: in.Offset,
		Query: in.Query, IgnoreCase: in.IgnoreCase}
	if in.Cursor != "" {
		err = c.parseCursor(ex.ID, in.Cursor, &at)
	} else if at.Session, err = strconv.ParseInt(strings.TrimPrefix(in.OutputID, outputPrefix), 10, 64); err != nil {
		err = api.Errorf(api.OutputNotFound, "That is not an outputId.")
	}
	if err != nil {
		return reply{}, err
	}
	if wait.Limit == nil && wait.For == "" {
		return readKept(ctx, c, at, wait.MaxBytes)
	}
	polled, err := c.commands.Poll(ctx, ex, at.Session, wait)
	if err != nil {
		return reply{}, err
	}
	polled.Output = api.OutputText{} // the kept output takes its place
	answer, err := readKept(ctx, c, at, wait.MaxBytes)
	answer.sentence = describeSnapshot(polled.Snapshot) + " " + answer.sentence
	return answer, err
}

func readKept(ctx context.Context, c *call, at outputPosition, maxBytes int) (reply, error) {
	// A cursor holds the query, so it can be longer than the room that is kept for one.
	workspace := c.execution.Workspace
	workspace.AnswerBytes = workspace.Room() - len(c.makeCursor(c.execution.ID, at))
	page, err := project.Call(ctx, c.execution, api.ReadOutput, api.OutputRequest{
		Workspace: workspace, Session: at.Session, Mode: at.Mode, Offset: at.Offset,
		Query: at.Query, IgnoreCase: at.IgnoreCase, MaxBytes: maxBytes,
	})
	if err != nil {
		return reply{}, err
	}
	data := outputReply{page.Status, page.Output, page.Search, "", page.DiskFull, api.From(api.SourceProcess)}
	sentence := "Read the kept output"
	if page.Search != nil {
		sentence = "Found " + plural(len(page.Search.Matches), "line")
	}
	if at.Offset = page.NextOffset; at.Offset != 0 {
		data.NextCursor = c.makeCursor(c.execution.ID, at)
		sentence += "; more follows at nextCursor"
	}
	if page.DiskFull {
		sentence += diskFullClause
	}
	return reply{sentence: sentence + ".", data: data}, nil
}
