package admin

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/hosts"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/owner"
)

const (
	hostsKey     = "sandbox.allowHosts"
	foldersKey   = "sandbox.privateFolders"
	savedForNext = "Saved. It applies from the next command on."
	// The Work page shows a blocked host this long, so that one which the Owner does not want goes away by itself.
	blockedOnWork = time.Hour
)

// A choice is one of the three ways to run a Project's commands. Empty values unset their keys.
type choice struct {
	ID, Title, Text    string
	mode, network, git string
}

var choices = []choice{
	{"own", "My own authority",
		"Commands can do all that the runner's user can, with its tools, keys and network.", "", "", ""},
	{"everyday", "A container for everyday work",
		"Commands see only this Project. They can commit, and reach the hosts that you list.",
		api.ModeContainer, api.NetworkAllowlist, api.GitCommit},
	{"sealed", "A sealed container", "Commands see only this Project. They have no network, and cannot commit.",
		api.ModeContainer, api.NetworkNone, api.GitRead},
}

// containerPart is the section of a Project's page that says where its commands run.
type containerPart struct {
	store.Project
	api.SandboxStatus
	Choices []choice
	// Problem says why the runner could not be asked.
	Problem string
}

func (c containerPart) Contained() bool { return c.Sandbox.Mode == api.ModeContainer }
func (c containerPart) OwnImage() bool  { return c.Sandbox.Image != api.DefaultSandbox.Image }

// Chosen is the id of the choice that applies, or "" for any other mix of settings.
func (c containerPart) Chosen() string {
	for _, choice := range choices {
		same := choice.network == c.Sandbox.Network && choice.git == c.Sandbox.Git
		if c.Contained() && same || !c.Contained() && choice.mode == "" {
			return choice.ID
		}
	}
	return ""
}

// Folders gives the folders that can be kept apart, each with whether it is.
func (c containerPart) Folders() map[string]bool {
	folders := map[string]bool{}
	for _, name := range slices.Concat(api.UsualPrivateFolders, c.Sandbox.PrivateFolders) {
		folders[name] = slices.Contains(c.Sandbox.PrivateFolders, name)
	}
	return folders
}

func (c containerPart) Megabytes(bytes int64) int64 { return bytes / 1e6 }

func (p *Panel) loadContainer(ctx context.Context, r *http.Request) (containerPart, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	shown := containerPart{Project: project.Project, Choices: choices}
	if err == nil {
		shown.SandboxStatus, err = p.Owner.DescribeSandbox(ctx, project.Project, false)
	}
	return shown, err
}

func (p *Panel) container(ctx context.Context, r *http.Request) (view, error) {
	shown, err := p.loadContainer(ctx, r)
	if refusal, ok := errors.AsType[*api.Error](err); ok && shown.Ref != "" {
		shown.Problem, err = refusal.Message, nil
	}
	return view{"container", shown}, err
}

type blockedPart struct {
	Hosts []owner.BlockedHost
	// OfAll is set on the Work page, where each host names its Project.
	OfAll bool
}

func (p *Panel) blockedHosts(ctx context.Context, r *http.Request) (view, error) {
	ref, since := r.FormValue("project"), time.Time{}
	if ref == "" {
		since = time.Now().Add(-blockedOnWork)
	}
	blocked, err := p.Owner.BlockedHosts(ctx, since)
	blocked = slices.DeleteFunc(blocked, func(b owner.BlockedHost) bool { return ref != "" && b.Project.Ref != ref })
	return view{"blocked", blockedPart{blocked[:min(len(blocked), 20)], ref == ""}}, err
}

// A containerEdit gives the values to store for a Project, and what to tell the Owner then.
type containerEdit func(now containerPart, r *http.Request) (values map[string][]string, done string, err error)

// editContainer makes the part that stores an edit, and applies it to the commands that run.
func (p *Panel) editContainer(edit containerEdit) part {
	return func(ctx context.Context, r *http.Request) (view, error) {
		// An edit of a list starts from the list as it is, so two must not overlap.
		unlock, err := p.Owner.Locks.Lock(ctx, "container settings")
		if err != nil {
			return view{}, err
		}
		defer unlock()
		now, err := p.loadContainer(ctx, r)
		if err != nil {
			return outcome(err, "")
		}
		values, done, err := edit(now, r)
		if err == nil {
			err = p.storeForProject(now.Project, values)
		}
		if err != nil {
			return outcome(err, "")
		}
		p.Owner.RequestReconcile()
		_, _ = p.Owner.DescribeSandbox(ctx, now.Project, true) // the page shows how the download goes
		return outcome(nil, done)
	}
}

// storeForProject writes to each entry that applies to the Project, so that none overrides the Owner's choice.
func (p *Panel) storeForProject(project store.Project, values map[string][]string) error {
	entries := p.Config.Settings().EntriesFor(project.Runner, project.Path)
	if len(entries) == 0 {
		entries = []config.ProjectSandbox{{Runner: project.Runner, Path: project.Path}}
	}
	for _, entry := range entries {
		err := p.Config.Update(config.Change{Project: entry.Path, Runner: entry.Runner, Values: values})
		if invalid, ok := errors.AsType[config.FieldErrors](err); ok {
			return api.Errorf(api.InvalidInput, "%s", sentence(errors.Join(slices.Collect(maps.Values(invalid))...)))
		} else if err != nil {
			return err
		}
	}
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		changes = append(changes, key+"="+strings.Join(values[key], ","))
	}
	p.Audit(audit.Entry{
		Event: "settings_changed", Project: project.Path, Runner: project.Runner, Detail: strings.Join(changes, " "),
	})
	return nil
}

func choose(now containerPart, r *http.Request) (map[string][]string, string, error) {
	at := slices.IndexFunc(choices, func(c choice) bool { return c.ID == r.FormValue("choice") })
	if at < 0 {
		return nil, "", api.Errorf(api.InvalidInput, "That is none of the three choices.")
	}
	c, done := choices[at], savedForNext
	if c.mode == "" && now.Forced {
		return nil, "", api.Errorf(api.InvalidInput, "This runner puts every Project in a container (DEVSPACE_EXEC_MODE).")
	}
	values := map[string][]string{"sandbox.mode": {c.mode}, "sandbox.network": {c.network}, "sandbox.git": {c.git}}
	// What was installed on the host may not run in the container, which can now install its own.
	firstTime := !now.Contained() && len(now.Sandbox.PrivateFolders) == 0
	if c.network == api.NetworkAllowlist && firstTime && len(now.HostFolders) > 0 {
		values[foldersKey] = now.HostFolders
		done += " The container gets its own " + strings.Join(now.HostFolders, " and ") + ", so the chat must install again."
	}
	return values, done, nil
}

func editHosts(now containerPart, r *http.Request) (map[string][]string, string, error) {
	host, err := hosts.CleanEntry(strings.TrimSpace(r.FormValue("host")))
	if err != nil {
		return nil, "", api.Errorf(api.InvalidInput, "%s", sentence(err))
	}
	others := without(now.Sandbox.AllowHosts, []string{host})
	if !r.Form.Has("remove") {
		return map[string][]string{hostsKey: append(others, host)}, host + " is allowed. Tell the chat to try again.", nil
	}
	if len(others) == 0 { // an empty list would bring back the default
		return nil, "", api.Errorf(api.InvalidInput, "The list needs one host. For none, choose a sealed container.")
	}
	return map[string][]string{hostsKey: others}, host + " is no longer allowed.", nil
}

func setImage(_ containerPart, r *http.Request) (map[string][]string, string, error) {
	return map[string][]string{"sandbox.image": {r.FormValue("image")}}, savedForNext, nil
}

func editFolders(now containerPart, r *http.Request) (map[string][]string, string, error) {
	folder := r.FormValue("folder")
	others := without(now.Sandbox.PrivateFolders, []string{folder})
	if r.Form.Has("remove") {
		return map[string][]string{foldersKey: others}, savedForNext, nil
	}
	return map[string][]string{foldersKey: append(others, folder)}, "The container gets its own " + folder + ".", nil
}
