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
)

// checkTimeout is how long a runner may take to say what it serves. One that has just gone to sleep counts as away.
const checkTimeout = 5 * time.Second

// Listing is one of a grant's Projects.
type Listing struct {
	ProjectRef         string `json:"projectRef"`
	Label              string `json:"label"`
	ResumableTaskCount int64  `json:"resumableTaskCount"`
	Offline            bool   `json:"offline,omitempty"`
	// Tasks are filled in only for a Project that was asked for.
	Tasks []TaskSummary `json:"tasks,omitzero"`

	project store.Project
	gone    bool
}

func notAuthorized() *api.Error {
	return api.Errorf(api.ProjectNotAuthorized, "That Project is not one of those approved for this connection.")
}

func notServed() *api.Error {
	return api.Errorf(api.ProjectUnavailable, "The Project's folder is gone, or no longer inside an approved root.")
}

// Projects lists the caller's Projects, less those that their runner no longer serves.
func (s *Service) Projects(ctx context.Context, caller Caller) ([]Listing, error) {
	return s.list(ctx, caller, "")
}

// approved returns the caller's Projects without asking a runner, or the one whose ref or label is name.
func (s *Service) approved(ctx context.Context, caller Caller, name string) ([]Listing, error) {
	rows, err := s.queries.ProjectsByRef(ctx, caller.Grant.ProjectRefs)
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
	isRef := caller.has(name)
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
	if name == "" || caller.has(name) {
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

// list is Projects, or with a name only that one, which then waits for no other's runner.
func (s *Service) list(ctx context.Context, caller Caller, name string) ([]Listing, error) {
	listings, err := s.approved(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	onRunner := map[string][]*Listing{}
	for i, listing := range listings {
		onRunner[listing.project.Runner] = append(onRunner[listing.project.Runner], &listings[i])
	}
	var asking sync.WaitGroup
	for runner, group := range onRunner {
		asking.Go(func() {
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
	asking.Wait()
	return slices.DeleteFunc(listings, func(listing Listing) bool { return listing.gone }), nil
}

// Project lists one of the caller's Projects, with its resumable Tasks.
func (s *Service) Project(ctx context.Context, caller Caller, ref string) (Listing, error) {
	listing, err := s.choose(ctx, caller, ref)
	if err != nil {
		return listing, err
	}
	listing.Tasks, err = s.resumableTasks(ctx, listing.ProjectRef)
	return listing, err
}

// choose finds the Project that ref names, or without a ref the grant's only one.
func (s *Service) choose(ctx context.Context, caller Caller, ref string) (Listing, error) {
	listings, err := s.list(ctx, caller, ref)
	switch {
	case err != nil:
		return Listing{}, err
	case len(listings) == 0:
		return Listing{}, notServed()
	case len(listings) > 1:
		return Listing{}, api.Errorf(api.SelectionRequired, "This connection has %d Projects, and none was named.", len(listings))
	}
	return listings[0], nil
}

func (s *Service) served(ctx context.Context, runner string, paths []string) ([]bool, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	served, err := hub.Call(ctx, s.Hub, runner, api.CheckProjects, api.ProjectCheck{Policy: s.Settings().Policy(runner, ""), Paths: paths})
	if err == nil && len(served) != len(paths) {
		err = fmt.Errorf("runner %s judged %d of %d Projects", runner, len(served), len(paths))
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

// checkServed guards calls that would not otherwise reach the runner. Progress can be saved while it is away.
func (s *Service) checkServed(ctx context.Context, project store.Project) error {
	if served, err := s.served(ctx, project.Runner, []string{project.Path}); err == nil && !served[0] {
		return notServed()
	}
	return nil
}

// label names each Project by its folder, and adds no more than it takes to tell namesakes apart.
func label(listings []Listing) {
	namesakes := map[string][]*Listing{}
	for i := range listings {
		name := path.Base(listings[i].project.Path)
		namesakes[name] = append(namesakes[name], &listings[i])
	}
	for name, group := range namesakes {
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
