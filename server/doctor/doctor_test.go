package doctor

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"devspace/db"
	"devspace/db/dbtest"
	"devspace/runner/api"
	"devspace/server/config"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func subject(t *testing.T, variables map[string]string) Subject {
	t.Helper()
	if variables["HOME"] == "" {
		variables["HOME"] = t.TempDir()
	}
	env := config.Vars(variables)
	settings, err := env.Load()
	check(t, err)
	return Subject{Env: env, Settings: settings, Runners: func(context.Context) []api.Finding { return healthy("git", "from the runner") }}
}

func want(t *testing.T, findings []api.Finding, name string, health api.Health, detail string) {
	t.Helper()
	found := false
	for _, f := range findings {
		found = found || f.Check == name && f.Health == health && strings.Contains(f.Detail, detail)
		if f.Health != api.Healthy && f.Remedy == "" {
			t.Errorf("no remedy: %+v", f)
		}
	}
	if !found {
		t.Errorf("no %s %s with %q in %+v", health, name, detail, findings)
	}
}

func TestANewInstallationIsToldWhatIsMissing(t *testing.T) {
	s := subject(t, map[string]string{})
	findings := Run(t.Context(), s)
	for _, name := range []string{"password", "roots", "server", "public url"} {
		want(t, findings, name, api.Warning, "")
	}
	want(t, findings, "git", api.Healthy, "from the runner")
	if written, _ := os.ReadDir(s.Env("HOME")); len(written) > 0 {
		t.Fatal(written)
	}
}

func TestFilesAndRoots(t *testing.T) {
	home := t.TempDir()
	s := subject(t, map[string]string{"HOME": home, "DEVSPACE_ALLOWED_ROOTS": "~/missing,~/file,~/link,/"})
	_, err := s.Env.EnsurePassword()
	auth := filepath.Join(s.Settings.ConfigDir, config.AuthFile)
	check(t, err, os.WriteFile(home+"/file", nil, 0o600), os.Symlink(home, home+"/link"))
	findings := Run(t.Context(), s)
	want(t, findings, "file modes", api.Healthy, "")
	want(t, findings, "password", api.Healthy, "")
	want(t, findings, "roots", api.Failing, "missing does not exist")
	want(t, findings, "roots", api.Failing, "file is not a folder")
	want(t, findings, "roots", api.Warning, "link takes in your whole home")
	want(t, findings, "roots", api.Warning, "whole file system")
	if warning := BroadRoot(home[:len(home)-1], home) + BroadRoot(home+"/code", home); warning != "" {
		t.Error(warning)
	}

	check(t, os.Chmod(auth, 0o640), os.WriteFile(auth, []byte("{"), 0),
		os.WriteFile(filepath.Join(s.Settings.ConfigDir, config.ConfigFile), []byte(`{"alowedRoots": [], "port": 81}`), 0o600))
	findings = Run(t.Context(), s)
	want(t, findings, "file modes", api.Failing, "auth.json is open")
	want(t, findings, "password", api.Failing, "line 1")
	want(t, findings, "settings", api.Warning, "alowedRoots")
	want(t, findings, "settings", api.Warning, "port is not in use yet")
}

func TestDatabaseAndBackups(t *testing.T) {
	s := subject(t, map[string]string{"DEVSPACE_DATABASE_URL": dbtest.URL(t)})
	database, err := db.Attach(t.Context(), db.Options{URL: s.Settings.DatabaseURL})
	check(t, err)
	defer database.Close()
	s.Pool = database.Pool
	path, err := db.NewBackupPath(s.Settings.StateDir, db.PreMigration)
	check(t, err, db.SaveFile(path, func(w io.Writer) error { return database.Backup(t.Context(), w) }),
		os.WriteFile(filepath.Join(filepath.Dir(path), db.PreMigration+"-2001.zip"), nil, 0o600))
	want(t, Run(t.Context(), s), "backups", api.Healthy, path)
	check(t, os.Truncate(path, 10))
	want(t, Run(t.Context(), s), "backups", api.Warning, "cut short")

	for offset, health := range map[int]api.Health{-1: api.Warning, 0: api.Healthy, 1: api.Failing} {
		_, err := s.Pool.Exec(t.Context(), `UPDATE schema_migrations SET version = $1`, db.LatestVersion()+offset)
		check(t, err)
		want(t, Run(t.Context(), s), "schema", health, "")
	}
	database.Close()
	want(t, Run(t.Context(), s), Postgres, api.Failing, "closed")
}

func TestAStateFolderThatTakesNoWriteFails(t *testing.T) {
	dir := t.TempDir()
	s := subject(t, map[string]string{"DEVSPACE_STATE_DIR": dir})
	if got := s.stateDisk(t.Context()); got[0].Health == api.Failing {
		t.Fatal(got)
	}
	// As with a quota, the disk has room and the write fails.
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 60 << 10, Max: limit.Max}))
	findings := Run(t.Context(), s)
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	want(t, findings, "disk", api.Failing, "Cannot write to "+dir+": file too large.")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Error(left)
	}
}

func TestADatabaseThatAnswersButHasNoRoomFails(t *testing.T) {
	s := subject(t, map[string]string{})
	s.Pool = dbtest.New(t)
	want(t, Run(t.Context(), s), "schema", api.Healthy, "")
	_, err := s.Pool.Exec(t.Context(), `
		CREATE FUNCTION no_room() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE EVENT TRIGGER no_room ON ddl_command_start EXECUTE FUNCTION no_room()`)
	check(t, err)
	want(t, Run(t.Context(), s), Postgres, api.Failing, "The database's disk is full")
}

func portOf(server *httptest.Server) string {
	return strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port)
}

func TestThePublicURLIsFollowedAsChatGPTWould(t *testing.T) {
	const resource, issuer = "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"
	for _, c := range []struct {
		path, body string
		status     int
		check      string
		health     api.Health
		detail     string
	}{
		{check: "public url", health: api.Healthy},
		{check: "panel", health: api.Healthy},
		{check: "server", health: api.Healthy},
		{"/readyz", "migrating", 503, "server", api.Failing, "migrating"},
		{"/readyz", "", 302, "public url", api.Failing, "302"},
		{resource, "<html>", 200, "public url", api.Failing, "not OAuth metadata"},
		{resource, `{"resource": "https://old.example/mcp"}`, 200, "public url", api.Failing, "old.example"},
		{issuer, `{"issuer": "https://old.example"}`, 200, "public url", api.Failing, "issuer"},
		{"/mcp", "", 401, "public url", api.Failing, "challenge"},
		{"/mcp", "", 200, "public url", api.Failing, "200"},
		{"/", "<title>DevSpace</title>", 200, "panel", api.Failing, ""},
		{"/metrics", "devspace_calls 1", 200, "panel", api.Failing, "/metrics"},
		{"/", "my blog", 200, "panel", api.Warning, "200"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch origin := "http://" + r.Host; r.URL.Path {
			case c.path:
				w.Header().Set("Location", "/")
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			case "/readyz":
			case resource:
				fmt.Fprintf(w, `{"resource": "https://tunnel.example/mcp", "authorization_servers": [%q]}`, origin)
			case issuer:
				fmt.Fprintf(w, `{"issuer": %q, "code_challenge_methods_supported": ["S256"]}`, origin)
			case "/mcp":
				w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="x"`)
				w.WriteHeader(http.StatusUnauthorized)
			default:
				http.NotFound(w, r)
			}
		}))
		s := subject(t, map[string]string{"HOST": "0.0.0.0", "PORT": portOf(server), "DEVSPACE_OAUTH_RESOURCE_URL": "https://tunnel.example/mcp"})
		s.Serving = true
		want(t, Run(t.Context(), s), c.check, c.health, c.detail)
		server.Close()
	}
}

func TestAskServerProvesThatItHasTheMasterKey(t *testing.T) {
	variables := map[string]string{config.MasterKeyVariable: strings.Repeat("k", 32)}
	secrets, err := subject(t, variables).Env.LoadSecrets()
	check(t, err)
	control := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != DiagnosticsPath || r.Header.Get("Authorization") != "Bearer "+hex.EncodeToString(secrets.Key("control")) {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `[{"check": "git", "health": "ok", "detail": "2.39"}]`)
	}))
	defer control.Close()
	variables["DEVSPACE_CONTROL_PORT"] = portOf(control)
	s := subject(t, variables)
	want(t, AskServer(t.Context(), s.Env, s.Settings), "git", api.Healthy, "2.39")
	variables[config.MasterKeyVariable] = strings.Repeat("x", 32)
	want(t, AskServer(t.Context(), s.Env, s.Settings), "runners", api.Failing, "401")
}
