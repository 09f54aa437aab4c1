package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
	"devspace/server/browsertest"
)

func TestThePanelChoosesWhereAProjectsCommandsRun(t *testing.T) {
	browsertest.Parallel(t)
	image := sandboxtest.Busybox(t)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("reached")) }))
	defer site.Close()
	host := site.Listener.Addr().String()
	s := newContainerServer(t, "DEVSPACE_SANDBOX_ALLOW_HOSTS=registry.invalid")
	s.alpha.write(".venv/python", "the host's")
	s.alpha.write(".devcontainer/devcontainer.json", `{"image": "`+image+`", "postCreateCommand": "touch obeyed"}`)
	s.alpha.commitAll()
	s.start()
	c, panel := s.openAlpha(), signedInPanel(t, s)
	choose := func(id, want string) {
		t.Helper()
		if id == "own" {
			panel.pressAndConfirm("#choice-own button")
		} else {
			panel.press("#choice-" + id + " button")
		}
		panel.See("#choice-"+id+" .badge", "in use")
		page := c.ok("project_control", args{"action": "hydrate"})
		if got := page.text("project.isolation") + " " + page.text("project.network") + " " + page.text("project.git"); got != want {
			t.Fatalf("after choosing %s the chat is told %q", id, got)
		}
	}
	panel.visit("/projects/" + c.ref("alpha"))
	panel.See("#choice-own .badge", "in use")
	choose("everyday", "container allowlist commit")
	panel.See("header .badge", "runs in a container")
	panel.See("#folders li", ".venv", "has its own")
	panel.See("#folders li", "node_modules", "Shared")
	panel.press("#suggested button")
	panel.See("#image", image, "ready")
	c.run("test ! -e obeyed && test ! -e .venv/python")

	t.Log("a host is allowed and removed while a command waits, with no poll")
	fetch := "wget -qO fetched " + site.URL + " 2>/dev/null"
	started := c.start("until " + fetch + "; do sleep 0.1; done; touch allowed; while " + fetch + "; do sleep 0.1; done; touch removed")
	panel.See("#blocked", host, "your own machine")
	panel.Look("project-container")
	panel.pressAndConfirm("#blocked button")
	eventually(t, "the host to be reached", func() bool { return s.alpha.exists("allowed") })
	panel.SeeCount("#blocked .notice", 0)
	panel.press(`#hosts [aria-label="Remove ` + host + `"]`)
	eventually(t, "the host to be refused again", func() bool { return s.alpha.exists("removed") })
	if _, last := c.finish(started); last.text("blockedHosts.0") != host {
		t.Errorf("the command ended with %s", last)
	}

	t.Log("what cannot be saved says why")
	panel.enter("host", "https://example.test/")
	panel.press("#add-host button")
	panel.See("#toast", "give no scheme")
	panel.press(`#hosts [aria-label="Remove registry.invalid"]`)
	panel.See("#toast", "choose a sealed container")
	panel.Fill("#set-image input", host+"/absent")
	panel.press("#set-image button")
	panel.See("#image .notice.danger")

	choose("sealed", "container none read")
	choose("own", "host  ")
	if trail := s.cli("audit"); !strings.Contains(trail, "sandbox.network=allowlist") {
		t.Errorf("the audit trail lacks the choice:\n%s", trail)
	}
}

func TestThePanelOffersNoWayOutOfAServersContainerMode(t *testing.T) {
	browsertest.Parallel(t)
	s := newContainerServer(t, "DEVSPACE_EXEC_MODE=container")
	s.start()
	c, panel := s.openAlpha(), signedInPanel(t, s)
	panel.visit("/projects/" + c.ref("alpha"))
	panel.See("#choice-own", "puts every Project in a container")
}
