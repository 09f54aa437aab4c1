package owner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/hub"
	"devspace/server/project"
)

// Grants lists the grants that have not ended, and marks those that no longer work and the Projects that are gone.
func (s *Service) Grants(ctx context.Context) ([]oauth.GrantInfo, error) {
	grants, err := oauth.ListGrants(ctx, s.Pool)
	var projects []oauth.Project
	for _, grant := range grants {
		projects = append(projects, grant.Projects...)
	}
	missing := s.missing(ctx, projects)
	for i := range grants {
		for j, project := range grants[i].Projects {
			grants[i].Projects[j].Missing = slices.Contains(missing, project.Ref)
		}
		grants[i].Dead = grants[i].WhyDead(s.OAuth())
	}
	return grants, err
}

// missing returns the refs of the Projects that their runner no longer serves. A runner that is away misses none.
func (s *Service) missing(ctx context.Context, projects []oauth.Project) []string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return hub.Gather(s.Hub, func(runner *hub.Runner) (missing []string) {
		check, refs := api.ProjectCheck{Policy: s.Settings().Policy(runner.Name, "")}, []string{}
		for _, project := range projects {
			if project.Runner == runner.Name {
				check.Paths, refs = append(check.Paths, project.Path), append(refs, project.Ref)
			}
		}
		if len(refs) == 0 {
			return nil
		}
		served, _ := link.Call(ctx, runner.Link, api.CheckProjects, check)
		for i, ref := range refs {
			if i < len(served) && !served[i] {
				missing = append(missing, ref)
			}
		}
		return missing
	})
}

// GrantEdit changes a grant. A Project is named by its path, and by its runner where that is not enough.
type GrantEdit struct {
	ID           string          `json:"id"`
	Add          []oauth.Project `json:"add,omitempty"`
	Remove       []oauth.Project `json:"remove,omitempty"`
	RemoveScopes []string        `json:"removeScopes,omitempty"`
}

// EditGrant applies all of an edit or none of it, from the grant's next call on.
// Only a folder that the approval page would offer can be added.
func (s *Service) EditGrant(ctx context.Context, edit GrantEdit) error {
	grants, err := oauth.ListGrants(ctx, s.Pool)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(grants, func(g oauth.GrantInfo) bool { return g.ID == edit.ID })
	if at < 0 {
		return api.Errorf(api.NotFound, "That grant has ended.")
	}
	var offered []oauth.Project
	if len(edit.Add) > 0 {
		offers, err := s.Offers(ctx)
		if err != nil {
			return err
		}
		for _, offer := range offers {
			offered = append(offered, oauth.Project{Runner: offer.Runner, Path: offer.Path})
		}
	}
	change := oauth.GrantChange{RemoveScopes: edit.RemoveScopes}
	const notOffered = "a folder on offer: a root, or a project in one, on an attached runner"
	if change.Add, err = pick(edit.Add, offered, notOffered); err != nil {
		return err
	}
	if change.Remove, err = pick(edit.Remove, grants[at].Projects, "one of the grant's Projects"); err != nil {
		return err
	}
	if err := s.Transact(ctx, func(q *store.Queries) error { return s.applyChange(ctx, q, edit.ID, change) }); err != nil {
		return err
	}
	s.RequestReconcile() // to stop the commands in a Project that was taken away
	s.record(audit.Entry{Event: "grant_edited", GrantID: edit.ID, Detail: describeChange(change)})
	return nil
}

func (s *Service) applyChange(ctx context.Context, q *store.Queries, id string, change oauth.GrantChange) error {
	if err := oauth.EditGrant(ctx, q, s.OAuth(), id, change); err != nil {
		return err
	}
	outside, err := q.ExecutionsOutsideGrant(ctx, id)
	if err != nil {
		return fmt.Errorf("finding the work in Projects that a grant has lost: %w", err)
	}
	return project.EndExecutions(ctx, q, outside)
}

// pick finds each of named among known, which is described by what.
func pick(named, known []oauth.Project, what string) (picked []oauth.Project, err error) {
	for _, name := range named {
		matches := slices.Compact(slices.DeleteFunc(slices.Clone(known), func(p oauth.Project) bool {
			return p.Path != name.Path || name.Runner != "" && p.Runner != name.Runner
		}))
		switch {
		case len(matches) == 0:
			return nil, api.Errorf(api.InvalidInput, "%q is not %s.", name.Path, what)
		case len(matches) > 1:
			return nil, api.Errorf(api.InvalidInput, "Several runners have %q. Name one, as in %s:PATH.",
				name.Path, matches[0].Runner)
		}
		picked = append(picked, matches[0])
	}
	return picked, nil
}

func describeChange(change oauth.GrantChange) string {
	var parts []string
	for _, project := range change.Add {
		parts = append(parts, fmt.Sprintf("added %s on %s", project.Path, project.Runner))
	}
	for _, project := range change.Remove {
		parts = append(parts, fmt.Sprintf("removed %s on %s", project.Path, project.Runner))
	}
	for _, scope := range change.RemoveScopes {
		parts = append(parts, "removed "+scope)
	}
	return strings.Join(parts, ", ")
}
