package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/owner"
	"devspace/server/thread"
)

const (
	threadsPerPage   = 20
	fallbackNamesKey = "projectDocFallbackFilenames"
)

// shownProject is a Project with where its commands run. Place is empty if that depends on a runner that is away.
type shownProject struct {
	owner.Project
	Place api.Isolation
}

func (p *Panel) showProject(project owner.Project) shownProject {
	return shownProject{project, p.isolation(p.Config.Settings(), project.Runner, project.Path)}
}

func (p *Panel) projects(ctx context.Context, _ *http.Request) (view, error) {
	projects, err := p.Owner.KnownProjects(ctx)
	shown := make([]shownProject, len(projects))
	for i, project := range projects {
		shown[i] = p.showProject(project)
	}
	return view{"projects", shown}, err
}

func (p *Panel) project(ctx context.Context, r *http.Request) (view, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	return view{"project", p.showProject(project)}, err
}

// projectHints is what the Owner may want to change about a Project's folder.
type projectHints struct {
	api.ProjectInfo
	Ref string
	// All adds the hints that a chat's page has no use for.
	All bool
}

func (p *Panel) projectHints(ctx context.Context, r *http.Request) (view, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	info, err := p.Owner.DescribeProject(ctx, project.Project)
	// The page says already that the folder is gone, or that its runner is away.
	return view{"hints", projectHints{ProjectInfo: info, Ref: project.Ref, All: r.Form.Has("all") && err == nil}}, nil
}

// useInstructions adds the Project's unused instruction file to the fallback names.
func (p *Panel) useInstructions(ctx context.Context, r *http.Request) (view, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	if err != nil {
		return outcome(err, "")
	}
	info, err := p.Owner.DescribeProject(ctx, project.Project)
	if err != nil || info.UnusedInstructions == "" {
		return outcome(err, "No instruction file is left out there.")
	}
	if field, _ := config.Lookup(fallbackNamesKey); p.Config.Owns(field) {
		const locked = "%s sets the names. Add %s there, and restart."
		return outcome(api.Errorf(api.InvalidInput, locked, field.Variable, info.UnusedInstructions), "")
	}
	names := append(slices.Clone(p.Config.Settings().Context.FallbackNames), info.UnusedInstructions)
	if err := p.Config.Update(config.Change{Values: map[string][]string{fallbackNamesKey: names}}); err != nil {
		return view{}, err
	}
	p.Audit(audit.Entry{Event: "settings_changed", Detail: fallbackNamesKey})
	return outcome(nil, "Chats now get "+info.UnusedInstructions+", in every folder that has no AGENTS.md.")
}

type taskList struct {
	Open, Finished []store.Task
	Limit          int
}

func (p *Panel) tasks(ctx context.Context, r *http.Request) (view, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	tasks, err := p.queries.TasksOfProject(ctx, project.Ref)
	shown := taskList{Limit: thread.MaxResumableTasks}
	for _, task := range tasks {
		if task.Status == thread.TaskResumable {
			shown.Open = append(shown.Open, task)
		} else {
			shown.Finished = append(shown.Finished, task)
		}
	}
	return view{"tasks", shown}, err
}

type threadList struct {
	Ref     string
	Threads []store.ThreadsOfProjectRow
	// Skip is this page's offset, and Older the next one's, or zero.
	Skip, Older int
}

func (p *Panel) threads(ctx context.Context, r *http.Request) (view, error) {
	project, err := p.Owner.Project(ctx, r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	shown := threadList{Ref: project.Ref, Skip: formNumber(r, "skip")}
	page := store.ThreadsOfProjectParams{ProjectRef: project.Ref, Skip: int64(shown.Skip), Most: threadsPerPage + 1}
	if shown.Threads, err = p.queries.ThreadsOfProject(ctx, page); err != nil {
		return view{}, fmt.Errorf("list a Project's Threads: %w", err)
	}
	if len(shown.Threads) > threadsPerPage {
		shown.Threads, shown.Older = shown.Threads[:threadsPerPage], shown.Skip+threadsPerPage
	}
	return view{"threads", shown}, nil
}

// ending makes the part that finishes or deletes a Task or a Thread.
func ending(end func(context.Context, string, bool) error, remove bool, done string) part {
	return func(ctx context.Context, r *http.Request) (view, error) {
		return outcome(end(ctx, r.PathValue("id"), remove), done)
	}
}

// outcome answers an action whose form has data-toast: with what was done, or with why it was refused.
func outcome(err error, done string) (view, error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return view{"refusal", refusal}, nil
	}
	return view{"notice", success(done)}, err
}
