package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"devspace/oauth"
	"devspace/runner/sandbox/sandboxtest"
	"devspace/server/browsertest"
)

// Under compose a preview has the panel's port, and a panel that is opened as localhost has its parent domain too.
func TestAPreviewOnTheControlPortCannotUseThePanel(t *testing.T) {
	browsertest.Parallel(t)
	image := sandboxtest.Busybox(t)
	s := newContainerServer(t, "DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_IMAGE="+image, "DEVSPACE_PREVIEWS_ON_CONTROL_PORT=1")
	s.alpha.write("index.html", `<!doctype html><link rel=icon href="data:,"><h1>Preview</h1>`)
	s.alpha.write("cgi-bin/cookies", "#!/bin/sh\nprintf 'Content-Type: text/plain\\r\\n\\r\\n%s' \"$HTTP_COOKIE\"\n")
	must(t, os.Chmod(s.alpha.path("cgi-bin/cookies"), 0o755))
	s.start()
	c := s.openAlpha()
	address := c.awaitPreview(c.start("httpd -f -p 8123"))
	port := strings.TrimPrefix(s.control, "http://127.0.0.1:")

	for _, host := range []string{"127.0.0.1", "localhost"} {
		panel, origin := browsertest.Open(t), "http://"+host+":"+port
		panel.Go(strings.Replace(s.panelLink(), s.control, origin, 1))
		panel.See("h1", "Work")
		// The page is handed the key and the password, so that each guard is tried by itself.
		key := panel.Eval("localStorage.getItem('devspace-panel-key')")
		connect := fmt.Sprintf(`new Promise(say => Object.assign(new WebSocket('ws://%s:%s/live', ['devspace', %q]),
			{onopen: () => say('open'), onerror: () => say('refused')}))`, host, port, key)
		read := fmt.Sprintf(`fetch('%s/parts/access', {credentials: 'include', headers: {'X-Panel-Key': %q}})
			.then(answer => answer.status, () => 'refused')`, origin, key)
		signIn := fmt.Sprintf(`fetch('%s/session', {method: 'POST', mode: 'no-cors', body: new URLSearchParams({password: %q})})
			.then(answer => answer.status, () => 'refused')`, origin, s.password)

		page := panel.NewTab()
		page.ExpectConsole("Failed to load resource", "CORS policy", "WebSocket connection", "frame-ancestors")
		page.Go(address)
		page.See("h1", "Preview")
		page.Want("localStorage.length", "0")
		page.Eval("document.cookie = 'own=1'")
		page.Want("fetch('/cgi-bin/cookies').then(answer => answer.text())", "own=1")
		page.Want("Promise.all(['/assets/panel.js', '/live', '/metrics'].map(path => fetch(path).then(answer => answer.status)))",
			"404,404,404")
		page.Want(read, "refused")
		page.Want(connect, "refused")
		page.Want(fmt.Sprintf("fetch('%s/metrics').then(answer => answer.status, () => 'refused')", origin), "refused")
		page.Eval(signIn)
		page.Eval(fmt.Sprintf("document.cookie = 'devspace_panel_%s=planted; domain=localhost; path=/'", port))

		panel.Want(read, "200")
		panel.Want(connect, "open")
		panel.ExpectConsole("status of 401") // the new cookie does not belong to the stored key
		panel.Want(signIn, "200")
	}

	// A page cannot see how its sign-in went, but the audit trail can, and is written in order.
	panelClient{t, s, http.Header{}}.wants(http.StatusUnauthorized, "POST", "/session", url.Values{"password": {"wrong"}})
	eventually(t, "the last audit entry", func() bool { return strings.Contains(s.cli("audit"), oauth.EventWrongPassword) })
	if trail := s.cli("audit"); strings.Count(trail, "with the password") != 2 {
		t.Errorf("only the two panels should have signed in with the password:\n%s", trail)
	}
}
