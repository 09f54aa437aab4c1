package project

import (
	"context"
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

// list is Projects, or with a ref only that one, which then waits for no other's runner.
func (s *Service) list(ctx context.Context, caller Caller, ref string) ([]Listing, error) {
	if ref != "" && !caller.has(ref) {
		return nil, notAuthorized()
	}
	rows, err := s.queries.ProjectsByRef(ctx, caller.Grant.ProjectRefs)
	if err != nil {
		return nil, err
	}
	listings := make([]Listing, len(rows))
	for i, row := range rows {
		listings[i] = Listing{ProjectRef: row.Project.Ref, ResumableTaskCount: row.Resumable, project: row.Project}
	}
	label(listings)
	listings = slices.DeleteFunc(listings, func(listing Listing) bool { return ref != "" && listing.ProjectRef != ref })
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
				listing.Offline, listing.gone = err != nil, err == nil && !served[i]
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
	listing.Tasks, err = s.resumableTasks(ctx, ref)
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
	return served, err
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
