package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ory/fosite"

	"devspace/db/store"
)

const (
	registrationBurst    = 60
	registrationInterval = 2 * time.Second
	// At the rate above, one caller needs half an hour to evict a registration that awaits approval.
	maxUnapprovedClients = 1000
	unapprovedClientTTL  = 7 * 24 * time.Hour

	maxRedirectURIs = 10
	maxNameRunes    = 80

	authNone = "none"
	authPost = "client_secret_post"
)

var (
	grantTypes    = []string{"authorization_code", "refresh_token"}
	responseTypes = []string{"code"}
)

// client is a registration, as Fosite sees it.
type client struct {
	fosite.DefaultClient
	name string
}

func (*client) GetResponseModes() []fosite.ResponseModeType {
	return []fosite.ResponseModeType{fosite.ResponseModeQuery}
}

// registration is the part of RFC 7591's metadata that means something here.
type registration struct {
	Name          string   `json:"client_name"`
	RedirectURIs  []string `json:"redirect_uris"`
	AuthMethod    string   `json:"token_endpoint_auth_method"`
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
}

// validate returns an RFC 7591 error code and description, or empty strings for a valid registration.
// It drops the redirect URIs that are not allowed, since an editor lists those of all its editions.
func (reg *registration) validate(hosts []string, refused *refusals) (code, description string) {
	if len(reg.RedirectURIs) == 0 || len(reg.RedirectURIs) > maxRedirectURIs {
		return "invalid_redirect_uri", fmt.Sprintf("redirect_uris must hold 1 to %d URIs.", maxRedirectURIs)
	}
	first := reg.RedirectURIs[0]
	reg.RedirectURIs = slices.DeleteFunc(reg.RedirectURIs, func(uri string) bool {
		allowed := allowedRedirect(parseRedirect(uri), hosts)
		if !allowed {
			refused.forbiddenRedirect(stepRegistration, uri)
		}
		return !allowed
	})
	switch {
	case len(reg.RedirectURIs) == 0:
		return "invalid_redirect_uri", fmt.Sprintf("%q is not allowed. A redirect URI uses https, http on loopback or "+
			"an app's own scheme, has no user or fragment, and is listed in DEVSPACE_OAUTH_ALLOWED_REDIRECT_HOSTS. "+
			"DevSpace's panel shows how to allow it.", first)
	// Fosite also reads a secret from the Authorization header, so client_secret_basic works too.
	case !slices.Contains([]string{"", authNone, authPost, "client_secret_basic"}, reg.AuthMethod):
		return "invalid_client_metadata", "token_endpoint_auth_method must be none or client_secret_post."
	case len(reg.GrantTypes) > 0 && !slices.Contains(reg.GrantTypes, "authorization_code"):
		return "invalid_client_metadata", "grant_types must include authorization_code."
	case len(reg.ResponseTypes) > 0 && !slices.Contains(reg.ResponseTypes, "code"):
		return "invalid_client_metadata", "response_types must include code."
	}
	return "", ""
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	cfg := s.opts.Config()
	var reg registration
	if err := json.NewDecoder(r.Body).Decode(&reg); err != nil {
		writeError(w, badRequestStatus(err), "invalid_client_metadata",
			fmt.Sprintf("The body must be a JSON object of client metadata, of at most %d bytes.", maxBodyBytes))
		return
	}
	if code, description := reg.validate(cfg.RedirectHosts, s.refusals); code != "" {
		writeError(w, http.StatusBadRequest, code, description)
		return
	}
	if wait := s.registrations.take(CallerAddress(r, cfg.TrustProxy), 1); wait > 0 {
		setRetryAfter(w, wait)
		writeError(w, http.StatusTooManyRequests, "temporarily_unavailable",
			"Too many clients have registered. Try again shortly.")
		return
	}

	row := store.CreateOAuthClientParams{ID: "client_" + rand.Text(), Name: displayName(reg.Name),
		RedirectUris: reg.RedirectURIs}
	reply := map[string]any{
		"client_id":                  row.ID,
		"client_id_issued_at":        time.Now().Unix(),
		"client_name":                row.Name,
		"redirect_uris":              row.RedirectUris,
		"token_endpoint_auth_method": cmp.Or(reg.AuthMethod, authPost),
		"grant_types":                grantTypes,
		"response_types":             responseTypes,
	}
	if reg.AuthMethod != authNone {
		secret := newToken("secret")
		row.SecretHash = []byte(hashToken(secret))
		reply["client_secret"], reply["client_secret_expires_at"] = secret, 0
	}
	err := s.queries.CreateOAuthClient(r.Context(), row)
	if err == nil {
		// The cap must apply even if the caller disconnects now.
		err = s.forgetUnapprovedClients(context.WithoutCancel(r.Context()))
	}
	if err != nil {
		s.unavailable(w, err)
		return
	}
	s.opts.Log.Info("an OAuth client registered", "client", row.ID, "name", row.Name)
	WriteJSON(w, http.StatusCreated, reply)
}

// forgetUnapprovedClients drops the oldest: refusing the newest would let strangers fill the list for days.
func (s *Server) forgetUnapprovedClients(ctx context.Context) error {
	return s.queries.ForgetUnapprovedClients(ctx, store.ForgetUnapprovedClientsParams{
		RegisteredBefore: time.Now().Add(-unapprovedClientTTL), Keep: maxUnapprovedClients,
	})
}

// displayName reduces an untrusted name to one short line without control or bidirectional characters.
func displayName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Bidi_Control)
	})
	return cmp.Or(shorten(strings.Join(words, " "), maxNameRunes), "An unnamed app")
}

// ImportedClient turns a registration of the original DevSpace into a row. The client keeps its id and secret,
// since ChatGPT never registers again. The error says why it cannot be used.
func ImportedClient(id, metadata string, issued time.Time, hosts []string) (store.ImportOAuthClientParams, error) {
	var reg struct {
		registration
		Secret string `json:"client_secret"`
	}
	if json.Unmarshal([]byte(metadata), &reg) != nil || !clientID.MatchString(id) {
		return store.ImportOAuthClientParams{}, errors.New("its registration is damaged: add DevSpace to that app again")
	}
	row := store.ImportOAuthClientParams{ID: id, Name: displayName(reg.Name), CreatedAt: issued}
	row.RedirectUris = slices.DeleteFunc(reg.RedirectURIs, func(uri string) bool {
		return !allowedRedirect(parseRedirect(uri), hosts)
	})
	if len(row.RedirectUris) == 0 {
		return row, errors.New("none of its redirect URIs is allowed: " +
			"add its host to oauth.allowedRedirectHosts, and import again")
	}
	if reg.Secret != "" && reg.AuthMethod != authNone {
		row.SecretHash = []byte(hashToken(reg.Secret))
	}
	return row, nil
}
