package owner

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/hosts"
	"devspace/server/audit"
	"devspace/server/config"
)

// ContainerSetting is what a ContainerEdit changes.
type ContainerSetting string

// The values of a ContainerSetting. All but the first are keys in config.json.
const (
	ChoiceSetting  ContainerSetting = "choice"
	HostsSetting   ContainerSetting = "sandbox.allowHosts"
	ImageSetting   ContainerSetting = "sandbox.image"
	FoldersSetting ContainerSetting = "sandbox.privateFolders"
)

const savedForNext = "Saved. It applies from the next command on."

// ContainerEdit changes one setting of a Project. For a list, Value is added to it, or with Remove taken out.
type ContainerEdit struct {
	ProjectRef string
	Setting    ContainerSetting
	Value      string
	Remove     bool
}

type containerValues map[ContainerSetting][]string

// EditContainer stores an edit, applies it to the commands that run, and says what it did.
func (s *Service) EditContainer(ctx context.Context, edit ContainerEdit) (done string, err error) {
	// An edit of a list starts from the list as it is, so two must not overlap.
	unlock, err := s.Locks.Lock(ctx, "container settings")
	if err != nil {
		return "", err
	}
	defer unlock()
	now, err := s.Container(ctx, edit.ProjectRef)
	if err != nil {
		return "", err
	}
	values, done, err := edit.values(now)
	if err != nil {
		return "", err
	}
	if err := s.storeForProject(now.Project, values); err != nil {
		return "", err
	}
	s.RequestReconcile()
	_, _ = s.describeSandbox(ctx, now.Project, true) // Container says how the download goes
	return done, nil
}

// storeForProject writes to each entry that applies to the Project, so that none overrides the Owner's choice.
func (s *Service) storeForProject(project store.Project, values containerValues) error {
	entries := s.Settings().EntriesFor(project.Runner, project.Path)
	if len(entries) == 0 {
		entries = []config.ProjectSandbox{{Runner: project.Runner, Path: project.Path}}
	}
	byKey, changes := map[string][]string{}, []string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		byKey[string(key)], changes = values[key], append(changes, string(key)+"="+strings.Join(values[key], ","))
	}
	for _, entry := range entries {
		err := s.Config.Update(config.Change{Project: entry.Path, Runner: entry.Runner, Values: byKey})
		if invalid, ok := errors.AsType[config.FieldErrors](err); ok {
			return api.Errorf(api.InvalidInput, "%s", Sentence(errors.Join(slices.Collect(maps.Values(invalid))...)))
		} else if err != nil {
			return err
		}
	}
	s.record(audit.Entry{
		Event: "settings_changed", Project: project.Path, Runner: project.Runner, Detail: strings.Join(changes, " "),
	})
	return nil
}

// values gives what to store for the Project, and what to tell the Owner then.
func (e ContainerEdit) values(now Container) (values containerValues, done string, err error) {
	switch e.Setting {
	case ChoiceSetting:
		return choose(now, e.Value)
	case HostsSetting:
		return editHosts(now, e)
	case ImageSetting:
		return containerValues{ImageSetting: {e.Value}}, savedForNext, nil
	case FoldersSetting:
		others := allBut(now.Sandbox.PrivateFolders, e.Value)
		if e.Remove {
			return containerValues{FoldersSetting: others}, savedForNext, nil
		}
		return containerValues{FoldersSetting: append(others, e.Value)}, "The container gets its own " + e.Value + ".", nil
	}
	return nil, "", api.Errorf(api.InvalidInput, "%q is no container setting.", e.Setting)
}

func choose(now Container, id string) (containerValues, string, error) {
	at := slices.IndexFunc(ContainerChoices, func(c ContainerChoice) bool { return c.ID == id })
	if at < 0 {
		return nil, "", api.Errorf(api.InvalidInput, "%q is none of the choices own, everyday and sealed.", id)
	}
	c, done := ContainerChoices[at], savedForNext
	if c.mode == "" && now.Forced {
		return nil, "", api.Errorf(api.InvalidInput, "This runner puts every Project in a container (DEVSPACE_EXEC_MODE).")
	}
	values := containerValues{"sandbox.mode": {c.mode}, "sandbox.network": {c.network}, "sandbox.git": {c.git}}
	// What was installed on the host may not run in the container, which can now install its own.
	firstTime := !now.Contained() && len(now.Sandbox.PrivateFolders) == 0
	if c.network == api.NetworkAllowlist && firstTime && len(now.HostFolders) > 0 {
		values[FoldersSetting] = now.HostFolders
		done += " The container gets its own " + strings.Join(now.HostFolders, " and ") + ", so the chat must install again."
	}
	return values, done, nil
}

func editHosts(now Container, edit ContainerEdit) (containerValues, string, error) {
	host, err := hosts.CleanEntry(strings.TrimSpace(edit.Value))
	if err != nil {
		return nil, "", api.Errorf(api.InvalidInput, "%s", Sentence(err))
	}
	others := allBut(now.Sandbox.AllowHosts, host)
	switch {
	case !edit.Remove:
		return containerValues{HostsSetting: append(others, host)}, host + " is allowed. Tell the chat to try again.", nil
	case len(others) == len(now.Sandbox.AllowHosts):
		return nil, "", api.Errorf(api.InvalidInput, "%s is not in the list, which has %s.", host, strings.Join(others, ", "))
	case len(others) == 0: // an empty list would bring back the default
		return nil, "", api.Errorf(api.InvalidInput, "The list needs one host. For none, choose a sealed container.")
	}
	return containerValues{HostsSetting: others}, host + " is no longer allowed.", nil
}

func allBut(names []string, dropped string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == dropped })
}
