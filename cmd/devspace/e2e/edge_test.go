package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// The server package tests each case. This checks that the guards are in front of both ports.
func TestBothPortsAreGuarded(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_RUNNER_LINK_HOST=server")
	s.cli("config", "set", "publicBaseUrl", "https://devspace.example.com")
	g := s.approve(t, []string{"alpha"})
	for _, c := range []struct {
		header, value string
		status        int
	}{
		{"Host", "DevSpace.example.com", 200}, {"Host", "server", 403},
		{"Origin", "https://chatgpt.com", 200}, {"Origin", "null", 403},
	} {
		if status, _, body := g.post(rpc("ping", nil), c.header, c.value); status != c.status {
			t.Errorf("%s: %s got %d %s", c.header, c.value, status, body)
		}
	}
	for _, c := range []struct {
		path, header, value string
		status              int
	}{
		{"/metrics", "Host", "server:7677", 403}, {"/runner", "Host", "server:7677", 401},
	} {
		if status, _, _ := send(http.MethodGet, s.control+c.path, nil, c.header, c.value); status != c.status {
			t.Errorf("the control port's %s with %s: %s got %d", c.path, c.header, c.value, status)
		}
	}
}

func TestEveryProtocolVersionGetsPlainJSON(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_MAX_REQUEST_BODY_BYTES=4096")
	g := s.approve(t, []string{"alpha"})
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		_, header, body := g.post(rpc("initialize", args{"protocolVersion": version, "capabilities": args{}, "clientInfo": args{"name": "t", "version": "1"}}))
		if !bytes.Contains(body, []byte(`"protocolVersion":"`+version)) || header.Get("Mcp-Session-Id") != "" {
			t.Errorf("%s: %.200s", version, body)
		}
		_, header, body = g.post(rpc("tools/call", args{"name": "list_projects"}), "Mcp-Protocol-Version", version, "Accept", "text/event-stream, application/json")
		if !strings.HasPrefix(header.Get("Content-Type"), "application/json") || !bytes.Contains(body, []byte(`"label":"alpha"`)) {
			t.Errorf("%s: %.200s", version, body)
		}
	}
	if version := g.session.InitializeResult().ProtocolVersion; version != "2026-07-28" {
		t.Errorf("the SDK agreed on %s", version)
	}
	if status, _, _ := send(http.MethodGet, s.url+"/mcp", nil, "Authorization", "Bearer "+g.tokens.Access); status != http.StatusMethodNotAllowed {
		t.Errorf("an event stream was asked for, and got %d", status)
	}
	ping := rpc("ping", nil)
	for size, want := range map[int]int{4096: http.StatusOK, 4097: http.StatusRequestEntityTooLarge} {
		if status, _, _ := g.post(append(bytes.Repeat([]byte(" "), size-len(ping)), ping...)); status != want {
			t.Errorf("%d bytes got %d", size, status)
		}
	}
}

func TestReadinessSaysWhyNot(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	says := func(reason string) func() bool {
		return func() bool {
			status, _, body := send(http.MethodGet, s.url+"/readyz", nil)
			return status == http.StatusServiceUnavailable && bytes.Contains(body, []byte(reason)) && statusOf(s.url+"/healthz") == http.StatusOK
		}
	}
	c := s.openAlpha()
	conn, err := pgx.Connect(t.Context(), s.setting("DEVSPACE_DATABASE_URL"))
	must(t, err)
	defer conn.Close(context.Background())
	hold := func(table string) (release func()) {
		tx, err := conn.Begin(t.Context())
		must(t, err)
		_, err = tx.Exec(t.Context(), "LOCK TABLE "+table)
		must(t, err)
		return func() { must(t, tx.Rollback(t.Context())) }
	}

	release := hold("chats")
	answer := c.inBackground("apply_patch", addArgs("a", "x"))
	eventually(t, "the call to be in flight", func() bool {
		return s.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") > 0
	})
	must(t, s.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "the shutdown to show", says("shutting_down"))
	release()
	if r := <-answer; r.text("operation.phase") != "committed" {
		t.Errorf("the call in flight got %s", r)
	}
	<-s.exited

	release = hold("schema_migrations")
	s.launch()
	eventually(t, "the migration to show", says("migrating"))
	release()
	eventually(t, "readiness", func() bool { return statusOf(s.url+"/readyz") == http.StatusOK })

	s.stop()
	s.env = append(s.env, "DEVSPACE_DATABASE_URL=postgres:///devspace?host="+scratch(t))
	s.launch()
	eventually(t, "the wait for Postgres to show", says("database_unreachable"))
}

func TestTheFirstStartShowsItsPasswordOnce(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_OAUTH_OWNER_TOKEN=")
	eventually(t, "the greeting", func() bool { return strings.Contains(s.log(), "Next:") })
	_, rest, _ := strings.Cut(s.log(), "Owner password: ")
	s.password, _, _ = strings.Cut(rest, "\n")
	s.stop()
	s.start()
	c := s.openAlpha()
	c.start(untilGo)
	if count := strings.Count(s.log(), s.password); count != 1 || !strings.Contains(s.log(), s.url+"/mcp") {
		t.Errorf("the password stands %d times in:\n%s", count, s.log())
	}
	s.alpha.alive()
	s.cli("password", "reset")
	if status, _, _ := c.post(rpc("ping", nil)); status != http.StatusUnauthorized {
		t.Errorf("after a new password the old grant got %d", status)
	}
	eventually(t, "its command to end", func() bool { return !s.alpha.alive() })
}

func TestCommandTextIsKeptOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	c.run("true UNASKED")
	s.cli("config", "set", "logging.shellCommands", "true")
	c.run("true ASKED-FOR")
	c.fails("read_files_failed", "read_files", readArgs("missing.txt"))
	var trail string
	eventually(t, "the audit trail", func() bool {
		trail = s.cli("audit", "--json")
		return strings.Contains(trail, "missing.txt")
	})
	for name, text := range map[string]string{"log": s.log(), "audit trail": trail} {
		if strings.Contains(text, "UNASKED") || strings.Count(text, "ASKED-FOR") != 1 {
			t.Errorf("the %s is:\n%s", name, text)
		}
	}
	if _, _, page := send(http.MethodGet, s.control+"/metrics", nil); !bytes.Contains(page, []byte(`devspace_tool_call_seconds_count{outcome="ok",tool="exec_command"} 2`)) {
		t.Errorf("the metrics are:\n%s", page)
	}
}

func TestEachLogSwitchAppliesToTheNextCall(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	use := func(name string) {
		statusOf(s.url + "/" + name + "?secret")
		statusOf(s.url + "/" + name + ".css")
		c.ok("apply_patch", addArgs(name, "x"))
	}
	use("usual")
	s.cli("config", "set", "logging.assets", "on")
	s.cli("config", "set", "logging.toolCalls", "off")
	use("assets")
	s.cli("config", "set", "logging.requests", "off")
	s.cli("config", "set", "logging.auditEvents", "off")
	use("quiet")
	s.stop()
	log := s.log()
	for text, want := range map[string]int{`"/usual"`: 1, "usual.css": 0, "assets.css": 1, "quiet": 0, "secret": 0, `"tool":"apply_patch"`: 1} {
		if got := strings.Count(log, text); got != want {
			t.Errorf("%s is logged %d times, not %d", text, got, want)
		}
	}
	if trail := s.cli("audit"); !strings.Contains(trail, "assets") || strings.Contains(trail, "quiet") {
		t.Errorf("the audit trail is:\n%s", trail)
	}
}

func TestAQuickTunnelsURLIsPrintedAndServed(t *testing.T) {
	t.Parallel()
	cloudflared := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"hostname": "quick.example"}`)
	}))
	defer cloudflared.Close()
	s := startServer(t, "DEVSPACE_TUNNEL_METRICS_URL="+cloudflared.URL)
	eventually(t, "the URL to be printed", func() bool { return strings.Contains(s.log(), "ChatGPT: https://quick.example/mcp") })
	_, _, body := send(http.MethodGet, s.url+"/.well-known/oauth-protected-resource/mcp", nil, "Host", "quick.example")
	if !bytes.Contains(body, []byte(`"https://quick.example/mcp"`)) {
		t.Errorf("the metadata is %s", body)
	}
}

func TestDoctorSeesTheRunnerWithAndWithoutAServer(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.openAlpha()
	s.alpha.write("AGENTS.md", strings.Repeat("Be brief.\n", 10_000))
	examine := func(texts ...string) {
		report := s.cli("doctor")
		for _, text := range append(texts, "runner local: git", s.alpha.path("AGENTS.md"), "1 live") {
			if !strings.Contains(report, text) {
				t.Errorf("no %q in:\n%s", text, report)
			}
		}
	}
	examine("Ready on port", "Not served at "+s.url)
	s.stop()
	examine("No server is running")
}
