package e2e

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devspace/oauth/oauthtest"
	"devspace/server/browsertest"
)

// useFakeServiceManager gives the server a home of its own, and a systemctl and launchctl that only note their calls.
func (s *server) useFakeServiceManager() (calls func() string) {
	tools := newFolder(s.t, s.home, "bin")
	for _, manager := range []string{"systemctl", "launchctl"} {
		tools.write(manager, "#!/bin/sh\necho \"$@\" >> "+tools.path("calls")+"\n")
		must(s.t, os.Chmod(tools.path(manager), 0o755))
	}
	s.env = append(s.env, "HOME="+s.home, "XDG_CONFIG_HOME=", "PATH="+tools.dir+":"+os.Getenv("PATH"))
	return func() string { return tools.read("calls") }
}

func (s *server) cliFails(want string, args ...string) {
	s.t.Helper()
	if _, err := s.try(args...); err == nil || !strings.Contains(err.Error(), want) {
		s.t.Fatalf("want a failure with %q, got %v", want, err)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestTheServerAsAService(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	calls := s.useFakeServiceManager()
	s.cliFails("no server is running", "status")
	s.cliFails("DEVSPACE_DATABASE_URL is a secret", "service", "install")
	s.cli("config", "set", "databaseUrl", s.setting("DEVSPACE_DATABASE_URL"))
	s.env = append(s.env, "DEVSPACE_DATABASE_URL=", "DEVSPACE_OAUTH_OWNER_TOKEN=")

	var output bytes.Buffer
	install := s.command("service", "install")
	install.Stdout, install.Stderr = &output, os.Stderr
	installed := make(chan error, 1)
	go func() { installed <- install.Run() }()
	// The test starts the server in the service manager's place.
	eventually(t, "the service to be started", func() bool {
		return strings.Contains(calls(), "enable --now") || strings.Contains(calls(), "bootstrap") || len(installed) > 0
	})
	s.start()
	must(t, <-installed)
	said := output.String()
	_, s.password, _ = strings.Cut(strings.SplitN(said, "\n", 2)[0], "now): ")
	_, rest, _ := strings.Cut(said, "at each login (")
	path, _, _ := strings.Cut(rest, ")")
	unit, err := os.ReadFile(path)
	must(t, err)
	wantAll(t, string(unit), "serve", filepath.Join(s.home, "bin"), s.root, "PORT")
	if strings.Contains(string(unit)+s.log(), s.password) {
		t.Errorf("the password %q is in the service's file or log", s.password)
	}

	c := s.openAlpha()
	c.save("Tidy \x1b[2Jup", "Started.")
	c.start("sleep 600")
	s.cli("runner", "pair", "laptop")
	wantAll(t, s.cli("status"), s.url+"/mcp", "local, laptop (not attached)", "Live chats:  1", `Tidy \x1b[2Jup (commands running: 1)`)
	if status := statusOf(s.control + "/status"); status != 401 {
		t.Errorf("without the key, the status is answered with %d", status)
	}
	wantAll(t, s.cli("stop"), "has stopped", "ctl ")
	if statusOf(s.url+"/healthz") != 0 {
		t.Error("the port is still open")
	}
	if <-s.exited; !s.cmd.ProcessState.Success() {
		t.Errorf("a service manager would restart a server that ends with %s", s.cmd.ProcessState)
	}
	wantAll(t, s.cli("stop")+s.cli("audit"), "No server is running", "server_stopped")
	s.cli("service", "uninstall")
	s.cliFails("no server is installed", "service", "uninstall")
}

func TestStopEndsAServerThatWaitsForItsDatabase(t *testing.T) {
	t.Parallel()
	for how, stop := range map[string]func(*server){
		"devspace stop": func(s *server) { s.cli("stop") },
		"Ctrl-C":        func(s *server) { must(t, s.cmd.Process.Signal(os.Interrupt)) },
	} {
		s := newServer(t, "DEVSPACE_DATABASE_URL=postgres:///none?host="+scratch(t))
		s.useFakeServiceManager()
		s.launch()
		eventually(t, "the status to name the cause", func() bool {
			_, err := s.try("status")
			return strings.Contains(err.Error(), "database_unreachable")
		})
		stop(s)
		if <-s.exited; !s.cmd.ProcessState.Success() {
			t.Errorf("after %s, it ended with %s", how, s.cmd.ProcessState)
		}
	}
}

func TestUninstallKeepsTheUsersWork(t *testing.T) {
	t.Parallel()
	s := newServer(t, "DEVSPACE_DATABASE_URL=")
	s.useFakeServiceManager()
	s.start()
	s.alpha.write("a", "1\n")
	s.alpha.commitAll()
	g, dirs := s.approve(t, []string{"alpha"}), map[string]string{}
	for name, command := range map[string]string{
		"untouched": "true", "dirty": "echo work > new", "lost": "true", "cut off": "rm .git",
		"detached": "git checkout -q --detach && git -c user.name=T -c user.email=t@example.com commit -qm Kept --allow-empty",
	} {
		c := g.chat()
		c.openWorktree("alpha")
		dirs[name] = strings.TrimSpace(c.run("pwd && " + command))
	}
	must(t, os.RemoveAll(dirs["lost"]))
	home := folder{t, s.home}
	home.write("state/notes", "mine")
	home.write("state/runner/main.go", "a Project with the name of a runner's folder")
	home.write("config/skills/x/SKILL.md", "mine")
	backup := strings.TrimSpace(s.cli("backup"))

	removed, kept, _ := strings.Cut(s.cli("uninstall"), "It keeps:")
	wantAll(t, removed, dirs["untouched"], dirs["detached"], "the running server", "state/postgres", "auth.json")
	wantAll(t, kept, dirs["dirty"], dirs["lost"], dirs["cut off"], backup, "Nothing was removed")
	if !s.running() || strings.Count(s.alpha.git("worktree", "list"), "locked") != len(dirs) {
		t.Fatal("the preview changed something")
	}

	wantAll(t, s.cli("uninstall", "--yes"), "is uninstalled")
	if list := s.alpha.git("worktree", "list"); strings.Contains(list, "locked") || strings.Count(list, "\n") != 4 {
		t.Errorf("the worktrees are:\n%s", list)
	}
	if branches := s.alpha.git("branch", "-v", "--list", "devspace/*"); strings.Count(branches, "\n") != len(dirs) ||
		!strings.Contains(branches, "Kept") {
		t.Errorf("the branches are:\n%s", branches)
	}
	wantAll(t, folder{t, dirs["dirty"]}.git("status", "--short"), "?? new")
	left, err := exec.Command("find", home.path("state"), home.path("config"), "-type", "f", "-not", "-path", "*/worktrees/*-*").Output()
	must(t, err)
	if wantAll(t, string(left), "notes", "main.go", "SKILL.md", backup); strings.Count(string(left), "\n") != 4 {
		t.Errorf("these files are left:\n%s", left)
	}
	wantAll(t, s.cli("uninstall"), "Nothing of DevSpace's is left")
}

func TestUninstallUnlocksTheWorktreesOfADeletedStateFolder(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.useFakeServiceManager()
	s.alpha.write("a", "1\n")
	s.alpha.commitAll()
	s.approve(t, []string{"alpha"}).chat().openWorktree("alpha")
	s.stop()
	must(t, os.RemoveAll(s.setting("DEVSPACE_STATE_DIR")))
	wantAll(t, s.cli("uninstall", "--yes"), "drop it yourself")
	if list := s.alpha.git("worktree", "list"); strings.Contains(list, "locked") || !strings.Contains(list, "prunable") {
		t.Errorf("the worktrees are:\n%s", list)
	}
}

func TestUninstallCanBeRepeatedOnceARepositoryIsBack(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.useFakeServiceManager()
	s.alpha.write("a", "1\n")
	s.alpha.commitAll()
	s.approve(t, []string{"alpha"}).chat().openWorktree("alpha")
	s.stop()
	away := filepath.Join(s.home, "unmounted")
	must(t, os.Rename(s.alpha.dir, away))
	wantAll(t, s.cli("uninstall", "--yes"), "may still be locked")
	must(t, os.Rename(away, s.alpha.dir))
	s.cli("uninstall", "--yes")
	if list := s.alpha.git("worktree", "list"); strings.Count(list, "\n") != 1 {
		t.Errorf("the worktrees are:\n%s", list)
	}
}

const originalClient = "devspace-00000000-0000-4000-8000-000000000001"

// writeOriginal puts a database of the original DevSpace in the state folder, with one Task of alpha's.
func (s *server) writeOriginal() string {
	return writeOriginalIn(s.t, filepath.Join(s.home, "state"), s.alpha.dir)
}

func writeOriginalIn(t testing.TB, dir, project string) string {
	const when = "'2026-08-01T10:00:00.000Z'"
	file := filepath.Join(dir, "devspace.sqlite")
	must(t, exec.Command("sqlite3", file, `CREATE TABLE devspace_schema_migrations AS SELECT 25 version;
		CREATE TABLE project_handoffs AS SELECT '1' handoff_id, 'a' project_fingerprint, 'Old' title, 'Half done' progress,
			'resumable' status, 3 revision, `+when+` updated_at;
		CREATE TABLE project_executions AS SELECT 'a' project_fingerprint, '`+project+`' canonical_source_root;
		CREATE TABLE oauth_clients AS SELECT '`+originalClient+`' client_id, '{"redirect_uris":["`+oauthtest.Callback+`"]}' client_json, 1 issued_at;
		CREATE TABLE oauth_grants AS SELECT client_id FROM oauth_clients;
		CREATE TABLE audit_events AS SELECT 1 id, `+when+` ts, 'e' event, '' tool, '' error_code, '' details_json`).Run())
	return file
}

func TestAnImportedClientResumesAnImportedTask(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	file := s.writeOriginal()
	wantAll(t, s.cli("doctor"), "devspace import "+file)
	s.cliFails(`["local"]`, "import", file, "--runner", "laptop")
	wantAll(t, s.cli("import", file), "Tasks: 1 imported", s.alpha.dir, "Connect again")
	wantAll(t, s.cli("doctor"), "was imported")
	s.cli("restore", strings.TrimSpace(s.cli("backup")))
	trail := s.cli("audit", "--json")
	if wantAll(t, trail, "2026-08-01"); strings.Count(trail, "Tasks: 1, clients: 1, audit entries: 1") != 1 {
		t.Errorf("the import should have one entry: %s", trail)
	}

	g := &grant{t: t, url: s.url, oauth: oauthtest.New(t, s.url, s.password)}
	g.oauth.ID = originalClient
	g.tokens = g.oauth.Grant([]string{"alpha"})
	g.connect()
	c := g.chat()
	page := c.resume(c.ok("list_projects", args{"projectRef": "alpha"}).text("projects.0.tasks.0.taskRef"))
	wantAll(t, page.String(), "Half done")
	saved := c.ok("save_progress", args{"operationId": newID(), "title": "Old", "progress": "More", "ifMatch": 3})
	if saved.number("task.version") != 4 {
		t.Errorf("saved %s", saved)
	}
}

func TestPanelAllowsARedirectImportsAndStops(t *testing.T) {
	browsertest.Parallel(t)
	status := filepath.Join(scratch(t), "status.json")
	s := startServer(t, "DEVSPACE_FUNNEL_STATUS_FILE="+status)
	s.writeOriginal()
	must(t, os.WriteFile(status, []byte(`{"BackendState": "NeedsLogin"}`), 0o600))
	must(t, os.Chtimes(status, time.Time{}, time.Now().Add(time.Hour))) // as if the service kept writing it
	client := oauthtest.New(t, s.url, s.password)
	cursor := args{"redirect_uris": []string{"cursor://anysphere.cursor-mcp/oauth/callback"}}
	if reply := client.Register(cursor); reply.Status != http.StatusBadRequest {
		t.Fatalf("at first: %+v", reply)
	}
	b := signedInPanel(t, s)
	b.visit("/system")
	b.See("#setup", "Tailscale is not signed in", "TS_AUTHKEY")
	b.look("connection-actions")
	b.pressAndConfirm("#refusals button", "Allow cursor://anysphere.cursor-mcp")
	b.See("#refusals", "It is allowed now")
	if reply := client.Register(cursor); reply.Status != http.StatusCreated {
		t.Errorf("once it is allowed: %+v", reply)
	}
	wantAll(t, s.cli("config", "get", "oauth.allowedRedirectHosts"), "chatgpt.com", "cursor://anysphere.cursor-mcp")

	b.press("#original button")
	b.See("#toast", "Imported 1 Task and 1 client", "Connect again")
	b.Click("#toast > button")                                                            // it covers the end of the page
	b.ExpectConsole("status of 503", "ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "WebSocket") // the page outlives its server
	b.pressAndConfirm("#stop-server button")
	eventually(t, "the server to stop", func() bool { return !s.running() })
	wantAll(t, s.cli("audit"), "added cursor://", "original_imported", "server_stopped")
}
