package tools

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/command"
	"devspace/server/operation"
)

// maxWordBytes is what Linux lets one argument or variable hold, less its NUL.
const maxWordBytes = 128<<10 - 1

const stdinHelp = "Input, which is then closed unless closeStdin is false. Without either, input stays open."

var (
	processScopes = []string{oauth.ScopeRead, oauth.ScopeExecute}
	word          = &schema{Type: "string", maxBytes: maxWordBytes}
)

var execCommand = &tool{
	name: "exec_command", title: "Run a command", destructive: true, openWorld: true,
	scopes: []string{oauth.ScopeRead, oauth.ScopeWrite, oauth.ScopeExecute},
	description: "Run a command in the Project, after an edit if you give patch or replace. If the edit fails, " +
		"nothing runs. Join related steps with &&, such as build and test. Unless the Project's isolation is " +
		"container, it has the full file and network authority of the runner's user. The call waits for the exit; if " +
		"status is still running, poll read_process_output. Start a server in the foreground, with waitFor set to " +
		"its ready line, or a short waitMs if it prints none: it keeps running and blocks nothing. Long output keeps " +
		"its start and end. Edit files with patch or replace, not with sed or redirection.",
	input: object(withWaitFields(properties{
		"operationId":      operationID,
		"patch":            text("Applied first, as by apply_patch.", api.MaxPatchBytes),
		"replace":          replaceField("In place of patch, as for a rename. One grep gives the count."),
		"program":          name("Run without a shell."),
		"args":             {Type: "array", Items: word},
		"command":          {Type: "string", Description: "Run with bash -c, in place of program.", maxBytes: maxWordBytes},
		"shell":            boolean("Optional; true goes with command."),
		"workingDirectory": name("Relative to the Project."),
		"environment":      {Type: "object", AdditionalProperties: word},
		"stdin":            text(stdinHelp, api.MaxInputBytes),
		"closeStdin":       boolean("Alone, input is /dev/null. Set it if the program would wait on input, as rg does."),
		"timeoutMs":        number("End the command after this long.", 1, 0),
		"tty":              boolean("Give it a terminal."),
	}), "operationId"),
	replies: []any{patchedSnapshotReply{}},
	run:     typed(runCommand),
}

type commandInput struct {
	waitInput
	OperationID, Program, Command, WorkingDirectory string
	Patch                                           string
	Replace                                         []api.Replacement
	Args                                            []string
	Environment                                     map[string]string
	Stdin                                           *string
	Shell, CloseStdin                               *bool
	TimeoutMs                                       int64
	TTY                                             bool
}

func (in commandInput) request() (api.CommandRequest, error) {
	request := api.CommandRequest{
		Program: in.Program, Args: in.Args, Script: in.Command,
		WorkingDirectory: in.WorkingDirectory, Environment: in.Environment, TTY: in.TTY,
		Timeout: time.Duration(min(in.TimeoutMs, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond,
	}
	if in.Stdin != nil {
		request.Stdin, request.CloseStdin = *in.Stdin, true
	}
	if in.CloseStdin != nil {
		request.CloseStdin = *in.CloseStdin
	}
	for variable := range in.Environment {
		if variable == "" || strings.ContainsAny(variable, "=\x00") {
			return request, invalid("%.80q in environment cannot name a variable.", variable)
		}
	}
	switch {
	case in.Patch != "" && len(in.Replace) > 0:
		return request, invalid("Give either patch or replace, and not both.")
	case (in.Program == "") == (in.Command == ""):
		return request, invalid("Give either program (with args) or command, and not both.")
	case in.Command != "" && len(in.Args) > 0:
		return request, invalid("args goes with program; put a shell command's arguments in command.")
	case in.Shell != nil && *in.Shell != (in.Command != ""):
		return request, invalid("shell true goes with command, and shell false with program.")
	}
	return request, nil
}

func runCommand(ctx context.Context, c *call, in commandInput) (reply, error) {
	request, err := in.request()
	if err != nil {
		return reply{}, err
	}
	wait, err := in.wait()
	if err != nil {
		return reply{}, err
	}
	line := clip.Label(strings.Join(append([]string{in.Program + in.Command}, in.Args...), " "), 1000)
	c.setSubject(line)
	if c.settings.Log.ShellCommands {
		c.entry.Command = line
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	start := func(part string) (command.Polled, error) {
		intent := operation.Intent{OperationID: in.OperationID, Arguments: request, Part: part}
		polled, err := c.commands.Exec(ctx, ex, intent, request, c.entry.Command, wait)
		c.audited = err == nil && !polled.Replayed
		return polled, err
	}
	if in.Patch != "" || len(in.Replace) > 0 {
		return patchThenStart(ctx, c, in, start)
	}
	polled, err := start("")
	return replyWithSnapshot(polled, committed(in.OperationID, polled.Replayed)), err
}

const outputPrefix = "output_"

func outputID(session int64) string { return outputPrefix + strconv.FormatInt(session, 10) }

// snapshotReply is the data that all three process tools share.
type snapshotReply struct {
	api.Snapshot
	SessionID  int64           `json:"sessionId"`
	OutputID   string          `json:"outputId"`
	Provenance api.Provenance  `json:"provenance"`
	Operation  *operationReply `json:"operation,omitempty"`
}

func snapshotOf(polled command.Polled, op *operationReply) snapshotReply {
	return snapshotReply{polled.Snapshot, polled.Session, outputID(polled.Session), api.From(api.SourceProcess), op}
}

func replyWithSnapshot(polled command.Polled, op *operationReply) reply {
	return reply{sentence: op.markReplay(describeSnapshot(polled.Snapshot)), data: snapshotOf(polled, op)}
}

const diskFullClause = "; some output was lost because the disk that holds the runner's state folder was full, " +
	"so ask the user to free space there"

func describeSnapshot(snapshot api.Snapshot) string {
	var sentence string
	switch {
	case snapshot.Status == api.Running && snapshot.WaitingForInput:
		sentence = "The command is idle and waiting for input; call write_stdin with chars or closeStdin"
	case snapshot.Status == api.Running && snapshot.Matched:
		sentence = "The output matched waitFor, and the command is still running"
	case snapshot.Status == api.Running:
		sentence = "The command is still running; poll read_process_output with its sessionId"
	case snapshot.OutcomeUnknown:
		sentence = "The command's outcome is unknown, because what supervised it died; " +
			"check its effects before you run it again"
	case snapshot.OutOfMemory:
		sentence = "The command was killed for going over its container's memory limit"
	case snapshot.TimedOut:
		sentence = "The command was ended at its time limit"
	case snapshot.Signal != "":
		sentence = "The command was ended by " + snapshot.Signal
	case snapshot.ExitCode != nil:
		sentence = fmt.Sprintf("The command exited with code %d", *snapshot.ExitCode)
	default:
		sentence = "The command has ended"
	}
	if snapshot.BackgroundProcesses > 0 {
		sentence += "; it left background processes, which its sessionId still polls and interrupts"
	}
	if snapshot.Output.OmittedBytes > snapshot.Output.DroppedBytes {
		sentence += "; some output is left out here, and read_process_output can search it by outputId"
	}
	if snapshot.DiskFull {
		sentence += diskFullClause
	}
	return sentence + "." + describeChanges(snapshot.StepChanges) + describeContainer(snapshot.ContainerReport)
}

// describeContainer returns the sentences that a command in a container adds to its result, each after a space.
func describeContainer(report api.ContainerReport) string {
	sentences := append([]string{""}, report.ContainerNotes...)
	if len(report.Previews) > 0 && report.Previews[0].URL != "" {
		sentences = append(sentences, "Give the user the url in previews; it opens only in a browser on their machine.")
	} else if len(report.Previews) > 0 {
		sentences = append(sentences, "The user cannot open its port, because DEVSPACE_PREVIEW_PORT is taken or is 0.")
	}
	return strings.Join(sentences, " ")
}
