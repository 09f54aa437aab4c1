package tunnel

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"devspace/server/config"
)

// These tests run against a mock of the tailscale command, with the fields that its source declares.
const (
	funnelHost = "desk.tail1.ts.net"
	working    = `{"BackendState": "Running", "CertDomains": ["` + funnelHost + `"],
		"Self": {"DNSName": "Desk.tail1.ts.net.", "Online": true, "CapMap": {"funnel": null, "https": null}}}`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mockTailscale(t *testing.T, status, served string) {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\ncase $1 in funnel) echo '%s' ;; *) echo '%s' ;; esac\n", served, status)
	must(t, os.WriteFile(filepath.Join(dir, "tailscale"), []byte(script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func TestDoctorSaysWhyFunnelDoesNotWork(t *testing.T) {
	const published = `{"Web": {"` + funnelHost + `:443": {"Handlers": {"/": {"Proxy": "http://127.0.0.1:7676"}}}},
		"AllowFunnel": {"` + funnelHost + `:443": true}}`
	changed := func(text, old, updated string) string { return strings.ReplaceAll(text, old, updated) }
	settings := &config.Settings{PublicBaseURL: "https://" + funnelHost, Port: 7676}
	for _, c := range []struct{ status, served, want string }{
		{working, published, "ok Funnel sends"},
		{working, `{"Foreground": {"session": ` + published + `}}`, "ok Funnel sends"},
		{working, "{}", "tailscale funnel --bg 7676"},
		{working, changed(published, "true", "false"), "only your tailnet"},
		{working, changed(published, `"/"`, `"/mcp"`), "failed Funnel does not send"},
		{working, changed(published, "7676", "7677"), "failed Funnel does not send"},
		{changed(working, "Desk", "other"), published, "publicBaseUrl https://other.tail1.ts.net"},
		{changed(working, `"funnel"`, `"ssh"`), published, "node attribute"},
		{changed(working, "CertDomains", "Other"), published, "HTTPS certificates"},
		{changed(working, "true", "false"), published, "not connected"},
		{`{"BackendState": "NeedsLogin", "Self": null}`, published, "tailscale up"},
		{"no JSON", published, "Start Tailscale"},
	} {
		mockTailscale(t, c.status, c.served)
		if got := fmt.Sprint(CheckFunnel(t.Context(), settings)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %q", got, c.want)
		}
	}
	if got := CheckFunnel(t.Context(), &config.Settings{PublicBaseURL: "https://example.com"}); got != nil {
		t.Errorf("with another tunnel: %v", got)
	}
}

func TestTheServerLearnsItsNameFromTheFunnelService(t *testing.T) {
	dir := t.TempDir()
	statusFile, serveFile := filepath.Join(dir, "status.json"), filepath.Join(dir, "funnel", "serve.json")
	live, err := config.Vars(map[string]string{"HOME": dir, "DEVSPACE_FUNNEL_STATUS_FILE": statusFile}).OpenSettings(io.Discard)
	must(t, err)
	f := follower{live: live}
	want := func(polls int, status Status, origin string) {
		t.Helper()
		var got Status
		for range polls {
			got = f.update(currentState(t.Context(), live.Settings()))
		}
		if got != status || live.Settings().Origin() != origin {
			t.Fatalf("got %s, want %s", statusLine(got, live.Settings().Origin()), statusLine(status, origin))
		}
	}
	want(1, 0, loopback)

	mockTailscale(t, working, "")
	service := exec.Command("sh", "../../images/funnel-entrypoint", "sleep", "60")
	service.Env = append(os.Environ(), "TS_SOCKET=unused", "TS_SERVE_CONFIG="+serveFile,
		"FUNNEL_TARGET=http://server:7676", "FUNNEL_STATUS_FILE="+statusFile)
	service.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, service.Start())
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, running := funnelService(live.Settings()); running {
			break
		}
	}
	must(t, syscall.Kill(-service.Process.Pid, syscall.SIGKILL))
	_ = service.Wait()
	want(1, Up, "https://"+funnelHost)
	written, err := os.ReadFile(serveFile)
	must(t, err)
	var served serveConfig
	if must(t, json.Unmarshal(written, &served)); !served.publishes("${TS_CERT_DOMAIN}:443", 7676) {
		t.Errorf("the service publishes %s", written)
	}

	// While Tailscale has no name, the origin stays, and with it the grants.
	must(t, os.WriteFile(statusFile, []byte(`{"BackendState": "NeedsLogin"}`), 0o600))
	want(pollsBeforeWarning, NotConnected, "https://"+funnelHost)
	if problem := FunnelProblem(live.Settings()); problem == nil || !strings.Contains(problem.Remedy, "TS_AUTHKEY") {
		t.Errorf("the problem is %v", problem)
	}
	must(t, os.WriteFile(statusFile, []byte(working), 0o600))
	must(t, os.Chtimes(statusFile, time.Time{}, time.Now().Add(-2*statusFileLife)))
	want(pollsBeforeWarning, Absent, loopback)
}
