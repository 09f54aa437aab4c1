//go:build compose

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestComposeWithAHostRunner(t *testing.T) {
	t.Parallel()
	s := newStack(t, "devspace")
	s.copyIn("go.mod", "go.sum", "cmd", "db", "oauth", "runner", "server")
	beta := newFolder(t, s.home, "laptop/beta")
	plantBug(beta)
	s.giveToUser()
	s.up()

	// The programs come out of the stack, as for someone who has only Docker.
	s.compose("run", "--rm", "-T", "binaries", runtime.GOOS+"-"+runtime.GOARCH)
	wantUsers(t, s.files, "bin", "bin/devspace", "bin/devspace-exec")
	own := newFolder(t, s.home, "own")
	runner := exec.Command(s.files.path("bin/devspace"), "runner", "--root", beta.dir, "--server", fmt.Sprintf("http://127.0.0.1:%d", s.controlPort))
	runner.Env = append(os.Environ(), "DEVSPACE_RUNNER_TOKEN="+s.cli("runner", "pair", "laptop"),
		"DEVSPACE_CONFIG_DIR="+own.path("config"), "DEVSPACE_STATE_DIR="+own.path("state"), "USERS_OWN=environment")
	runner.Stderr = t.Output()
	must(t, runner.Start())
	t.Cleanup(func() {
		_ = runner.Process.Signal(syscall.SIGTERM)
		must(t, runner.Wait())
	})
	eventually(t, "the host runner to attach", func() bool { return own.exists("state/runner/attached") })

	c := s.approve(t, []string{"alpha", "beta"}).chat()
	wantText(t, c.open("beta").text("project.isolation"), "host")
	fixBug(c)
	wantText(t, c.run("echo $USERS_OWN"), "environment")
	wantText(t, c.open("alpha").text("project.isolation"), "runner_container")
}

func TestComposeInContainerMode(t *testing.T) {
	t.Parallel()
	s := newStack(t, "my cöde/tools/stack")
	s.set("DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_GIT=write", "SECRET="+stackSecret)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	s.set(fmt.Sprint("DEVSPACE_PREVIEW_PORT=", taken.Addr().(*net.TCPAddr).Port))
	plantBug(s.alpha)
	s.alpha.commitAll()
	newFolder(t, s.root, "neighbour")
	s.giveToUser()
	sandboxes := func() []string {
		return strings.Fields(mustRun(t, "docker", "ps", "--all", "--quiet", "--filter", "label=devspace.execution", "--filter", "volume="+s.alpha.dir))
	}
	t.Cleanup(func() {
		s.compose("down")
		if left := sandboxes(); len(left) != 0 {
			t.Errorf("`down` left the containers %v", left)
		}
		for _, project := range []string{s.alpha.dir, s.root} {
			for volume := range strings.FieldsSeq(mustRun(t, "docker", "volume", "ls", "--quiet", "--filter", "label=devspace.project="+project)) {
				mustRun(t, "docker", "volume", "rm", volume)
			}
		}
	})
	s.up()

	t.Log("the main job, in a worktree")
	s.finishInAWorktree("container")

	t.Log("the user's checkout")
	c, _ := s.openAlpha()
	c.run("go test -vet=off ./... && touch made && test ! -e ../neighbour && test ! -e /var/run/docker.sock")
	wantUsers(t, s.alpha, "made")
	if running := sandboxes(); len(running) != 1 {
		t.Errorf("one container should have the Project, not %v", running)
	}
	s.outliveServerRestart(c)

	t.Log("the stack's own folder")
	s.wantStackHidden()

	t.Log("commits, listed hosts and previews, across a crash of the runner")
	s.set("DEVSPACE_SANDBOX_GIT=commit", "DEVSPACE_SANDBOX_NETWORK=allowlist", "DEVSPACE_SANDBOX_ALLOW_HOSTS=127.0.0.1:8099",
		"GIT_AUTHOR_NAME=Owner", "GIT_AUTHOR_EMAIL=o@example.com", "GIT_COMMITTER_NAME=Owner", "GIT_COMMITTER_EMAIL=o@example.com")
	s.up()
	s.awaitRunner(c)
	s.recoverFromRunnerCrash(c)
	wantUsers(t, s.alpha, ".git/index", ".git/refs/heads/main")

	t.Log("an open network")
	s.set("DEVSPACE_SANDBOX_NETWORK=open")
	s.up()
	c.run("test -e /sys/class/net/eth0")
	probes := []string{dial(s.addresses("db")[0], 5432)}
	for _, address := range s.addresses("server") {
		probes = append(probes, dial(address, s.controlPort))
	}
	if got := c.run(strings.Join(probes, ";")); got != strings.Repeat("closed\n", len(probes)) {
		t.Errorf("Postgres and the control port are, from a sandbox: %q", got)
	}
}

// recoverFromRunnerCrash checks commits, the proxy and previews before and after the runner's container is killed.
// Running commands end with that container, so unlike with a host runner they must be started again.
func (s *stack) recoverFromRunnerCrash(c *chat) {
	t := s.t
	t.Helper()
	s.alpha.write("page.txt", "served")
	useNetwork := func() (address string) {
		// The listed host is on the runner's own loopback.
		s.compose("exec", "-d", "runner", "timeout", "300", "python3", "-m", "http.server", "-b", "127.0.0.1", "-d", "/opt", "8099")
		c.run(`until curl -fso /dev/null --noproxy "" http://127.0.0.1:8099; do sleep 0.2; done`)
		address = c.awaitPreview(c.start("python3 -m http.server 8123 --bind 127.0.0.1"))
		if _, body := fetchPreview(t, address+"page.txt"); body != "served" {
			t.Errorf("the preview gave %q", body)
		}
		return address
	}
	before := useNetwork()
	wantText(t, before, fmt.Sprintf(".localhost:%d/", s.controlPort))
	c.start(`until [ -e go ]; do sleep 0.1; done; git add page.txt; git commit -qm "Not polled"; touch committed; sleep 300`)
	s.alpha.write("go", "")
	eventually(t, "the commit in the container", func() bool { return s.alpha.exists("committed") })
	s.compose("kill", "runner")
	s.up()
	eventually(t, "the commit to arrive", func() bool { return s.alpha.git("log", "-1", "--format=%an: %s") == "Owner: Not polled\n" })
	s.awaitRunner(c)
	if after := useNetwork(); after != before {
		t.Errorf("the preview moved from %s to %s", before, after)
	}
	c.ok("project_control", args{"action": "interrupt", "operationId": newID()})
}
