//go:build compose

// The tests named DefaultImage start no stack, but like the compose tests they need `make images`.

package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// outliveRunnerCrash checks that a commit, the proxy and a preview all come back with the runner, with no call to help them.
func outliveRunnerCrash(c *chat, project folder, listedHost string, crash, restart func()) {
	t := c.t
	t.Helper()
	project.write("page.txt", "served")
	address := c.awaitPreview(c.start("python3 -m http.server 8123 --bind 127.0.0.1"))
	c.start(`until [ -e crashed ]; do sleep 0.1; done; git add page.txt; git commit -qm "While away"; touch committed`)
	c.start(`until [ -e crashed ] && curl -fso /dev/null --noproxy "" http://` + listedHost + `; do sleep 0.2; done; touch fetched`)
	crash()
	project.write("crashed", "")
	eventually(t, "the commit in the container", func() bool { return project.exists("committed") })
	if status, body := fetchPreview(t, address+"page.txt"); status != http.StatusBadGateway || project.exists("fetched") {
		t.Errorf("with no runner the preview gave %d %q, and the proxy worked: %t", status, body, project.exists("fetched"))
	}
	restart()
	eventually(t, "the commit to arrive", func() bool { return project.git("log", "-1", "--format=%an: %s") == "Owner: While away\n" })
	eventually(t, "the proxy to be back", func() bool { return project.exists("fetched") })
	if _, body := fetchPreview(t, address+"page.txt"); body != "served" {
		t.Errorf("after the restart the preview gave %q", body)
	}
	c.ok("project_control", args{"action": "interrupt", "operationId": newID()})
}

func TestDefaultImageWithAHostRunnerThatCrashes(t *testing.T) {
	t.Parallel()
	listed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer listed.Close()
	host := listed.Listener.Addr().String()
	s := newContainerServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	s.alpha.write("a", "1\n")
	s.alpha.commitAll()
	s.alpha.setOwner()
	s.start()
	runner := s.attachRunner("laptop", s.root, "DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_NETWORK=allowlist",
		"DEVSPACE_SANDBOX_ALLOW_HOSTS="+host)
	c := s.openAlpha()
	setGit := func(access string) {
		s.cli("config", "set", "--project", s.alpha.dir, "sandbox.git", access)
		eventually(t, "the setting", func() bool { return c.ok("project_control", args{"action": "hydrate"}).text("project.git") == access })
	}

	_, last := c.finish(c.start("git commit --allow-empty -m Refused"))
	wantText(t, last.sentence, "DEVSPACE_SANDBOX_GIT is read")
	setGit("commit")
	outliveRunnerCrash(c, s.alpha, host, runner.crash, runner.launch)

	t.Log("both sides commit during one command")
	started := c.start("echo 2 >a; touch began; until [ -e go ]; do sleep 0.1; done; git commit -qam Inside; touch done")
	eventually(t, "the command to begin", func() bool { return s.alpha.exists("began") })
	s.alpha.git("commit", "-qm", "Outside", "--allow-empty")
	s.alpha.write("go", "")
	eventually(t, "the command to end", func() bool { return s.alpha.exists("done") })
	_, last = c.finish(started)
	wantText(t, last.sentence, "kept on the branch devspace/kept-")
	wantText(t, s.alpha.git("log", "--branches", "--format=%D: %s"), "main: Outside", ": Inside")

	t.Log("with the real Git data writable, a commit has the Owner's name too")
	s.alpha.git("config", "--remove-section", "user")
	runner.stop()
	home := newFolder(t, s.home, "user")
	home.write(".gitconfig", "[user]\nname = Global Owner\nemail = g@example.com\n")
	runner.env = append(runner.env, "HOME="+home.dir)
	s.awaitAttachment("laptop", runner.launch)
	setGit("write")
	if author := c.run("git commit -qam Written; git log -1 --format=%an"); strings.TrimSpace(author) != "Global Owner" {
		t.Errorf("the author is %q", author)
	}
}
