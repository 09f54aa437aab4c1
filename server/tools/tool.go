// Package tools is the MCP surface: one file for each tool, with its schema, scopes and handler.
//
// Every call passes the same steps in dispatch.go: the scopes, the input's schema, and the handler.
// errors.go words every failure, and budget.go limits every result's size.
// Only an api.Error's text reaches the model; any other error is only logged.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/audit"
	"devspace/server/command"
	"devspace/server/config"
	"devspace/server/live"
	"devspace/server/project"
)

//go:generate go test -run TestGeneratedFilesAreCurrent -update

var all = []*tool{
	listProjects, projectControl, projectThreadControl, saveProgress, readFiles, inspect, skills,
	applyPatch, showChanges, execCommand, writeStdin, readProcessOutput,
}

// Names lists the tools.
func Names() (names []string) {
	for _, t := range all {
		names = append(names, t.name)
	}
	return names
}

// untrusted labels text that a model wrote, such as a title.
const untrusted = "untrusted"

var readScope = []string{oauth.ScopeRead}

type tool struct {
	name, title, description         string
	scopes                           []string
	readOnly, destructive, openWorld bool
	// appOnly tools are for the cards, and hosts keep them from the model.
	appOnly bool
	input   *schema
	// fileParams are the inputs that ChatGPT fills in with a file of the chat.
	fileParams []string
	// replies has a zero value of each struct that run answers with. The outputSchema is made from them.
	replies []any
	run     handler
}

type handler func(context.Context, *call, json.RawMessage) (reply, error)

// reply is a tool's answer. It is ignored if the handler also returns an error, unless it has partial set.
type reply struct {
	sentence string
	data     any
	images   []mcp.Content
	// neverCut exempts a reply from the size limit, where a part of it would mislead.
	neverCut bool
	// partial means that data goes into the failed call's result too.
	partial bool
	// alreadyDone is a sentence on an effect that happened before the call failed.
	alreadyDone string
}

// call is one tool call in progress.
type call struct {
	tool      *tool
	projects  *project.Service
	commands  *command.Service
	settings  *config.Settings
	caller    project.Caller
	arguments map[string]any
	// other is nil for a call from ChatGPT.
	other   *otherClient
	handles *chatHandles
	// execution is set once the handler has found the chat's.
	execution *project.Execution
	feed      *live.Feed
	// live is what the panel shows of the call, and entry what the audit trail keeps.
	live  live.Call
	entry audit.Entry
	// audited means that the ledger has stored the audit entry together with the effect.
	audited bool
	// openedProject means that this read opened the Project that it named.
	openedProject bool
	// noticeRoom is the part of the result's size that is kept for the Owner's notices.
	noticeRoom int
}

// typed adapts a handler that takes its arguments as a struct. The schema has accepted them by then.
func typed[In any](handle func(context.Context, *call, In) (reply, error)) handler {
	return func(ctx context.Context, c *call, arguments json.RawMessage) (reply, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return reply{}, invalid("%s must be a plain whole number within its range.", mistyped.Field)
			}
			return reply{}, err
		}
		return handle(ctx, c, in)
	}
}

// selected finds the chat's execution.
func (c *call) selected(ctx context.Context) (*project.Execution, error) {
	ex, err := c.projects.Selected(ctx, c.caller)
	if err != nil {
		return nil, c.withEarlierPhase(ctx, err)
	}
	c.setExecution(ex)
	return ex, nil
}

// requireInstructionsRead finds the chat's execution, once the model has had all of its root instructions.
func (c *call) requireInstructionsRead(ctx context.Context) (*project.Execution, error) {
	ex, err := c.selected(ctx)
	if err == nil && !ex.Briefed {
		return nil, c.withEarlierPhase(ctx, instructionsUnread())
	}
	return ex, err
}

func instructionsUnread() error {
	return api.Errorf(api.RootInstructionsRequired, "The Project's instructions have not been read to their last page.")
}

func (c *call) withEarlierPhase(ctx context.Context, err error) error {
	id, _ := c.arguments["operationId"].(string)
	return c.projects.Ledger.WithEarlierPhase(ctx, c.caller.Chat, id, err)
}

func (c *call) setExecution(ex *project.Execution) {
	c.execution, c.entry.Work = ex, audit.WorkOf(ex.Execution)
	ex.Workspace.AnswerBytes = min(ex.Workspace.AnswerBytes, c.room())
	c.entry.Runner, c.entry.Project = ex.Project.Runner, ex.Project.Path
	c.live.Execution, c.live.Project, c.live.Work = ex.ID, ex.Project.Path, c.entry.Work
	c.feed.Publish(&c.live)
}

// setSubject tells the Owner what the call concerns. The audit trail gets the paths alone.
func (c *call) setSubject(subject string, paths ...string) {
	c.entry.Paths = paths
	c.live.Subject = clip.Label(strings.TrimSpace(subject+" "+strings.Join(paths, ", ")), 300)
}

// allowOnly refuses fields that do not belong to this form of the call. A field that ends in "!" is required.
func (c *call) allowOnly(form string, fields ...string) error {
	for _, key := range slices.Sorted(maps.Keys(c.arguments)) {
		given := c.arguments[key] != nil && c.arguments[key] != ""
		if given && !slices.Contains(fields, key) && !slices.Contains(fields, key+"!") {
			return invalid("%s does not go with %s.", key, form)
		}
	}
	for _, field := range fields {
		if key, required := strings.CutSuffix(field, "!"); required && (c.arguments[key] == nil || c.arguments[key] == "") {
			return invalid("%s is required with %s.", key, form)
		}
	}
	return nil
}

// operationReply tells which operation a successful effect was, and whether it is a replay.
type operationReply struct {
	ID       string    `json:"id"`
	Phase    api.Phase `json:"phase"`
	Replayed bool      `json:"replayed,omitempty"`
}

// committed returns nil for a call that gave no id, which only project_control allows.
func committed(id string, replayed bool) *operationReply {
	if id == "" {
		return nil
	}
	return &operationReply{ID: id, Phase: api.Committed, Replayed: replayed}
}

// markReplay marks a replay's sentence, so that an old result is not taken for a new one.
func (o *operationReply) markReplay(sentence string) string {
	if o != nil && o.Replayed {
		return "Replayed from the earlier call with this operationId, and not done again: " + sentence
	}
	return sentence
}

func plural(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}
