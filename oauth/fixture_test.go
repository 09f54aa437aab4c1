package oauth

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/dbtest"
	"devspace/oauth/oauthtest"
	"devspace/runner/api"
)

const password = "the owner's pässword"

var alpha = []string{"alpha"}

// fixture is a server on a database of its own, with one registered client.
type fixture struct {
	*oauthtest.Client
	t      testing.TB
	server *Server
	pool   *pgxpool.Pool
	url    string
	cfg    atomic.Pointer[Config]
	offers atomic.Pointer[[]Offer]

	mu sync.Mutex
	// record is the log and the audit trail.
	record strings.Builder
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &fixture{t: t, pool: dbtest.New(t)}
	w.cfg.Store(&Config{
		AccessTokenTTL: time.Hour, RefreshTokenTTL: 30 * 24 * time.Hour, RefreshGrace: 2 * time.Minute,
		RedirectHosts: []string{"chatgpt.com", "localhost", "127.0.0.1", "::1"},
		Key:           func(purpose string) []byte { return []byte("the key for " + purpose) },
	})
	w.setPassword(password)
	w.offer(Offer{"local", "/code/alpha", "/code", false, api.OnHost}, Offer{"local", "/code/beta", "/code", false, api.OnHost})
	w.server = New(Options{
		Pool: w.pool, Config: func() Config { return *w.cfg.Load() },
		Offers: func(context.Context) ([]Offer, error) { return *w.offers.Load(), nil },
		Log:    slog.New(slog.NewTextHandler(w, nil)),
		Audit:  func(event, id, detail string) { _, _ = w.Write([]byte(event + " " + id + " " + detail + "\n")) },
	})
	mux := http.NewServeMux()
	for pattern, handler := range w.server.Routes() {
		mux.Handle(pattern, handler)
	}
	mux.Handle("/mcp", w.server.Require(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		WriteJSON(rw, http.StatusOK, GrantFrom(r.Context()))
	})))
	listener := httptest.NewServer(mux)
	t.Cleanup(listener.Close)
	w.url = listener.URL
	w.setOrigin(w.url)
	w.Client = oauthtest.New(t, w.url, password)
	return w
}

func (w *fixture) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *fixture) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.Write(line)
}

func (w *fixture) recorded() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.String()
}

func (w *fixture) offer(offers ...Offer) { w.offers.Store(&offers) }

func (w *fixture) setOrigin(origin string) {
	w.configure(func(c *Config) { c.Origin, c.Resource = origin, origin+"/mcp" })
}

func (w *fixture) setPassword(password string) {
	w.configure(func(c *Config) {
		c.Epoch = hashToken(password)
		c.CheckPassword = func(_ context.Context, typed string) (bool, error) { return typed == password, nil }
	})
}

func (w *fixture) configure(change func(*Config)) {
	cfg := *w.cfg.Load()
	change(&cfg)
	w.cfg.Store(&cfg)
}

func (w *fixture) exec(sql string, args ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(w.t.Context(), sql, args...)
	w.must(err)
}

func (w *fixture) count(from string) (n int) {
	w.t.Helper()
	w.must(w.pool.QueryRow(w.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// advance ages everything that is stored.
func (w *fixture) advance(d time.Duration) {
	w.t.Helper()
	w.exec("UPDATE oauth_tokens SET expires_at = expires_at - $1::interval, spent_at = spent_at - $1::interval", d)
	w.exec("UPDATE oauth_clients SET created_at = created_at - $1::interval", d)
	w.exec(`UPDATE grants SET expires_at = expires_at - $1::interval, ended_at = ended_at - $1::interval,
		last_used_at = last_used_at - $1::interval`, d)
}

func (w *fixture) sweep() {
	w.t.Helper()
	w.must(w.server.Sweep(w.t.Context()))
}

// call makes a tool call's bearer check.
func (w *fixture) call(token string) (Grant, *http.Response) {
	w.t.Helper()
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.url+"/mcp", nil)
	w.must(err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	w.must(err)
	defer response.Body.Close()
	var grant Grant
	w.must(json.NewDecoder(response.Body).Decode(&grant))
	return grant, response
}

func (w *fixture) works(token string) Grant {
	w.t.Helper()
	grant, response := w.call(token)
	equal(w.t, response.StatusCode, http.StatusOK)
	return grant
}

func (w *fixture) refused(token string) {
	w.t.Helper()
	_, response := w.call(token)
	equal(w.t, response.StatusCode, http.StatusUnauthorized)
	contains(w.t, response.Header.Get("WWW-Authenticate"), `error="invalid_token"`)
}

// choicesPage signs in to a plain request for every scope.
func (w *fixture) choicesPage() oauthtest.Reply {
	w.t.Helper()
	target, _ := w.AuthorizeURL(nil)
	return w.SignIn(target)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from %q", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(text, part) }); i >= 0 {
		t.Fatalf("%q should not be in %q", parts[i], text)
	}
}

func concurrently[T any](n int, do func() T) []T {
	results := make([]T, n)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = do() })
	}
	group.Wait()
	return results
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
