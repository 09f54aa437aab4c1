package owner

import (
	"context"
	"errors"
	"slices"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/api/hosts"
	"devspace/runner/link"
	"devspace/server/hub"
)

// A ContainerChoice is one of the three ways to run a Project's commands. Empty values unset their keys.
type ContainerChoice struct {
	ID, Title, Text    string
	mode, network, git string
}

// ContainerChoices are in the order in which they are offered.
var ContainerChoices = []ContainerChoice{
	{"own", "My own authority",
		"Commands can do all that the runner's user can, with its tools, keys and network.", "", "", ""},
	{"everyday", "A container for everyday work",
		"Commands see only this Project. They can commit, and reach the hosts that you list.",
		api.ModeContainer, api.NetworkAllowlist, api.GitCommit},
	{"sealed", "A sealed container", "Commands see only this Project. They have no network, and cannot commit.",
		api.ModeContainer, api.NetworkNone, api.GitRead},
}

// Container says where a Project's commands run.
type Container struct {
	store.Project
	api.SandboxStatus
}

// Contained reports whether they run in a container of the Project's own.
func (c Container) Contained() bool { return c.Sandbox.Mode == api.ModeContainer }

// Chosen is the id of the choice that applies, or "" for any other mix of settings.
func (c Container) Chosen() string {
	for _, choice := range ContainerChoices {
		same := choice.network == c.Sandbox.Network && choice.git == c.Sandbox.Git
		if c.Contained() && same || !c.Contained() && choice.mode == "" {
			return choice.ID
		}
	}
	return ""
}

// Container asks the runner of the Project with that ref. If only the runner fails, the result still has the Project.
func (s *Service) Container(ctx context.Context, ref string) (Container, error) {
	project, err := s.Project(ctx, ref)
	now := Container{Project: project.Project}
	if err == nil {
		now.SandboxStatus, err = s.describeSandbox(ctx, project.Project, false)
	}
	return now, err
}

// describeSandbox asks a Project's runner how its commands run. With pull, a missing image starts to download.
func (s *Service) describeSandbox(ctx context.Context, project store.Project, pull bool) (api.SandboxStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	query := api.SandboxQuery{Project: project.Path, Policy: s.Settings().Policy(project.Runner, project.Path), Pull: pull}
	status, err := hub.Call(ctx, s.Hub, project.Runner, api.DescribeSandbox, query)
	if errors.Is(err, link.ErrUnknownMethod) {
		err = api.Errorf(api.SandboxUnavailable,
			"The runner %q is of an earlier release. Update it to choose here.", project.Runner)
	}
	// The built-in runner has no settings of its own, and so cannot know this.
	status.Forced = status.Forced || s.Settings().Policy(project.Runner, "").Sandbox.Mode == api.ModeContainer
	return status, err
}

// BlockedHost is a host that waits for the Owner to allow it.
type BlockedHost struct {
	Project store.Project
	Host    string
	At      time.Time
}

// Private reports whether the host is an address on the runner's machine or its network.
func (b BlockedHost) Private() bool {
	target, _ := hosts.ParseTarget(b.Host)
	return target.Address().IsValid() && !hosts.IsPublic(target.Address())
}

// BlockedHosts lists what the attached runners refused since a time and would still refuse, newest first.
func (s *Service) BlockedHosts(ctx context.Context, since time.Time) ([]BlockedHost, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	blocked := hub.Gather(s.Hub, func(runner *hub.Runner) (waiting []BlockedHost) {
		refused, _ := link.Call(ctx, runner.Link, api.ListBlockedHosts, api.None{}) // one that does not answer adds none
		for _, r := range refused {
			now := s.Settings().Policy(runner.Name, r.Project).Sandbox
			contained := now.Mode == api.ModeContainer || runner.Isolation == api.InContainer
			now = now.Over(api.Sandbox{Network: api.NetworkAllowlist, AllowHosts: r.Allowed})
			allowed := hosts.List(now.AllowHosts).Covers(r.Host)
			if r.At.After(since) && contained && now.Network == api.NetworkAllowlist && !allowed {
				waiting = append(waiting, BlockedHost{store.Project{Runner: runner.Name, Path: r.Project}, r.Host, r.At})
			}
		}
		return waiting
	})
	if len(blocked) == 0 {
		return nil, nil
	}
	known, err := s.Queries.KnownProjects(ctx)
	for i, b := range blocked {
		for _, row := range known {
			if row.Project.Runner == b.Project.Runner && row.Project.Path == b.Project.Path {
				blocked[i].Project = row.Project
			}
		}
	}
	slices.SortFunc(blocked, func(a, b BlockedHost) int { return b.At.Compare(a.At) })
	return slices.DeleteFunc(blocked, func(b BlockedHost) bool { return b.Project.Ref == "" }), err
}
