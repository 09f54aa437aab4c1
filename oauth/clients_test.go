package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"devspace/oauth/oauthtest"
)

func TestRedirectURIsThatMayRegister(t *testing.T) {
	w := newFixture(t)
	for _, uri := range []string{
		"https://chatgpt.com/connector/oauth/1", "https://ChatGPT.com:443/cb?x=1",
		"http://localhost:1234/cb", "http://127.0.0.1/cb", "http://[::1]:8080/cb", "https://localhost:8443/cb",
	} {
		if reply := w.Register(map[string]any{"redirect_uris": []string{uri}}); reply.Status != http.StatusCreated {
			t.Errorf("%s: %s", uri, reply.Body)
		}
	}
	for _, uri := range []string{
		"http://chatgpt.com/cb", "https://chatgpt.com:8443/cb", "https://www.chatgpt.com/cb", "https://chatgpt.com.example.com/cb",
		"https://chatgpt.com@example.com/cb", "https://user@chatgpt.com/cb", "https://chatgpt.com/cb#", "https://chatgpt.com/\x00",
		"javascript://localhost/%0Aalert(1)", "http://localhost.example.com/cb", "//chatgpt.com/cb", "",
	} {
		reply := w.Register(map[string]any{"redirect_uris": []string{uri}})
		if !strings.Contains(reply.Body, "invalid_redirect_uri") {
			t.Errorf("%q: %d %s", uri, reply.Status, reply.Body)
		}
	}
}

func TestRegistrationMetadata(t *testing.T) {
	w := newFixture(t)
	for _, c := range []struct {
		key    string
		value  any
		status int
	}{
		{"redirect_uris", nil, 400},
		{"redirect_uris", oauthtest.Callback, 400},
		{"redirect_uris", slices.Repeat([]string{oauthtest.Callback}, maxRedirectURIs), 201},
		{"redirect_uris", slices.Repeat([]string{oauthtest.Callback}, maxRedirectURIs+1), 400},
		{"token_endpoint_auth_method", "private_key_jwt", 400},
		{"grant_types", []string{"client_credentials"}, 400},
		{"response_types", []string{"token"}, 400},
		{"logo_uri", strings.Repeat("x", maxBodyBytes-200), 201},
		{"logo_uri", strings.Repeat("x", maxBodyBytes), 413},
		{"client_name", "nul\x00", 201},
		{"grant_types", []string{"authorization_code"}, 201},
	} {
		if reply := w.Register(map[string]any{c.key: c.value}); reply.Status != c.status {
			t.Errorf("%s %.40v: %d %s", c.key, c.value, reply.Status, reply.Body)
		}
	}
	w.works(w.Refresh(w.Grant(alpha).Refresh).Access) // though the last one did not ask for refresh tokens
}

func TestDisplayName(t *testing.T) {
	full := strings.Repeat("名", maxNameRunes)
	for name, want := range map[string]string{
		" \n": "An unnamed app", "a\x1b[2J\r\nb\u202ec": "a [2J b c", full: full, full + "x": full[len("名"):] + "…",
	} {
		equal(t, displayName(name), want)
	}
}

func TestTheOldestUnapprovedClientsMakeRoom(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha)
	waiting := oauthtest.New(t, w.url, password)
	target, _ := waiting.AuthorizeURL(nil)
	w.exec("INSERT INTO oauth_clients (id, name, redirect_uris) SELECT n::text, '', '{}' FROM generate_series(3, $1::int) n",
		maxUnapprovedClients)
	oauthtest.New(t, w.url, password)
	equal(t, waiting.Get(target).Status, http.StatusOK)
	oauthtest.New(t, w.url, password)
	contains(t, waiting.Get(target).Text(), "does not know this app", "create it again with the URL "+w.Resource)
	equal(t, w.count("oauth_clients WHERE NOT approved"), maxUnapprovedClients)
	w.works(w.Refresh(tokens.Refresh).Access)
}

func TestRateLimitsApplyOnlyToPasswordsAndRegistrations(t *testing.T) {
	w := newFixture(t)
	// Nothing refills while the test runs.
	w.server.passwords.wrong, w.server.registrations = newLimiter(2, time.Hour), newLimiter(2, time.Hour)
	tokens := w.Grant(alpha)
	for range 2 { // right passwords are free
		contains(t, w.choicesPage().Text(), "alpha")
	}

	stranger := oauthtest.New(t, w.url, "a wrong password")
	target, _ := w.AuthorizeURL(nil)
	statuses := concurrently(6, func() int { return stranger.SignIn(target).Status })
	slices.Sort(statuses)
	equal(t, fmt.Sprint(statuses), "[403 403 429 429 429 429]")
	equal(t, strings.Count(w.recorded(), "wrong_password"), 2)
	equal(t, stranger.Register(nil).Status, http.StatusCreated)

	stranger.Header.Set("X-Forwarded-For", "192.0.2.1") // not believed
	for _, reply := range []oauthtest.Reply{stranger.SignIn(target), stranger.Register(nil), w.choicesPage()} {
		equal(t, reply.Status, http.StatusTooManyRequests)
		if wait, err := time.ParseDuration(reply.Header.Get("Retry-After") + "s"); err != nil || wait <= 0 {
			t.Fatalf("Retry-After: %v, %v", wait, err)
		}
	}
	w.works(w.Refresh(tokens.Refresh).Access)

	w.configure(func(c *Config) { c.TrustProxy = true })
	for _, want := range []int{403, 403, 429} {
		equal(t, stranger.SignIn(target).Status, want)
	}
	w.Header.Set("X-Forwarded-For", "192.0.2.2")
	equal(t, w.Register(nil).Status, http.StatusCreated)
	w.works(w.Grant(alpha).Access)
}

func TestCallerAddress(t *testing.T) {
	for forwarded, want := range map[string]string{
		"": "", "junk": "", "192.0.2.9, 192.0.2.1": "192.0.2.1", "::ffff:192.0.2.1": "192.0.2.1", "2001:db8::1:2": "2001:db8::/64",
	} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("X-Forwarded-For", forwarded)
		equal(t, CallerAddress(r, true), want)
	}
}

func TestTheDocumentedRateLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Options{})
		for l, want := range map[*limiter]struct {
			burst int
			then  time.Duration
		}{s.passwords.wrong: {10, 30 * time.Second}, s.registrations: {60, 2 * time.Second}} {
			for range want.burst {
				equal(t, l.take("", 1), 0)
			}
			equal(t, l.take("", 1), want.then)
		}
	})
}

func TestALimiterRefillsAndStaysSmall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLimiter(1, 8*time.Second)
		for i := range maxBuckets + 1 {
			equal(t, l.take(fmt.Sprint(i), 1), 0)
		}
		equal(t, l.take("one more", 1), 8*time.Second)
		equal(t, len(l.buckets), maxBuckets+1)
		time.Sleep(6 * time.Second)
		equal(t, l.take("0", 1), 2*time.Second)
		time.Sleep(2 * time.Second)
		equal(t, l.take("0", 1), 0)
		equal(t, l.take("one more", 1), 0)
		equal(t, len(l.buckets), 2)
	})
}
