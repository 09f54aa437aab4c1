package admin

import (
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
)

// editor is the settings form, for the server or for one Project.
type editor struct {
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
	// Confined means that the Project's runner is in container mode, which no Project can leave.
	Confined bool
}

// projectMode is where one Project's commands run. Place is empty while that is up to a runner that is away.
type projectMode struct {
	Path, Runner string
	Place        api.Isolation
	Own          bool
}

func (p *Panel) settings(ctx context.Context, r *http.Request) (view, error) {
	e, err := p.editor(ctx, r)
	return view{"settings", e}, err
}

func (p *Panel) editor(ctx context.Context, r *http.Request) (*editor, error) {
	form, err := p.Config.Form(p.Config.Settings())
	if err != nil {
		return nil, api.Errorf(api.InvalidInput, "The settings cannot be edited here until this is corrected, by hand or with “devspace config set”: %v", err)
	}
	settings := p.Config.Settings() // after the revision, so that the values are never the older of the two
	e := &editor{Revision: form.Revision, Project: r.FormValue("project"), Runner: r.FormValue("runner")}
	if e.Project != "" {
		e.Sections = []section{projectSection(settings, e.Runner, e.Project)}
		e.Confined = p.place(settings, e.Runner, "") == api.InContainer
		return e, nil
	}
	e.Sections = serverSections(form, settings.Runner.BuiltIn)
	for field := range e.fields {
		if field.Pending {
			e.Pending = append(e.Pending, field.Label)
		}
		if settings.Runner.BuiltIn { // else the paths are on another file system
			field.Warnings = pathWarnings(field.Value, p.Config.Env("HOME"))
		}
	}
	// The settings may be what mends the database, so the form is shown without what only that knows.
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	e.Runners, _ = p.listRunners(ctx)
	e.Containers, e.Others = p.projectModes(ctx, settings)
	return e, nil
}

func (e *editor) fields(yield func(*field) bool) {
	for _, section := range e.Sections {
		for _, field := range section.Fields {
			if !yield(field) {
				return
			}
		}
	}
}

// pathWarnings are about paths that can be saved, but were perhaps not meant.
func pathWarnings(value config.Value, home string) (warnings []string) {
	for _, path := range value.Effective {
		switch value.Key {
		case "allowedRoots":
			if err := doctor.CheckRoot(path); err != nil {
				warnings = append(warnings, sentence(err))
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

func (p *Panel) place(settings *config.Settings, runner, path string) api.Isolation {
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
		listed = append(listed, projectMode{own.Path, own.Runner, p.place(settings, own.Runner, own.Path), true})
	}
	unlisted := func(runner, path string) bool {
		return !slices.ContainsFunc(listed, func(m projectMode) bool { return m.Path == path && (m.Runner == runner || m.Runner == "") })
	}
	approved, _ := p.queries.ApprovedProjects(ctx)
	for _, project := range approved {
		if unlisted(project.Runner, project.Path) {
			listed = append(listed, projectMode{Path: project.Path, Runner: project.Runner, Place: p.place(settings, project.Runner, project.Path)})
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

// edits are the fields that differ from what the form was drawn with.
func edits(form url.Values) map[string]string {
	edited := map[string]string{}
	for _, f := range config.Fields {
		if typed := tidyLines(form.Get(f.Key)); form.Has(f.Key) && typed != tidyLines(form.Get("was:"+f.Key)) {
			edited[f.Key] = typed
		}
	}
	return edited
}

func tidyLines(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

// saveSettings stores all of the edits or none. A refused form comes back with
// the newest values, and with the edits still in their fields.
func (p *Panel) saveSettings(ctx context.Context, r *http.Request) (view, error) {
	edited := edits(r.PostForm)
	err := p.store(r, edited)
	mistakes, mistaken := errors.AsType[config.FieldErrors](err)
	if err != nil && !mistaken && !errors.Is(err, config.ErrConflict) {
		return view{}, err
	}
	e, failure := p.editor(ctx, r)
	if failure != nil {
		return view{}, failure
	}
	switch {
	case mistakes["project"] != nil:
		e.Notice = refused("Nothing was saved. " + sentence(mistakes["project"]))
	case mistaken:
		e.Notice = refused("Nothing was saved. Correct the marked fields.")
	case err != nil:
		e.Notice = refused("Nothing was saved: the settings were changed elsewhere. The page now shows them, with your edits. Check it and save again.")
	case len(edited) == 0:
		e.Notice = done("Nothing had changed.")
	case len(e.Pending) > 0:
		e.Notice = &notice{"warning", "Saved. Restart the server to apply: " + strings.Join(e.Pending, ", ") + "."}
	case slices.ContainsFunc(slices.Collect(e.fields), func(f *field) bool { return edited[f.Key] != "" && f.Warnings != nil }):
		e.Notice = &notice{"warning", "Saved, with a warning beside a field that you changed."}
	default:
		e.Notice = done("Saved, and in effect now.")
	}
	for field := range e.fields {
		if typed, ok := edited[field.Key]; ok && err != nil {
			field.keepEdit(typed, tidyLines(r.PostForm.Get("was:"+field.Key)), mistakes[field.Key])
		}
	}
	return view{"settings", e}, nil
}

func (p *Panel) store(r *http.Request, edited map[string]string) error {
	change := config.Change{Revision: r.FormValue("revision"), Project: r.FormValue("project"), Runner: r.FormValue("runner"), Values: map[string][]string{}}
	if len(edited) == 0 {
		return nil
	} else if change.Revision == "" {
		return config.ErrConflict
	}
	for key, typed := range edited {
		if f, _ := config.Lookup(key); change.Project == "" && p.Config.Owns(f) {
			return config.FieldErrors{key: errors.New(f.Variable + " sets this")}
		}
		change.Values[key] = strings.Split(typed, "\n")
	}
	if err := p.Config.Update(change); err != nil {
		return err
	}
	p.Audit(audit.Entry{Event: "settings_changed", Project: change.Project, Runner: change.Runner, Detail: strings.Join(slices.Sorted(maps.Keys(edited)), ", ")})
	return nil
}
