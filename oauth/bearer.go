package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"devspace/db/store"
)

// bearerTimeout keeps a call from waiting long on a Postgres that hangs.
const bearerTimeout = 5 * time.Second

// Grant is what the caller's access token allows.
type Grant struct {
	ID          string
	Scopes      []string
	ProjectRefs []string
	// OtherClient means that the approval went to another app than ChatGPT.
	OtherClient bool
	// HideSecrets means that the model gets markers in place of keys and tokens.
	HideSecrets bool
}

type grantKey struct{}

// GrantFrom returns the grant of a request that passed Require. Elsewhere it allows nothing.
func GrantFrom(ctx context.Context) Grant {
	grant, _ := ctx.Value(grantKey{}).(Grant)
	return grant
}

// Require passes on only requests with a live access token for this resource.
func (s *Server) Require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			w.Header().Set("WWW-Authenticate", s.challenge())
			writeError(w, http.StatusUnauthorized, "unauthorized", "This endpoint needs an OAuth access token.")
			return
		}
		grant, err := s.lookUpGrant(r.Context(), strings.TrimSpace(token))
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			const reason = "The access token is unknown, expired or revoked."
			w.Header().Set("WWW-Authenticate", s.challengeFor("invalid_token", reason))
			writeError(w, http.StatusUnauthorized, "invalid_token", reason)
		case err != nil:
			s.unavailable(w, err)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), grantKey{}, grant)))
		}
	})
}

// lookUpGrant looks up an access token. Fosite's introspection is not used, because it would accept a refresh token too.
func (s *Server) lookUpGrant(ctx context.Context, token string) (Grant, error) {
	ctx, cancel := context.WithTimeout(ctx, bearerTimeout)
	defer cancel()
	cfg := s.opts.Config()
	params := store.GetBearerParams{Hash: hashToken(token), Epoch: cfg.Epoch, Resource: cfg.Resource}
	row, err := s.queries.GetBearer(ctx, params)
	if err != nil {
		return Grant{}, err
	}
	if row.Touch {
		s.recordUse(row.ID)
	}
	grant := Grant{ID: row.ID, Scopes: row.Scopes, ProjectRefs: row.ProjectRefs, HideSecrets: row.HideSecrets}
	grant.OtherClient = isOtherClient(row.RedirectHost)
	return grant, nil
}

// recordUse records a grant's use without making the call wait.
func (s *Server) recordUse(id string) {
	s.useWrites.DoChan(id, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), bearerTimeout)
		defer cancel()
		if err := s.queries.TouchGrant(ctx, id); err != nil {
			s.opts.Log.Warn("a grant's last use was not recorded", "grant", id, "error", err)
		}
		return id, nil
	})
}

// Challenge returns the WWW-Authenticate value for a call that lacks scopes.
// It asks for all three: a new grant inherits nothing, and the Owner narrows it on the page.
func (s *Server) Challenge(missing ...string) string {
	return s.challengeFor("insufficient_scope", "Reconnect DevSpace and allow "+strings.Join(missing, " and ")+".")
}

func (s *Server) challengeFor(code, description string) string {
	return fmt.Sprintf("%s, error=%q, error_description=%q", s.challenge(), code, description)
}

func (s *Server) challenge() string {
	return fmt.Sprintf("Bearer resource_metadata=%q, scope=%q",
		s.opts.Config().Origin+resourceMetadataPath+"/mcp", strings.Join(allScopes, " "))
}
