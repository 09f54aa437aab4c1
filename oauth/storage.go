package oauth

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/ory/fosite"

	"devspace/db/store"
)

var tokenTypes = map[string]fosite.TokenType{
	kindCode: fosite.AuthorizeCode, kindAccess: fosite.AccessToken, kindRefresh: fosite.RefreshToken,
}

// clientID matches the ids that register gives, and those that the original DevSpace gave.
var clientID = regexp.MustCompile(`^(client_[A-Z2-7]+|devspace-[0-9a-f-]{36})$`)

// storage is Fosite's store for one request. Fosite's request id is the grant's id.
type storage struct {
	server  *Server
	cfg     Config
	queries *store.Queries
	tx      pgx.Tx

	// redirectURI is the one that an authorization request asks for.
	redirectURI string
	// accessScopes, when set, narrows the access token to be issued.
	accessScopes []string
	// failure is what went wrong in Postgres. Fosite would report some
	// failures as invalid_client, and others as a successful revocation.
	failure error
}

// queryError turns a query's error into Fosite's, and remembers a failure.
func (st *storage) queryError(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return fosite.ErrNotFound
	}
	if err != nil && st.failure == nil {
		st.failure = err
	}
	return err
}

func (st *storage) BeginTX(ctx context.Context) (context.Context, error) {
	tx, err := st.server.opts.Pool.Begin(ctx)
	if err == nil {
		st.tx, st.queries = tx, st.queries.WithTx(tx)
	}
	return ctx, st.queryError(err)
}

func (st *storage) Commit(ctx context.Context) error   { return st.endTx(ctx, pgx.Tx.Commit) }
func (st *storage) Rollback(ctx context.Context) error { return st.endTx(ctx, pgx.Tx.Rollback) }

func (st *storage) endTx(ctx context.Context, end func(pgx.Tx, context.Context) error) error {
	tx := st.tx
	if tx == nil {
		return nil
	}
	st.tx, st.queries = nil, st.server.queries
	return st.queryError(end(tx, ctx))
}

func (st *storage) GetClient(ctx context.Context, id string) (fosite.Client, error) {
	if !clientID.MatchString(id) {
		return nil, fosite.ErrNotFound
	}
	row, err := st.queries.GetOAuthClient(ctx, id)
	if err != nil {
		return nil, st.queryError(err)
	}
	if slices.ContainsFunc(row.RedirectUris, func(uri string) bool { return sameButForPort(uri, st.redirectURI) }) {
		row.RedirectUris = append(row.RedirectUris, st.redirectURI)
	}
	return &client{name: row.Name, DefaultClient: fosite.DefaultClient{
		ID: id, Secret: row.SecretHash, Public: row.SecretHash == nil, RedirectURIs: row.RedirectUris,
		GrantTypes: grantTypes, ResponseTypes: responseTypes, Scopes: acceptedScopes,
	}}, nil
}

func (st *storage) create(ctx context.Context, kind, hash string, request fosite.Requester, scopes []string) error {
	form := request.GetRequestForm()
	expires := request.GetSession().GetExpiresAt(tokenTypes[kind])
	return st.queryError(st.queries.CreateOAuthToken(ctx, store.CreateOAuthTokenParams{
		Hash: hash, Kind: kind, GrantID: request.GetID(), Scopes: scopes, ExpiresAt: expires,
		RedirectUri: form.Get("redirect_uri"), CodeChallenge: form.Get("code_challenge"),
	}))
}

// find returns an unexpired token of a live grant.
func (st *storage) find(ctx context.Context, hash string) (store.GetOAuthTokenRow, error) {
	row, err := st.queries.GetOAuthToken(ctx, store.GetOAuthTokenParams{
		Hash: hash, Epoch: st.cfg.Epoch, GraceSeconds: st.cfg.RefreshGrace.Seconds(),
	})
	return row, st.queryError(err)
}

// load rebuilds the request behind a code or a refresh token. Fosite needs a
// spent one together with its error, to know which grant to revoke.
func (st *storage) load(ctx context.Context, kind, hash string) (fosite.Requester, error) {
	row, err := st.find(ctx, hash)
	if err != nil {
		return nil, err
	}
	if row.Kind != kind || row.Resource != st.cfg.Resource {
		return nil, fosite.ErrNotFound
	}
	request := &fosite.Request{
		ID: row.GrantID, Client: &fosite.DefaultClient{ID: *row.ClientID, GrantTypes: grantTypes},
		GrantedScope: row.Scopes, Session: &fosite.DefaultSession{},
		Form: url.Values{
			"redirect_uri": {row.RedirectUri}, "code_challenge": {row.CodeChallenge}, "code_challenge_method": {"S256"},
		},
	}
	switch {
	case kind == kindCode && row.Redeemed:
		return request, fosite.ErrInvalidatedAuthorizeCode
	case row.PastGrace:
		return request, fosite.ErrInactiveToken
	}
	return request, nil
}

func (st *storage) CreateAuthorizeCodeSession(ctx context.Context, hash string, request fosite.Requester) error {
	return st.create(ctx, kindCode, hash, request, request.GetGrantedScopes())
}

func (st *storage) GetAuthorizeCodeSession(ctx context.Context, hash string, _ fosite.Session) (fosite.Requester, error) {
	return st.load(ctx, kindCode, hash)
}

// InvalidateAuthorizeCodeSession lets only one of two racing requests win. Fosite reads the code
// before the transaction begins, so the UPDATE is conditional.
func (st *storage) InvalidateAuthorizeCodeSession(ctx context.Context, hash string) error {
	redeemed, err := st.queries.RedeemGrant(ctx, hash)
	if err == nil && redeemed == 0 {
		return fosite.ErrInvalidatedAuthorizeCode
	}
	return st.queryError(err)
}

func (st *storage) GetPKCERequestSession(ctx context.Context, hash string, _ fosite.Session) (fosite.Requester, error) {
	return st.load(ctx, kindCode, hash)
}

// The PKCE challenge is stored in its code's row, so these have nothing to do.

func (*storage) CreatePKCERequestSession(context.Context, string, fosite.Requester) error { return nil }
func (*storage) DeletePKCERequestSession(context.Context, string) error                   { return nil }

func (st *storage) CreateAccessTokenSession(ctx context.Context, hash string, request fosite.Requester) error {
	if st.accessScopes == nil {
		st.accessScopes = intersect(allScopes, request.GetGrantedScopes())
	}
	return st.create(ctx, kindAccess, hash, request, st.accessScopes)
}

func (st *storage) CreateRefreshTokenSession(ctx context.Context, hash, _ string, request fosite.Requester) error {
	expires := request.GetSession().GetExpiresAt(fosite.RefreshToken)
	if err := st.create(ctx, kindRefresh, hash, request, request.GetGrantedScopes()); err != nil {
		return err
	}
	return st.queryError(st.queries.ExtendGrant(ctx, store.ExtendGrantParams{ID: request.GetID(), ExpiresAt: expires}))
}

func (st *storage) GetRefreshTokenSession(ctx context.Context, hash string, _ fosite.Session) (fosite.Requester, error) {
	return st.load(ctx, kindRefresh, hash)
}

// RotateRefreshToken starts the token's grace period. Earlier access tokens stay valid for calls in flight.
func (st *storage) RotateRefreshToken(ctx context.Context, _, hash string) error {
	spent, err := st.queries.SpendRefreshToken(ctx, store.SpendRefreshTokenParams{
		Hash: hash, GraceSeconds: st.cfg.RefreshGrace.Seconds(),
	})
	if err == nil && spent == 0 {
		return fosite.ErrInactiveToken
	}
	return st.queryError(err)
}

func (st *storage) DeleteAccessTokenSession(ctx context.Context, hash string) error {
	return st.queryError(st.queries.DeleteOAuthToken(ctx, hash))
}

// RevokeRefreshToken ends the grant. Fosite calls it when a spent code or token is used again.
func (st *storage) RevokeRefreshToken(ctx context.Context, grantID string) error {
	return st.end(ctx, grantID, "a code or a refresh token was used again")
}

// Fosite calls these two only beside RevokeRefreshToken, which ends all of a grant's tokens.

func (*storage) RevokeAccessToken(context.Context, string) error         { return nil }
func (*storage) DeleteRefreshTokenSession(context.Context, string) error { return nil }

// RevokeToken replaces Fosite's revocation handler, which ignores a refresh
// token that was rotated, and ends the whole grant for an access token.
func (st *storage) RevokeToken(ctx context.Context, token string, _ fosite.TokenType, caller fosite.Client) error {
	hash := hashToken(token)
	row, err := st.find(ctx, hash)
	switch {
	case err != nil:
		return err
	case *row.ClientID != caller.GetID():
		return fosite.ErrUnauthorizedClient
	case row.Kind == kindAccess:
		return st.DeleteAccessTokenSession(ctx, hash)
	}
	return st.end(ctx, row.GrantID, "the client revoked it")
}

func (st *storage) end(ctx context.Context, grantID, reason string) error {
	ended, err := st.queries.EndGrant(ctx, grantID)
	if ended > 0 {
		st.server.opts.Audit(EventEnded, grantID, reason)
	}
	return st.queryError(err)
}

// Fosite's interfaces demand the rest, for introspection and JWT assertions. Neither is offered.

func (*storage) GetAccessTokenSession(context.Context, string, fosite.Session) (fosite.Requester, error) {
	return nil, errors.ErrUnsupported
}

func (*storage) ClientAssertionJWTValid(context.Context, string) error { return errors.ErrUnsupported }

func (*storage) SetClientAssertionJWT(context.Context, string, time.Time) error {
	return errors.ErrUnsupported
}
