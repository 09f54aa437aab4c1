package server

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"devspace/server/config"
)

func openConfig(t *testing.T, variables map[string]string) *config.Live {
	t.Helper()
	return openConfigWithLog(t, variables, io.Discard)
}

func openConfigWithLog(t *testing.T, variables map[string]string, log io.Writer) *config.Live {
	t.Helper()
	all := map[string]string{"HOME": t.TempDir(), config.PasswordVariable: password}
	maps.Copy(all, variables)
	cfg, err := config.Vars(all).Open(log)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func TestOAuthGetsTheSettings(t *testing.T) {
	app := &App{config: openConfig(t, map[string]string{"DEVSPACE_PUBLIC_BASE_URL": "https://a.example",
		"DEVSPACE_TRUST_PROXY": "1"})}
	c := app.oauthConfig()
	equal(t, fmt.Sprintln(c.Origin, c.Resource, c.AccessTokenTTL, c.RefreshTokenTTL, c.RefreshGrace,
		c.RedirectHosts, c.TrustProxy),
		"https://a.example https://a.example/mcp 1h0m0s 720h0m0s 2m0s [chatgpt.com localhost 127.0.0.1 ::1] true\n")
	equal(t, c.Epoch, app.config.Secrets().Epoch)

	app.config = openConfig(t, map[string]string{config.PasswordVariable: ""})
	equal(t, app.oauthConfig().Epoch, "")
}

func TestHostsAndOrigins(t *testing.T) {
	settings := openConfig(t, map[string]string{
		"DEVSPACE_PUBLIC_BASE_URL": "https://devspace.example.com", "DEVSPACE_ALLOWED_HOSTS": "extra.example.com",
		"DEVSPACE_RUNNER_LINK_HOST": "server",
	}).Settings
	ok := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	public, control := knownHostOnly(settings, ownOriginOnly(settings, ok)), localOnly(settings, ok)
	for _, c := range []struct {
		handler             http.Handler
		path, header, value string
		status              int
	}{
		{public, "/mcp", "Host", "DevSpace.example.com", 200},
		{public, "/mcp", "Host", "extra.example.com:443", 200},
		{public, "/mcp", "Host", "localhost:1", 200},
		{public, "/mcp", "Host", "[::1]:1", 200},
		{public, "/mcp", "Host", "devspace.example.com.evil.example", 403},
		{public, "/mcp", "Host", "server", 403},
		{public, "/mcp", "Host", "", 403},
		{public, "/mcp", "Host", "localhost.evil.example", 403},
		{public, "/mcp", "Origin", "https://devspace.example.com", 200},
		{public, "/mcp", "Origin", "https://chatgpt.com", 200},
		{public, "/mcp", "Origin", "http://chatgpt.com", 403},
		{public, "/mcp", "Origin", "https://chatgpt.com.evil.example", 403},
		{public, "/mcp", "Origin", "null", 403},
		{control, "/healthz", "Host", "localhost", 200},
		{control, "/healthz", "Host", "devspace.example.com", 403},
		{control, "/metrics", "Host", "server:7677", 403},
		{control, "/runner", "Host", "server:7677", 200},
		{control, "/runner", "X-Forwarded-For", "127.0.0.1", 403},
		{control, "/healthz", "Forwarded", "", 403},
	} {
		request, response := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+c.path, nil), httptest.NewRecorder()
		if request.Header.Set(c.header, c.value); c.header == "Host" {
			request.Host = c.value
		}
		if c.handler.ServeHTTP(response, request); response.Code != c.status {
			t.Errorf("%s with %s: %s got %d, want %d", c.path, c.header, c.value, response.Code, c.status)
		}
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	taken := httptest.NewServer(nil)
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Listener.Addr().String())
	_, err := Listen(openConfig(t, map[string]string{"DEVSPACE_CONTROL_PORT": port}), false, func() {})
	contains(t, fmt.Sprint(err), "DEVSPACE_CONTROL_HOST and DEVSPACE_CONTROL_PORT")
	_, err = Listen(openConfig(t, map[string]string{"PORT": port, "DEVSPACE_CONTROL_PORT": freePort()}), true, func() {})
	contains(t, fmt.Sprint(err), "check HOST and PORT")
}

type lineChannel chan string

func (c lineChannel) Write(line []byte) (int, error) {
	c <- string(line)
	return len(line), nil
}

func TestAWebsocketIsLoggedAsSwitchingProtocols(t *testing.T) {
	lines := make(lineChannel, 1)
	upgrade := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			_ = conn.Close()
		}
	})
	server := httptest.NewServer(logRequests(openConfig(t, nil).Settings, slog.New(slog.NewTextHandler(lines, nil)), upgrade))
	defer server.Close()
	conn, _, err := websocket.DefaultDialer.Dial("ws://"+server.Listener.Addr().String()+"/live?secret", nil)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	contains(t, <-lines, "method=GET path=/live status=101 ")
}
