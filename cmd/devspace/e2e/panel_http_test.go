package e2e

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
)

// panelClient speaks to the panel without a browser.
type panelClient struct {
	t      testing.TB
	s      *server
	header http.Header
}

func (c panelClient) with(name, value string) panelClient {
	c.header = maps.Clone(c.header)
	c.header.Set(name, value)
	return c
}

func (c panelClient) send(method, path string, form url.Values) (*http.Response, string) {
	c.t.Helper()
	request, err := http.NewRequest(method, c.s.control+path, strings.NewReader(form.Encode()))
	must(c.t, err)
	request.Header = c.with("Content-Type", "application/x-www-form-urlencoded").header
	request.Host = c.header.Get("Host")
	response, err := noReuse.RoundTrip(request)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	return response, string(body)
}

func (c panelClient) wants(status int, method, path string, form url.Values, texts ...string) string {
	c.t.Helper()
	response, body := c.send(method, path, form)
	if response.StatusCode != status {
		c.t.Fatalf("%s %s gave %s, want %d: %.500s", method, path, response.Status, status, body)
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(body), text) {
			c.t.Errorf("%s %s lacks %q: %.3000s", method, path, text, body)
		}
	}
	return body
}

func (c panelClient) dial(origin string) (*websocket.Conn, int) {
	c.t.Helper()
	dialer := websocket.Dialer{Subprotocols: []string{"devspace", c.header.Get("X-Panel-Key")}}
	conn, response, err := dialer.Dial("ws"+strings.TrimPrefix(c.s.control, "http")+"/live",
		http.Header{"Cookie": c.header["Cookie"], "Origin": {origin}})
	if response == nil {
		c.t.Fatal(err)
	} else if conn != nil {
		c.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, response.StatusCode
}

func linkForm(link string) url.Values {
	_, token, _ := strings.Cut(strings.TrimSpace(link), "#link=")
	return url.Values{"link": {token}}
}

func signInOverHTTP(t testing.TB, s *server) panelClient {
	t.Helper()
	nobody := panelClient{t, s, http.Header{}}
	response, key := nobody.send("POST", "/session", linkForm(s.panelLink()))
	cookies := response.Cookies()
	if len(cookies) != 1 || !cookies[0].HttpOnly || cookies[0].SameSite != http.SameSiteStrictMode {
		t.Fatalf("signing in gave %s, with the cookies %v", response.Status, cookies)
	}
	return nobody.with("Cookie", cookies[0].Name+"="+cookies[0].Value).with("X-Panel-Key", key)
}

func TestPanelIsServedAloneAndOpensABrowser(t *testing.T) {
	t.Parallel()
	s := newServer(t, "DEVSPACE_OAUTH_OWNER_TOKEN=")
	openers := newFolder(t, s.home, "bin")
	for _, name := range []string{"xdg-open", "open"} {
		openers.write(name, "#!/bin/sh\necho \"$1\" >> '"+openers.path("opened")+"'\n")
		must(t, os.Chmod(openers.path(name), 0o755))
	}
	s.args, s.env = []string{"admin"}, append(s.env, "PATH="+openers.dir+":"+os.Getenv("PATH"))
	s.launch()
	eventually(t, "the browser to be opened", func() bool { return strings.HasSuffix(openers.read("opened"), "\n") })
	opened := openers.read("opened")
	if !strings.HasPrefix(opened, s.control+"/#link=") || !strings.Contains(s.log(), opened) {
		t.Errorf("opened %q, and printed:\n%s", opened, s.log())
	}
	nobody := panelClient{t, s, http.Header{}}
	nobody.wants(http.StatusOK, "POST", "/session", linkForm(opened))
	nobody.wants(http.StatusUnauthorized, "POST", "/session", url.Values{"password": {""}}, "No Owner password is set")
	owner := signInOverHTTP(t, s)
	owner.wants(http.StatusOK, "GET", "/parts/home", nil, "The public port is closed")
	owner.wants(http.StatusOK, "GET", "/parts/checks", nil, "No server is running")
	if statusOf(s.url+"/healthz") != 0 || openers.read("opened") != opened {
		t.Error("the public port is open, or --no-open opened a browser")
	}
	s.stop()
	if code := s.cmd.ProcessState.ExitCode(); code != 0 {
		t.Errorf("admin exited with %d", code)
	}
}

// The command prints until the server has given up on the socket, which it does only once that is full.
func TestPanelBrowserThatNeverReadsHoldsUpNoCommand(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	owner := signInOverHTTP(t, s)
	owner.dial(s.control)
	// JSON spells each < in six bytes.
	flood := c.start(`for i in $(seq 6000); do [ -e enough ] && break
		yes '<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<' | head -n 1000; sleep 0.05; done; echo finished`)
	eventually(t, "the server to drop the browser", func() bool {
		if output := c.run("head -c 200000 /dev/zero | tr '\\0' x; echo; echo through"); !strings.HasSuffix(output, "through\n") {
			t.Fatalf("a command lost its output: %.200s", output)
		}
		return strings.Contains(s.log(), `"path":"/live"`)
	})
	s.alpha.write("enough", "")
	if output, last := c.finish(flood); last.number("exitCode") != 0 || !strings.HasSuffix(output, "finished\n") {
		t.Errorf("the flood did not end well: %.500s", last)
	}
}

func TestPanelOffersFoldersWhileALaptopSleeps(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	laptop := s.attachRunner("laptop", s.beta.dir) // its name sorts before the built-in runner's
	owner := signInOverHTTP(t, s)
	owner.wants(http.StatusOK, "GET", "/parts/setup", nil, "4 folders can be approved")
	must(t, laptop.cmd.Process.Signal(syscall.SIGSTOP))
	defer laptop.crash()
	owner.wants(http.StatusOK, "GET", "/parts/setup", nil, "3 folders can be approved")
}

func TestPanelUndoesInAWorktreeAndAfterARevocation(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("kept", "text\n")
	s.alpha.commitAll()
	g := s.approve(t, []string{"alpha", "beta"})
	inWorktree, inFolder := g.chat(), g.chat()
	inWorktree.openWorktree("alpha")
	inFolder.open("beta")
	owner := signInOverHTTP(t, s)
	undoNewest := func(texts ...string) {
		t.Helper()
		path := regexp.MustCompile(`/parts/changes/\d+`).FindString(owner.wants(http.StatusOK, "GET", "/parts/changes", nil))
		owner.wants(http.StatusOK, "POST", path+"/undo", nil, append(texts, "Undone.")...)
	}
	inWorktree.replace("kept", "text", "changed")
	undoNewest("in a worktree")
	if got := inWorktree.read("kept").text("content"); got != "text\n" {
		t.Errorf("the worktree's file holds %q", got)
	}
	inFolder.ok("apply_patch", addArgs("unwanted", "text"))
	owner.wants(http.StatusOK, "POST", "/parts/stop-everything", nil)
	if undoNewest(); s.beta.exists("unwanted") {
		t.Error("the patch of a revoked grant was not undone")
	}
}

func TestPanelAnswersBadRequestsAndPages(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	owner := signInOverHTTP(t, s)
	for i := range 51 {
		c.ok("apply_patch", addArgs("file-"+strings.Repeat("i", i), "text"))
	}
	first := owner.wants(http.StatusOK, "GET", "/parts/changes", nil)
	ids := map[string]bool{}
	for body := first; ; {
		for _, id := range regexp.MustCompile(`id="patch-\d+"`).FindAllString(body, -1) {
			ids[id] = true
		}
		older := regexp.MustCompile(`/changes\?before=\d+`).FindString(body)
		if older == "" {
			break
		}
		body = owner.wants(http.StatusOK, "GET", "/parts"+older, nil)
	}
	if len(ids) != 51 {
		t.Errorf("the pages held %d of 51 patches", len(ids))
	}
	var next url.Values
	eventually(t, "a second page of the audit trail", func() bool {
		next = url.Values{}
		page := owner.wants(http.StatusOK, "GET", "/parts/audit?event=apply_patch&since=1h", nil)
		for _, field := range regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
			next.Set(field[1], html.UnescapeString(field[2]))
		}
		return len(next) > 0
	})
	last := owner.wants(http.StatusOK, "GET", "/parts/audit?"+next.Encode(), nil, "<code>file-</code>")
	if strings.Count(last, "<li ") != 1 {
		t.Errorf("the second page should hold only the first patch: %s", last)
	}

	owner.wants(http.StatusOK, "GET", "/parts/audit?grant=%00%ff&since=x&beforeId=y", nil, "No entry matches")
	owner.wants(http.StatusOK, "POST", "/parts/changes/x/undo", nil, "no longer on record")
	owner.wants(http.StatusOK, "POST", "/parts/grants/x/revoke", nil, "already ended")
	owner.wants(http.StatusOK, "POST", "/parts/runners/revoke", url.Values{"name": {"local"}}, "No runner is paired")
	owner.wants(http.StatusUnprocessableEntity, "POST", "/parts/commands/stop", url.Values{"runner": {"local"}, "session": {"x"}},
		"names no command")
	owner.wants(http.StatusOK, "POST", "/parts/settings", url.Values{"widgets": {"off"}}, "Nothing was saved")
	form := owner.wants(http.StatusOK, "GET", "/parts/settings", nil)
	revision := regexp.MustCompile(`name="revision" value="(\w+)"`).FindStringSubmatch(form)[1:]
	owner.wants(http.StatusOK, "POST", "/parts/settings", url.Values{"revision": revision, "allowedRoots": {s.home}},
		"DEVSPACE_ALLOWED_ROOTS sets this")
	owner.wants(http.StatusOK, "POST", "/parts/settings", url.Values{"revision": revision, "userInstructionsPath": {s.home + "/typo.md"}},
		"Saved, with a warning", s.home+"/typo.md does not exist")
	owner.wants(http.StatusOK, "POST", "/parts/settings", url.Values{"x": {strings.Repeat("x", 1<<20-2)}}, "Nothing had changed")
	owner.wants(http.StatusBadRequest, "POST", "/parts/settings", url.Values{"x": {strings.Repeat("x", 1<<20-1)}}, "too large")

	newFolder(t, s.home, "config").write("config.json", "{\n\"widgets\": \"some\"}")
	owner.wants(http.StatusUnprocessableEntity, "GET", "/parts/settings", nil, "config.json", "widgets")
}
