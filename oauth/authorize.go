package oauth

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/ory/fosite"

	"devspace/db/store"
)

var codeChallenge = regexp.MustCompile(`^[\w-]{43}$`)

// approval handles one HTTP request to the approval page: the password form, then the choice of Projects.
// The client's authorization request stays in the URL's query, and is checked again each time.
type approval struct {
	*Server
	w        http.ResponseWriter
	r        *http.Request
	query    url.Values
	provider *fosite.Fosite
	st       *storage
	// request is nil until its redirect URI is known to be safe.
	request fosite.AuthorizeRequester
	// replaced is the id of an earlier grant that ends with this approval, or empty.
	replaced string
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	a := &approval{Server: s, w: w, r: r, query: r.URL.Query()}
	a.provider, a.st = s.provider()
	if !a.readRequest() {
		return
	}
	if r.Method != http.MethodPost {
		if s.opts.ApprovalWaits != nil {
			s.opts.ApprovalWaits()
		}
		a.askPassword(http.StatusOK, "")
		return
	}
	// A proxy may rewrite Host, so our configured origin is accepted too.
	if r.Header.Get("Origin") != a.st.cfg.Origin && http.NewCrossOriginProtection().Check(r) != nil {
		a.showError(http.StatusForbidden, "This form came from another site", startAgain)
		return
	}
	if err := r.ParseForm(); err != nil {
		a.showError(badRequestStatus(err), "This form could not be read", startAgain)
		return
	}
	grantID, signedIn := a.readTicket(r.PostForm.Get("ticket"))
	switch {
	case r.PostForm.Get("decision") == "deny":
		if signedIn { // strangers must not be able to fill the audit trail
			s.opts.Audit(EventDenied, "", a.describeClient())
		}
		a.redirectError(fosite.ErrAccessDenied.WithHint("The Owner did not approve it."))
	case signedIn:
		a.decide(grantID)
	case r.PostForm.Has("ticket"):
		a.askPassword(http.StatusForbidden, "That page had expired. Enter the password again.")
	default:
		a.signIn()
	}
}

const startAgain = "Nothing was approved. Go back to the app and connect again."

// readRequest checks the client's request, and answers it when it is wrong.
func (a *approval) readRequest() bool {
	a.st.redirectURI = a.query.Get("redirect_uri")
	// Fosite sees the query alone, so that no field of our forms can change the request.
	request, err := a.provider.NewAuthorizeRequest(a.r.Context(), &http.Request{Method: http.MethodGet, URL: a.r.URL})
	switch {
	case a.st.failure != nil:
		a.showUnavailable(a.st.failure)
		return false
	case errors.Is(err, fosite.ErrInvalidClient):
		a.showError(http.StatusBadRequest, "DevSpace does not know this app",
			"Its registration expired before it was approved, or DevSpace's database is a new one.",
			"To reconnect, delete the app in ChatGPT's settings and create it again with the URL "+
				a.st.cfg.Resource+". That registers it anew; pressing Connect on the old one does not.")
		return false
	case request.GetRedirectURI() == nil && a.st.redirectURI != "" &&
		!allowedRedirect(parseRedirect(a.st.redirectURI), a.st.cfg.RedirectHosts):
		a.refuseRedirect(a.st.redirectURI) // its registration may have dropped it
		return false
	case request.GetRedirectURI() == nil:
		a.refusals.mismatchedRedirect(stepAuthorization, a.st.redirectURI, err)
		a.showError(http.StatusBadRequest, "This request is not valid", fosite.ErrorToRFC6749Error(err).HintField, startAgain)
		return false
	case !request.IsRedirectURIValid() || !allowedRedirect(request.GetRedirectURI(), a.st.cfg.RedirectHosts):
		a.refuseRedirect(request.GetRedirectURI().String())
		return false
	}
	a.request = request
	hasPKCE := a.query.Get("code_challenge_method") == "S256" && codeChallenge.MatchString(a.query.Get("code_challenge"))
	// PKCE already prevents forgery, so state may be short or absent. Fosite checks it last, so all else has passed.
	if err == nil || errors.Is(err, fosite.ErrInvalidState) {
		err = a.checkResource(stepAuthorization, a.query, a.st.cfg)
	}
	// Fosite would check PKCE only after the Owner has filled in both pages.
	if err == nil && !hasPKCE {
		err = fosite.ErrInvalidRequest.WithHint("PKCE is required: send a code_challenge with code_challenge_method=S256.")
	}
	if err != nil {
		a.redirectError(err)
	}
	return err == nil
}

func (a *approval) refuseRedirect(address string) {
	a.refusals.forbiddenRedirect(stepAuthorization, address)
	a.showError(http.StatusBadRequest, "This app's address is not allowed",
		"DevSpace sends approvals only to the hosts in DEVSPACE_OAUTH_ALLOWED_REDIRECT_HOSTS.",
		"If you started this connection yourself, allow the address in DevSpace's panel, and add DevSpace to the app again.")
}

func (a *approval) signIn() {
	address := CallerAddress(a.r, a.st.cfg.TrustProxy)
	ok, wait, err := a.passwords.Check(a.r.Context(), a.st.cfg.CheckPassword, address, a.r.PostForm.Get("password"))
	switch {
	case err != nil:
		a.showUnavailable(err)
	case wait > 0:
		setRetryAfter(a.w, wait)
		a.askPassword(http.StatusTooManyRequests, fmt.Sprintf("Too many wrong passwords. Try again in %s.", wait))
	case !ok:
		a.opts.Audit(EventWrongPassword, "", strings.TrimSpace(a.describeClient()+" "+address))
		a.askPassword(http.StatusForbidden, "That is not the Owner password.")
	default:
		if c, ok := a.choices(a.newTicket(uuid.NewString(), time.Now().Add(ticketTTL))); ok {
			c.tickDefaults()
			a.show(http.StatusOK, page{Choices: c})
		}
	}
}

// decide handles the submitted choice of Projects and scopes.
func (a *approval) decide(grantID string) {
	form := a.r.PostForm
	c, ok := a.choices(form.Get("ticket"))
	if !ok {
		return
	}
	folders, missing := c.applyForm(form["project"], form["scope"])
	c.HideSecrets = slices.Contains(form["option"], "hide-secrets")
	switch {
	case form.Get("decision") == "reload":
		c.tickDefaults()
		a.show(http.StatusOK, page{Choices: c})
	case missing:
		const problem = "A folder that you ticked is no longer on offer. Check the list and approve again."
		a.show(http.StatusConflict, page{Choices: c, Problem: problem})
	case len(folders) == 0:
		a.show(http.StatusBadRequest, page{Choices: c, Problem: "Tick at least one Project."})
	default:
		a.replaced = c.Previous.toReplace()
		a.approve(grantID, folders, c.tickedScopes(), c.HideSecrets)
	}
}

var errTicketUsed = errors.New("the ticket's grant has been redeemed or ended")

func (a *approval) approve(grantID string, folders []*folder, scopes []string, hideSecrets bool) {
	response, err := a.saveGrant(grantID, folders, scopes, hideSecrets)
	switch {
	case errors.Is(err, errTicketUsed):
		a.showError(http.StatusConflict, "This page was already used",
			"To approve something else, go back to the app and connect again.")
	case err != nil:
		a.showUnavailable(errors.Join(err, a.st.failure))
	default:
		a.opts.Audit(EventApproved, grantID,
			fmt.Sprintf("%s; %s; Projects: %d", a.describeClient(), strings.Join(scopes, " "), len(folders)))
		if a.replaced != "" {
			a.opts.Audit(EventEnded, a.replaced, "replaced by "+grantID)
		}
		a.redirect(response.GetParameters())
	}
}

// saveGrant stores the grant and its code together.
func (a *approval) saveGrant(
	grantID string, folders []*folder, scopes []string, hideSecrets bool,
) (fosite.AuthorizeResponder, error) {
	ctx, err := a.st.BeginTX(a.r.Context())
	if err != nil {
		return nil, err
	}
	defer func() { _ = a.st.Rollback(ctx) }() // does nothing after a commit

	scopes = slices.Concat(scopes, intersect([]string{scopeOffline}, a.request.GetRequestedScopes()))
	clientID := a.request.GetClient().GetID()
	if err := a.st.queries.ApproveOAuthClient(ctx, clientID); err != nil {
		return nil, err
	}
	refs := make([]string, len(folders))
	for i, f := range folders {
		refs[i], err = a.st.queries.ApproveProject(ctx, store.ApproveProjectParams{Ref: f.Ref, Runner: f.Runner, Path: f.Path})
		if err != nil {
			return nil, fmt.Errorf("record the Project %s: %w", f.Path, err)
		}
	}
	saved, err := a.st.queries.ApproveGrant(ctx, store.ApproveGrantParams{
		ID: grantID, Scopes: scopes, ProjectRefs: refs, ClientID: &clientID,
		RedirectHost: redirectHost(a.request.GetRedirectURI()),
		Resource:     a.st.cfg.Resource, Epoch: a.st.cfg.Epoch, ExpiresAt: time.Now().Add(codeTTL), HideSecrets: hideSecrets,
	})
	if err != nil || saved == 0 {
		return nil, cmp.Or(err, errTicketUsed)
	}
	if a.replaced != "" {
		if _, err := a.st.queries.EndGrant(ctx, a.replaced); err != nil {
			return nil, err
		}
	}
	a.request.SetID(grantID)
	for _, scope := range scopes {
		a.request.GrantScope(scope)
	}
	response, err := a.provider.NewAuthorizeResponse(ctx, a.request, &fosite.DefaultSession{})
	if err != nil {
		return nil, err
	}
	return response, a.st.Commit(ctx)
}

func (a *approval) redirectError(err error) {
	a.redirect(fosite.ErrorToRFC6749Error(err).ToValues())
}

// redirect sends the browser back to the client. Fosite's writers are not used, because they omit iss from errors.
func (a *approval) redirect(values url.Values) {
	values.Set("iss", a.st.cfg.Origin)
	values.Del("state")
	if state := a.request.GetState(); state != "" {
		values.Set("state", state)
	}
	target := *a.request.GetRedirectURI()
	target.RawQuery = strings.TrimPrefix(target.RawQuery+"&"+values.Encode(), "&")
	a.w.Header().Set("Cache-Control", "no-store")
	a.w.Header().Set("Location", target.String())
	a.w.WriteHeader(http.StatusSeeOther)
}

func (a *approval) clientName() string {
	return a.request.GetClient().(*client).name
}

func (a *approval) describeClient() string {
	return fmt.Sprintf("%q at %s", a.clientName(), redirectHost(a.request.GetRedirectURI()))
}
