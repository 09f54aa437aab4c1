// Package oauth is DevSpace's authorization server: Fosite, its Postgres store
// and the page on which the Owner approves a client.
//
// Invariants:
//   - Codes, tokens and client secrets are random, and stored only as hashes.
//   - A token works only while its grant lives, in the epoch and for the resource
//     of its approval. Postgres is asked every time; nothing is cached.
//   - A grant ends by getting an ended_at, which Postgres announces on GrantsChannel.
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
	"devspace/server/config"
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

// Options are what a Server needs. Settings and Secrets are read on every request.
type Options struct {
	Pool     *pgxpool.Pool
	Settings func() *config.Settings
	Secrets  func() *config.Secrets
	// Offers lists the folders that the Owner may approve right now.
	Offers func(context.Context) ([]Offer, error)
	Log    *slog.Logger
	// Audit records an event. grantID is empty when it concerns no grant.
	Audit func(event, grantID, detail string)
}

// Server serves the OAuth endpoints and checks bearer tokens.
type Server struct {
	opts          Options
	queries       *store.Queries
	passwords     *PasswordGuard
	registrations *limiter
	refusals      *refusals
	touches       singleflight.Group
}

// New returns a Server. It starts nothing: the caller runs Sweep.
func New(opts Options) *Server {
	return &Server{
		opts:          opts,
		queries:       store.New(opts.Pool),
		passwords:     NewPasswordGuard(opts.Secrets),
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
		"POST " + registerPath:                        bounded(maxBodyBytes, s.register),
		"GET " + authorizePath:                        bounded(0, s.authorize),
		"POST " + authorizePath:                       bounded(maxApprovalBytes, s.authorize),
		"POST " + tokenPath:                           bounded(maxBodyBytes, s.token),
		"POST " + revokePath:                          bounded(maxBodyBytes, s.revoke),
	}
}

// bounded limits a request's body and time.
func bounded(limit int64, handle http.HandlerFunc) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
		defer cancel()
		handle(w, r.WithContext(ctx))
	}), limit)
}

// badRequestStatus tells an oversized body from any other fault of a request.
func badRequestStatus(err error) int {
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusBadRequest
}

func (s *Server) resourceMetadata(w http.ResponseWriter, _ *http.Request) {
	settings := s.opts.Settings()
	writeJSON(w, http.StatusOK, map[string]any{
		"resource":                 settings.Resource(),
		"resource_name":            "DevSpace",
		"authorization_servers":    []string{settings.Origin()},
		"scopes_supported":         allScopes,
		"bearer_methods_supported": []string{"header"},
	})
}

func (s *Server) serverMetadata(w http.ResponseWriter, _ *http.Request) {
	origin := s.opts.Settings().Origin()
	authMethods := []string{authNone, authPost}
	writeJSON(w, http.StatusOK, map[string]any{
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

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only when the caller has gone
}

func writeError(w http.ResponseWriter, status int, code, description string) {
	writeJSON(w, status, map[string]string{"error": code, "error_description": description})
}

// unavailable answers a program's request that Postgres failed.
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
