package oauth

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"devspace/oauth/oauthtest"
)

func TestARegistrationKeepsTheAllowedRedirectURIs(t *testing.T) {
	w := newFixture(t)
	reply := w.Register(map[string]any{"redirect_uris": []string{"https://vscode.dev/redirect", oauthtest.Callback}})
	equal(t, reply.Status, http.StatusCreated)
	lacks(t, reply.Body, "vscode.dev")
	equal(t, w.server.Refusals()[0].Allow, "vscode.dev")
	w.works(w.Grant(alpha).Access)

	target, _ := w.AuthorizeURL(url.Values{"redirect_uri": {"https://vscode.dev/redirect"}})
	contains(t, w.Get(target).Text(), "address is not allowed")
	equal(t, w.server.Refusals()[0].Allow, "vscode.dev")
}

func TestWhatWouldAllowARefusedRedirectURI(t *testing.T) {
	for address, want := range map[string]string{
		"https://Claude.ai:443/api/mcp/auth_callback":  "claude.ai",
		"cursor://anysphere.cursor-mcp/oauth/callback": "cursor://anysphere.cursor-mcp",
		"com.example.app:/callback":                    "com.example.app://",
		"http://[::1]:9/cb":                            "::1",
		"https://a.example:8443/cb":                    "",
		"https://clаude.ai/cb":                         "", // with a Cyrillic letter
		"https://a,b/cb":                               "",
		"https:///cb":                                  "",
		"javascript://a.example/%0Aalert(1)":           "",
		"data:text/html,x":                             "",
		"app:opaque":                                   "",
		"app://me@host/cb":                             "",
	} {
		r := newRefusals(slog.New(slog.DiscardHandler))
		r.forbiddenRedirect(stepRegistration, address)
		equal(t, r.latest[0].Allow, want)
		equal(t, allowedRedirect(parseRedirect(address), []string{want}), want != "")
	}
}

func TestAnAppsOwnSchemeWorksOnceItIsAllowed(t *testing.T) {
	w := newFixture(t)
	for callback, entry := range map[string]string{
		"cursor://anysphere.cursor-mcp/oauth/callback": "cursor://anysphere.cursor-mcp",
		"com.example.app:/callback":                    "com.example.app://",
		"app://chatgpt.com/callback":                   "app://",
	} {
		registration := map[string]any{"redirect_uris": []string{callback}}
		equal(t, w.Register(registration).Status, http.StatusBadRequest)
		w.configure(func(c *Config) { c.RedirectHosts = []string{"chatgpt.com", entry} })
		equal(t, w.Register(registration).Status, http.StatusCreated)

		target, verifier := w.AuthorizeURL(url.Values{"redirect_uri": {callback}})
		page := w.SignIn(target)
		scheme, _, _ := strings.Cut(entry, "//")
		contains(t, page.Text(), entry)
		contains(t, page.Header.Get("Content-Security-Policy"), "form-action 'self' "+scheme)
		code, found := strings.CutPrefix(w.Submit(page, "alpha").Header.Get("Location"), callback+"?")
		equal(t, found, true)
		query, err := url.ParseQuery(code)
		w.must(err)
		tokens := w.Token(url.Values{"grant_type": {"authorization_code"}, "code": query["code"],
			"code_verifier": {verifier}, "redirect_uri": {callback}})
		grant, err := w.server.lookUpGrant(t.Context(), tokens.Access)
		w.must(err)
		equal(t, grant.OtherClient, true)
	}
	equal(t, allowedRedirect(parseRedirect("cursor://other/cb"), []string{"cursor://anysphere.cursor-mcp", "other"}), false)
}
