package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
)

// GrantsChannel is where Postgres announces that a grant has ended.
const GrantsChannel = "devspace_grants"

// endedGrantRetention gives an offline runner time to come back and stop a grant's commands.
// Deleting the grant also deletes its executions.
const endedGrantRetention = 30 * 24 * time.Hour

// ErrNoGrant means that no live grant has the given id.
var ErrNoGrant = errors.New("no live grant has that id")

// GrantInfo describes a live grant to the Owner.
type GrantInfo struct {
	ID string `json:"id"`
	// ClientName is what the client called itself: untrusted, but free of control characters.
	ClientName   string `json:"clientName"`
	RedirectHost string `json:"redirectHost"`
	// Resource is the MCP URL that the grant was approved for. It works for no other.
	Resource  string    `json:"resource"`
	Scopes    []string  `json:"scopes"`
	Projects  []Project `json:"projects"`
	CreatedAt time.Time `json:"createdAt"`
	// HideSecrets is as in Grant.
	HideSecrets bool `json:"hideSecrets"`
	// LastUsedAt is nil before the first call, and up to a minute behind.
	LastUsedAt *time.Time `json:"lastUsedAt"`
	// Dead is left for the caller to fill from WhyDead.
	Dead string `json:"dead,omitempty"`

	epoch     string
	expiresAt time.Time
}

// Project is a folder that a grant covers.
type Project struct {
	Ref    string `json:"ref"`
	Runner string `json:"runner"`
	Path   string `json:"path"`
	// Missing is set by a caller that has asked the runner: the folder was renamed or deleted, or has left the roots.
	Missing bool `json:"missing,omitempty"`
}

// ListGrants returns the grants that have not ended, newest first.
func ListGrants(ctx context.Context, pool *pgxpool.Pool) ([]GrantInfo, error) {
	rows, err := store.New(pool).ListLiveGrants(ctx)
	if err != nil {
		return nil, fmt.Errorf("list grants: %w", err)
	}
	grants := make([]GrantInfo, len(rows))
	for i, row := range rows {
		grants[i] = GrantInfo{
			ID: row.ID, ClientName: row.ClientName, RedirectHost: row.RedirectHost, Resource: row.Resource,
			Scopes: intersect(allScopes, row.Scopes), CreatedAt: row.CreatedAt, LastUsedAt: row.LastUsedAt,
			HideSecrets: row.HideSecrets,
			epoch:       row.Epoch, expiresAt: row.ExpiresAt,
		}
		if err := json.Unmarshal(row.Projects, &grants[i].Projects); err != nil {
			return nil, fmt.Errorf("read the Projects of grant %s: %w", row.ID, err)
		}
	}
	return grants, nil
}

// RevokeGrant ends one grant, or returns ErrNoGrant.
func RevokeGrant(ctx context.Context, pool *pgxpool.Pool, id string) error {
	parsed, err := uuid.Parse(id)
	if err != nil {
		return ErrNoGrant
	}
	ended, err := store.New(pool).EndGrant(ctx, parsed.String())
	if err != nil {
		return fmt.Errorf("revoke grant: %w", err)
	}
	if ended == 0 {
		return ErrNoGrant
	}
	return nil
}

// RevokeAll ends every grant, and says how many there were.
func RevokeAll(ctx context.Context, pool *pgxpool.Pool) (int, error) {
	ended, err := store.New(pool).EndAllGrants(ctx)
	if err != nil {
		return 0, fmt.Errorf("revoke grants: %w", err)
	}
	return int(ended), nil
}

// Sweep ends the grants that have expired or belong to an earlier password, and
// deletes what can never be used again. Such tokens are refused even before a sweep.
func (s *Server) Sweep(ctx context.Context) error {
	epoch := s.opts.Config().Epoch
	if epoch == "" {
		// This process may not have been given the password yet. That is no reason to end grants.
		return nil
	}
	lapsed, err := s.queries.EndLapsedGrants(ctx, epoch)
	if err != nil {
		return fmt.Errorf("end lapsed grants: %w", err)
	}
	for _, grant := range lapsed {
		reason := "it expired"
		if grant.Epoch != epoch {
			reason = "the Owner password changed, or the master key"
		}
		s.opts.Audit(EventEnded, grant.ID, reason)
	}
	return errors.Join(
		s.queries.DeleteDeadOAuthTokens(ctx),
		s.queries.DeleteEndedGrants(ctx, time.Now().Add(-endedGrantRetention)),
		s.forgetUnapprovedClients(ctx),
	)
}

// The events given to Options.Audit.
const (
	EventApproved      = "grant_approved"
	EventDenied        = "grant_denied"
	EventEnded         = "grant_ended"
	EventWrongPassword = "wrong_password"
)
