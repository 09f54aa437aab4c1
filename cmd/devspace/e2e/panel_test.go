package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"devspace/oauth/oauthtest"
)

// openMarkup approves a Project for a client, both named with markup, and opens it.
func (s *server) openMarkup(t *testing.T) (*chat, folder) {
	project := newFolder(t, s.root, panelMarkup)
	g := &grant{t: t, url: s.url, oauth: oauthtest.New(t, s.url, s.password)}
	g.oauth.Register(map[string]any{"client_name": panelMarkup})
	g.tokens = g.oauth.Grant([]string{project.dir})
	g.connect()
	c := g.chat()
	c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": c.ok("list_projects", nil).text("projects.0.projectRef")})
	return c, project
}

func TestPanelSignsInBothWays(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_OAUTH_OWNER_TOKEN=")
	_, password, _ := strings.Cut(s.panelGreeting(), "Owner password: ")
	b := openPanel(t, s)
	b.excused = []string{"status of 401"}
	b.visit("/changes")
	b.signIn("not the password")
	b.sees("#refusal", "not the Owner password")
	b.look("sign-in")
	b.signIn(strings.Fields(password)[0])
	b.sees("main", "No patches yet")
	b.expect("document.cookie", "")
	b.press("#sign-out")
	b.sees("#sign-in")

	link := s.panelLink()
	b.do(chromedp.Navigate(link))
	b.sees("#setup", s.url+"/mcp")
	b.expect("location.href", s.control+"/")
	b.press("#sign-out")
	b.sees("#sign-in")
	b.eval(fmt.Sprintf("location.href = %q", link))
	b.sees("#refusal", "link has been used")

	// A new password ends the session, and the websocket with it.
	b.eval(fmt.Sprintf("location.href = %q", s.panelLink()))
	b.sees("#setup", "Set-up")
	b.press("nav a[href='/activity']")
	b.sees("#connection", "live")
	s.cli("password", "reset")
	b.sees("#refusal", "session has ended")
}

func (s *server) panelGreeting() string {
	eventually(s.t, "the greeting", func() bool { return strings.Contains(s.log(), "Next:") })
	return s.log()
}

func TestPanelGivesADevServerNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	var handed atomic.Value
	devServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handed.Store(r.Header.Get("Cookie"))
		fmt.Fprintf(w, `<!doctype html><link rel=icon href="data:,"><form method=post action="%s/parts/stop-everything"><button>Go</button></form>`, s.control)
	}))
	defer devServer.Close()
	b := signedInPanel(t, s)
	b.excused = []string{"status of 403", "status of 404"} // the refusal, and its favicon
	b.do(chromedp.Navigate(devServer.URL))
	b.expect("localStorage.length", "0")
	b.press("button")
	b.sees("body", "cross-origin request")

	cookie := handed.Load().(string)
	if !strings.Contains(cookie, "devspace_panel") {
		t.Fatalf("the browser should have sent the cookie to the other port, but sent %q", cookie)
	}
	panelClient{t, s, http.Header{"Cookie": {cookie}}}.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
	c.ok("list_projects", nil)
}

func TestPanelChecklistTicksItself(t *testing.T) {
	t.Parallel()
	var connected atomic.Bool
	s := newServer(t, "DEVSPACE_ALLOWED_ROOTS=")
	target, _ := url.Parse(s.url)
	tunnel := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !connected.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer tunnel.Close()
	trust := newFolder(t, s.home, "trust")
	trust.write("tunnel.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tunnel.Certificate().Raw})))
	s.start("SSL_CERT_FILE=" + trust.path("tunnel.pem"))

	b := signedInPanel(t, s)
	for _, page := range [][2]string{{"activity", "No call since"}, {"changes", "No patches yet"}, {"access", "Nothing is approved"}} {
		b.visit("/" + page[0])
		b.sees(".empty", page[1])
		b.look(page[0] + "-empty")
	}
	b.visit("/")
	b.sees("#health li", "ok", "Postgres")
	b.sees("#health li", "ok", "Runner local")
	b.sees("#health li", "not used", "Container engine")
	b.counts(".tick:not(.done)", 5)
	b.look("home-new")
	s.cli("config", "set", "allowedRoots", s.root)
	s.cli("config", "set", "publicBaseUrl", tunnel.URL)
	b.sees("#setup", tunnel.URL+"/mcp", "502 Bad Gateway")
	b.counts(".tick.done", 2)
	connected.Store(true)
	g := s.approve(t, []string{"alpha"})
	b.counts(".tick.done", 4)
	g.chat().ok("list_projects", nil)
	b.counts(".tick.done", 5)
	b.look("home")
	b.eval("navigator.clipboard.writeText = async text => window.copied = text")
	b.press("[data-copy]")
	b.until(fmt.Sprintf("copied == %q", tunnel.URL+"/mcp"))
}

func TestPanelWatchesACommandAndStopsIt(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, project := s.openMarkup(t)
	other := s.openAlpha()
	b := signedInPanel(t, s)
	b.visit("/activity")
	b.sees("#connection", "live")
	other.fails("invalid_tool_input", "read_files", args{panelMarkup: true})
	b.sees("#calls li", "read_files", "invalid_tool_input", "<img src=x")

	running := c.start("echo '" + panelMarkup + "'; until [ -e go ]; do sleep 0.05; done; printf 'sec%s\\n' ond; sleep 600")
	b.sees(".command", "running", "until [ -e go ]")
	b.sees(".command pre", panelMarkup)
	b.sees("#calls li", "exec_command", panelMarkup, "ok")
	project.write("go", "")
	b.sees(".command pre", "second")
	b.look("activity")

	// A page that opens later shows the command too, and each chat can be seen alone.
	b.visit("/activity")
	b.sees(".command pre", panelMarkup, "second")
	b.enter("chat", b.eval("document.querySelector('.command .chat').innerText"))
	b.counts("#calls li", 3)
	b.press(".command button")
	b.sees(".command", "stopped by")
	b.counts(".command button", 0)
	if output, last := c.finish(running); last.text("signal") == "" || strings.Count(output, "second") != 1 {
		t.Errorf("the chat should get all output once, and a signal: %q, %s", output, last)
	}
}

func TestPanelOutlivesARestartOfTheServer(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.openAlpha().start("echo still here; sleep 600")
	b := signedInPanel(t, s)
	b.excused = []string{"status of 401", "status of 503", "ERR_CONNECTION"}
	b.visit("/activity")
	b.sees(".command pre", "still here")
	s.crash()
	b.sees("#connection", "reconnecting")
	b.sees(".command", "out of reach")
	s.start()
	b.signIn(ownerPassword)
	b.sees(".command", "running", "alpha")
	b.press(".command button")
	b.sees(".command", "stopped by")
}

func TestPanelUndoesAPatchWhollyOrNotAtAll(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, project := s.openMarkup(t)
	const before, after = "one\r\n-- two\r\nthree\r\n", "one\r\n" + panelMarkup + "\r\nthree\r\n"
	project.write("notes.txt", before)
	var long strings.Builder
	for i := range 1600 {
		fmt.Fprintf(&long, "line %d\n+", i+1)
	}
	c.ok("apply_patch", addArgs("long.txt", long.String()+"the last line"))
	c.ok("apply_patch", patchArgs("*** Update File: notes.txt\n@@\n--- two\n+"+panelMarkup+"\n*** Add File: "+panelMarkup+"\n+hid\u202eden",
		args{"notes.txt": hashOf(before), panelMarkup: nil}))

	b := signedInPanel(t, s)
	b.visit("/changes")
	const newest = ".patch:first-of-type "
	b.sees(newest+"h2", panelMarkup)
	b.sees(newest+"summary", panelMarkup, "added")
	b.sees(newest+".removed", "2", "-- two")
	b.sees(newest+".added", "2", panelMarkup)
	b.sees(newest+".added", "hid<U+202E>den")
	b.expect("new Set(['added', 'removed', 'same'].map(c => getComputedStyle(document.querySelector('.diff .' + c)).backgroundColor)).size", "3")

	project.write(panelMarkup, "the user's own work\n")
	b.pressAndConfirm(newest + "button")
	b.sees(newest+".notice.danger", "<img src=x onerror=", "has changed since this patch")
	b.look("changes")
	if project.read("notes.txt") != after || project.read(panelMarkup) != "the user's own work\n" {
		t.Fatal("a refused Undo changed a file")
	}
	project.write(panelMarkup, "hid\u202eden\n")
	b.press(newest + "button")
	b.press("dialog[open] [value='']")
	b.counts("[aria-busy]", 0)
	if project.read("notes.txt") != after {
		t.Fatal("a cancelled Undo changed a file")
	}
	b.pressAndConfirm(newest + "button")
	b.sees(newest+".notice.ok", "Undone")
	if project.read("notes.txt") != before || project.exists(panelMarkup) {
		t.Errorf("Undo left %q, and the added file: %v", project.read("notes.txt"), project.exists(panelMarkup))
	}

	b.visit("/changes")
	b.sees(newest+".badge", "undone")
	b.press(".patch:last-of-type form:not([method]) button")
	b.sees(".added", "1601", "the last line")
}

func TestPanelRevokesAndPairs(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	kept := s.openAlpha()
	c, project := s.openMarkup(t)
	c.start("trap 'touch stopped; exit' TERM; touch began; sleep 600 & wait")
	eventually(t, "the command", func() bool { return project.exists("began") })
	b := signedInPanel(t, s)
	b.visit("/access")
	b.sees("#grants li:first-child", panelMarkup+" via chatgpt.com", "process:execute", project.dir, "last used")

	b.enter("runner-name", panelMarkup)
	b.do(chromedp.KeyEvent("\r"))
	b.sees("#name-help.danger", "cannot name a runner")
	b.enter("runner-name", "laptop")
	b.do(chromedp.KeyEvent("\r"))
	b.sees("[data-runner=laptop]", "away")
	words := strings.Fields(b.eval("document.querySelector('#runners .copy code').innerText"))
	home := scratch(t)
	root := newFolder(t, home, "code").dir
	words[len(words)-1] = root
	laptop := newProgram(t, []string{words[0], "DEVSPACE_CONFIG_DIR=" + home + "/config", "DEVSPACE_STATE_DIR=" + home + "/state"}, words[2:]...)
	laptop.launch()
	b.sees("[data-runner=laptop]", "attached", root, "--root")
	b.look("access")
	b.enter("runner-name", "laptop")
	b.do(chromedp.KeyEvent("\r"))
	b.sees("#name-help.danger", "Revoke it first")
	b.pressAndConfirm("[data-runner=laptop] button")
	b.counts("[data-runner=laptop]", 0)
	eventually(t, "the revoked runner to exit", func() bool { return !laptop.running() })

	b.pressAndConfirm("#grants li:first-child button")
	b.sees("#grants .notice.ok", "revoked")
	b.counts("#grants button", 1)
	eventually(t, "the grant's command to stop", func() bool { return project.exists("stopped") })
	wantTokenRefused(t, c)
	kept.ok("list_projects", nil)

	b.visit("/doctor")
	b.sees("#checks li", "ok", "Schema")
	b.sees(".counts .card", "Live executions", "1")
	b.sees("#audit li", "project_control", panelMarkup)
	b.look("diagnostics")
	b.enter("event", "runner_revoked")
	b.press("#filter")
	b.counts("#audit li", 1)
	b.sees("#audit li", "laptop")
	b.press("[name=failed]")
	b.press("#filter")
	b.sees("#audit .empty", "No entry matches")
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
	t.Parallel()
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
	b.visit("/access")
	b.press("#stop button")
	b.sees("dialog", "Stop all commands")
	b.look("confirm")
	b.press("dialog[open] [value=yes]")
	b.sees("#stop .notice.ok", "Revoked 2 grants and 1 runner")
	b.sees("[data-runner=compose]")
	if !s.alpha.exists("stopped") || !s.beta.exists("stopped") {
		t.Error("the page reported success while a command ran")
	}
	wantTokenRefused(t, chats[0])
	wantTokenRefused(t, chats[1])
	otherBrowser.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
	eventually(t, "the revoked runner to exit", func() bool { return !laptop.running() })
	s.openAlpha().run("true")
}

func TestPanelChangesSettings(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DOCKER_HOST=unix://"+scratch(t)+"/absent.sock")
	c, project := s.openMarkup(t)
	const limit, save = "resources.maxProcessSessions", ".save button"
	const mayLeave = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
	about := func(key string) string { return `[id="about:` + key + `"]` }
	wantSetting := func(key, want string) {
		t.Helper()
		if got := strings.Trim(s.cli("config", "get", key), "\"\n"); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	b := signedInPanel(t, s)
	b.visit("/settings")
	b.sees(about("allowedRoots"), "DEVSPACE_ALLOWED_ROOTS")
	b.expect("allowedRoots.disabled && allowedRoots.value", s.root)
	second := b.newTab()
	second.visit("/settings")
	second.sees("h1", "Settings")
	b.toFront()

	// One mistake saves nothing, and loses nothing that was typed.
	b.enter(limit, panelMarkup)
	b.enter("projectDocFallbackFilenames", "CLAUDE.md\nGEMINI.md\n")
	b.enter("widgets", "off")
	b.press(save)
	b.sees(about(limit)+" .danger", "<img src=x", "is not a whole number")
	b.expect("document.activeElement.value", panelMarkup)
	b.look("settings")
	b.expect(mayLeave, "false")
	wantSetting("widgets", "full")
	b.enter(limit, "1")
	b.press(save)
	b.sees(".save .ok", "Saved")
	b.expect(mayLeave, "true")
	b.expect("projectDocFallbackFilenames.value", "CLAUDE.md\nGEMINI.md")
	wantSetting("widgets", "off")
	c.start("sleep 600")
	if refusal := c.call("exec_command", shellArgs("true")); !refusal.isError {
		t.Errorf("the new limit is not in effect: %s", refusal)
	}

	second.toFront()
	second.enter(limit, "7")
	second.enter("hiddenPaths", s.beta.dir)
	second.press(save)
	second.sees(".save .danger", "changed elsewhere")
	second.sees(about(limit), "Changed elsewhere to “1”")
	wantSetting(limit, "1")
	second.press(save)
	second.sees(".save .warning", "Restart the server", "Hidden folders")
	wantSetting(limit, "7")
	wantSetting("widgets", "off")

	b.toFront()
	b.visit("/settings")
	b.sees("#restart", "Hidden folders")
	b.press(".modes a")
	b.sees("h1", "Container mode for "+panelMarkup)
	b.enter("sandbox.mode", "container")
	b.enter("sandbox.memory", "lots")
	b.press(save)
	b.sees(about("sandbox.memory")+" .danger", "not a size")
	b.look("settings-project")
	b.enter("sandbox.memory", "512m")
	b.press(save)
	b.sees(".save .ok", "Saved")
	b.press("main a[href='/settings']")
	b.sees(".modes li", project.dir, "own settings", "in a container")
	if stored := s.cli("config", "get"); !strings.Contains(stored, `"memory": "512m"`) {
		t.Errorf("the Project's settings were not stored: %s", stored)
	}
	wantSetting("sandbox.mode", "host")
	b.visit("/")
	b.sees("#health li", "failed", "container engine", "Start Docker")
}
