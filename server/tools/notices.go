package tools

import (
	"context"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"devspace/server/project"
)

const (
	noticeHeading = "\n\nFrom DevSpace, about what the user did:\n"
	// noticeOverhead covers noticeHeading and the field's name.
	noticeOverhead = 100
)

// requireUnpaused refuses an effect of a paused chat. Opening a Project is none, and a card's calls are the user's.
func (c *call) requireUnpaused(ctx context.Context) error {
	if c.tool.readOnly || c.tool.appOnly || c.tool.name == "project_control" && c.arguments["action"] != "interrupt" {
		return nil
	}
	err := c.projects.RequireUnpaused(ctx, c.caller)
	if err == nil {
		return nil
	}
	if ex, err := c.projects.Selected(ctx, c.caller); err == nil {
		c.setExecution(ex) // so that the chat's timeline shows the refusal
	}
	return c.withEarlierPhase(ctx, err)
}

// getsNotices is false for the calls that a card makes, whose results the model never sees.
func (c *call) getsNotices(ctx context.Context) bool {
	fromCard := c.tool.appOnly || c.tool.name == "show_changes" && c.arguments["cursor"] != nil
	return !fromCard && c.projects.Notices.Waiting(ctx, c.caller.Chat)
}

// reserveForNotices makes a page end early enough for a notice to follow, in the text and in the data.
func (c *call) reserveForNotices(ctx context.Context) {
	if c.getsNotices(ctx) {
		c.noticeRoom = 2 * (project.MaxNoticeBytes + noticeOverhead)
	}
}

// addNotices tells the chat what the Owner did to it. What does not fit the result waits for the next.
func (s *Server) addNotices(ctx context.Context, c *call, result *mcp.CallToolResult) {
	if !c.getsNotices(ctx) {
		return
	}
	text := result.Content[0].(mcp.TextContent)
	room := (c.settings.ResultBytes - resultSize(text.Text, result.StructuredContent) - noticeOverhead) / 2
	notices, err := s.Projects.Notices.Take(ctx, c.caller.Chat, room)
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("a chat's notices wait for its next call", "error", err)
	}
	if len(notices) == 0 {
		return
	}
	data := decoded(result.StructuredContent)
	data["notices"] = notices
	text.Text += noticeHeading + strings.Join(notices, "\n")
	result.Content[0], result.StructuredContent = text, data
}
