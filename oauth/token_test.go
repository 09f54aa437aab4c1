package oauth

import (
	"bytes"
	"context"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"devspace/oauth/oauthtest"
)

var invalidGrant = oauthtest.Tokens{Status: http.StatusBadRequest, Error: "invalid_grant"}

func TestDiscoveryFollowsTheOrigin(t *testing.T) {
	w := newFixture(t)
	w.setOrigin("https://devspace.example.com")
	_, response := w.call("")
	equal(t, response.StatusCode, http.StatusUnauthorized)
	challenge := `Bearer resource_metadata="https://devspace.example.com/.well-known/oauth-protected-resource/mcp", ` +
		`scope="project:read project:write process:execute"`
	equal(t, response.Header.Get("WWW-Authenticate"), challenge)
	contains(t, w.server.Challenge(ScopeWrite), challenge, `error="insufficient_scope"`, "allow project:write.")

	resource := w.Get("/.well-known/oauth-protected-resource/mcp").Body
	equal(t, w.Get("/.well-known/oauth-protected-resource").Body, resource)
	contains(t, resource, `"resource":"https://devspace.example.com/mcp"`,
		`"authorization_servers":["https://devspace.example.com"]`)
	lacks(t, resource, "offline_access")
	contains(t, w.Get("/.well-known/oauth-authorization-server").Body, `"issuer":"https://devspace.example.com"`,
		`"code_challenge_methods_supported":["S256"]`, "offline_access", `"authorization_response_iss_parameter_supported":true`)
}

func TestGrantsOfOneClientAreIndependent(t *testing.T) {
	w := newFixture(t)
	wide, narrow := w.Grant([]string{"alpha", "beta"}), w.Grant([]string{"beta"}, ScopeRead)
	equal(t, wide.Scope, "project:read project:write process:execute")
	if narrow.Refresh == "" || narrow.ExpiresIn < 3500 || narrow.ExpiresIn > 3600 {
		t.Fatalf("want a refresh token without offline_access, and an hour: %+v", narrow)
	}
	a, b := w.works(wide.Access), w.works(narrow.Access)
	equal(t, len(a.ProjectRefs), 2)
	equal(t, strings.Join(b.ProjectRefs, " "), a.ProjectRefs[1])
	equal(t, strings.Join(b.Scopes, " "), ScopeRead)

	equal(t, w.Revoke(narrow.Refresh), http.StatusOK)
	w.refused(narrow.Access)
	equal(t, w.Refresh(narrow.Refresh), invalidGrant)
	w.works(wide.Access)
}

func TestEachTokenServesOnlyItsOwnPurpose(t *testing.T) {
	w := newFixture(t)
	code, verifier := w.Approve(alpha)
	w.refused(code)
	equal(t, w.Refresh(code), invalidGrant)
	tokens := w.Exchange(code, verifier)
	w.refused(tokens.Refresh)
	w.refused(hashToken(tokens.Access))
	equal(t, w.Refresh(tokens.Access), invalidGrant)
	equal(t, w.Exchange(tokens.Refresh, verifier), invalidGrant)
	equal(t, w.Token(url.Values{"grant_type": {"client_credentials"}}).Error, "unsupported_grant_type")
	w.works(tokens.Access)
}

func TestACodeNeedsItsVerifierRedirectAndClient(t *testing.T) {
	w := newFixture(t)
	code, verifier := w.Approve(alpha)
	equal(t, w.Exchange(code, verifier+"x"), invalidGrant)
	equal(t, w.Exchange(code, ""), invalidGrant)
	equal(t, w.Token(url.Values{
		"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {verifier},
		"redirect_uri": {"https://chatgpt.com/other"},
	}), invalidGrant)
	other := oauthtest.New(t, w.url, password)
	equal(t, other.Exchange(code, verifier), invalidGrant)

	tokens := w.Exchange(code, verifier)
	equal(t, other.Refresh(tokens.Refresh), invalidGrant)
	equal(t, other.Revoke(tokens.Refresh), http.StatusBadRequest)
	w.works(tokens.Access)
}

// race makes requests that have all read their token before any of them spends it.
func (w *fixture) race(lock string, request func() oauthtest.Tokens) (won []oauthtest.Tokens) {
	tx, err := w.pool.Begin(w.t.Context())
	w.must(err)
	defer tx.Rollback(context.Background())
	_, err = tx.Exec(w.t.Context(), "SELECT FROM "+lock+" FOR UPDATE")
	w.must(err)
	results := make(chan []oauthtest.Tokens, 1)
	go func() { results <- concurrently(2, request) }()
	eventually(w.t, "both requests to block", func() bool {
		return w.count("pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 2
	})
	w.must(tx.Commit(w.t.Context()))
	for _, tokens := range <-results {
		if tokens != invalidGrant {
			equal(w.t, tokens.Status, http.StatusOK)
			won = append(won, tokens)
		}
	}
	return won
}

func TestACodeIsSpentOnceInARace(t *testing.T) {
	w := newFixture(t)
	code, verifier := w.Approve(alpha)
	won := w.race("grants", func() oauthtest.Tokens { return w.Exchange(code, verifier) })
	equal(t, len(won), 1)
	w.refused(won[0].Access)
}

func TestWithoutGraceARefreshTokenIsSpentOnceInARace(t *testing.T) {
	w := newFixture(t)
	w.configure(func(c *Config) { c.RefreshGrace = 0 })
	first := w.Grant(alpha)
	won := w.race("oauth_tokens", func() oauthtest.Tokens { return w.Refresh(first.Refresh) })
	equal(t, len(won), 1)
	w.refused(won[0].Access)
}

func TestRacingRefreshesAllWork(t *testing.T) {
	w := newFixture(t)
	first := w.Grant(alpha)
	id := w.works(first.Access).ID
	all := concurrently(12, func() oauthtest.Tokens { return w.Refresh(first.Refresh) })
	w.advance(10 * time.Minute)
	for _, tokens := range all {
		equal(t, w.works(tokens.Access).ID, id)
		w.works(w.Refresh(tokens.Refresh).Access)
	}
	w.works(first.Access) // rotation ends no call that is under way
}

func TestReuseDoesNotStretchTheGrace(t *testing.T) {
	w := newFixture(t)
	first, bystander := w.Grant(alpha), w.Grant(alpha)
	w.Refresh(first.Refresh)
	w.advance(70 * time.Second)
	second := w.Refresh(first.Refresh)
	w.works(second.Access)
	w.advance(70 * time.Second)
	w.sweep()
	equal(t, w.Refresh(first.Refresh), invalidGrant)
	w.refused(second.Access)
	equal(t, w.Refresh(second.Refresh), invalidGrant)
	w.works(bystander.Access)
}

func TestARefreshNarrowsOnlyItsAccessToken(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha, ScopeRead, ScopeWrite)
	for _, step := range [][2]string{
		{"project:read", "project:read"},
		{"offline_access", "project:read project:write offline_access"},
		{"project:read process:execute", "project:read"},
		{"", "project:read project:write"},
	} {
		tokens = w.Token(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Refresh}, "scope": {step[0]}})
		equal(t, tokens.Scope, step[1])
		equal(t, strings.Join(w.works(tokens.Access).Scopes, " "), strings.TrimSuffix(step[1], " offline_access"))
	}
}

func TestOfflineAccessIsRepeatedAfterEachRefreshAndAllowsNothing(t *testing.T) {
	w := newFixture(t)
	target, verifier := w.AuthorizeURL(url.Values{"scope": {"offline_access project:read"}})
	tokens := w.Exchange(w.Submit(w.SignIn(target), "alpha").Callback().Get("code"), verifier)
	for range 3 {
		equal(t, tokens.Scope, "project:read offline_access")
		equal(t, strings.Join(w.works(tokens.Access).Scopes, " "), "project:read")
		tokens = w.Refresh(tokens.Refresh)
	}
	grants, err := ListGrants(t.Context(), w.pool)
	w.must(err)
	equal(t, strings.Join(grants[0].Scopes, " "), "project:read")
}

func TestLifetimes(t *testing.T) {
	w := newFixture(t)
	code, verifier := w.Approve(alpha)
	lateCode, lateVerifier := w.Approve(alpha)
	w.advance(4 * time.Minute)
	tokens := w.Exchange(code, verifier)
	w.advance(time.Minute)
	equal(t, w.Exchange(lateCode, lateVerifier), invalidGrant)

	w.advance(57 * time.Minute)
	w.works(tokens.Access)
	w.advance(3 * time.Minute)
	w.refused(tokens.Access)

	for range 2 { // each refresh starts the thirty days again
		w.advance(29 * 24 * time.Hour)
		w.sweep()
		tokens = w.Refresh(tokens.Refresh)
		w.works(tokens.Access)
	}
	w.advance(30*24*time.Hour + time.Second)
	equal(t, w.Refresh(tokens.Refresh), invalidGrant)
}

func TestTokensAreBoundToTheResource(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha)
	for resource, want := range map[string]string{"": "", w.Resource + "/": "", w.url: "invalid_target"} {
		got := w.Token(url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Refresh}, "resource": {resource}})
		equal(t, got.Error, want)
	}

	w.configure(func(c *Config) { c.Resource = "https://tunnel.example.com/v1/mcp" })
	moved := oauthtest.New(t, w.url, password)
	equal(t, moved.Resource, "https://tunnel.example.com/v1/mcp")
	w.works(moved.Grant(alpha).Access)
	w.refused(tokens.Access)
	w.Resource = moved.Resource
	equal(t, w.Refresh(tokens.Refresh), invalidGrant)

	w.sweep()
	w.configure(func(c *Config) { c.Resource = w.url + "/mcp" })
	w.works(tokens.Access) // a mistyped URL, put right, costs no approval
}

func TestConfidentialClientsNeedTheirSecret(t *testing.T) {
	w := newFixture(t)
	equal(t, w.Register(map[string]any{"token_endpoint_auth_method": "client_secret_post"}).Status, http.StatusCreated)
	tokens, secret := w.Grant(alpha), w.Secret
	for _, w.Secret = range []string{"", secret + "x", hashToken(secret)} {
		equal(t, w.Refresh(tokens.Refresh), oauthtest.Tokens{Status: http.StatusUnauthorized, Error: "invalid_client"})
		equal(t, w.Revoke(tokens.Refresh), http.StatusUnauthorized)
	}
	w.Secret = secret
	w.works(w.Refresh(tokens.Refresh).Access)
}

func TestRevocation(t *testing.T) {
	w := newFixture(t)
	first := w.Grant(alpha)
	equal(t, w.Revoke("unknown"), http.StatusOK)
	equal(t, w.Revoke(""), http.StatusBadRequest)
	equal(t, w.Revoke(first.Access), http.StatusOK)
	w.refused(first.Access)

	second := w.Refresh(first.Refresh)
	w.advance(10 * time.Minute)
	w.works(second.Access)
	equal(t, w.Revoke(first.Refresh), http.StatusOK) // long rotated, but it still names the grant
	w.refused(second.Access)
}

func TestNoSecretIsStoredOrLogged(t *testing.T) {
	w := newFixture(t)
	w.Register(map[string]any{"token_endpoint_auth_method": "client_secret_post"})
	code, verifier := w.Approve(alpha)
	tokens := w.Exchange(code, verifier)
	w.Exchange(code, verifier)
	var stored string
	w.must(w.pool.QueryRow(t.Context(), `SELECT concat((SELECT json_agg(t) FROM oauth_tokens t), (SELECT json_agg(g) FROM grants g),
		(SELECT string_agg(encode(secret_hash, 'escape'), '') FROM oauth_clients))`).Scan(&stored))
	contains(t, stored, hashToken(tokens.Access), hashToken(w.Secret))
	for _, secret := range []string{password, w.Secret, code, verifier, tokens.Access, tokens.Refresh} {
		lacks(t, stored+w.recorded(), secret[len(secret)-16:])
	}
}

func TestADatabaseFailureCostsNoTokens(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha)
	code, verifier := w.Approve(alpha)
	unavailable := oauthtest.Tokens{Status: http.StatusServiceUnavailable, Error: "temporarily_unavailable"}

	w.exec("ALTER TABLE oauth_tokens ADD CONSTRAINT broken CHECK (kind <> 'refresh') NOT VALID")
	equal(t, w.Exchange(code, verifier), unavailable) // half way through its transaction
	equal(t, w.Refresh(tokens.Refresh), unavailable)
	w.exec("ALTER TABLE oauth_tokens DROP CONSTRAINT broken")
	w.advance(3 * time.Minute)
	w.works(w.Exchange(code, verifier).Access)
	w.works(w.Refresh(tokens.Refresh).Access)

	w.pool.Close()
	_, response := w.call(tokens.Access)
	equal(t, response.StatusCode, http.StatusServiceUnavailable)
	equal(t, response.Header.Get("WWW-Authenticate"), "")
	equal(t, w.Refresh(tokens.Refresh), unavailable)
	equal(t, w.Revoke(tokens.Refresh), http.StatusServiceUnavailable)
	equal(t, w.Register(nil).Status, http.StatusServiceUnavailable)
	target, _ := w.AuthorizeURL(nil)
	contains(t, w.Get(target).Text(), "cannot answer right now")
}

func TestMalformedTokenRequestsAreTheCallersFault(t *testing.T) {
	w := newFixture(t)
	for _, junk := range []string{"\x00", "\xff", "client_A\x00"} {
		equal(t, w.Refresh(junk), invalidGrant)
		equal(t, w.Token(url.Values{"grant_type": {"refresh_token"}, "client_id": {junk}}).Error, "invalid_client")
	}
	equal(t, w.Token(nil).Error, "invalid_request")
	equal(t, w.Token(url.Values{
		"grant_type": {"refresh_token"}, "client_assertion": {"a.b.c"},
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
	}).Error, "invalid_client")

	var parts bytes.Buffer
	writer := multipart.NewWriter(&parts)
	for name, value := range map[string]string{
		"grant_type": "refresh_token", "client_id": w.ID, "refresh_token": w.Grant(alpha).Refresh,
		"resource": "https://other.example/mcp",
	} {
		w.must(writer.WriteField(name, value))
	}
	w.must(writer.Close())
	response, err := http.Post(w.url+tokenPath, writer.FormDataContentType(), &parts)
	w.must(err)
	defer response.Body.Close()
	equal(t, response.StatusCode, http.StatusBadRequest)

	form := func(size int) url.Values { return url.Values{"x": {strings.Repeat("x", size-len("x="))}} }
	equal(t, w.Post(tokenPath, form(maxBodyBytes)).Status, http.StatusBadRequest)
	equal(t, w.Post(tokenPath, form(maxBodyBytes+1)).Status, http.StatusRequestEntityTooLarge)
}

func BenchmarkRequire(b *testing.B) {
	w := newFixture(b)
	request := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/mcp", nil)
	request.Header.Set("Authorization", "Bearer "+w.Grant(alpha).Access)
	w.exec(`INSERT INTO oauth_tokens SELECT n::text, 'refresh', id, scopes, expires_at, NULL, '', ''
		FROM grants, generate_series(1, 100000) n; ANALYZE`)
	passed := 0
	handler := w.server.Require(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed++ }))
	response := httptest.NewRecorder()
	b.ReportAllocs()
	for b.Loop() {
		handler.ServeHTTP(response, request)
	}
	equal(b, passed, b.N)
}
