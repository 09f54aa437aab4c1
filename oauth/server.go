// Package oauth is DevSpace's authorization server: Fosite, its Postgres store
// and the page on which the Owner approves a client.
//
// Invariants:
//   - Codes, tokens and client secrets are random, and stored only as hashes.
//   - A token works only while its grant has not ended, and the Owner password and
//     the MCP URL are those of its approval. Postgres is asked every time; nothing is cached.
//   - Setting a grant's ended_at ends it, and Postgres announces that on GrantsChannel.
//   - A database failure is a 503, never an answer that makes a client drop its tokens.
//   - Without the password a caller can store only a capped number of registrations.
//     No rate limit applies to tool calls, refreshes or revocations.
package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"devspace/db/store"
)

// The scopes of a grant. Every grant has ScopeRead, since every tool needs it.
const (
	ScopeRead    = "project:read"
	ScopeWrite   = "project:write"
	ScopeExecute = "process:execute"
)

// scopeOffline allows nothing: a refresh token is issued regardless. A grant stores it only so that
// token responses can repeat it, since ChatGPT warns its user of any scope that it asked for and did not get.
const scopeOffline = "offline_access"

var (
	allScopes      = []string{ScopeRead, ScopeWrite, ScopeExecute}
	acceptedScopes = []string{ScopeRead, ScopeWrite, ScopeExecute, scopeOffline}
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	authorizePath        = "/authorize"
	tokenPath            = "/token"
	registerPath         = "/register"
	revokePath           = "/revoke"

	maxBodyBytes = 16 << 10
	// maxApprovalBytes has room for thousands of ticked Projects.
	maxApprovalBytes = 256 << 10
	requestTimeout   = 30 * time.Second
)

// Config holds the settings and secrets that can change while the server runs.
type Config struct {
	// Origin is the issuer's URL. Resource is the MCP URL, to which tokens are bound.
	Origin, Resource                              string
	AccessTokenTTL, RefreshTokenTTL, RefreshGrace time.Duration
	RedirectHosts                                 []string
	TrustProxy                                    bool
	// Epoch changes with the Owner password, and is empty while there is none.
	Epoch         string
	CheckPassword func(ctx context.Context, password string) (bool, error)
	Key           func(purpose string) []byte
}

// Options are what a Server needs. Config is called on every request.
type Options struct {
	Pool   *pgxpool.Pool
	Config func() Config
	CSS    string // the approval page's theme
	// Offers lists the folders that the Owner may approve right now.
	Offers func(context.Context) ([]Offer, error)
	Log    *slog.Logger
	// Audit records an event. grantID is empty when it concerns no grant.
	Audit func(event, grantID, detail string)
	// ApprovalWaits, unless nil, is called when a valid request opens the approval page. Anyone can cause that.
	ApprovalWaits func()
}

// Server serves the OAuth endpoints and checks bearer tokens.
type Server struct {
	opts          Options
	queries       *store.Queries
	passwords     *PasswordGuard
	registrations *limiter
	refusals      *refusals
	useWrites     singleflight.Group
}

// New returns a Server. It starts nothing: the caller runs Sweep.
func New(opts Options) *Server {
	return &Server{
		opts:          opts,
		queries:       store.New(opts.Pool),
		passwords:     NewPasswordGuard(),
		registrations: newLimiter(registrationBurst, registrationInterval),
		refusals:      newRefusals(opts.Log),
	}
}

// Routes returns the public endpoints by their ServeMux patterns.
func (s *Server) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET " + resourceMetadataPath:                 http.HandlerFunc(s.resourceMetadata),
		"GET " + resourceMetadataPath + "/mcp":        http.HandlerFunc(s.resourceMetadata),
		"GET /.well-known/oauth-authorization-server": http.HandlerFunc(s.serverMetadata),
		"POST " + registerPath:                        withLimits(maxBodyBytes, s.register),
		"GET " + authorizePath:                        withLimits(0, s.authorize),
		"POST " + authorizePath:                       withLimits(maxApprovalBytes, s.authorize),
		"POST " + tokenPath:                           withLimits(maxBodyBytes, s.token),
		"POST " + revokePath:                          withLimits(maxBodyBytes, s.revoke),
	}
}

// withLimits limits a request's body and time.
func withLimits(limit int64, handle http.HandlerFunc) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		handle(w, r.WithContext(ctx))
	}), limit)
}

// badRequestStatus is 413 for an oversized body, and else 400.
func badRequestStatus(err error) int {
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

func (s *Server) resourceMetadata(w http.ResponseWriter, _ *http.Request) {
	cfg := s.opts.Config()
	WriteJSON(w, http.StatusOK, map[string]any{
		"resource":                 cfg.Resource,
		"resource_name":            "DevSpace",
		"authorization_servers":    []string{cfg.Origin},
		"scopes_supported":         allScopes,
		"bearer_methods_supported": []string{"header"},
	})
}

func (s *Server) serverMetadata(w http.ResponseWriter, _ *http.Request) {
	origin := s.opts.Config().Origin
	authMethods := []string{authNone, authPost}
	WriteJSON(w, http.StatusOK, map[string]any{
		"issuer":                                         origin,
		"authorization_endpoint":                         origin + authorizePath,
		"token_endpoint":                                 origin + tokenPath,
		"registration_endpoint":                          origin + registerPath,
		"revocation_endpoint":                            origin + revokePath,
		"scopes_supported":                               acceptedScopes,
		"response_types_supported":                       responseTypes,
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          grantTypes,
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          authMethods,
		"revocation_endpoint_auth_methods_supported":     authMethods,
		"authorization_response_iss_parameter_supported": true,
	})
}

// WriteJSON sends an uncacheable JSON response.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only when the caller has gone
}

func writeError(w http.ResponseWriter, status int, code, description string) {
	WriteJSON(w, status, map[string]string{"error": code, "error_description": description})
}

// unavailable answers 503 after a database failure, so that the client keeps its tokens and retries.
func (s *Server) unavailable(w http.ResponseWriter, err error) {
	s.logFailure(err)
	w.Header().Set("Retry-After", "2")
	writeError(w, http.StatusServiceUnavailable, "temporarily_unavailable",
		"DevSpace cannot reach its database. Try again shortly with the same credentials.")
}

func (s *Server) logFailure(err error) {
	if !errors.Is(err, context.Canceled) {
		s.opts.Log.Error("an OAuth request failed", "error", err)
	}
}
