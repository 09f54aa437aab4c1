package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/owner"
)

var abilities = map[string]string{
	oauth.ScopeRead: "read files", oauth.ScopeWrite: "change files", oauth.ScopeExecute: "run commands",
}

// grants lists the grants, or those of one Project.
func (p *Panel) grants(ctx context.Context, r *http.Request) (view, error) {
	grants, err := p.Owner.Grants(ctx)
	if ref := r.FormValue("project"); ref != "" {
		grants = slices.DeleteFunc(grants, func(g oauth.GrantInfo) bool {
			return !slices.ContainsFunc(g.Projects, func(project oauth.Project) bool { return project.Ref == ref })
		})
	}
	return view{"grants", grants}, err
}

// grantForm edits a grant. Others are the folders on offer that it lacks.
type grantForm struct {
	oauth.GrantInfo
	Others []oauth.Offer
	// Refused is an edit that was not saved, and Problem says why. The form shows it, so that no tick is lost.
	Refused owner.GrantEdit
	Problem string
}

// Adds reports whether the refused edit added a folder.
func (f grantForm) Adds(runner, path string) bool {
	return slices.Contains(f.Refused.Add, oauth.Project{Runner: runner, Path: path})
}

// Keeps reports whether the refused edit kept a Project.
func (f grantForm) Keeps(runner, path string) bool {
	return !slices.Contains(f.Refused.Remove, oauth.Project{Runner: runner, Path: path})
}

// KeepsScope reports whether the refused edit kept a scope.
func (f grantForm) KeepsScope(scope string) bool {
	return !slices.Contains(f.Refused.RemoveScopes, scope)
}

func (p *Panel) grantForm(ctx context.Context, r *http.Request) (view, error) {
	return p.showGrantForm(ctx, owner.GrantEdit{ID: r.PathValue("id")}, "")
}

func (p *Panel) showGrantForm(ctx context.Context, edit owner.GrantEdit, problem string) (view, error) {
	grants, err := p.Owner.Grants(ctx)
	if err != nil {
		return view{}, err
	}
	at := slices.IndexFunc(grants, func(g oauth.GrantInfo) bool { return g.ID == edit.ID })
	if at < 0 {
		return view{}, api.Errorf(api.NotFound, "That grant has ended.")
	}
	shown := grantForm{GrantInfo: grants[at], Refused: edit, Problem: problem}
	seen := map[oauth.Project]bool{}
	for _, project := range shown.Projects {
		seen[oauth.Project{Runner: project.Runner, Path: project.Path}] = true
	}
	for _, offer := range p.offers(ctx) {
		if folder := (oauth.Project{Runner: offer.Runner, Path: offer.Path}); !seen[folder] {
			seen[folder], shown.Others = true, append(shown.Others, offer)
		}
	}
	return view{"grant-form", shown}, nil
}

// editGrant changes only what differs from the form as it was shown, so that it cannot undo an edit made elsewhere.
func (p *Panel) editGrant(ctx context.Context, r *http.Request) (view, error) {
	form, edit := r.PostForm, owner.GrantEdit{ID: r.PathValue("id")}
	folders := func(names []string) (projects []oauth.Project) {
		for _, name := range names {
			runner, path, _ := strings.Cut(name, ":")
			projects = append(projects, oauth.Project{Runner: runner, Path: path})
		}
		return projects
	}
	edit.Add = folders(without(form["project"], form["had-project"]))
	edit.Remove = folders(without(form["had-project"], form["project"]))
	edit.RemoveScopes = without(form["had-scope"], form["scope"])
	if len(edit.Add)+len(edit.Remove)+len(edit.RemoveScopes) == 0 {
		return view{"dialog-done", "Nothing had changed."}, nil
	}
	if err := p.Owner.EditGrant(ctx, edit); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		return p.showGrantForm(ctx, edit, err.Error())
	}
	return view{"dialog-done", "Saved. It holds from the app's next call, with no new approval."}, nil
}

func without(names, dropped []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(dropped, name) })
}

func (p *Panel) revokeGrant(ctx context.Context, r *http.Request) (view, error) {
	id := r.PathValue("id")
	err := oauth.RevokeGrant(ctx, p.Pool, id)
	if errors.Is(err, oauth.ErrNoGrant) {
		return outcome(nil, "That grant had already ended.")
	} else if err == nil {
		p.Audit(audit.Entry{Event: oauth.EventEnded, GrantID: id, Detail: "revoked in the panel"})
	}
	return outcome(err, "The grant is revoked, and its commands are being stopped. Files, branches and Tasks stay.")
}
