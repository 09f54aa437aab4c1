package admin

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/doctor"
	"devspace/server/owner"
)

// settingsForm is the settings form, for the server or for one Project.
type settingsForm struct {
	Revision        string
	Project, Runner string
	Sections        []section
	// Pending are the settings that wait for a restart.
	Pending []string
	Notice  *notice

	Runners    []shownRunner
	Containers []projectMode
	// Others are the folders on offer that are not among Containers.
	Others []projectMode
	// Confined means that the whole runner is in container mode, so the Project cannot opt out.
	Confined bool
}

// projectMode is where one Project's commands run. Place is empty if it depends on a runner that is offline.
type projectMode struct {
	Path, Runner string
	Place        api.Isolation
	Own          bool
}

func (p *Panel) settings(ctx context.Context, r *http.Request) (view, error) {
	e, err := p.settingsForm(ctx, r)
	return view{"settings", e}, err
}

func (p *Panel) settingsForm(ctx context.Context, r *http.Request) (*settingsForm, error) {
	form, err := p.Config.Form(p.Config.Settings())
	if err != nil {
		return nil, api.Errorf(api.InvalidInput,
			"The settings cannot be edited here until this is corrected, by hand or with “devspace config set”: %v", err)
	}
	settings := p.Config.Settings() // read second, so that stale values never get a newer revision
	e := &settingsForm{Revision: form.Revision, Project: r.FormValue("project"), Runner: r.FormValue("runner")}
	if e.Project != "" {
		e.Sections = []section{projectSection(settings, e.Runner, e.Project)}
		e.Confined = p.isolation(settings, e.Runner, "") == api.InContainer
		return e, nil
	}
	e.Sections = serverSections(form, settings.Runner.BuiltIn)
	for _, field := range e.fields() {
		if field.Pending {
			e.Pending = append(e.Pending, field.Label)
		}
		if settings.Runner.BuiltIn { // else the paths are on another file system
			field.Warnings = pathWarnings(field.Value, p.Config.Env("HOME"))
		}
	}
	// Database errors are ignored, because the Owner may need this form to repair the connection.
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	e.Runners, _ = p.listRunners(ctx)
	e.Containers, e.Others = p.projectModes(ctx, settings)
	return e, nil
}

func (e *settingsForm) fields() (all []*field) {
	for _, section := range e.Sections {
		all = append(all, section.Fields...)
	}
	return all
}

// pathWarnings flags paths that can be saved, but were perhaps not meant.
func pathWarnings(value config.Value, home string) (warnings []string) {
	for _, path := range value.Effective {
		switch value.Key {
		case "allowedRoots":
			if err := doctor.CheckRoot(path); err != nil {
				warnings = append(warnings, owner.Sentence(err))
			} else if reach := doctor.BroadRoot(path, home); reach != "" {
				warnings = append(warnings, reach)
			}
		case "userInstructionsPath", "skillPaths", "adminSkillsDir":
			if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
				warnings = append(warnings, path+" does not exist.")
			}
		}
	}
	return warnings
}

func (p *Panel) isolation(settings *config.Settings, runner, path string) api.Isolation {
	if settings.Policy(runner, path).Sandbox.Mode == api.ModeContainer {
		return api.InContainer
	}
	if attached, err := p.Owner.Hub.Runner(runner); err == nil {
		return attached.Isolation
	}
	return ""
}

// projectModes lists the Projects that have settings of their own or are approved, and then the rest.
func (p *Panel) projectModes(ctx context.Context, settings *config.Settings) (listed, others []projectMode) {
	for _, own := range settings.ProjectSandboxes {
		listed = append(listed, projectMode{own.Path, own.Runner, p.isolation(settings, own.Runner, own.Path), true})
	}
	unlisted := func(runner, path string) bool {
		return !slices.ContainsFunc(listed, func(m projectMode) bool {
			return m.Path == path && cmp.Or(m.Runner, runner) == runner
		})
	}
	approved, _ := p.queries.ApprovedProjects(ctx)
	for _, row := range approved {
		if unlisted(row.Runner, row.Path) {
			listed = append(listed, projectMode{row.Path, row.Runner, p.isolation(settings, row.Runner, row.Path), false})
		}
	}
	for _, offer := range p.offers(ctx) {
		if unlisted(offer.Runner, offer.Path) {
			others = append(others, projectMode{Path: offer.Path, Runner: offer.Runner, Place: offer.Isolation})
		}
	}
	slices.SortFunc(listed, func(a, b projectMode) int { return strings.Compare(a.Path, b.Path) })
	return listed, others
}

// edits returns the submitted fields that differ from the values that the form showed.
func edits(form url.Values) map[string]string {
	edited := map[string]string{}
	for _, f := range config.Fields {
		if typed := normalizeLines(form.Get(f.Key)); form.Has(f.Key) && typed != normalizeLines(form.Get("was:"+f.Key)) {
			edited[f.Key] = typed
		}
	}
	return edited
}

func normalizeLines(text string) string {
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
}

// saveSettings stores all of the edits or none. A refused form comes back with
// the newest values, and with the edits still in their fields.
func (p *Panel) saveSettings(ctx context.Context, r *http.Request) (view, error) {
	edited := edits(r.PostForm)
	err := p.storeEdits(r, edited)
	fieldErrors, invalid := errors.AsType[config.FieldErrors](err)
	if err != nil && !invalid && !errors.Is(err, config.ErrConflict) {
		return view{}, err
	}
	e, formErr := p.settingsForm(ctx, r)
	if formErr != nil {
		return view{}, formErr
	}
	switch {
	case fieldErrors["project"] != nil:
		e.Notice = failure("Nothing was saved. " + owner.Sentence(fieldErrors["project"]))
	case invalid:
		e.Notice = failure("Nothing was saved. Correct the marked fields.")
	case err != nil:
		e.Notice = failure("Nothing was saved: the settings were changed elsewhere. " +
			"The page now shows them, with your edits. Check it and save again.")
	case len(edited) == 0:
		e.Notice = success("Nothing had changed.")
	case len(e.Pending) > 0:
		e.Notice = &notice{"warning", "Saved. Restart the server to apply: " + strings.Join(e.Pending, ", ") + "."}
	case slices.ContainsFunc(e.fields(), func(f *field) bool { return edited[f.Key] != "" && f.Warnings != nil }):
		e.Notice = &notice{"warning", "Saved, with a warning beside a field that you changed."}
	default:
		e.Notice = success("Saved, and in effect now.")
	}
	for _, field := range e.fields() {
		var typed string
		if typed, field.Edited = edited[field.Key]; field.Edited && err != nil {
			field.keepEdit(typed, normalizeLines(r.PostForm.Get("was:"+field.Key)), fieldErrors[field.Key])
		}
	}
	return view{"settings", e}, nil
}

func (p *Panel) storeEdits(r *http.Request, edited map[string]string) error {
	change := config.Change{Revision: r.FormValue("revision"), Project: r.FormValue("project"),
		Runner: r.FormValue("runner"), Values: map[string][]string{}}
	if len(edited) == 0 {
		return nil
	} else if change.Revision == "" {
		return config.ErrConflict
	}
	for key, typed := range edited {
		if f, _ := config.Lookup(key); change.Project == "" && p.Config.Owns(f) {
			return config.FieldErrors{key: errors.New(f.Variable + " sets this")}
		}
		if m, measured := measureOf(key); measured {
			typed = m.toStored(typed)
		}
		change.Values[key] = strings.Split(typed, "\n")
	}
	if err := p.Config.Update(change); err != nil {
		return err
	}
	p.Audit(audit.Entry{Event: "settings_changed", Project: change.Project, Runner: change.Runner,
		Detail: strings.Join(slices.Sorted(maps.Keys(edited)), ", ")})
	return nil
}
