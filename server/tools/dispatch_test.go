package tools

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/prometheus/client_golang/prometheus"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/live"
	"devspace/server/project"
)

func TestACallMayTake44Seconds(t *testing.T) {
	const limit = 44 * time.Second
	for _, c := range []struct {
		readOnly                  bool
		work, callerLeaves, after time.Duration
		outcome                   api.Code
	}{
		{true, limit - 1, time.Hour, limit - 1, audit.OK},
		{true, limit + 1, time.Hour, limit, api.ToolFailed},
		{true, limit - 1, time.Second, time.Second, api.ToolFailed},
		{false, limit - 1, time.Second, limit - 1, audit.OK},
		{false, limit + 1, time.Second, limit, api.ToolFailed},
	} {
		synctest.Test(t, func(t *testing.T) {
			var entry audit.Entry
			s := New(Options{
				Projects: project.New(new(core.Env)), Settings: func() *config.Settings { return &config.Settings{ResultBytes: 32_000} }, Feed: new(live.Feed),
				Audit: func(e audit.Entry) { entry = e }, Metrics: prometheus.NewRegistry(), Log: slog.New(slog.DiscardHandler),
			})
			slow := &tool{readOnly: c.readOnly, input: object(properties{}), run: func(ctx context.Context, _ *call, _ json.RawMessage) (reply, error) {
				select {
				case <-time.After(c.work):
				case <-ctx.Done():
				}
				return reply{}, ctx.Err()
			}}
			ctx, cancel := context.WithTimeout(t.Context(), c.callerLeaves)
			defer cancel()
			result := s.dispatch(ctx, slow, mcp.CallToolRequest{})
			if result.IsError != (c.outcome != audit.OK) || entry.Outcome != string(c.outcome) || entry.Duration != c.after {
				t.Errorf("%+v: %s after %v", c, entry.Outcome, entry.Duration)
			}
		})
	}
}

func TestThePanelGets300BytesOfASubject(t *testing.T) {
	fits, c := strings.Repeat("é", 150), new(call)
	for subject, want := range map[string]string{fits: fits, fits + "x": fits + "…", "x" + fits: "x" + fits[2:] + "…"} {
		if c.setSubject(subject); c.live.Subject != want {
			t.Errorf("%d bytes became %q", len(subject), c.live.Subject)
		}
	}
}
