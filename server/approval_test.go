package server

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/dbtest"
	"devspace/oauth"
	"devspace/oauth/oauthtest"
	"devspace/runner/api"
	"devspace/server/browsertest"
	"devspace/server/theme"
)

func TestApprovalInChromium(t *testing.T) {
	const markup = browsertest.Markup
	b := browsertest.Open(t)
	w := newApprovalServer(t)
	w.offer(append(manyOffers(300),
		offer("laptop", "/home/me/src", "/home/me/src", api.OnHost),
		offer("laptop", "/home/me/src/"+markup, "/home/me/src", api.InContainer),
		offer("laptop", "/home/me/src/\u202eahpla", "/home/me/src", api.OnHost),
		offer("laptop", "/home/me/src/clients/フ\u309aロジェクト", "/home/me/src", api.OnHost))...)
	callback := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(rw, "Connected")
	}))
	defer callback.Close()
	w.Register(map[string]any{"client_name": markup, "redirect_uris": []string{callback.URL + "/cb"}})
	target, verifier := w.AuthorizeURL(url.Values{"redirect_uri": {callback.URL + "/cb"}})
	signIn := func(password string) {
		b.Fill("[type=password]", password)
		b.Keys("\r")
	}

	b.Go(target)
	b.See("h1", markup)
	b.See("[type=password]:focus")
	b.Look("approval-password")
	signIn(password)
	b.See("#projects label", "<U+202E>ahpla") // which would else read "alpha"
	b.Wait("document.readyState === 'complete'")
	b.Look("approval-choices")

	// macOS spells a folder's name with separate marks, and a keyboard does not.
	b.Fill("#filter", "\u30d7ロ")
	b.SeeCount("#projects label", 1)
	b.SeeCount("#projects legend", 1)
	b.Fill("#filter", "no such folder")
	b.See("#unmatched")
	b.Fill("#filter", "")
	b.SeeCount("#whole-root", 0)
	b.Click("label", "whole root")
	b.See("#whole-root", "no worktrees")
	b.Click("label", "whole root")
	b.Click("label", markup)
	b.Fill("#filter", "VICE-217")
	b.Keys("\r") // must not approve
	b.Click("label", "Select all shown")
	b.See("#count", "2 of 304 selected")
	b.Click("label", "process:execute")
	equal(t, b.Text("#projects bdi, #unmatched"), markup+"\nservice-217")
	b.Click("button", "Approve")
	b.See("body", "Connected")
	landed, err := url.Parse(b.Eval("location.href"))
	must(t, err)
	equal(t, "http://"+landed.Host, callback.URL)
	tokens := w.Token(url.Values{
		"grant_type": {"authorization_code"}, "code": {landed.Query().Get("code")}, "code_verifier": {verifier},
		"redirect_uri": {callback.URL + "/cb"},
	})
	grants, err := oauth.ListGrants(t.Context(), w.pool)
	must(t, err)
	equal(t, len(grants[0].Projects), 2)
	equal(t, tokens.Scope, "project:read project:write process:execute")

	w.offer(append(manyOffers(3), offer("laptop", "/home/me/src/"+markup, "/home/me/src", api.InContainer))...)
	b.Go(target)
	signIn(password)
	b.See("label", "Replace the approval of")
	equal(t, b.Text("#projects label:has(:checked) bdi"), markup)
	b.Look("approval-again")

	w.offer()
	b.ExpectConsole("status of 40")
	b.Go(target)
	signIn("wrong")
	b.See("#problem")
	b.Look("approval-wrong-password")
	signIn(password)
	b.See(".empty", "No folders")
	b.Look("approval-empty")
	b.Click("button", "Deny")
	b.See("body", "Connected")
	contains(t, b.Eval("location.href"), callback.URL, "access_denied")
	b.Go(w.url + "/authorize")
	b.Look("approval-unknown-client")
}

func TestEveryProjectIsInSightAndCanBeSelectedAtOnceInChromium(t *testing.T) {
	b := browsertest.Open(t)
	w := newApprovalServer(t)
	target, _ := w.AuthorizeURL(nil)
	const sent = "new FormData(document.forms[0])"
	for _, n := range []int{3, 40} {
		w.offer(manyOffers(n)...)
		b.Go(target)
		b.Fill("[type=password]", password)
		b.Keys("\r")
		b.See("#count", fmt.Sprintf("0 of %d selected", n))
		b.Want("projects.scrollHeight <= projects.clientHeight", "true")
		b.See("#no-commands", "Will you ask it to run tests?")
		b.Look(fmt.Sprint("approval-", n))

		b.Click("label", "Select all")
		b.Want(sent+".getAll('project').length", fmt.Sprint(n))
		b.Want(sent+".getAll('scope').join()", "project:write")
		b.Click("#projects label")
		b.Want("document.getElementById('all').indeterminate", "true")
		b.Click("label", "Select all")
		b.Click("label", "Select all")
		b.Want(sent+".getAll('project').length", "0")
		b.Click("label", "process:execute")
		b.SeeCount("#no-commands", 0)
		b.Click("label", "project:write") // no command starts without it
		b.See("#no-commands", "tick both")
	}

	target, _ = w.AuthorizeURL(url.Values{"scope": {oauth.ScopeExecute}})
	contains(t, w.SignIn(target).Text(), "did not ask to change files, so it will not be able to run tests")
}

const password = "the owner's pässword"

// approvalServer is OAuth with the App's configuration and theme, and one registered client.
type approvalServer struct {
	*oauthtest.Client
	url    string
	pool   *pgxpool.Pool
	offers atomic.Pointer[[]oauth.Offer]
}

func newApprovalServer(t *testing.T) *approvalServer {
	mux := http.NewServeMux()
	listener := httptest.NewServer(mux)
	w := &approvalServer{url: listener.URL, pool: dbtest.New(t)}
	t.Cleanup(listener.Close)
	app := &App{config: openConfig(t, map[string]string{"DEVSPACE_PUBLIC_BASE_URL": w.url})}
	routes := oauth.New(oauth.Options{
		Pool: w.pool, Config: app.oauthConfig, CSS: theme.CSS, Log: app.config.Logger(), Audit: func(_, _, _ string) {},
		Offers: func(context.Context) ([]oauth.Offer, error) { return *w.offers.Load(), nil },
	}).Routes()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	w.Client = oauthtest.New(t, w.url, password)
	return w
}

func (w *approvalServer) offer(offers ...oauth.Offer) { w.offers.Store(&offers) }

func offer(runner, path, root string, isolation api.Isolation) oauth.Offer {
	return oauth.Offer{Runner: runner, Path: path, Root: root, Isolation: isolation}
}

func manyOffers(n int) (offers []oauth.Offer) {
	for i := range n {
		offers = append(offers, offer("local", fmt.Sprintf("/code/service-%03d", i), "/code", api.OnHost))
	}
	return offers
}
