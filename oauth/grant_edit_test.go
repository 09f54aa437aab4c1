package oauth

import (
	"regexp"
	"strings"
	"testing"

	"devspace/db/store"
)

func (w *fixture) onlyGrant() GrantInfo {
	w.t.Helper()
	grants, err := ListGrants(w.t.Context(), w.pool)
	w.must(err)
	equal(w.t, len(grants), 1)
	return grants[0]
}

func TestAnEditHoldsForTokensThatWereAlreadyIssued(t *testing.T) {
	w := newFixture(t)
	tokens := w.Grant(alpha)
	grant := w.onlyGrant()
	edit := func(change GrantChange) error {
		return EditGrant(t.Context(), store.New(w.pool), *w.cfg.Load(), grant.ID, change)
	}
	contains(t, edit(GrantChange{Remove: grant.Projects, RemoveScopes: []string{ScopeWrite}}).Error(), "needs a Project")
	contains(t, edit(GrantChange{RemoveScopes: []string{ScopeRead}}).Error(), "cannot be taken away")

	beta := Project{Runner: "local", Path: "/code/beta"}
	w.must(edit(GrantChange{Add: []Project{beta, beta}, Remove: grant.Projects, RemoveScopes: []string{ScopeExecute}}))
	for _, token := range []string{tokens.Access, w.Refresh(tokens.Refresh).Access} {
		now := w.works(token)
		equal(t, strings.Join(now.Scopes, " "), "project:read project:write")
		equal(t, strings.Join(now.ProjectRefs, " "), ProjectRef(w.cfg.Load().Key, beta.Runner, beta.Path))
	}
}

func TestAGrantSaysWhyItIsDead(t *testing.T) {
	w := newFixture(t)
	w.Grant(alpha)
	grant, cfg := w.onlyGrant(), *w.cfg.Load()
	equal(t, grant.WhyDead(cfg)+grant.WhyDead(Config{}), "")
	contains(t, grant.WhyDead(Config{Resource: "https://new.example/mcp"}), "no longer the MCP URL")
	contains(t, grant.WhyDead(Config{Epoch: "another"}), "earlier Owner password")
	grant.Projects[0].Missing = true
	contains(t, grant.WhyDead(cfg), "Projects are gone")
	w.exec("UPDATE grants SET expires_at = now() - interval '1 second'")
	contains(t, w.onlyGrant().WhyDead(cfg), "expired")
}

func TestANewApprovalStartsFromTheLastAndMayReplaceIt(t *testing.T) {
	w := newFixture(t)
	ticked := func() string {
		var values []string
		for _, match := range regexp.MustCompile(`value="([^"]+)" checked`).FindAllStringSubmatch(w.choicesPage().Body, -1) {
			values = append(values, match[1])
		}
		return strings.Join(values, " ")
	}
	lacks(t, w.choicesPage().Text(), "Replace")
	first := w.Grant([]string{"beta"})
	old := w.onlyGrant()
	equal(t, ticked(), old.Projects[0].Ref+" project:read project:write hide-secrets")

	second := w.Grant([]string{"alpha", old.ID})
	w.refused(first.Access)
	contains(t, w.recorded(), EventEnded+" "+old.ID+" replaced by "+w.onlyGrant().ID)
	w.Grant(alpha)
	w.works(second.Access)

	w.Register(nil) // another client with the same name
	equal(t, ticked(), "project:read project:write hide-secrets")
	lacks(t, w.choicesPage().Text(), "Replace")
}
