package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devspace/runner/api/disk"
	"devspace/runner/link"
	"devspace/server/config"
)

// useControlPort starts a mock server that knows the tokens "good", and "attached" for a name that is in use.
func (o testOwner) useControlPort() *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Authorization") {
		case "Bearer good":
			_, _ = link.Accept(w, r)
		case "Bearer attached":
			w.WriteHeader(http.StatusConflict)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	o.Cleanup(server.Close)
	o.Setenv("DEVSPACE_SERVER_URL", server.URL)
	o.Setenv("DOCKER_HOST", "unix://"+o.home+"/no-engine")
	return server
}

func (o testOwner) withToken(token string) *config.Live {
	o.Setenv("DEVSPACE_RUNNER_TOKEN", token)
	cfg, err := config.Process.OpenSettings(io.Discard)
	o.check(err)
	return cfg
}

func TestInstallChecksThePairingFirstAndTheAttachmentLast(t *testing.T) {
	o := newOwner(t)
	server := o.useControlPort()
	settings := o.withToken("").Settings()
	service := loginService{
		path: filepath.Join(o.home, "unit"), log: "the log",
		render: func(argv, environment []string) string { return systemdUnit(runnerService, argv, environment) },
		stop:   [][]string{{"touch", "stopped"}}, start: [][]string{{"touch", attachedMarker(settings)}},
	}
	install := func(ctx context.Context, token, failure, remembered string) {
		t.Helper()
		_ = os.Remove("stopped")
		_, err := service.installRunner(ctx, o.withToken(token), runnerFlags{roots: []string{"code"}})
		if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
			t.Fatalf("with the token %q: got %v, want %q", token, err, failure)
		}
		if last, err := rememberedPairing(settings); last.Token != remembered {
			t.Fatalf("with the token %q: remembered %q (%v), want %q", token, last.Token, err, remembered)
		}
		if _, err := os.Stat("stopped"); err == nil && token != "" && token != remembered {
			t.Fatalf("the token %q stopped the installed runner", token)
		}
	}
	install(t.Context(), "typo", "refused this runner's token", "")
	install(t.Context(), "good", "", "good")
	install(t.Context(), "typo", "unset DEVSPACE_RUNNER_TOKEN", "good")

	service.start = nil // the marker is now an earlier runner's
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	install(ctx, "attached", "has not attached", "attached")
	server.Close()
	install(t.Context(), "good", "nothing was installed", "attached")
	install(t.Context(), "", "", "attached") // the remembered pairing needs no running server
}

func TestTheServiceDialsTheServerThatInstallChecked(t *testing.T) {
	for server, want := range map[string]int{"": 1, "http://127.0.0.1:2": 0} {
		got, _ := runnerEnvironment([]string{"DEVSPACE_SERVER_URL=http://127.0.0.1:1"}, runnerFlags{server: server})
		if len(got) != want {
			t.Errorf("with --server %q the service gets %q", server, got)
		}
	}
}

func TestADamagedPairingMattersOnlyWithoutAToken(t *testing.T) {
	o := newOwner(t)
	o.useControlPort()
	for _, content := range []string{"", `{"token": "go`, "\x00\x00", "[]"} {
		o.check(disk.WriteFile(pairingPath(o.withToken("").Settings()), []byte(content), 0o600))
		o.fails("runner --root code", "pairing.json is empty or damaged")
		if got, err := currentPairing(t.Context(), o.withToken("good"), ""); err != nil || got.Token != "good" {
			t.Errorf("over %q: got %+v, %v", content, got, err)
		}
	}
}

func TestAStartWithATokenFileKeepsTheRememberedToken(t *testing.T) {
	o := newOwner(t)
	settings := o.withToken("").Settings()
	o.check(pairing{Server: "http://127.0.0.1:1", Token: "good"}.remember(settings))
	o.check(pairing{Server: "http://127.0.0.1:1"}.remember(settings))
	if last, err := rememberedPairing(settings); last.Token != "good" {
		t.Errorf("got %+v, %v", last, err)
	}
}
