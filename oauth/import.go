package oauth

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"devspace/db/store"
)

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
