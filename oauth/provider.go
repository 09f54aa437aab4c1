package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"time"

	"github.com/ory/fosite"
	"github.com/ory/fosite/handler/oauth2"
	"github.com/ory/fosite/handler/pkce"
)

const codeTTL = 5 * time.Minute

// The kinds of row in oauth_tokens.
const (
	kindCode    = "code"
	kindAccess  = "access"
	kindRefresh = "refresh"
)

// provider assembles Fosite for one request. That takes a few allocations; in
// return the settings are current, and Fosite's lazily written defaults are
// never shared between goroutines.
func (s *Server) provider() (*fosite.Fosite, *storage) {
	st := &storage{server: s, queries: s.queries, settings: s.opts.Settings(), epoch: s.opts.Secrets().Epoch}
	config := &fosite.Config{
		AuthorizeCodeLifespan: codeTTL,
		AccessTokenLifespan:   st.settings.OAuth.AccessTokenTTL,
		RefreshTokenLifespan:  st.settings.OAuth.RefreshTokenTTL,
		RefreshTokenScopes:    []string{}, // nil would require offline_access
		ScopeStrategy:         fosite.ExactScopeStrategy,
		EnforcePKCE:           true,
		SanitationWhiteList:   []string{"redirect_uri", "code_challenge"},
		ClientSecretsHasher:   opaque{},
	}
	code := &oauth2.AuthorizeExplicitGrantHandler{
		AccessTokenStrategy: opaque{}, RefreshTokenStrategy: opaque{}, AuthorizeCodeStrategy: opaque{},
		CoreStorage: st, TokenRevocationStorage: st, Config: config,
	}
	refresh := &oauth2.RefreshTokenGrantHandler{
		AccessTokenStrategy: opaque{}, RefreshTokenStrategy: opaque{}, TokenRevocationStorage: st, Config: config,
	}
	proof := &pkce.Handler{AuthorizeCodeStrategy: opaque{}, Storage: st, Config: config}
	config.AuthorizeEndpointHandlers = fosite.AuthorizeEndpointHandlers{code, proof}
	config.TokenEndpointHandlers = fosite.TokenEndpointHandlers{code, refresh, proof}
	config.RevocationHandlers = fosite.RevocationHandlers{st}
	return fosite.NewOAuth2Provider(st, config), st
}

// newToken returns 260 random bits behind a prefix that lets a secret scanner find them.
func newToken(kind string) (token, hash string) {
	token = "devspace_" + kind + "_" + rand.Text() + rand.Text()
	return token, hashToken(token)
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// opaque is Fosite's token strategy and secret hasher. Fosite's own strategy
// stores half of each token, and its bcrypt would let strangers burn CPU on
// secrets that are too random to need it. There is nothing to validate: only the
// whole token has its hash, and storage finds no row that has expired.
type opaque struct{}

func (opaque) GenerateAuthorizeCode(context.Context, fosite.Requester) (token, hash string, err error) {
	token, hash = newToken(kindCode)
	return token, hash, nil
}

func (opaque) GenerateAccessToken(context.Context, fosite.Requester) (token, hash string, err error) {
	token, hash = newToken(kindAccess)
	return token, hash, nil
}

func (opaque) GenerateRefreshToken(context.Context, fosite.Requester) (token, hash string, err error) {
	token, hash = newToken(kindRefresh)
	return token, hash, nil
}

func (opaque) AuthorizeCodeSignature(_ context.Context, token string) string { return hashToken(token) }
func (opaque) AccessTokenSignature(_ context.Context, token string) string   { return hashToken(token) }
func (opaque) RefreshTokenSignature(_ context.Context, token string) string  { return hashToken(token) }

func (opaque) ValidateAuthorizeCode(context.Context, fosite.Requester, string) error { return nil }
func (opaque) ValidateAccessToken(context.Context, fosite.Requester, string) error   { return nil }
func (opaque) ValidateRefreshToken(context.Context, fosite.Requester, string) error  { return nil }

func (opaque) Hash(_ context.Context, secret []byte) ([]byte, error) {
	return []byte(hashToken(string(secret))), nil
}

func (opaque) Compare(_ context.Context, hash, secret []byte) error {
	if subtle.ConstantTimeCompare(hash, []byte(hashToken(string(secret)))) != 1 {
		return errors.New("wrong client secret")
	}
	return nil
}
