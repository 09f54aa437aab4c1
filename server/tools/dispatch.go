package tools

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/oauth"
	"devspace/runner/api/clip"
	"devspace/runner/api/panics"
	"devspace/server/audit"
	"devspace/server/live"
)

// callTimeout keeps every answer inside the 45 seconds that are promised.
const callTimeout = 44 * time.Second

func (s *Server) dispatch(ctx context.Context, t *tool, request mcp.CallToolRequest) *mcp.CallToolResult {
	if !t.readOnly {
		ctx = context.WithoutCancel(ctx) // an effect is finished even if its caller has gone
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c := s.begin(ctx, t, request)
	var answer reply
	err := panics.Catch(func() (err error) {
		answer, err = c.run(ctx, request.Params)
		return err
	})
	var result *mcp.CallToolResult
	if err == nil {
		result = s.succeeded(c, c.withHandle(answer))
		s.addNotices(ctx, c, result)
		c.repeatDataAsText(result)
		c.live.Outcome, c.live.Message = audit.OK, answer.sentence
		c.live.SetEnding(answer.data)
	} else {
		result = s.failed(ctx, c, answer, err)
		s.addNotices(ctx, c, result)
	}
	s.finish(c)
	return result
}

func (s *Server) begin(ctx context.Context, t *tool, request mcp.CallToolRequest) *call {
	grant := oauth.GrantFrom(ctx)
	c := &call{tool: t, projects: s.Projects, commands: s.Commands, settings: s.Settings(), feed: s.Feed}
	c.handles = &s.handles
	c.identify(grant, request.Params.Meta)
	c.entry = audit.Entry{Time: time.Now(), Event: t.name, GrantID: grant.ID}
	c.live = live.Call{Time: c.entry.Time, Chat: c.chatTag(), Grant: grant.ID, Tool: t.name}
	s.Feed.Publish(&c.live)
	return c
}

// chatTag tells chats apart in the log and the panel.
func (c *call) chatTag() string { return clip.Head(c.caller.Chat, 6) }

func (c *call) run(ctx context.Context, params mcp.CallToolParams) (reply, error) {
	encoded, isObject := params.RawArguments, true
	if params.Arguments == nil {
		encoded = json.RawMessage("{}")
	} else {
		c.arguments, isObject = params.Arguments.(map[string]any)
	}
	if err := c.caller.RequireScopes(c.tool.scopes...); err != nil {
		return reply{}, err
	}
	if !isObject {
		return reply{}, invalid("The arguments must be a JSON object.")
	}
	if !wellFormed(encoded) {
		return reply{}, invalid(
			"The arguments hold text that is not well-formed Unicode, such as half of a surrogate pair.")
	}
	if err := c.takeHandle(); err != nil {
		return reply{}, err
	}
	if err := c.tool.input.checkFields("", c.arguments); err != nil {
		return reply{}, err
	}
	if err := c.requireUnpaused(ctx); err != nil {
		return reply{}, err
	}
	c.reserveForNotices(ctx)
	return c.tool.run(ctx, c, encoded)
}

// finish reports the call to the live feed, the metrics, the log and the audit trail.
func (s *Server) finish(c *call) {
	c.entry.Outcome, c.entry.Duration = c.live.Outcome, time.Since(c.entry.Time)
	c.live.DurationMs = c.entry.Duration.Milliseconds()
	s.Feed.Publish(&c.live)
	s.durations.WithLabelValues(c.tool.name, c.entry.Outcome).Observe(c.entry.Duration.Seconds())
	if !c.audited {
		s.Audit(c.entry)
	}
	if c.settings.Log.ToolCalls {
		fields := []any{"tool", c.tool.name, "outcome", c.entry.Outcome, "grant", c.entry.GrantID,
			"chat", c.live.Chat, "ms", c.live.DurationMs}
		if c.entry.Command != "" {
			fields = append(fields, "command", c.entry.Command)
		}
		s.Log.Info("tool call", fields...)
	}
}
