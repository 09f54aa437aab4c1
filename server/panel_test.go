package server

import (
	"fmt"
	"html"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gorilla/websocket"

	"devspace/db/dbtest"
	"devspace/oauth"
	"devspace/oauth/oauthtest"
	"devspace/server/admin"
	"devspace/server/audit"
)

// testServer is the whole server on both ports, with a database and no runner.
type testServer struct {
	t                     *testing.T
	app                   *App
	url, control, logPath string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort() string {
	listener := httptest.NewServer(nil)
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Listener.Addr().String())
	return port
}

func startTestServer(t *testing.T) *testServer {
	pool, port, controlPort := dbtest.New(t), freePort(), freePort()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	cfg := openConfigWithLog(t, map[string]string{"PORT": port, "DEVSPACE_CONTROL_PORT": controlPort}, log)
	edge, err := Listen(cfg, true, func() {})
	must(t, err)
	app := NewApp(cfg, pool, "test")
	t.Cleanup(app.Close)
	t.Cleanup(edge.Close)
	edge.Open(app)
	return &testServer{t, app, "http://127.0.0.1:" + port, "http://127.0.0.1:" + controlPort, log.Name()}
}

func (s *testServer) panelLink() string {
	command := panelClient{s.t, s, http.Header{"Authorization": {s.app.config.Secrets().ControlBearer()}}}
	return command.wants(http.StatusOK, "POST", admin.LinkPath, nil)
}

func (s *testServer) addGrant() {
	client := oauthtest.New(s.t, s.url, password)
	_, err := s.app.pool.Exec(s.t.Context(), `INSERT INTO grants
		(id, scopes, project_refs, client_id, redirect_host, resource, epoch, expires_at, redeemed)
		VALUES (gen_random_uuid(), '{project:read}', '{}', $1, 'chatgpt.com', $2, $3, now() + interval '1 day', true)`,
		client.ID, client.Resource, s.app.config.Secrets().Epoch)
	must(s.t, err)
}

// auditTrail ends auditing, so that every entry has been written.
func (s *testServer) auditTrail(filter audit.Filter) string {
	s.app.trail.Close()
	entries, err := audit.List(s.t.Context(), s.app.pool, filter)
	must(s.t, err)
	return fmt.Sprint(entries)
}

// recorded returns the log and the audit trail.
func (s *testServer) recorded() string {
	log, err := os.ReadFile(s.logPath)
	must(s.t, err)
	return string(log) + s.auditTrail(audit.Filter{})
}

// panelClient speaks to the panel without a browser.
type panelClient struct {
	t      *testing.T
	s      *testServer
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
	response, err := http.DefaultTransport.RoundTrip(request)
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

func signInOverHTTP(t *testing.T, s *testServer) panelClient {
	t.Helper()
	nobody := panelClient{t, s, http.Header{}}
	response, key := nobody.send("POST", "/session", linkForm(s.panelLink()))
	cookies := response.Cookies()
	if len(cookies) != 1 || !cookies[0].HttpOnly || cookies[0].SameSite != http.SameSiteStrictMode {
		t.Fatalf("signing in gave %s, with the cookies %v", response.Status, cookies)
	}
	return nobody.with("Cookie", cookies[0].Name+"="+cookies[0].Value).with("X-Panel-Key", key)
}

func TestPanelRefusesOtherOrigins(t *testing.T) {
	t.Parallel()
	s := startTestServer(t)
	s.addGrant()
	owner := signInOverHTTP(t, s)
	for _, stranger := range []panelClient{
		owner.with("Sec-Fetch-Site", "same-site"), owner.with("Sec-Fetch-Site", "cross-site"),
		owner.with("Origin", s.url), owner.with("Origin", "null"),
	} {
		stranger.wants(http.StatusForbidden, "POST", "/parts/stop-everything", nil)
		stranger.wants(http.StatusForbidden, "POST", "/session", url.Values{"password": {password}})
	}
	owner.wants(http.StatusMethodNotAllowed, "GET", "/parts/stop-everything", nil)
	owner.with("Host", "rebound.example").wants(http.StatusForbidden, "GET", "/", nil, "only on this machine")
	owner.with("X-Forwarded-For", "127.0.0.1").wants(http.StatusForbidden, "GET", "/parts/access", nil)
	grants, err := oauth.ListGrants(t.Context(), s.app.pool)
	must(t, err)
	equal(t, len(grants), 1)

	for origin, want := range map[string]int{
		s.control: http.StatusSwitchingProtocols, s.url: http.StatusForbidden, "null": http.StatusForbidden,
	} {
		if _, status := owner.dial(origin); status != want {
			t.Errorf("a websocket from %s got %d, want %d", origin, status, want)
		}
	}
	if _, status := owner.with("X-Panel-Key", "guess").dial(s.control); status != http.StatusUnauthorized {
		t.Errorf("a websocket with only the cookie got %d", status)
	}
	equal(t, oauthtest.New(t, s.url, password).Get("/activity").Status, http.StatusNotFound)

	// A cookie of the same name from another port does not sign the Owner out. Signing out does.
	name, _, _ := strings.Cut(owner.header.Get("Cookie"), "=")
	owner.with("Cookie", name+"=planted; "+owner.header.Get("Cookie")).wants(http.StatusOK, "GET", "/parts/access", nil)
	owner.with("Origin", s.control).wants(http.StatusOK, "POST", "/session/end", nil)
	owner.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
}

func TestPanelLinksWorkOnceAndPasswordsAreRateLimited(t *testing.T) {
	t.Parallel()
	s := startTestServer(t)
	nobody := panelClient{t, s, http.Header{}}
	link := linkForm(s.panelLink())
	var admitted atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			response, err := http.PostForm(s.control+"/session", link)
			if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
				admitted.Add(1)
			}
		})
	}
	if racers.Wait(); admitted.Load() != 1 {
		t.Errorf("one link admitted %d browsers", admitted.Load())
	}
	nobody.with("Authorization", "Bearer 00").wants(http.StatusUnauthorized, "POST", "/session/link", nil)
	for guesses := 0; ; guesses++ {
		response, _ := nobody.send("POST", "/session", url.Values{"password": {"a guess"}})
		if response.StatusCode == http.StatusTooManyRequests {
			break
		} else if guesses == 100 {
			t.Fatal("wrong passwords are not rate-limited")
		}
	}
	owner := signInOverHTTP(t, s) // a link still works
	recorded := s.recorded()
	contains(t, recorded, "panel_sign_in", "/session")
	for _, secret := range []string{link.Get("link"), owner.header.Get("X-Panel-Key"), "a guess"} {
		if strings.Contains(recorded, secret) {
			t.Errorf("%q was logged", secret)
		}
	}
}

func TestAWrongPasswordIsAFailureInTheAuditTrail(t *testing.T) {
	t.Parallel()
	s := startTestServer(t)
	client := oauthtest.New(t, s.url, "not the Owner's password")
	target, _ := client.AuthorizeURL(nil)
	client.SignIn(target)
	contains(t, s.auditTrail(audit.Filter{Failed: true}), "wrong_password")
}
