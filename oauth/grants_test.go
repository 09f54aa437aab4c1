package oauth

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestEveryEndOfAGrantIsAnnounced(t *testing.T) {
	t.Parallel()
	type issued struct{ id, code, verifier, refresh string }
	for name, c := range map[string]struct {
		end   func(*fixture, issued)
		audit string
	}{
		"revocation": {func(w *fixture, g issued) { w.Revoke(g.refresh) }, "the client revoked it"},
		"code reuse": {func(w *fixture, g issued) { equal(w.t, w.Exchange(g.code, g.verifier), invalidGrant) }, "a code or"},
		"late reuse": {func(w *fixture, g issued) {
			w.Refresh(g.refresh)
			w.advance(time.Minute * 3)
			w.Refresh(g.refresh)
		}, "a code or"},
		"expiry":    {func(w *fixture, _ issued) { w.advance(31 * 24 * time.Hour); w.sweep() }, "it expired"},
		"password":  {func(w *fixture, _ issued) { w.setPassword(password + "2"); w.sweep() }, "the Owner password changed"},
		"the Owner": {end: func(w *fixture, g issued) { w.must(RevokeGrant(w.t.Context(), w.pool, g.id)) }},
		"everything": {end: func(w *fixture, _ issued) {
			n, err := RevokeAll(w.t.Context(), w.pool)
			w.must(err)
			equal(w.t, n, 1)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newFixture(t)
			code, verifier := w.Approve(alpha)
			tokens := w.Exchange(code, verifier)
			id := w.works(tokens.Access).ID
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			conn, err := pgx.ConnectConfig(ctx, w.pool.Config().ConnConfig)
			w.must(err)
			defer conn.Close(ctx)
			_, err = conn.Exec(ctx, "LISTEN "+GrantsChannel)
			w.must(err)

			c.end(w, issued{id, code, verifier, tokens.Refresh})
			_, err = conn.WaitForNotification(ctx)
			w.must(err)
			equal(t, w.count("grants WHERE ended_at IS NOT NULL"), 1)
			w.refused(tokens.Access)
			if c.audit != "" {
				contains(t, w.recorded(), "grant_ended "+id+" "+c.audit)
			}
		})
	}
}

func TestOnlyAChangedPasswordEndsGrants(t *testing.T) {
	w := newFixture(t)
	tokens, page := w.Grant(alpha), w.choicesPage()
	code, verifier := w.Approve(alpha)
	w.configure(func(c *Config) { c.Epoch = "" }) // a process that was not given the password
	w.sweep()
	w.setPassword(password)
	w.sweep()
	w.works(tokens.Access)

	w.setPassword(password + "2") // at once, with no sweep
	w.refused(tokens.Access)
	equal(t, w.Refresh(tokens.Refresh), invalidGrant)
	equal(t, w.Exchange(code, verifier), invalidGrant)
	contains(t, w.Submit(page, "alpha").Text(), "Enter the password again")

	w.sweep()
	w.setPassword(password)
	w.refused(tokens.Access)
}

func TestSweepKeepsOnlyWhatIsNeeded(t *testing.T) {
	w := newFixture(t)
	w.Revoke(w.Grant(alpha).Refresh)
	w.Approve(alpha) // never exchanged
	approved := w.ID
	w.Register(nil)

	w.advance(unapprovedClientTTL - time.Hour)
	w.sweep()
	equal(t, w.count("oauth_tokens"), 0)
	equal(t, w.count("grants WHERE ended_at IS NOT NULL"), 2)
	equal(t, w.count("oauth_clients"), 2)

	w.advance(2 * time.Hour)
	w.sweep()
	equal(t, w.count("oauth_clients"), 1)

	w.advance(endedGrantRetention)
	w.sweep()
	equal(t, w.count("grants"), 0)
	w.ID = approved
	w.works(w.Grant(alpha).Access)
}

func TestListAndRevoke(t *testing.T) {
	w := newFixture(t)
	list := func() []GrantInfo {
		grants, err := ListGrants(t.Context(), w.pool)
		w.must(err)
		return grants
	}
	older := w.Grant([]string{"beta", "alpha"}, ScopeRead, ScopeWrite)
	w.Grant(alpha)
	info := list()[1]
	equal(t, info.ClientName+" "+info.RedirectHost+" "+info.Resource, "Test client chatgpt.com "+w.Resource)
	equal(t, strings.Join(info.Scopes, " "), "project:read project:write")
	equal(t, info.LastUsedAt, nil)
	equal(t, info.Projects[1], Project{Ref: w.works(older.Access).ProjectRefs[1], Runner: "local", Path: "/code/beta"})

	w.must(RevokeGrant(t.Context(), w.pool, info.ID))
	equal(t, len(list()), 1)
	for _, id := range []string{info.ID, "", "not an id"} {
		equal(t, errors.Is(RevokeGrant(t.Context(), w.pool, id), ErrNoGrant), true)
	}
}

func TestLastUseIsWrittenOnceAMinute(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha)
	use := func() {
		id := w.works(tokens.Access).ID
		<-w.server.useWrites.DoChan(id, func() (any, error) { return id, nil }) // joins a write that is under way
	}
	const fresh = "grants WHERE last_used_at > now() - interval '30 seconds'"
	use()
	equal(t, w.count(fresh), 1)
	w.advance(30 * time.Second)
	use()
	equal(t, w.count(fresh), 0)
	w.advance(30 * time.Second)
	use()
	equal(t, w.count(fresh), 1)
}
