package oauth

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"devspace/oauth/oauthtest"
	"devspace/runner/api"
)

func TestNoFolderIsShownBeforeThePassword(t *testing.T) {
	w := newFixture(t)
	target, _ := w.AuthorizeURL(nil)
	first := w.Get(target)
	w.Password = "not the password"
	wrong := w.Submit(first)
	contains(t, wrong.Text(), "That is not the Owner password")
	for _, page := range []oauthtest.Reply{first, wrong, w.Post(target, url.Values{"decision": {"reload"}, "ticket": {""}})} {
		contains(t, page.Text(), "Test client", "chatgpt.com")
		lacks(t, page.Body, "alpha", "project_")
		equal(t, page.Header.Get("X-Frame-Options"), "DENY")
		contains(t, page.Header.Get("Content-Security-Policy"),
			"frame-ancestors 'none'", "form-action 'self' https://chatgpt.com")
	}
	w.Password = password
	contains(t, w.Submit(wrong).Text(), "Test client", "chatgpt.com", "alpha")
}

func TestABadRequestGoesBackAtOnceWithTheIssuer(t *testing.T) {
	w := newFixture(t)
	for _, c := range []struct{ key, value, want string }{
		{"code_challenge", "", "invalid_request"},
		{"code_challenge", "short", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"},
		{"resource", "https://other.example.com/mcp", "invalid_target"},
		{"scope", "project:read admin", "invalid_scope"},
		{"response_type", "token", "unsupported_response_type"},
		{"response_mode", "form_post", "unsupported_response_mode"},
	} {
		target, _ := w.AuthorizeURL(url.Values{c.key: {c.value}, "state": {"a b&c"}})
		callback := w.Get(target).Callback()
		equal(t, callback.Get("error")+" "+callback.Get("iss")+" "+callback.Get("state"), c.want+" "+w.url+" a b&c")
	}
}

func TestOptionalParameters(t *testing.T) {
	w := newFixture(t)
	for _, changes := range []url.Values{
		{"state": nil, "resource": nil, "redirect_uri": nil},
		{"state": {"x"}, "resource": {w.Resource + "/"}, "response_mode": {"query"}},
	} {
		target, verifier := w.AuthorizeURL(changes)
		callback := w.Submit(w.SignIn(target), "alpha").Callback()
		equal(t, callback.Get("iss"), w.url)
		equal(t, fmt.Sprintf("%q", callback["state"]), fmt.Sprintf("%q", changes["state"]))
		w.works(w.Exchange(callback.Get("code"), verifier).Access)
	}
}

func TestOnlyARegisteredAndAllowedAddressIsRedirectedTo(t *testing.T) {
	w := newFixture(t)
	w.Register(map[string]any{"redirect_uris": []string{oauthtest.Callback, "http://localhost:1/cb?a=1",
		"http://127.0.0.1:1/cb"}})
	for uri, allowed := range map[string]bool{
		"http://localhost:2/cb?a=1": true, "http://127.0.0.1:2/cb": true,
		"http://localhost:2/other?a=1": false, "http://localhost:2/cb": false, "http://user@127.0.0.1:2/cb": false,
		"https://chatgpt.com/other": false, "https://example.com/cb": false, "%": false,
	} {
		target, _ := w.AuthorizeURL(url.Values{"redirect_uri": {uri}})
		if !allowed {
			equal(t, w.Get(target).Status, http.StatusBadRequest)
			continue
		}
		reply := w.Submit(w.SignIn(target), "alpha")
		contains(t, reply.Header.Get("Location"), uri)
		contains(t, reply.Callback().Get("code"), "devspace_code_")
	}
	w.configure(func(c *Config) { c.RedirectHosts = []string{"localhost"} })
	target, _ := w.AuthorizeURL(nil)
	contains(t, w.Get(target).Text(), "address is not allowed")
}

func TestTheOwnerChoosesAmongTheScopesAsked(t *testing.T) {
	w := newFixture(t)
	for _, c := range []struct{ asked, ticked, want string }{
		{"", "project:write process:execute", "project:read project:write process:execute"},
		{"offline_access", "process:execute", "project:read process:execute offline_access"},
		{"project:read project:write process:execute", "", "project:read"},
		{"project:read offline_access", "project:write process:execute offline_access", "project:read offline_access"},
		{"project:read", "offline_access", "project:read"},
		{"project:write", "project:write", "project:read project:write"},
	} {
		target, verifier := w.AuthorizeURL(url.Values{"scope": {c.asked}})
		page := w.SignIn(target)
		lacks(t, page.Body, `value="process:execute" checked`)
		contains(t, page.Body, `value="hide-secrets" checked`)
		action, fields := w.Fill(page, "alpha")
		fields["scope"] = strings.Fields(c.ticked)
		tokens := w.Exchange(w.Post(action, fields).Callback().Get("code"), verifier)
		equal(t, tokens.Scope, c.want)
		equal(t, strings.Join(w.works(tokens.Access).Scopes, " "), strings.TrimSuffix(c.want, " offline_access"))
	}
}

func TestDenyOnEitherPage(t *testing.T) {
	w := newFixture(t)
	target, _ := w.AuthorizeURL(nil)
	for _, page := range []oauthtest.Reply{w.Get(target), w.SignIn(target)} {
		action, fields := w.Fill(page)
		fields.Set("decision", "deny")
		callback := w.Post(action, fields).Callback()
		equal(t, callback.Get("error")+" "+callback.Get("iss"), "access_denied "+w.url)
	}
	equal(t, w.count("grants")+w.count("projects")+w.count("oauth_clients WHERE approved"), 0)
	equal(t, strings.Count(w.recorded(), "grant_denied"), 1)
}

func TestATicketIsGoodForOneRequestForAWhile(t *testing.T) {
	w := newFixture(t)
	action, fields := w.Fill(w.choicesPage(), "alpha")
	other, _ := w.AuthorizeURL(nil)
	equal(t, w.Post(other, fields).Status, http.StatusForbidden)

	query, err := url.ParseQuery(strings.TrimPrefix(action, authorizePath+"?"))
	w.must(err)
	_, st := w.server.provider()
	a := &approval{query: query, st: st}
	ticket := fields.Get("ticket")
	id, _ := a.readTicket(ticket)
	deadline, err := strconv.ParseInt(strings.Split(ticket, ".")[1], 10, 64)
	w.must(err)
	equal(t, time.Until(time.Unix(deadline, 0)).Round(5*time.Minute), 15*time.Minute)
	for _, bad := range []string{"", ticket + "0", "x" + ticket[1:], a.newTicket(id, time.Now().Add(-time.Second))} {
		fields.Set("ticket", bad)
		equal(t, w.Post(action, fields).Status, http.StatusForbidden)
	}
	equal(t, w.count("grants"), 0)
	fields.Set("ticket", a.newTicket(id, time.Now().Add(time.Minute)))
	equal(t, w.Post(action, fields).Status, http.StatusSeeOther)
}

func TestADoubleClickMakesOneGrant(t *testing.T) {
	w := newFixture(t)
	target, verifier := w.AuthorizeURL(nil)
	page := w.SignIn(target)
	codes := concurrently(2, func() string { return w.Submit(page, "alpha").Callback().Get("code") })
	tokens := w.Exchange(codes[1], verifier)
	contains(t, w.Submit(page, "alpha", "beta").Text(), "already used")
	equal(t, len(w.works(tokens.Access).ProjectRefs), 1)
	equal(t, w.count("grants"), 1)
	equal(t, w.Exchange(codes[0], verifier), invalidGrant)
}

func TestAFormFromAnotherSiteIsRefused(t *testing.T) {
	w := newFixture(t)
	target, _ := w.AuthorizeURL(nil)
	first, second := w.Get(target), w.SignIn(target)
	for _, w.Header = range []http.Header{{"Origin": {"https://example.com"}}, {"Origin": {"null"}},
		{"Sec-Fetch-Site": {"same-site"}}} {
		contains(t, w.Submit(first).Text(), "another site")
		contains(t, w.Submit(second, "alpha").Text(), "another site")
	}
	equal(t, w.count("grants"), 0)

	// Our own form, through a proxy that rewrites Host.
	w.setOrigin("https://devspace.example.com")
	w.Header, w.Resource = http.Header{"Origin": {"https://devspace.example.com"}}, ""
	w.works(w.Grant(alpha).Access)
}

func TestFoldersAreCheckedAgainOnSubmit(t *testing.T) {
	w := newFixture(t)
	page := w.choicesPage()
	contains(t, w.Submit(page).Text(), "Tick at least one Project")
	w.offer(Offer{"local", "/code/alpha", "/code", false, api.OnHost}, Offer{"local", "/code/new", "/code", false, api.OnHost})
	again := w.Submit(page, "alpha", "beta", ScopeExecute)
	contains(t, again.Text(), "no longer on offer")
	equal(t, strings.Count(again.Body, " checked>"), 2) // alpha and the scope
	equal(t, w.count("grants"), 0)
	equal(t, w.Submit(again, "new").Status, http.StatusSeeOther)
}

func TestWithNoFoldersThePageSaysHowToAddARoot(t *testing.T) {
	w := newFixture(t)
	w.offer()
	empty := w.choicesPage()
	contains(t, empty.Text(), "DEVSPACE_ROOT=", "allowedRoots")
	w.offer(Offer{"local", "/code/só 名", "/code/só 名", false, api.InRunnerContainer})
	page := w.Submit(empty)
	contains(t, page.Text(), "Commands run in the runner's container")
	lacks(t, page.Text(), "full authority")
	equal(t, w.Submit(page, "só 名").Status, http.StatusSeeOther)
}

func TestOnePathOnTwoRunnersIsTwoProjects(t *testing.T) {
	w := newFixture(t)
	w.offer(
		Offer{"laptop", "/code/alpha", "/code", false, api.OnHost},
		Offer{"laptop", "/code/alpha", "/code/alpha", false, api.OnHost}, // a root inside a root
		Offer{"compose", "/code/alpha", "/code", false, api.InContainer},
	)
	page := w.choicesPage()
	contains(t, page.Text(), "/code on runner compose own container alpha /code on runner laptop no sandbox alpha No folder has",
		"full authority", "only the Project mounted")
	w.Grant([]string{"laptop:/code/alpha"})
	equal(t, w.count("projects"), 1)
	equal(t, w.count("projects WHERE runner = 'laptop' AND ref ~ '^project_[0-9a-f]{16}$'"), 1)

	w.exec("UPDATE projects SET ref = 'project_of_an_earlier_key'")
	refs := w.works(w.Grant(alpha).Access).ProjectRefs
	equal(t, len(refs), 2)
	equal(t, refs[1], "project_of_an_earlier_key")
}

func manyOffers(n int) []Offer {
	offers := make([]Offer, n)
	for i := range offers {
		offers[i] = Offer{"local", fmt.Sprintf("/code/service-%03d", i), "/code", false, api.OnHost}
	}
	return offers
}

func TestHundredsOfFoldersCanBeApproved(t *testing.T) {
	w := newFixture(t)
	var paths []string
	for _, offer := range manyOffers(600) {
		paths = append(paths, offer.Path)
	}
	w.offer(manyOffers(600)...)
	equal(t, len(w.works(w.Grant(paths).Access).ProjectRefs), 600)

	target, _ := w.AuthorizeURL(nil)
	form := func(size int) url.Values { return url.Values{"x": {strings.Repeat("x", size-len("x="))}} }
	equal(t, w.Post(target, form(maxApprovalBytes)).Status, http.StatusForbidden)
	equal(t, w.Post(target, form(maxApprovalBytes+1)).Status, http.StatusRequestEntityTooLarge)
}
