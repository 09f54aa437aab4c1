package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"devspace/server/browsertest"
)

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
