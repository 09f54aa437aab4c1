package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/dbtest"
	"devspace/db/store"
	"devspace/server/audit"
	"devspace/server/config"
)

// testOwner is a person at the command line, in a new home folder that holds code/.
type testOwner struct {
	*testing.T
	home  string
	stdin string
}

func newOwner(t *testing.T) testOwner {
	o := testOwner{T: t, home: t.TempDir()}
	for _, f := range append([]config.Field{{Variable: config.PasswordVariable}, {Variable: config.MasterKeyVariable}}, config.Fields...) {
		t.Setenv(f.Variable, "")
	}
	t.Setenv("HOME", o.home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Chdir(o.home)
	o.fakeProgram("tailscale", "exit 1") // the machine's own may be on a tailnet
	o.check(os.Mkdir("code", 0o700))
	return o
}

func (o testOwner) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o testOwner) piping(stdin string) testOwner { o.stdin = stdin; return o }

func (o testOwner) try(line string) (stdout, stderr string, err error) {
	var out, remarks bytes.Buffer
	root := rootCommand()
	root.SetArgs(strings.Fields(line))
	root.SetIn(strings.NewReader(o.stdin))
	root.SetOut(&out)
	root.SetErr(&remarks)
	err = execute(o.Context(), root)
	return out.String(), remarks.String(), err
}

// runs gives standard output, after checking that each text was printed somewhere.
func (o testOwner) runs(line string, texts ...string) string {
	o.Helper()
	stdout, stderr, err := o.try(line)
	o.check(err)
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			o.Fatalf("%s: no %q in\n%s%s", line, text, stdout, stderr)
		}
	}
	return stdout
}

func (o testOwner) fails(line, text string) {
	o.Helper()
	if stdout, _, err := o.try(line); err == nil || !strings.Contains(err.Error()+stdout, text) {
		o.Fatalf("%s: want a failure with %q, got %v\n%s", line, text, err, stdout)
	}
}

func (o testOwner) hasPassword(password string) bool {
	secrets, err := config.Process.LoadSecrets()
	o.check(err)
	ok, err := secrets.CheckPassword(o.Context(), password)
	o.check(err)
	return ok
}

func shownPassword(output string) string {
	return strings.TrimPrefix(regexp.MustCompile(`now\): \S+`).FindString(output), "now): ")
}

// useDatabase points the commands at a database with three grants and a Task.
func (o testOwner) useDatabase() *pgxpool.Pool {
	pool := dbtest.New(o)
	o.Setenv("DEVSPACE_DATABASE_URL", pool.Config().ConnString())
	_, err := pool.Exec(o.Context(), `
		INSERT INTO projects (ref, runner, path) VALUES ('p', 'laptop', '/code/app');
		INSERT INTO oauth_clients (id, name, redirect_uris) VALUES ('c', 'ChatGPT', '{}');
		INSERT INTO grants (id, scopes, project_refs, client_id, redeemed, expires_at)
			SELECT (start || '000000-0000-0000-0000-000000000000')::uuid, '{project:read}', '{p}', 'c', true, now() + '1 day' FROM unnest('{a1,a2,b1}'::text[]) start;
		INSERT INTO tasks (ref, project_ref, title, progress, status, version) VALUES ('t', 'p', 'Half done', '', 'resumable', 1)`)
	o.check(err)
	return pool
}

func TestAMistypedCommandFails(t *testing.T) {
	o := newOwner(t)
	for line, text := range map[string]string{
		"confg": "config", "config sett": "sett", "grants revoke": "--all", "audit --limit 0": "--limit", "audit --since soon": "soon",
		"audit --nope": "--help", "init": "--root", "config set prot 1": "no such setting", "config get databaseUrl": "secret",
		"config add port 1": "not a list", "config set --runner x sandbox.mode host": "--project", "backup": "no database",
		"restore missing.zip": "missing.zip", "restore -": "not a DevSpace backup",
		"runner --root=~/code": "not paired", "runner --root=": "--root is empty", "runner --root gone": "does not exist",
	} {
		o.fails(line, text)
	}
	o.runs("version", version)
	o.runs("__complete config set sandbox.m", "sandbox.mode")
	o.runs("__complete config set widgets c", "changes")
}

func TestHelpFailsForAnUnknownName(t *testing.T) {
	o := newOwner(t)
	for line, parent := range map[string]string{
		"help nope": "devspace", "nope --help": "devspace", "help config nope": "devspace config",
		"config nope --help": "devspace config", "runner -h=true nope": "devspace runner",
		"help runner pair nope": "devspace runner pair", "completion nope": "devspace completion",
	} {
		o.fails(line, `unknown command "nope" for "`+parent+`"`)
	}
	o.fails("help confg", "config")
	o.runs("help", "Available Commands")
	o.runs("help runner install", "--root", "--help")
	o.runs("config --help", "Available Commands")
	o.runs("config set port --help", "devspace config set")
	o.runs("__complete help runner ins", "install")
}

func TestInitFromAScript(t *testing.T) {
	o := newOwner(t)
	o.fails("init --root missing", "does not exist")
	o.fails("init --root code --public-url http://example.com", "https")
	o.piping("short").fails("init --root code --password-stdin", "16 characters")
	password := shownPassword(o.runs("init --root code --public-url https://example.com/mcp --port 8000", "https://example.com/mcp\n"))
	o.runs("config get", `"publicBaseUrl": "https://example.com"`, `"controlPort": 8001`, filepath.Join(o.home, "code"))

	if again := o.runs("init --root ~ --root /", "whole home", "whole file system"); shownPassword(again) != "" || !o.hasPassword(password) {
		t.Fatal("the password should stay")
	}
	o.runs("config get port", "8000")
}

// types runs init on a terminal, and answers each question once it appears.
func (o testOwner) types(dialogue ...string) error {
	keyboard, terminal, err := pty.Open()
	o.check(err)
	defer keyboard.Close()
	root := rootCommand()
	root.SetArgs([]string{"init"})
	root.SetIn(terminal)
	root.SetOut(terminal)
	root.SetErr(terminal)
	done := make(chan error, 1)
	go func() { done <- root.Execute(); terminal.Close() }()
	for step := range slices.Chunk(dialogue, 2) {
		for screen, b := "", make([]byte, 1); !strings.Contains(screen, step[0]); screen += string(b) {
			if _, err := keyboard.Read(b); err != nil {
				o.Fatalf("no %q in %q", step[0], screen)
			}
		}
		_, err := io.WriteString(keyboard, step[1]+"\r")
		o.check(err)
	}
	if rest, _ := io.ReadAll(keyboard); strings.Contains(string(rest), "horse") {
		o.Fatal("the password was shown")
	}
	return <-done
}

func TestInitOnATerminal(t *testing.T) {
	o := newOwner(t)
	if err := o.types("Roots", "code", "Port", "\x03"); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Fatal(err)
	}
	o.runs("config get allowedRoots", "[]")
	const password = "correct horse battery"
	o.check(o.types("Roots", "missing", "does not exist", "~", "anyway?", "", "narrower", "~/code", "Port", "0", "whole number", "",
		"Public URL", "https://example.com/mcp", "generate one", "short", "16 characters", password, "Once more", password))
	o.runs("config get", `"https://example.com"`, `"port": 7676`, filepath.Join(o.home, "code"))
	if !o.hasPassword(password) {
		t.Fatal("the password was not stored")
	}
}

func TestChangingSettings(t *testing.T) {
	o := newOwner(t)
	o.check(os.Mkdir("a,b", 0o700))
	o.runs("config set allowedRoots code,gone", "gone does not exist")
	o.runs("config add allowedRoots a,b code")
	o.runs("config remove allowedRoots ~/gone")
	o.fails("config remove allowedRoots gone", "does not hold")
	var roots []string
	if o.check(json.Unmarshal([]byte(o.runs("config get allowedRoots")), &roots)); !slices.Equal(roots, []string{o.home + "/code", o.home + "/a,b"}) {
		t.Fatal(roots)
	}
	o.runs("config add oauth.allowedRedirectHosts claude.ai")
	o.runs("config get oauth", "chatgpt.com", "claude.ai")

	o.runs("config set --project code sandbox.mode container")
	o.runs("config get projects", `"mode": "container"`, o.home+"/code")
	o.runs("config get sandbox.mode", "host")
	o.runs("config unset --project code sandbox")
	o.runs("config get projects", "[]")

	t.Setenv("PORT", "9000")
	t.Setenv("DEVSPACE_RUNNER_TOKEN", "hunter2")
	o.runs("config set port 8000", "PORT is set")
	o.runs("config set databaseUrl postgres://u:hunter2@db/x")
	if shown := o.runs("config get", `"port": 9000`); strings.Contains(shown, "hunter2") {
		t.Fatal(shown)
	}
}

func TestASettingIsSavedWhileTheServersPostgresIsDown(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: waits for a timeout")
	}
	o := newOwner(t)
	state := filepath.Join(o.home, "state")
	o.check(os.Mkdir(state, 0o700))
	t.Setenv("DEVSPACE_STATE_DIR", state)
	for _, name := range []string{"server.lock", "postgres.lock"} { // as a server holds them
		lock := flock.New(filepath.Join(state, name))
		o.check(lock.Lock())
		defer lock.Close()
	}
	o.runs("config set widgets off", "is saved, but is not in the audit trail")
	o.runs("config get widgets", "off")
}

func TestRevokingGrants(t *testing.T) {
	o := newOwner(t)
	o.useDatabase()
	o.fails("grants revoke b1 a", "2 live grants")
	o.runs("grants list", "b1000000", "laptop:/code/app", "ChatGPT")
	o.runs("grants revoke B1 b10")
	o.fails("grants revoke b1", "0 live grants")
	o.runs("audit --grant b1", "grant_ended")
	o.runs("grants revoke --all", "revoked: 2")
	o.runs("audit --grant a2 --tool grant_ended", "revoked on the command line")
	o.runs("grants list --json", "[]")
}

func TestAPasswordResetEndsEveryGrant(t *testing.T) {
	o := newOwner(t)
	o.piping("correct horse battery\r\n").runs("password reset --stdin")
	o.useDatabase()
	o.piping("correct horse battery").runs("password reset --stdin", "already")
	o.runs("grants list", "a1000000")
	if password := shownPassword(o.runs("password reset")); !o.hasPassword(password) || o.hasPassword("correct horse battery") {
		t.Fatal("the password did not change")
	}
	o.runs("grants list", "No grants")
	o.runs("audit --grant a1 --tool grant_ended", "the Owner password changed")
	t.Setenv(config.PasswordVariable, "from the environment")
	o.fails("password reset", config.PasswordVariable)
}

func TestTheAuditTrailCannotSteerTheTerminal(t *testing.T) {
	o := newOwner(t)
	queries := store.New(o.useDatabase())
	o.check(audit.Insert(t.Context(), queries, audit.Entry{Event: "apply_patch", Paths: []string{"файл\x1b[2J\n\u202e"}, Duration: time.Second}))
	o.check(audit.Insert(t.Context(), queries, audit.Entry{Event: "read_files", Time: time.Now().AddDate(0, 0, -3)}))
	o.runs("audit", `файл\x1b[2J\n\u202e`)
	o.runs("audit --json --tool apply_patch", `"durationMs": 1000`)
	for since, count := range map[string]int{"2d": 1, "90h": 2, "2001-01-01": 2, "2999-01-01T00:00:00Z": 0} {
		if got := o.runs("audit --json --since " + since); strings.Count(got, `"event"`) != count {
			t.Errorf("--since %s: %s", since, got)
		}
	}
}

func TestTheAuditTrailFindsAProjectThroughALink(t *testing.T) {
	o := newOwner(t)
	project, err := filepath.EvalSymlinks(filepath.Join(o.home, "code"))
	o.check(errors.Join(err, os.Symlink("code", "link")))
	o.check(audit.Insert(t.Context(), store.New(o.useDatabase()), audit.Entry{Event: "apply_patch", Project: project}))
	o.runs("audit --project link", "apply_patch")
	o.runs("audit --project elsewhere", "No entries")
}

func TestABackupMovesToAPrivatePostgres(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: starts a Postgres of its own")
	}
	o := newOwner(t)
	o.useDatabase()
	grants := o.runs("grants list --json", "a1000000")
	piped := o.runs("backup -", "master key")
	file := strings.TrimSpace(o.runs("backup code"))
	o.fails("backup "+file, "already exists")

	t.Setenv("DEVSPACE_DATABASE_URL", "")
	o.piping(piped).runs("restore -")
	o.runs("grants revoke --all")
	o.runs("restore "+file, "pre-restore")
	o.runs("grants list --json", grants)
	o.check(withDatabase(t.Context(), func(_ *config.Settings, pool *pgxpool.Pool) error {
		return pool.QueryRow(t.Context(), `SELECT FROM tasks WHERE title = 'Half done'`).Scan()
	}))
}

func TestDoctorFailsOnABadSetting(t *testing.T) {
	o := newOwner(t)
	t.Setenv("DEVSPACE_LOG_REQUESTS", "maybe")
	o.fails("doctor", "DEVSPACE_LOG_REQUESTS")
	o.fails("doctor --json", `"health": "failed"`)
}
