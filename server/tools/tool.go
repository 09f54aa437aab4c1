// Package tools is the MCP surface: one file for each tool, with its schema, scopes and handler.
//
// Every call passes the same steps: scopes, strict input, the chat's execution,
// the handler, and one envelope for whatever went wrong. Only an api.Error's
// text reaches the model.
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
	"devspace/server/config"
	"devspace/server/live"
	"devspace/server/project"
)

//go:generate go test -run TestGeneratedFilesAreCurrent -update

var all = []*tool{
	listProjects, projectControl, projectThreadControl, saveProgress, readFiles, inspect, skills,
	applyPatch, showChanges, execCommand, writeStdin, readProcessOutput,
}

var readScope = []string{oauth.ScopeRead}

type tool struct {
	name, title, description         string
	scopes                           []string
	readOnly, destructive, openWorld bool
	// appOnly tools are for the cards, and hosts keep them from the model.
	appOnly bool
	input   *schema
	run     func(context.Context, *call, json.RawMessage) (reply, error)
}

// reply is a tool's answer. A handler that fails may still give data, which joins the error.
type reply struct {
	sentence string
	data     any
	images   []mcp.Content
	// neverCut exempts a reply from the size limit, where a part of it would mislead.
	neverCut bool
}

// call is one tool call in progress.
type call struct {
	tool      *tool
	projects  *project.Service
	settings  *config.Settings
	caller    project.Caller
	arguments map[string]any
	// execution is set once the handler has found the chat's.
	execution *project.Execution
	feed      *live.Feed
	shown     live.Call
	entry     audit.Entry
	// audited means that the entry was committed with the effect.
	audited bool
	// openedProject means that this read opened the Project that it named.
	openedProject bool
}

// typed adapts a handler that takes its arguments as a struct. The schema has accepted them by then.
func typed[In any](handler func(context.Context, *call, In) (reply, error)) func(context.Context, *call, json.RawMessage) (reply, error) {
	return func(ctx context.Context, c *call, arguments json.RawMessage) (reply, error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				return reply{}, invalid("%s must be a plain whole number within its range.", mistyped.Field)
			}
			return reply{}, err
		}
		return handler(ctx, c, in)
	}
}

// selected finds the chat's execution.
func (c *call) selected(ctx context.Context) (*project.Execution, error) {
	ex, err := c.projects.Selected(ctx, c.caller)
	if err != nil {
		return nil, c.turnedAway(ctx, err)
	}
	c.enter(ex)
	return ex, nil
}

// briefed finds the chat's execution, once the model has had all of its root instructions.
func (c *call) briefed(ctx context.Context) (*project.Execution, error) {
	ex, err := c.selected(ctx)
	if err == nil && !ex.Briefed {
		return nil, c.turnedAway(ctx, instructionsUnread())
	}
	return ex, err
}

func instructionsUnread() error {
	return api.Errorf(api.RootInstructionsRequired, "The Project's instructions have not been read to their last page.")
}

func (c *call) turnedAway(ctx context.Context, err error) error {
	id, _ := c.arguments["operationId"].(string)
	return c.projects.WithEarlierPhase(ctx, c.caller, id, err)
}

func (c *call) enter(ex *project.Execution) {
	c.execution = ex
	c.entry.Runner, c.entry.Project = ex.Project.Runner, ex.Project.Path
	c.shown.Execution, c.shown.Project = ex.ID, ex.Project.Path
	c.feed.Publish(&c.shown)
}

// about tells the Owner what the call concerns. The audit trail gets the paths alone.
func (c *call) about(subject string, paths ...string) {
	c.entry.Paths = paths
	c.shown.Subject = clip.Label(strings.TrimSpace(subject+" "+strings.Join(paths, ", ")), 300)
}

// only refuses fields that do not belong to this form of the call. A form may require some, marked with "!".
func (c *call) only(form string, fields ...string) error {
	for _, key := range slices.Sorted(maps.Keys(c.arguments)) {
		if given := c.arguments[key]; given != nil && given != "" && !slices.Contains(fields, key) && !slices.Contains(fields, key+"!") {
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

// operation is how a successful mutation names itself.
type operation struct {
	ID       string    `json:"id"`
	Phase    api.Phase `json:"phase"`
	Replayed bool      `json:"replayed,omitempty"`
}

func committed(id string, replayed bool) *operation {
	return &operation{ID: id, Phase: api.Committed, Replayed: replayed}
}

// say marks a replay's sentence, so that an old result is not taken for a new one.
func (o *operation) say(sentence string) string {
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
