package project

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/hub"
	"devspace/server/thread"
)

// checkTimeout is how long a runner may take to say what it serves. After that it counts as offline.
const checkTimeout = 5 * time.Second

// Listing is one of a grant's Projects.
type Listing struct {
	ProjectRef         string `json:"projectRef"`
	Label              string `json:"label"`
	ResumableTaskCount int64  `json:"resumableTaskCount"`
	Offline            bool   `json:"offline,omitempty"`
	// Tasks are filled in only for a Project that was asked for.
	Tasks []thread.TaskSummary `json:"tasks,omitzero"`

	project store.Project
	gone    bool
}

func notAuthorized() *api.Error {
	return api.Errorf(api.ProjectNotAuthorized, "That Project is not one of those approved for this connection.")
}

func notServed() *api.Error {
	return api.Errorf(api.ProjectUnavailable, "The Project's folder is gone, or no longer inside an approved root.")
}

// approved returns the caller's Projects without checks a runner, or the one whose ref or label is name.
func (s *Service) approved(ctx context.Context, caller Caller, name string) ([]Listing, error) {
	rows, err := s.Queries.ProjectsByRef(ctx, caller.Grant.ProjectRefs)
	if err != nil {
		return nil, err
	}
	listings := make([]Listing, len(rows))
	for i, row := range rows {
		listings[i] = Listing{ProjectRef: row.Project.Ref, ResumableTaskCount: row.Resumable, project: row.Project}
	}
	label(listings)
	if name == "" {
		return listings, nil
	}
	// A ref wins, so that a folder named like one cannot stand in for it.
	isRef := caller.hasProject(name)
	listings = slices.DeleteFunc(listings, func(listing Listing) bool {
		return listing.ProjectRef != name && (isRef || listing.Label != name)
	})
	if len(listings) == 0 && !isRef {
		return nil, notAuthorized()
	}
	return listings, nil
}

// refOf returns the ref of the caller's Project that has name as its ref or label.
func (s *Service) refOf(ctx context.Context, caller Caller, name string) (string, error) {
	if name == "" || caller.hasProject(name) {
		return name, nil
	}
	listings, err := s.approved(ctx, caller, name)
	if err != nil {
		return "", err
	} else if len(listings) > 1 {
		return "", api.Errorf(api.SelectionRequired, "%d Projects have that label.", len(listings))
	}
	return listings[0].ProjectRef, nil
}

// List returns the caller's Projects, without those that their runner no longer serves.
// Given a ref or a label it returns only that one, and so waits for no other's runner.
func (s *Service) List(ctx context.Context, caller Caller, name string) ([]Listing, error) {
	listings, err := s.approved(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	onRunner := map[string][]*Listing{}
	for i, listing := range listings {
		onRunner[listing.project.Runner] = append(onRunner[listing.project.Runner], &listings[i])
	}
	var checks sync.WaitGroup
	for runner, group := range onRunner {
		checks.Go(func() {
			paths := make([]string, len(group))
			for i, listing := range group {
				paths[i] = listing.project.Path
			}
			served, err := s.served(ctx, runner, paths)
			for i, listing := range group {
				listing.Offline, listing.gone = isOffline(err), err == nil && !served[i]
			}
		})
	}
	checks.Wait()
	return slices.DeleteFunc(listings, func(listing Listing) bool { return listing.gone }), nil
}

// Choose returns the Project that a ref or a label names, or without a name the grant's only one.
func (s *Service) Choose(ctx context.Context, caller Caller, name string) (Listing, error) {
	listings, err := s.List(ctx, caller, name)
	switch {
	case err != nil:
		return Listing{}, err
	case len(listings) == 0:
		return Listing{}, notServed()
	case len(listings) > 1:
		return Listing{}, api.Errorf(api.SelectionRequired,
			"This connection has %d Projects, and none was named.", len(listings))
	}
	return listings[0], nil
}

func (s *Service) served(ctx context.Context, runner string, paths []string) ([]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	check := api.ProjectCheck{Policy: s.Settings().Policy(runner, ""), Paths: paths}
	served, err := hub.Call(ctx, s.Hub, runner, api.CheckProjects, check)
	if err == nil && len(served) != len(paths) {
		err = fmt.Errorf("runner %s checked %d of %d Projects", runner, len(served), len(paths))
	}
	if err != nil && !isOffline(err) && !errors.Is(err, context.Canceled) {
		s.Log.Error("a runner could not check its Projects", "runner", runner, "error", err)
	}
	return served, err
}

// isOffline reports whether err means that a runner is away. Its other errors show when the Project is used.
func isOffline(err error) bool {
	return api.CodeOf(err) == api.RunnerOffline || errors.Is(err, context.DeadlineExceeded)
}

// CheckServed refuses a Project that its runner no longer serves. It is for calls that do not reach the runner.
// An offline runner is no reason to refuse, so that progress can be saved while it is away.
func (s *Service) CheckServed(ctx context.Context, project store.Project) error {
	if served, err := s.served(ctx, project.Runner, []string{project.Path}); err == nil && !served[0] {
		return notServed()
	}
	return nil
}

// label names each Project by its folder, and adds just enough to tell apart those with the same name.
func label(listings []Listing) {
	byName := map[string][]*Listing{}
	for i := range listings {
		name := path.Base(listings[i].project.Path)
		byName[name] = append(byName[name], &listings[i])
	}
	for name, group := range byName {
		runners, parents := map[string]int{}, map[string]int{}
		parent := func(listing *Listing) string { return path.Base(path.Dir(listing.project.Path)) }
		for _, listing := range group {
			runners[listing.project.Runner]++
			parents[parent(listing)]++
		}
		for i, listing := range group {
			switch {
			case len(group) == 1:
				listing.Label = name
			case runners[listing.project.Runner] == 1:
				listing.Label = fmt.Sprintf("%s (on %s)", name, listing.project.Runner)
			case parents[parent(listing)] == 1:
				listing.Label = fmt.Sprintf("%s (in %s)", name, parent(listing))
			default:
				listing.Label = fmt.Sprintf("%s (%d)", name, i+1)
			}
		}
	}
}
