package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func TestPanelRevokesAndPairs(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	kept := s.openAlpha()
	c, project := s.openMarkup(t)
	c.start("trap 'touch stopped; exit' TERM; touch began; sleep 600 & wait")
	eventually(t, "the command", func() bool { return project.exists("began") })
	b := signedInPanel(t, s)
	b.visit("/access")
	b.See("#grants li:first-child", markup+" via chatgpt.com", "run commands", project.dir, "last used")

	b.visit("/runners")
	b.enter("runner-name", markup)
	b.Keys("\r")
	b.See("#name-help.danger", "cannot name a runner")
	b.enter("runner-name", "laptop")
	b.Keys("\r")
	b.See("[data-runner=laptop]", "away")
	words := strings.Fields(b.Eval("document.querySelector('#runners .copy code').innerText"))
	home := scratch(t)
	root := newFolder(t, home, "code").dir
	words[len(words)-1] = root
	laptop := newProgram(t, []string{words[0], "DEVSPACE_CONFIG_DIR=" + home + "/config", "DEVSPACE_STATE_DIR=" + home + "/state"}, words[2:]...)
	laptop.launch()
	b.See("[data-runner=laptop]", "attached", root, "--root")
	b.look("runners")
	b.enter("runner-name", "laptop")
	b.Keys("\r")
	b.See("#name-help.danger", "Revoke it first")
	b.pressAndConfirm("[data-runner=laptop] button")
	b.SeeCount("[data-runner=laptop]", 0)
	eventually(t, "the revoked runner to exit", func() bool { return !laptop.running() })

	b.visit("/access")
	b.pressAndConfirm("#grants li:first-child button", "Revoke")
	b.See("#toast .ok", "revoked")
	b.SeeCount("#grants button.danger", 1)
	eventually(t, "the grant's command to stop", func() bool { return project.exists("stopped") })
	wantTokenRefused(t, c)
	kept.ok("list_projects", nil)

	b.visit("/doctor")
	b.See("#checks li", "ok", "Schema")
	b.See(".counts .card", "Live executions", "1")
	b.look("diagnostics")
	b.visit("/audit")
	b.See("#audit li", "project_control", markup)
	b.enter("event", "runner_revoked")
	kept.ok("apply_patch", addArgs("later", "text")) // a new entry, and a new option before the chosen one
	b.See("#audit li", "apply_patch", "later")
	b.press("#filter")
	b.SeeCount("#audit li", 1)
	b.See("#audit li", "laptop")
	b.press("[name=failed]")
	b.press("#filter")
	b.See("#audit .empty", "No entry matches")
}

func wantTokenRefused(t *testing.T, c *chat) {
	t.Helper()
	response, err := (&http.Client{Transport: c.grant}).Post(c.url+"/mcp", "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`))
	must(t, err)
	if body, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusUnauthorized {
		t.Errorf("a revoked grant got %s: %s", response.Status, body)
	}
}

func TestPanelStopsEverything(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t, "DEVSPACE_RUNNER_TOKEN_FILE="+scratch(t)+"/token") // as under compose
	gamma := newFolder(t, s.root, "gamma")
	laptop := s.attachRunner("laptop", gamma.dir)
	chats := []*chat{s.openAlpha(), s.approve(t, []string{"beta"}).chat()}
	chats[1].open("beta")
	for i, project := range []folder{s.alpha, s.beta} {
		chats[i].start("trap 'touch stopped; exit' TERM; touch began; sleep 600 & wait")
		eventually(t, "the command", func() bool { return project.exists("began") })
	}
	otherBrowser := signInOverHTTP(t, s)
	b := signedInPanel(t, s)
	b.visit("/system")
	b.See("#setup code", "DEVSPACE_ROOT=", "--profile tunnel") // without its root, the runner would come back empty
	b.visit("/access")
	b.press("#stop button")
	b.See("dialog", "Stop all commands")
	b.look("confirm")
	b.press("dialog[open] [value=yes]")
	b.See("#toast .ok", "Revoked 2 grants and 1 runner")
	b.visit("/runners")
	b.See("[data-runner=compose]")
	if !s.alpha.exists("stopped") || !s.beta.exists("stopped") {
		t.Error("the page reported success while a command ran")
	}
	wantTokenRefused(t, chats[0])
	wantTokenRefused(t, chats[1])
	otherBrowser.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
	eventually(t, "the revoked runner to exit", func() bool { return !laptop.running() })
	s.openAlpha().run("true")
}
