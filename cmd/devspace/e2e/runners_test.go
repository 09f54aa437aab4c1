package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
)

func TestTwoRunnersOfferOnePath(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	laptop := s.attachRunner("laptop", s.root, "WHO=laptop")
	s.attachRunner("desk", s.root, "WHO=desk")
	g := s.approve(t, []string{"laptop:" + s.alpha.dir, "desk:" + s.alpha.dir})
	chats := map[string]*chat{"laptop": g.chat(), "desk": g.chat()}
	for name, c := range chats {
		if page := c.open("alpha (on " + name + ")"); page.text("project.isolation") != "host" {
			t.Errorf("got %s", page)
		}
		if got := c.run("echo $WHO $DEVSPACE_RUNNER_TOKEN"); got != name+"\n" {
			t.Errorf("%s ran as %q", name, got)
		}
	}

	laptop.stop()
	eventually(t, "the laptop to be away", func() bool { return g.chat().ok("list_projects", nil).get("projects.1.offline") == true })
	chats["laptop"].fails("runner_offline", "read_files", readArgs("a"))
	chats["laptop"].save("Saved while away", "p")
	chats["desk"].run("true")
	laptop.env = append(laptop.env, "DEVSPACE_RUNNER_TOKEN=", "DEVSPACE_SERVER_URL=") // both are remembered
	s.awaitAttachment("laptop", laptop.launch)
	chats["laptop"].start(untilGo)

	s.cli("runner", "revoke", "laptop")
	eventually(t, "the revoked runner to stop", func() bool { return !laptop.running() })
	if s.alpha.alive() || !strings.Contains(laptop.log(), "refused this runner's token") {
		t.Errorf("the revoked runner left its command, or did not say why it stopped:\n%s", laptop.log())
	}
	if listed := s.cli("runner", "list"); strings.Contains(listed, "laptop") || !strings.Contains(listed, "desk") {
		t.Errorf("paired: %s", listed)
	}
	chats["desk"].run("true")
}

func TestATokenServesOneRunnerAtATime(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	first := s.attachRunner("laptop", s.root)
	if _, err := first.try("runner", "--root", s.root); err == nil || !strings.Contains(err.Error(), "another runner is using") {
		t.Errorf("a second runner on one state folder gave: %v", err)
	}
	twin := newProgram(t, append(first.env, "DEVSPACE_STATE_DIR="+scratch(t)), first.args...)
	twin.launch()
	eventually(t, "the twin to be refused", func() bool { return strings.Contains(twin.log(), "a name of its own") })
	s.openAlpha().run("true")
	if status, _, _ := send(http.MethodGet, s.control+"/runner", nil, "Authorization", "Bearer dsr_wrong"); status != http.StatusUnauthorized {
		t.Errorf("a wrong token got %d", status)
	}
	if _, err := s.try("runner", "pair", "local"); err == nil {
		t.Error("a runner took the built-in one's name")
	}
}

func TestRootsChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	s := newServer(t, "DEVSPACE_ALLOWED_ROOTS=")
	s.cli("config", "set", "allowedRoots", s.root)
	s.start()
	c, call := s.openAlpha(), addArgs("a", "x")
	c.ok("apply_patch", call)
	thread := c.thread()
	s.cli("config", "set", "allowedRoots", s.beta.dir)
	for tool, arguments := range map[string]args{
		"read_files": readArgs("a"), "apply_patch": call, "exec_command": shellArgs("true"), "skills": {"query": "*"},
		"show_changes": {"source": "apply_patch_history"}, "save_progress": {"operationId": newID(), "title": "t", "progress": "p"},
		"project_thread_control": {"action": "status", "threadRef": thread}, "project_control": {"action": "hydrate"},
	} {
		c.fails("project_unavailable", tool, arguments)
	}
	if listed := c.ok("list_projects", nil).list("projects"); len(listed) != 1 || listed[0].text("label") != "beta" {
		t.Errorf("listed %v", listed)
	}
	s.cli("config", "set", "allowedRoots", s.root)
	c.read("a")
}

func TestTheConfigAndStateFoldersAreNeverServed(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.start("DEVSPACE_ALLOWED_ROOTS=" + s.home)
	c := s.approve(t, []string{s.home}).chat()
	c.open(filepath.Base(s.home))
	if r := c.fails("read_files_failed", "read_files", readArgs("config/auth.json")); r.text("items.0.error.code") != "path_denied" {
		t.Errorf("got %s", r)
	}
	c.fails("path_denied", "apply_patch", addArgs("state/planted", "x"))
	if found := c.ok("inspect", args{"operations": []args{{"operation": "grep", "pattern": "masterKey"}}}).text("items.0.result"); found != "" {
		t.Errorf("found %s", found)
	}
}

func TestRunnerInstallWritesAServiceWithThePathAndNoToken(t *testing.T) {
	t.Parallel()
	home := scratch(t)
	tools, root := newFolder(t, home, "bin"), newFolder(t, home, `my 100% "$code"`)
	for _, manager := range []string{"systemctl", "launchctl"} {
		tools.write(manager, "#!/bin/sh\necho \"$@\" >> "+tools.path("calls")+"\n")
		must(t, os.Chmod(tools.path(manager), 0o755))
	}
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	token := strings.TrimSpace(s.cli("runner", "pair", "laptop"))
	env := []string{"HOME=" + home, "XDG_CONFIG_HOME=", "PATH=" + tools.dir}
	p := newProgram(t, append([]string{"DEVSPACE_RUNNER_TOKEN=" + token}, env...), "runner")
	var said string
	installed := make(chan error, 1)
	go func() {
		var err error
		said, err = p.try("runner", "install", "--root", root.dir, "--server", s.control)
		installed <- err
	}()
	// The test starts the runner in the service manager's place, with neither the token nor the address.
	eventually(t, "the service to be started", func() bool {
		calls, _ := os.ReadFile(tools.path("calls"))
		return strings.Contains(string(calls), "enable --now") || strings.Contains(string(calls), "bootstrap")
	})
	newProgram(t, env, "runner", "--root", root.dir).launch()
	must(t, <-installed)
	path := said[strings.Index(said, "(")+1 : strings.LastIndex(said, ")")]
	service, err := os.ReadFile(path)
	must(t, err)
	quoted := strings.Contains(string(service), `my 100%% \"$$code\""`) || strings.Contains(string(service), `my 100% &#34;$code&#34;<`)
	if !quoted || !strings.Contains(string(service), tools.dir) || strings.Contains(string(service), token) {
		t.Errorf("the service is:\n%s", service)
	}
	p.cli("runner", "uninstall")
	if _, err := os.Stat(path); err == nil {
		t.Error("uninstall left the service")
	}
}

func TestAMistypedTokenLeavesTheRememberedPairing(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	runner := s.attachRunner("laptop", s.root)
	runner.stop()
	runner.env = append(runner.env, "DEVSPACE_RUNNER_TOKEN=dsr_typo")
	_, err := runner.try(runner.args...)
	if err == nil || !strings.Contains(err.Error(), "unset DEVSPACE_RUNNER_TOKEN") {
		t.Errorf("got %v", err)
	}
	runner.env = append(runner.env, "DEVSPACE_RUNNER_TOKEN=", "DEVSPACE_SERVER_URL=")
	s.awaitAttachment("laptop", runner.launch)
}

func TestAHostRunnerLeavesTheStacksFolderOut(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	s.beta.write(".env", "SECRET=1\n")
	stack := sandboxtest.Docker(t, "create", "--label", "devspace.stack=server", "--label", "com.docker.compose.project.working_dir="+s.beta.dir, sandboxtest.Busybox(t), "true")
	t.Cleanup(func() { sandboxtest.Docker(t, "rm", stack) })
	runner := s.attachRunner("laptop", s.root)
	c := s.approve(t, []string{s.root}).chat()
	c.open("code")
	c.fails("read_files_failed", "read_files", readArgs("beta/.env"))
	runner.stop()
	runner.env = append(runner.env, "DOCKER_HOST=unix://"+s.home+"/no-engine")
	s.awaitAttachment("laptop", runner.launch)
	c.fails("read_files_failed", "read_files", readArgs("beta/.env"))
}
