package hub

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/config"
)

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,39}$`)

func hashToken(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func NewToken() string { return "dsr_" + rand.Text() + rand.Text() }

// Pair lets a runner attach under name with token, in place of any earlier token for that name.
func Pair(ctx context.Context, pool *pgxpool.Pool, name, token string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a runner: use up to 40 letters, digits, dots, dashes and underscores", name)
	}
	if name == config.BuiltInRunner {
		return fmt.Errorf("%q is the name of the built-in runner: choose another", name)
	}
	queries := store.New(pool)
	if err := queries.PairRunner(ctx, store.PairRunnerParams{Name: name, TokenHash: hashToken(token)}); err != nil {
		return fmt.Errorf("store the runner's token: %w", err)
	}
	return queries.AnnounceRevocation(ctx)
}

// IsPaired reports whether a token is a paired runner's.
func (h *Hub) IsPaired(ctx context.Context, token string) (bool, error) {
	_, err := h.queries.RunnerByToken(ctx, hashToken(token))
	if errors.Is(err, pgx.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Revoke ends a runner's token. A running server then drops its link.
func Revoke(ctx context.Context, pool *pgxpool.Pool, name string) error {
	queries := store.New(pool)
	revoked, err := queries.RevokeRunner(ctx, name)
	if err != nil {
		return fmt.Errorf("delete the runner's token: %w", err)
	}
	if revoked == 0 {
		return fmt.Errorf("no runner is paired as %q", name)
	}
	return queries.AnnounceRevocation(ctx)
}

// DropRevoked ends the links whose tokens are no longer valid.
func (h *Hub) DropRevoked(ctx context.Context) error {
	attached := h.Runners() // read first, so that a runner that is paired in between is not dropped
	paired, err := h.queries.ListRunners(ctx)
	if err != nil {
		return fmt.Errorf("list the paired runners: %w", err)
	}
	for _, runner := range attached {
		sameToken := func(row store.Runner) bool { return bytes.Equal(row.TokenHash, runner.tokenHash) }
		if runner.tokenHash != nil && !slices.ContainsFunc(paired, sameToken) {
			runner.Link.Close()
		}
	}
	return nil
}

// ServeHTTP attaches the runner that presents a paired token.
func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	tokenHash := hashToken(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	name, err := h.queries.RunnerByToken(r.Context(), tokenHash)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		http.Error(w, "This is not the token of a paired runner.", http.StatusUnauthorized)
		return
	case err != nil:
		h.log.Warn("could not look up a runner's token", "error", err)
		http.Error(w, "The server cannot use its database; its log says why.", http.StatusServiceUnavailable)
		return
	case h.isResponding(r.Context(), name):
		http.Error(w, fmt.Sprintf("A runner is attached as %q already: pair this one under a name of its own.", name),
			http.StatusConflict)
		return
	}
	conn, err := link.Accept(w, r)
	if err == nil {
		err = h.attach(r.Context(), name, tokenHash, conn)
	}
	if err != nil && !errors.Is(err, link.ErrOnlyChecked) {
		h.log.Warn("a runner could not attach", "runner", name, "error", err)
	}
}

// isResponding reports whether the runner attached under name still answers. If it does, a new dial with its token
// is a second runner. If not, it is the same runner, whose old link broke without the server noticing.
func (h *Hub) isResponding(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, err := Call(ctx, h, name, api.Describe, api.None{})
	return err == nil
}
