package oauth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"devspace/db/store"
	"devspace/runner/api"
)

// GrantChange edits a grant. Scopes can only be taken away, since a client must ask for what it gets.
type GrantChange struct {
	// Add needs each Project's Runner and Path, and Remove its Ref.
	Add, Remove  []Project
	RemoveScopes []string
}

// EditGrant applies a change in q's transaction. Tokens that were issued follow it from their next use.
func EditGrant(ctx context.Context, q *store.Queries, cfg Config, id string, change GrantChange) error {
	removable := []string{ScopeWrite, ScopeExecute}
	for _, scope := range change.RemoveScopes {
		if !slices.Contains(removable, scope) {
			return api.Errorf(api.InvalidInput, "%q cannot be taken away; only %s can.", scope, strings.Join(removable, " and "))
		}
	}
	grant, err := q.LockLiveGrant(ctx, id)
	if errors.Is(err, pgx.ErrNoRows) {
		return api.Errorf(api.NotFound, "That grant has ended.")
	} else if err != nil {
		return fmt.Errorf("read a grant: %w", err)
	}
	refs := slices.DeleteFunc(grant.ProjectRefs, func(ref string) bool {
		return slices.ContainsFunc(change.Remove, func(p Project) bool { return p.Ref == ref })
	})
	for _, p := range change.Add {
		project := store.ApproveProjectParams{Ref: ProjectRef(cfg.Key, p.Runner, p.Path), Runner: p.Runner, Path: p.Path}
		ref, err := q.ApproveProject(ctx, project)
		if err != nil {
			return fmt.Errorf("record the Project %s: %w", p.Path, err)
		} else if !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		return api.Errorf(api.InvalidInput, "A grant needs a Project. Add another, or revoke the grant.")
	}
	scopes := slices.DeleteFunc(grant.Scopes, func(scope string) bool {
		return slices.Contains(change.RemoveScopes, scope)
	})
	return q.EditGrant(ctx, store.EditGrantParams{ID: id, Scopes: scopes, ProjectRefs: refs})
}

// WhyDead says why no call can succeed under a grant that has not ended, or returns "".
// An empty Resource or Epoch in cfg means that it is not known, and counts against no grant.
func (g GrantInfo) WhyDead(cfg Config) string {
	switch {
	case cfg.Resource != "" && g.Resource != cfg.Resource:
		return "It works only for " + g.Resource + ", which is no longer the MCP URL."
	case cfg.Epoch != "" && g.epoch != cfg.Epoch:
		return "It was approved under an earlier Owner password."
	case time.Now().After(g.expiresAt):
		return "It has expired."
	case len(g.Projects) > 0 && !slices.ContainsFunc(g.Projects, func(p Project) bool { return !p.Missing }):
		return "All of its Projects are gone."
	}
	return ""
}
