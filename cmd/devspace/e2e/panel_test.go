package e2e

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"devspace/oauth/oauthtest"
	"devspace/server/browsertest"
)

// openMarkup approves a Project for a client, both named with markup, and opens it.
func (s *server) openMarkup(t *testing.T) (*chat, folder) {
	project := newFolder(t, s.root, markup)
	g := &grant{t: t, url: s.url, oauth: oauthtest.New(t, s.url, s.password)}
	g.oauth.Register(map[string]any{"client_name": markup})
	g.tokens = g.oauth.Grant([]string{project.dir})
	g.connect()
	c := g.chat()
	c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": c.ok("list_projects", nil).text("projects.0.projectRef")})
	return c, project
}

func TestPanelSignsInBothWays(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t, "DEVSPACE_OAUTH_OWNER_TOKEN=")
	_, password, _ := strings.Cut(s.panelGreeting(), "Owner password: ")
	b := panelTab{browsertest.Open(t), s}
	b.ExpectConsole("status of 401")
	b.visit("/changes")
	b.signIn("not the password")
	b.See("#refusal", "not the Owner password")
	b.look("sign-in")
	b.signIn(strings.Fields(password)[0])
	b.See("main", "No patches yet")
	b.Want("document.cookie", "")
	b.press("#sign-out")
	b.See("#sign-in")

	link := s.panelLink()
	b.Go(link)
	b.See("#setup", s.url+"/mcp")
	b.Want("location.href", s.control+"/")
	b.press("#sign-out")
	b.See("#sign-in")
	b.Eval(fmt.Sprintf("location.href = %q", link))
	b.See("#refusal", "link has been used")

	// A new password ends the session, and the websocket with it.
	b.Eval(fmt.Sprintf("location.href = %q", s.panelLink()))
	b.See("#setup", "Set-up")
	b.press("nav a", "System")
	b.press("nav a[href='/activity']")
	b.See("#connection", "live")
	s.cli("password", "reset")
	b.See("#refusal", "session has ended")
}

func (s *server) panelGreeting() string {
	eventually(s.t, "the greeting", func() bool { return strings.Contains(s.log(), "Next:") })
	return s.log()
}

func TestPanelGivesADevServerNothing(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c := s.openAlpha()
	var handed atomic.Value
	devServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handed.Store(r.Header.Get("Cookie"))
		fmt.Fprintf(w, `<!doctype html><link rel=icon href="data:,"><form method=post action="%s/parts/stop-everything"><button>Go</button></form>`, s.control)
	}))
	defer devServer.Close()
	b := signedInPanel(t, s)
	b.ExpectConsole("status of 403", "status of 404") // the refusal, and its favicon
	b.Go(devServer.URL)
	b.Want("localStorage.length", "0")
	b.press("button")
	b.See("body", "cross-origin request")

	cookie := handed.Load().(string)
	if !strings.Contains(cookie, "devspace_panel") {
		t.Fatalf("the browser should have sent the cookie to the other port, but sent %q", cookie)
	}
	panelClient{t, s, http.Header{"Cookie": {cookie}}}.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
	c.ok("list_projects", nil)
}

func TestPanelChecklistTicksItself(t *testing.T) {
	browsertest.Parallel(t)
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
	for _, page := range [][2]string{
		{"activity", "No call yet"}, {"changes", "No patches yet"}, {"access", "Nothing is approved"}, {"projects", "No Project"},
	} {
		b.visit("/" + page[0])
		b.See(".empty", page[1])
		b.look(page[0] + "-empty")
	}
	b.visit("/")
	b.SeeCount(".tick:not(.done)", 5)
	b.look("work-new")
	b.visit("/system")
	b.See("#health li", "ok", "Postgres")
	b.See("#health li", "ok", "Runner local")
	b.See("#health li", "not used", "Container engine")
	b.SeeCount(".tick:not(.done)", 5)
	b.Want("setup.innerText.includes('compose')", "false") // a stack would collide with this server's ports
	b.look("connection-new")
	s.cli("config", "set", "allowedRoots", s.root)
	s.cli("config", "set", "publicBaseUrl", tunnel.URL)
	b.See("#setup", tunnel.URL+"/mcp", "did not answer", "502 Bad Gateway")
	b.SeeCount(".tick.done", 2)
	connected.Store(true)
	g := s.approve(t, []string{"alpha"})
	b.SeeCount(".tick.done", 4)
	g.chat().ok("list_projects", nil)
	b.SeeCount(".tick.done", 5)
	b.look("connection")
	b.Eval("navigator.clipboard.writeText = async text => window.copied = text")
	b.press("[data-copy]")
	b.Wait(fmt.Sprintf("copied == %q", tunnel.URL+"/mcp"))
	b.visit("/")
	b.Wait(loaded + " && document.querySelector('#chats .empty') && !document.querySelector('.tick')")
}

func TestPanelSaysWhyChatGPTCannotConnect(t *testing.T) {
	browsertest.Parallel(t)
	cloudflared := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ready" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, `{"hostname": "quick.invalid"}`)
	}))
	defer cloudflared.Close()
	s := startServer(t, "DEVSPACE_TUNNEL_METRICS_URL="+cloudflared.URL)
	client := oauthtest.New(t, s.url, s.password)
	client.Register(map[string]any{"redirect_uris": []string{"https://other.example/" + browsertest.Markup}})
	client.Token(url.Values{"resource": {"https://old.example/mcp"}})

	b := signedInPanel(t, s)
	b.See("#setup", "There is none for ChatGPT yet", "not connected to Cloudflare", "port 7844")
	b.See("#refusals li", "redirect URI", "https://other.example/", "registration")
	b.See("#refusals li:first-child", "resource", "https://old.example/mcp", "DEVSPACE_OAUTH_RESOURCE_URL")
	b.look("work-refusals")
	b.visit("/doctor")
	b.See("#checks li", "warning", "not connected to Cloudflare")
	report := s.cli("doctor")
	if !strings.Contains(report, "not connected to Cloudflare") || strings.Contains(report+s.log(), "quick.invalid") {
		t.Errorf("only the missing connection should be named:\n%s\n%s", report, s.log())
	}
}

func TestPanelWatchesACommandAndStopsIt(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c, project := s.openMarkup(t)
	other := s.openAlpha()
	b := signedInPanel(t, s)
	b.visit("/activity")
	b.See("#connection", "live")
	other.fails("invalid_tool_input", "read_files", args{markup: true})
	b.See("#calls li", "read_files", "invalid_tool_input", "<img src=x")

	running := c.start("echo '" + markup + "' # \u202e\r\nuntil [ -e go ]; do sleep 0.05; done; printf 'sec%s\\n' ond; sleep 600")
	b.See(".command", "running", "# <U+202E><U+000D>\nuntil [ -e go ]") // a second line must not pass for part of the comment
	b.See(".command pre", markup)
	b.See("#calls li", "exec_command", markup, "\nuntil", "ok")
	project.write("go", "")
	b.See(".command pre", "second")
	c.save("Fix "+markup, "p")
	b.See("#calls li:first-child .chat", "Fix "+markup)
	b.See(".command .chat", "Fix "+markup)
	b.See("#chat", "Fix "+markup)
	b.look("activity")

	// A page that opens later shows the command too, and each chat can be seen alone.
	b.visit("/activity")
	b.See(".command pre", markup, "second")
	b.enter("chat", b.Eval("document.querySelector('.command').dataset.chat"))
	b.SeeCount("#calls li", 4)
	b.press(".command button")
	b.See(".command", "stopped by")
	b.SeeCount(".command button", 0)
	if output, last := c.finish(running); last.text("signal") == "" || strings.Count(output, "second") != 1 {
		t.Errorf("the chat should get all output once, and a signal: %q, %s", output, last)
	}
}

func TestPanelDrawsUpToItsLimits(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c := s.openAlpha()
	b := signedInPanel(t, s)
	b.visit("/activity")
	b.See("#calls li", "project_control")
	before, err := strconv.Atoi(b.Eval("calls.children.length"))
	must(t, err)
	for calls := before + 1; calls <= 201; calls++ {
		_, err := c.plain("read_files", args{fmt.Sprint("call", calls): true})
		must(t, err)
		if calls >= 200 {
			b.See("#calls li:first-child", fmt.Sprint("call", calls))
			b.Want("calls.children.length + ' ' + calls.lastChild.id", fmt.Sprint("200 call-", calls-199))
		}
	}

	// A page draws 1,500 lines and 50 files at first. The rest comes when it is asked for.
	c.run("seq 1600 > a-long; for i in $(seq 100 159); do echo $i > b$i; done")
	b.visit("/")
	b.press(".chats a", "Changes to a-long and 60 more")
	b.See("#more-files", "Files 1 to 50 of 61")
	b.SeeCount(".diff", 49)
	b.press("summary", "a-long")
	b.See(".added", "1600")
	b.press("a", "Next")
	b.See("#more-files", "Files 51 to 61 of 61")
	b.See(".file", "b159")
}

func TestPanelOutlivesARestartOfTheServer(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.openAlpha().start("echo still here; sleep 600")
	b := signedInPanel(t, s)
	b.ExpectConsole("status of 503", "ERR_CONNECTION")
	b.visit("/activity")
	b.See(".command pre", "still here")
	s.crash()
	b.See("#connection", "reconnecting")
	b.See(".command", "out of reach")
	s.start()
	b.See(".command", "running", "alpha")
	b.See("#calls li", "exec_command", "Chat in alpha")
	b.press(".command button")
	b.See(".command", "stopped by")
}

func TestPanelUndoesAPatchWhollyOrNotAtAll(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c, project := s.openMarkup(t)
	const before, after = "one\r\n-- two\r\nthree\r\n", "one\r\n" + markup + "\r\nthree\r\n"
	project.write("notes.txt", before)
	var long strings.Builder
	for i := range 1600 {
		fmt.Fprintf(&long, "line %d\n+", i+1)
	}
	b := signedInPanel(t, s)
	b.visit("/changes")
	b.See(".empty", "No patches yet")
	c.ok("apply_patch", addArgs("long.txt", long.String()+"the last line"))
	b.See(".file", "long.txt")
	c.ok("apply_patch", patchArgs("*** Update File: notes.txt\n@@\n--- two\n+"+markup+"\n*** Add File: "+markup+"\n+hid\u202eden",
		args{"notes.txt": hashOf(before), markup: nil}))

	b.visit("/changes")
	const newest = ".patch:first-of-type "
	b.See(newest+"h2", markup)
	b.See(newest+"summary", markup, "added")
	b.See(newest+".removed", "2", "-- two")
	b.See(newest+".added", "2", markup)
	b.See(newest+".added", "hid<U+202E>den")
	b.Want("new Set(['added', 'removed', 'same'].map(c => getComputedStyle(document.querySelector('.diff .' + c)).backgroundColor)).size", "3")

	project.write(markup, "the user's own work\n")
	b.pressAndConfirm(newest + "button")
	b.See(newest+".notice.danger", "<img src=x onerror=", "has changed since this patch")
	b.look("changes")
	if project.read("notes.txt") != after || project.read(markup) != "the user's own work\n" {
		t.Fatal("a refused Undo changed a file")
	}
	project.write(markup, "hid\u202eden\n")
	b.press(newest + "button")
	b.press("dialog[open] [value='']")
	b.SeeCount("[aria-busy]", 0)
	if project.read("notes.txt") != after {
		t.Fatal("a cancelled Undo changed a file")
	}
	b.pressAndConfirm(newest + "button")
	b.See(newest+".notice.ok", "Undone")
	if project.read("notes.txt") != before || project.exists(markup) {
		t.Errorf("Undo left %q, and the added file: %v", project.read("notes.txt"), project.exists(markup))
	}

	if told := c.ok("list_projects", nil).text("notices.0"); !strings.Contains(told, "notes.txt") {
		t.Errorf("the chat was told %q", told)
	}
	b.visit("/changes")
	b.See(newest+".badge", "undone")
	b.pressAndConfirm(newest+"button", "Redo")
	b.See(newest+".notice.ok", "Redone")
	if project.read("notes.txt") != after {
		t.Errorf("the redo left %q", project.read("notes.txt"))
	}
	b.press(".patch:last-of-type summary")
	b.See(".added", "1601", "the last line")
}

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

func TestPanelChangesSettings(t *testing.T) {
	browsertest.Parallel(t)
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
	b.See(about("allowedRoots"), "DEVSPACE_ALLOWED_ROOTS")
	b.Want("allowedRoots.disabled && allowedRoots.value", s.root)
	second := panelTab{b.NewTab(), s}
	second.visit("/settings")
	second.press("summary", "Limits")
	second.press("summary", "Advanced")
	b.look("settings")
	b.press("summary", "Limits")

	// One mistake saves nothing, and loses nothing that was typed.
	b.enter(limit, markup)
	b.enter("projectDocFallbackFilenames", "CLAUDE.md\nGEMINI.md\n")
	b.enter("widgets", "off")
	b.press(save)
	b.See(about(limit)+" .danger", "<img src=x", "is not a whole number")
	b.Want("document.activeElement.value", markup)
	b.look("settings-refused")
	b.Want(mayLeave, "false")
	wantSetting("widgets", "full")
	b.enter(limit, "1")
	b.Want("document.getElementById('resources.maxCommandRuntimeMs').placeholder", "6 hours")
	b.enter("resources.maxCommandRuntimeMs", "1.5 h")
	b.press(save)
	b.See(".save .ok", "Saved")
	b.Want(mayLeave, "true")
	b.Want("projectDocFallbackFilenames.value", "CLAUDE.md\nGEMINI.md")
	wantSetting("widgets", "off")
	wantSetting("resources.maxCommandRuntimeMs", "5400000")
	c.start("sleep 600")
	if refusal := c.call("exec_command", shellArgs("true")); !refusal.isError {
		t.Errorf("the new limit is not in effect: %s", refusal)
	}

	second.enter(limit, "7")
	second.enter("hiddenPaths", s.beta.dir)
	second.press(save)
	second.See(".save .danger", "changed elsewhere")
	second.See(about(limit), "Changed elsewhere to “1”")
	wantSetting(limit, "1")
	second.press(save)
	second.See(".save .warning", "Restart the server", "Hidden folders")
	wantSetting(limit, "7")
	wantSetting("widgets", "off")

	b.visit("/settings")
	b.See("#restart", "Hidden folders")
	b.press("summary", "Containers")
	b.press(".modes a")
	b.See("h1", "Container mode for "+markup)
	b.enter("sandbox.mode", "container")
	b.enter("sandbox.memory", "lots")
	b.press(save)
	b.See(about("sandbox.memory")+" .danger", "not a size")
	b.look("settings-project")
	b.enter("sandbox.memory", "512m")
	b.press(save)
	b.See(".save .ok", "Saved")
	b.press("main a[href='/settings']")
	b.press("summary", "Containers")
	b.See(".modes li", project.dir, "own settings", "in a container")
	if stored := s.cli("config", "get"); !strings.Contains(stored, `"memory": "512m"`) {
		t.Errorf("the Project's settings were not stored: %s", stored)
	}
	wantSetting("sandbox.mode", "host")
	b.visit("/system")
	b.See("#health li", "failed", "container engine", "Start Docker")
}
