package oauth

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"golang.org/x/time/rate"
)

func TestEachRefusedAddressIsLoggedAndKept(t *testing.T) {
	w := newFixture(t)
	wantLatest := func(step, kind, address, remedy string) {
		t.Helper()
		latest := w.server.Refusals()[0]
		equal(t, [3]string{latest.Step, latest.Kind, latest.Address}, [3]string{step, kind, address})
		contains(t, latest.Remedy, remedy)
		contains(t, w.recorded(), "an OAuth "+kind+" was refused", "address="+address+" ")
	}
	authorize := func(changes url.Values) {
		target, _ := w.AuthorizeURL(changes)
		w.Get(target)
	}

	// Other refusals, and a connection that works, name no address.
	authorize(url.Values{"response_mode": {"nonsense"}})
	w.Refresh("unknown")
	w.Grant(alpha)
	equal(t, len(w.server.Refusals()), 0)

	reply := w.Register(map[string]any{"redirect_uris": []string{"http://plain.example", "https://other.example/cb"}})
	equal(t, reply.Status, http.StatusBadRequest)
	wantLatest("registration", "redirect URI", "https://other.example/cb", "add the address's host")
	contains(t, w.server.Refusals()[1].Remedy, "No setting allows it")

	authorize(url.Values{"redirect_uri": {"https://chatgpt.com/elsewhere"}})
	wantLatest("authorization", "redirect URI", "https://chatgpt.com/elsewhere", "registers anew")
	authorize(url.Values{"resource": {"https://old.example/mcp"}})
	wantLatest("authorization", "resource", "https://old.example/mcp", w.url+"/mcp")

	code, verifier := w.Approve(alpha)
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier}}
	form.Set("redirect_uri", "https://chatgpt.com/changed")
	w.Token(form)
	wantLatest("token exchange", "redirect URI", "https://chatgpt.com/changed", "registers anew")
	form.Set("resource", "https://rewritten.example/mcp")
	w.Token(form)
	wantLatest("token exchange", "resource", "https://rewritten.example/mcp", "DEVSPACE_OAUTH_RESOURCE_URL")
	lacks(t, w.recorded(), code, verifier)

	w.configure(func(c *Config) { c.RedirectHosts = []string{"localhost"} })
	authorize(nil)
	wantLatest("authorization", "redirect URI", "https://chatgpt.com/connector_platform_oauth_redirect", "add the address's host")
}

func TestRefusalsFillNeitherLogNorMemory(t *testing.T) {
	var log strings.Builder
	r := newRefusals(slog.New(slog.NewTextHandler(&log, nil)))
	r.logLimit.SetLimit(rate.Every(1 << 60))
	for i := range 100 {
		r.forbiddenRedirect(stepRegistration, fmt.Sprint("https://a.example/", i/2))
	}
	equal(t, strings.Count(log.String(), "\n"), refusalLogBurst)
	equal(t, len(r.latest), keptRefusals)
	equal(t, r.latest[0].Address+" "+r.latest[1].Address, "https://a.example/49 https://a.example/48")

	r.logLimit.SetLimit(rate.Inf)
	r.forbiddenRedirect(stepRegistration, "https://b.example")
	contains(t, log.String(), "earlierRefusalsNotLogged=70")
}

func TestARefusedAddressIsShownShortAndWithoutSecrets(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:secret@a.example/@team/cb?key=secret": "https://…@a.example/@team/cb?…",
		"me:secret@a.example#secret":                      "…@a.example#…",
		"https://a.example/\n\x1b\u202e\xff":              "https://a.example/<U+000A><U+001B><U+202E>\ufffd",
		strings.Repeat("é", 10_000):                       strings.Repeat("é", 199) + "…",
	} {
		equal(t, displayAddress(address), want)
	}
}
