package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/live"
)

// callTimeout keeps every answer inside the 45 seconds that are promised.
const callTimeout = 44 * time.Second

func (s *Server) dispatch(ctx context.Context, t *tool, request mcp.CallToolRequest) *mcp.CallToolResult {
	if !t.readOnly {
		ctx = context.WithoutCancel(ctx) // an effect is seen through, even if its caller has gone
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c := s.begin(ctx, t, request)
	answer, err := c.run(ctx, request.Params)
	var result *mcp.CallToolResult
	if err == nil {
		content := append([]mcp.Content{mcp.NewTextContent(answer.sentence)}, answer.images...)
		result = &mcp.CallToolResult{Content: content, StructuredContent: answer.data}
		c.shown.Outcome, c.shown.Message = audit.OK, answer.sentence
	} else {
		result = s.envelope(ctx, c, answer, err)
	}
	s.finish(c)
	return result
}

func (s *Server) begin(ctx context.Context, t *tool, request mcp.CallToolRequest) *call {
	identity := func(key string) string {
		if request.Params.Meta == nil {
			return ""
		}
		value, _ := request.Params.Meta.AdditionalFields[key].(string)
		return value
	}
	grant := oauth.GrantFrom(ctx)
	c := &call{tool: t, projects: s.Projects, settings: s.Settings(), feed: s.Feed}
	c.caller = s.Projects.Identify(grant, identity("openai/subject"), identity("openai/organization"), identity("openai/session"))
	c.entry = audit.Entry{Time: time.Now(), Event: t.name, GrantID: grant.ID}
	c.shown = live.Call{Time: c.entry.Time, Chat: c.caller.Chat[:min(6, len(c.caller.Chat))], Grant: grant.ID, Tool: t.name}
	s.Feed.Publish(&c.shown)
	return c
}

func (c *call) run(ctx context.Context, params mcp.CallToolParams) (answer reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			answer, err = reply{}, fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	encoded, isObject := params.RawArguments, true
	if params.Arguments == nil {
		encoded = json.RawMessage("{}")
	} else {
		c.arguments, isObject = params.Arguments.(map[string]any)
	}
	if err := c.caller.Need(c.tool.scopes...); err != nil {
		return reply{}, err
	}
	if !isObject {
		return reply{}, invalid("The arguments must be a JSON object.")
	}
	if !wellFormed(encoded) {
		return reply{}, invalid("The arguments hold text that is not well-formed Unicode, such as half of a surrogate pair.")
	}
	if err := c.tool.input.checkFields("", c.arguments); err != nil {
		return reply{}, err
	}
	return c.tool.run(ctx, c, encoded)
}

// envelope is the one form of a failed call.
func (s *Server) envelope(ctx context.Context, c *call, answer reply, err error) *mcp.CallToolResult {
	data, _ := answer.data.(map[string]any)
	if data == nil {
		data = map[string]any{}
	}
	failure, public := errors.AsType[*api.Error](err)
	if public && len(failure.Instructions) > 0 {
		data["instructionsDelta"], err = s.Projects.Deliver(ctx, c.execution, failure.Instructions)
		public = err == nil
	}
	if !public {
		if !errors.Is(ctx.Err(), context.Canceled) {
			s.Log.Error("a tool failed", "tool", c.tool.name, "error", err)
		}
		failure = api.Errorf(api.ToolFailed, "DevSpace could not finish the call, through no mistake of yours.")
	}
	details := map[string]any{
		"code": failure.Code, "recovery": failure.Recovery(),
		"safeToRetry": failure.Code != api.OutcomeUnknown && failure.Code != api.OperationConflict,
	}
	maps.Copy(details, failure.Details)
	if id, given := c.arguments["operationId"].(string); given || slices.Contains(c.tool.input.Required, "operationId") {
		phase := phaseOf(failure)
		details["operationId"], details["phase"], details["effectsKnown"] = clip(id, operationID.maxBytes), phase, phase != api.Unknown
	}
	data["error"] = details
	result := &mcp.CallToolResult{
		IsError: true, StructuredContent: data, Content: []mcp.Content{mcp.NewTextContent(failure.Message + " " + failure.Recovery())},
	}
	if scopes, lacking := failure.Details["requiredScopes"].([]string); lacking {
		result.Meta = mcp.NewMetaFromMap(map[string]any{"mcp/www_authenticate": []string{s.Challenge(scopes...)}})
	}
	c.shown.Outcome, c.shown.Message = string(failure.Code), clip(failure.Message, 300)
	return result
}

// phaseOf is how far a failed mutation got. After a fault of ours, an earlier try may have run.
func phaseOf(failure *api.Error) api.Phase {
	stated, _ := failure.Details["phase"].(api.Phase)
	if failure.Code == api.OutcomeUnknown || failure.Code == api.ToolFailed {
		return cmp.Or(stated, api.Unknown)
	}
	return cmp.Or(stated, api.NotStarted)
}

// finish tells the live feed, the metrics, the log and the audit trail.
func (s *Server) finish(c *call) {
	c.entry.Outcome, c.entry.Duration = c.shown.Outcome, time.Since(c.entry.Time)
	c.shown.DurationMs = c.entry.Duration.Milliseconds()
	s.Feed.Publish(&c.shown)
	s.durations.WithLabelValues(c.tool.name, c.entry.Outcome).Observe(c.entry.Duration.Seconds())
	if !c.audited {
		s.Audit(c.entry)
	}
	if c.settings.Log.ToolCalls {
		fields := []any{"tool", c.tool.name, "outcome", c.entry.Outcome, "grant", c.entry.GrantID, "chat", c.shown.Chat, "ms", c.shown.DurationMs}
		if c.entry.Command != "" {
			fields = append(fields, "command", c.entry.Command)
		}
		s.Log.Info("tool call", fields...)
	}
}
