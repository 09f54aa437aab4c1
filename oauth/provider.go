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
	st, tokens := &storage{server: s, queries: s.queries, cfg: s.opts.Config()}, hasher{}
	config := &fosite.Config{
		AuthorizeCodeLifespan: codeTTL,
		AccessTokenLifespan:   st.cfg.AccessTokenTTL,
		RefreshTokenLifespan:  st.cfg.RefreshTokenTTL,
		RefreshTokenScopes:    []string{}, // nil would require offline_access
		ScopeStrategy:         fosite.ExactScopeStrategy,
		EnforcePKCE:           true,
		SanitationWhiteList:   []string{"redirect_uri", "code_challenge"},
		ClientSecretsHasher:   tokens,
	}
	code := &oauth2.AuthorizeExplicitGrantHandler{
		AccessTokenStrategy: tokens, RefreshTokenStrategy: tokens, AuthorizeCodeStrategy: tokens,
		CoreStorage: st, TokenRevocationStorage: st, Config: config,
	}
	refresh := &oauth2.RefreshTokenGrantHandler{
		AccessTokenStrategy: tokens, RefreshTokenStrategy: tokens, TokenRevocationStorage: st, Config: config,
	}
	proof := &pkce.Handler{AuthorizeCodeStrategy: tokens, Storage: st, Config: config}
	config.AuthorizeEndpointHandlers = fosite.AuthorizeEndpointHandlers{code, proof}
	config.TokenEndpointHandlers = fosite.TokenEndpointHandlers{code, refresh, proof}
	config.RevocationHandlers = fosite.RevocationHandlers{st}
	return fosite.NewOAuth2Provider(st, config), st
}

// newToken returns 260 random bits behind a prefix that lets a secret scanner find them.
func newToken(kind string) string { return "devspace_" + kind + "_" + rand.Text() + rand.Text() }

func generate(kind string) (token, hash string, err error) {
	token = newToken(kind)
	return token, hashToken(token), nil
}

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// hasher is Fosite's token strategy and secret hasher. Fosite's own strategy
// stores half of each token, and its bcrypt would let strangers burn CPU on
// secrets that are too random to need it. The Validate methods do nothing:
// tokens are looked up by their hash, and storage never returns an expired one.
type hasher struct{}

func (hasher) GenerateAuthorizeCode(context.Context, fosite.Requester) (token, hash string, err error) {
	return generate(kindCode)
}

func (hasher) GenerateAccessToken(context.Context, fosite.Requester) (token, hash string, err error) {
	return generate(kindAccess)
}

func (hasher) GenerateRefreshToken(context.Context, fosite.Requester) (token, hash string, err error) {
	return generate(kindRefresh)
}

func (hasher) AuthorizeCodeSignature(_ context.Context, token string) string { return hashToken(token) }
func (hasher) AccessTokenSignature(_ context.Context, token string) string   { return hashToken(token) }
func (hasher) RefreshTokenSignature(_ context.Context, token string) string  { return hashToken(token) }

func (hasher) ValidateAuthorizeCode(context.Context, fosite.Requester, string) error { return nil }
func (hasher) ValidateAccessToken(context.Context, fosite.Requester, string) error   { return nil }
func (hasher) ValidateRefreshToken(context.Context, fosite.Requester, string) error  { return nil }

func (hasher) Hash(_ context.Context, secret []byte) ([]byte, error) {
	return []byte(hashToken(string(secret))), nil
}

func (hasher) Compare(_ context.Context, hash, secret []byte) error {
	if subtle.ConstantTimeCompare(hash, []byte(hashToken(string(secret)))) != 1 {
		return errors.New("wrong client secret")
	}
	return nil
}
