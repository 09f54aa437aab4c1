package oauth

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/crypto/argon2"

	"devspace/db/dbtest"
	"devspace/oauth/oauthtest"
	"devspace/runner/api"
	"devspace/server/config"
)

const password = "the owner's pässword"

var alpha = []string{"alpha"}

// world is a server on a database of its own, with one registered client.
type world struct {
	*oauthtest.Client
	t        testing.TB
	server   *Server
	pool     *pgxpool.Pool
	url      string
	settings atomic.Pointer[config.Settings]
	secrets  atomic.Pointer[config.Secrets]
	offers   atomic.Pointer[[]Offer]

	mu sync.Mutex
	// record is the log and the audit trail.
	record strings.Builder
}

func newWorld(t testing.TB) *world {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	w := &world{t: t, pool: dbtest.New(t)}
	w.setPassword(password)
	w.offer(Offer{"local", "/code/alpha", "/code", api.OnHost}, Offer{"local", "/code/beta", "/code", api.OnHost})
	w.server = New(Options{
		Pool: w.pool, Settings: w.settings.Load, Secrets: w.secrets.Load,
		Offers: func(context.Context) ([]Offer, error) { return *w.offers.Load(), nil },
		Log:    slog.New(slog.NewTextHandler(w, nil)),
		Audit:  func(event, id, detail string) { _, _ = w.Write([]byte(event + " " + id + " " + detail + "\n")) },
	})
	mux := http.NewServeMux()
	for pattern, handler := range w.server.Routes() {
		mux.Handle(pattern, handler)
	}
	mux.Handle("/mcp", w.server.Require(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		writeJSON(rw, http.StatusOK, GrantFrom(r.Context()))
	})))
	listener := httptest.NewServer(mux)
	t.Cleanup(listener.Close)
	w.url = listener.URL
	settings, err := config.Vars(map[string]string{"HOME": t.TempDir(), "DEVSPACE_PUBLIC_BASE_URL": w.url}).Load()
	w.must(err)
	w.settings.Store(settings)
	w.Client = oauthtest.New(t, w.url, password)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.Write(line)
}

func (w *world) recorded() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.record.String()
}

func (w *world) offer(offers ...Offer) { w.offers.Store(&offers) }

// setPassword stores a cheap hash: the real cost would be most of the tests' time.
func (w *world) setPassword(password string) {
	dir, salt, encode := w.t.TempDir(), []byte("sixteen of salt."), base64.RawStdEncoding.EncodeToString
	sum := argon2.IDKey([]byte(password), salt, 1, 512, 1, 32)
	auth := fmt.Appendf(nil, `{"ownerPasswordHash": "$argon2id$v=19$m=512,t=1,p=1$%s$%s"}`, encode(salt), encode(sum))
	w.must(os.WriteFile(filepath.Join(dir, config.AuthFile), auth, 0o600))
	secrets, err := config.Vars(map[string]string{
		"HOME": dir, "DEVSPACE_CONFIG_DIR": dir, config.MasterKeyVariable: strings.Repeat("key ", 12),
	}).LoadSecrets()
	w.must(err)
	w.secrets.Store(secrets)
}

func (w *world) configure(change func(*config.Settings)) {
	settings := *w.settings.Load()
	change(&settings)
	w.settings.Store(&settings)
}

func (w *world) exec(sql string, args ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(w.t.Context(), sql, args...)
	w.must(err)
}

func (w *world) count(from string) (n int) {
	w.t.Helper()
	w.must(w.pool.QueryRow(w.t.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

// pass ages everything that is stored.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	w.exec("UPDATE oauth_tokens SET expires_at = expires_at - $1::interval, spent_at = spent_at - $1::interval", d)
	w.exec("UPDATE oauth_clients SET created_at = created_at - $1::interval", d)
	w.exec(`UPDATE grants SET expires_at = expires_at - $1::interval, ended_at = ended_at - $1::interval,
		last_used_at = last_used_at - $1::interval`, d)
}

func (w *world) sweep() {
	w.t.Helper()
	w.must(w.server.Sweep(w.t.Context()))
}

// call makes a tool call's bearer check.
func (w *world) call(token string) (Grant, *http.Response) {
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

func (w *world) works(token string) Grant {
	w.t.Helper()
	grant, response := w.call(token)
	equal(w.t, response.StatusCode, http.StatusOK)
	return grant
}

func (w *world) refused(token string) {
	w.t.Helper()
	_, response := w.call(token)
	equal(w.t, response.StatusCode, http.StatusUnauthorized)
	contains(w.t, response.Header.Get("WWW-Authenticate"), `error="invalid_token"`)
}

// secondPage signs in to a plain request for every scope.
func (w *world) secondPage() oauthtest.Reply {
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

func together[T any](n int, do func() T) []T {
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
