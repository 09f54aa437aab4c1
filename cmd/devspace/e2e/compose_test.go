//go:build compose

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"devspace/server/config"
)

// One stack goes through a user's first days, since each start costs seconds.
func TestComposeFromTheFirstStart(t *testing.T) {
	t.Parallel()
	s := newStack(t, "devspace")
	s.set("DEVSPACE_OAUTH_OWNER_TOKEN=")
	plantBug(s.alpha)
	s.giveToUser()
	s.up()

	printedPassword := regexp.MustCompile(`Owner password: (\S+)`)
	greeting := s.logs("server")
	wantText(t, greeting, s.url+"/mcp", "Next:", "--profile tunnel")
	printed := printedPassword.FindAllStringSubmatch(greeting, -1)
	if len(printed) != 1 {
		t.Fatalf("the password should be printed once:\n%s", greeting)
	}
	s.password = printed[0][1]
	if hosts := s.inspect("server", "{{range .NetworkSettings.Ports}}{{range .}}{{.HostIp}} {{end}}{{end}}"); hosts != "127.0.0.1 127.0.0.1" {
		t.Errorf("the ports are published on %q", hosts)
	}

	if tunnels := mustRun(t, "docker", "ps", "--all", "--quiet", "--filter", "name="+s.name+".tunnel"); tunnels != "" {
		t.Error("a tunnel was started without its profile")
	}

	t.Log("patches and commands, as the root's owner")
	c, page := s.openAlpha()
	wantText(t, page.text("project.isolation"), "runner_container")
	c.replace("stats/sum.go", "\t\ttotal -= value", "\t\ttotal += value")
	c.ok("apply_patch", addArgs("notes/patched.txt", "patched"))
	c.run(`echo 'int main(void){}' | cc -x c -o built - && ./built && make -v && git version && node -e 0 && npm -v && python3 -m pytest --version && whoami && echo kept >~/cache`)
	wantUsers(t, s.alpha, "stats/sum.go", "notes", "notes/patched.txt", "built")

	t.Log("what the runner cannot reach")
	if got := c.run(dial("server", s.controlPort) + ";" + dial(s.addresses("db")[0], 5432)); got != "open\nclosed\n" {
		t.Errorf("the server and Postgres are, from the runner: %q", got)
	}
	c.run("test ! -e /var/run/docker.sock && test ! -e /run/devspace/db && test ! -e /devspace/config && grep -q '^CapPrm:\t0*$' /proc/self/status")
	// The entrypoint runs as root, with the image's PATH.
	for dir := range strings.SplitSeq(s.compose("exec", "-T", "runner", "printenv", "PATH"), ":") {
		c.run("test ! -w " + dir)
	}
	if settings := s.inspect("runner", "{{.Config.Env}}"); regexp.MustCompile(`DATABASE|OAUTH|MASTER_KEY|TUNNEL`).MatchString(settings) {
		t.Errorf("the runner has the server's settings: %s", settings)
	}

	t.Log("the command line")
	wantText(t, s.cli("grants", "list"), "Test client")
	wantText(t, s.cli("audit", "--tool", "apply_patch"), "notes/patched.txt")
	wantText(t, s.cli("doctor"), "compose")
	wantText(t, s.cli("admin", "--no-open"), "http://127.0.0.1:")

	t.Log("container mode without the socket")
	s.cli("config", "set", "--project", s.alpha.dir, "sandbox.mode", "container")
	eventually(t, "the setting to apply", func() bool { return c.call("exec_command", shellArgs("true")).isError })
	c.fails("sandbox_unavailable", "exec_command", shellArgs("touch escaped"))
	s.cli("config", "unset", "--project", s.alpha.dir, "sandbox")
	eventually(t, "the setting to go", func() bool { return !c.call("exec_command", shellArgs("true")).isError })
	c.run("test ! -e escaped")

	t.Log("restart server")
	s.outliveServerRestart(c)

	t.Log("the runner's container dies")
	call := shellArgs(countedWait)
	started := c.ok("exec_command", call)
	eventually(t, "the command to start", func() bool { return s.alpha.exists("starts") })
	s.compose("kill", "runner")
	eventually(t, "the runner to be missed", func() bool { return c.ok("list_projects", nil).get("projects.0.offline") == true })
	c.fails("runner_offline", "read_files", readArgs("go.mod"))
	s.up()
	if _, last := c.finish(started); last.get("outcomeUnknown") != true || last.get("exitCode") != nil {
		t.Errorf("the outcome should be unknown: %s", last)
	}
	c.call("exec_command", call)
	if starts := s.alpha.read("starts"); starts != "x\n" {
		t.Errorf("the retry ran the command again: %q", starts)
	}

	t.Log("down and up, with the generated files lost")
	s.compose("down")
	mustRun(t, "docker", "volume", "rm", s.name+"_db-password", s.name+"_runner-token", s.name+"_cover", s.name+"_empty")
	s.up()
	wantText(t, c.read("stats/sum.go").text("content"), "total += value")
	wantText(t, c.run("cat ~/cache"), "kept")
	if log := s.logs("server"); printedPassword.MatchString(log) {
		t.Errorf("a password was printed again:\n%s", log)
	}
	s.approve(t, []string{"alpha"})

	t.Log("import")
	s.importOriginal(c)

	t.Log("uninstall")
	s.uninstall()
}

// importOriginal runs the import of docs/reference/operations.md.
func (s *stack) importOriginal(c *chat) {
	dir := newFolder(s.t, s.home, "original").dir
	writeOriginalIn(s.t, dir, s.alpha.dir)
	archive, err := exec.Command("tar", "-C", dir, "-cf", "-", "devspace.sqlite").Output()
	must(s.t, err)
	importing := s.command("exec", "-T", "server", "devspace", "import", "-")
	importing.Stdin = bytes.NewReader(archive)
	said, err := outputOf(importing)
	must(s.t, err)
	wantText(s.t, said, "Tasks: 1 imported", "Clients: 1 imported", "the runner compose")
	wantText(s.t, c.ok("list_projects", args{"projectRef": "alpha"}).text("projects.0.tasks.0.title"), "Old")
}

// uninstall releases the worktrees as docs/reference/operations.md says, at first with the root forgotten.
func (s *stack) uninstall() {
	s.alpha.commitAll()
	s.giveToUser()
	g := s.approve(s.t, []string{"alpha"})
	clean, dirty := g.chat(), g.chat()
	cleanBranch := clean.openWorktree("alpha").text("project.branch")
	dirtyBranch := dirty.openWorktree("alpha").text("project.branch")
	dirty.run("echo work >new")

	s.compose("stop", "runner")
	uninstall := strings.Fields("run --rm -T --no-deps runner devspace uninstall --yes")
	s.set("DEVSPACE_ROOT=")
	wantText(s.t, s.compose(uninstall...), "may still be locked", "DEVSPACE_ROOT")
	s.set("DEVSPACE_ROOT=" + s.root)
	wantText(s.t, s.compose(uninstall...), "a clean worktree", "unlocked Git worktrees")
	s.compose("--profile", "tunnel", "--profile", "funnel", "down", "-v")

	list := s.alpha.git("worktree", "list")
	if strings.Contains(list, "locked") || strings.Contains(list, cleanBranch) || !strings.Contains(list, dirtyBranch) {
		s.t.Errorf("the worktrees are:\n%s", list)
	}
	wantText(s.t, s.alpha.git("branch"), cleanBranch, dirtyBranch)
}

func TestComposeBareUpOnAnOldDatabase(t *testing.T) {
	t.Parallel()
	s := newStack(t, "devspace")
	s.set("DEVSPACE_ROOT=")
	s.compose("up", "--detach", "--no-build", "db")
	eventually(t, "Postgres", func() bool { return s.inspect("db", "{{.State.Health.Status}}") == "healthy" })
	s.compose("exec", "-T", "db", "psql", "--username", "devspace", "--command", folder{t, checkout}.read("db/migrations/0001_access.up.sql")+`;
		CREATE TABLE schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL);
		INSERT INTO schema_migrations VALUES (1, false);
		INSERT INTO runners (name, token_hash) VALUES ('old-laptop', 'hash')`)
	s.up()
	wantText(t, s.logs("runner"), "DEVSPACE_ROOT=")
	if uid := s.compose("exec", "-T", "runner", "stat", "-c", "%u", "/devspace/state/runner/attached"); uid == "0" {
		t.Error("the runner runs as root")
	}

	// The backup is on a volume: it outlasts the container, and restores.
	s.cli("runner", "revoke", "old-laptop")
	s.compose("down")
	backup := s.compose("run", "--rm", "-T", "server", "sh", "-c", "ls /devspace/state/backups/*pre-migration*")
	s.compose("run", "--rm", "-T", "server", "devspace", "restore", backup)

	// The state made without a root passes to the owner of the first one.
	s.set("DEVSPACE_ROOT=" + s.root)
	s.giveToUser()
	s.up()
	wantText(t, s.cli("runner", "list"), "old-laptop")
	c, _ := s.openAlpha()
	c.run("touch made ~/made")
	wantUsers(t, s.alpha, "made")
}

// A setting that compose.yaml does not name would be ignored in .env without a word.
func TestComposeNamesEverySetting(t *testing.T) {
	t.Parallel()
	var files string
	for _, name := range []string{"compose.yaml", "Dockerfile", "images/exec-modes.yaml"} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		files += string(content)
	}
	for _, field := range config.Fields {
		// The runner's token comes in a file.
		if field.Variable != "" && field.Variable != "DEVSPACE_RUNNER_TOKEN" && !regexp.MustCompile(` `+field.Variable+`[:=]`).MatchString(files) {
			t.Errorf("%s reaches no service", field.Variable)
		}
	}
}
