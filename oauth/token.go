package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ory/fosite"
)

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	provider, st := s.provider()
	request, response, err := s.issueTokens(r, provider, st)
	switch {
	case st.failure != nil:
		s.unavailable(w, st.failure)
	case err != nil:
		s.opts.Log.Info("a token request was refused", "error", fosite.ErrorToRFC6749Error(err).ErrorField)
		provider.WriteAccessError(r.Context(), w, request, err)
	default:
		provider.WriteAccessResponse(r.Context(), w, request, response)
	}
}

func (s *Server) issueTokens(
	r *http.Request, provider *fosite.Fosite, st *storage,
) (fosite.AccessRequester, fosite.AccessResponder, error) {
	ctx := r.Context()
	if err := s.checkResource(stepToken, r.PostForm, st.cfg); err != nil {
		return nil, nil, err
	}
	if kind := r.PostForm.Get("grant_type"); kind != "" && !slices.Contains(grantTypes, kind) {
		return nil, nil, fosite.ErrUnsupportedGrantType
	}
	request, err := provider.NewAccessRequest(ctx, r, &fosite.DefaultSession{})
	if err != nil {
		s.refusals.mismatchedRedirect(stepToken, r.PostForm.Get("redirect_uri"), err)
		return nil, nil, err
	}
	requested := strings.Fields(r.PostForm.Get("scope"))
	if request.GetGrantTypes().ExactOne("refresh_token") {
		// A client may repeat what it first asked for, even if the Owner approved less.
		st.accessScopes = intersect(request.GetGrantedScopes(), askedScopes(requested))
	}
	response, err := provider.NewAccessResponse(ctx, request)
	if err != nil {
		return nil, nil, refuseSpent(ctx, st, request.GetID(), err)
	}
	scopes := st.accessScopes
	if request.GetGrantedScopes().Has(scopeOffline) || slices.Contains(requested, scopeOffline) {
		scopes = append(scopes, scopeOffline)
	}
	response.SetScopes(scopes)
	response.SetTokenType("Bearer")
	return request, response, nil
}

// refuseSpent handles a code or token that another request spent or revoked after Fosite had read it.
// That counts as reuse, just as if this request had come second.
func refuseSpent(ctx context.Context, st *storage, grantID string, err error) error {
	if errors.Is(err, fosite.ErrInvalidatedAuthorizeCode) || errors.Is(err, fosite.ErrInactiveToken) {
		err = st.RevokeRefreshToken(ctx, grantID)
	}
	return fosite.ErrInvalidGrant.WithWrap(err).WithHint("It was already used, or revoked.")
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request) {
	if !parseForm(w, r) {
		return
	}
	if r.PostForm.Get("token") == "" {
		writeError(w, http.StatusBadRequest, "invalid_request", "The token parameter is missing.")
		return
	}
	provider, st := s.provider()
	err := provider.NewRevocationRequest(r.Context(), r)
	switch {
	case st.failure != nil:
		s.unavailable(w, st.failure)
	case errors.Is(err, fosite.ErrUnauthorizedClient):
		writeError(w, http.StatusBadRequest, "unauthorized_client", "The token belongs to another client.")
	default:
		provider.WriteRevocationResponse(r.Context(), w, err)
	}
}

func parseForm(w http.ResponseWriter, r *http.Request) bool {
	// A multipart form reads as empty here, and Fosite would then take fields that we never checked.
	if err := r.ParseForm(); err != nil || len(r.PostForm) == 0 {
		writeError(w, badRequestStatus(err), "invalid_request", "The body must be a short URL-encoded form.")
		return false
	}
	return true
}

// checkResource implements RFC 8707, which Fosite lacks.
func (s *Server) checkResource(step string, form url.Values, cfg Config) error {
	for _, resource := range form["resource"] {
		if resource != "" && strings.TrimSuffix(resource, "/") != strings.TrimSuffix(cfg.Resource, "/") {
			s.refusals.wrongResource(step, resource, cfg)
			return &fosite.RFC6749Error{
				ErrorField: "invalid_target", CodeField: http.StatusBadRequest,
				DescriptionField: "The only resource here is " + cfg.Resource + ".",
			}
		}
	}
	return nil
}

// askedScopes is all three for a request that names none, and always includes ScopeRead.
func askedScopes(requested []string) []string {
	if len(intersect(allScopes, requested)) == 0 {
		return allScopes
	}
	return intersect(allScopes, append([]string{ScopeRead}, requested...))
}

// intersect returns the members of a that are in b, in a's order.
func intersect(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(s string) bool { return !slices.Contains(b, s) })
}
