package owner

import (
	"context"
	"fmt"
	"slices"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/hub"
)

// Project is a folder that is or was approved.
type Project struct {
	store.Project
	Grants []oauth.GrantInfo
	// Tasks counts the resumable ones.
	Tasks, Chats int64
	// Missing means that the folder was renamed, moved or deleted, or has left the roots.
	Missing, Offline bool
}

// Granted reports whether a grant that still works covers the Project.
func (p Project) Granted() bool {
	return slices.ContainsFunc(p.Grants, func(g oauth.GrantInfo) bool { return g.Dead == "" })
}

// KnownProjects lists the Projects that have a grant, a resumable Task or a chat, those with a grant first.
func (s *Service) KnownProjects(ctx context.Context) ([]Project, error) {
	projects, err := s.allProjects(ctx)
	projects = slices.DeleteFunc(projects, func(p Project) bool { return len(p.Grants) == 0 && p.Tasks+p.Chats == 0 })
	slices.SortStableFunc(projects, func(a, b Project) int { return min(len(b.Grants), 1) - min(len(a.Grants), 1) })
	return projects, err
}

// Project returns one Project by its ref.
func (s *Service) Project(ctx context.Context, ref string) (Project, error) {
	projects, err := s.allProjects(ctx)
	if err != nil {
		return Project{}, err
	}
	if at := slices.IndexFunc(projects, func(p Project) bool { return p.Ref == ref }); at >= 0 {
		return projects[at], nil
	}
	return Project{}, api.Errorf(api.NotFound, "No Project has that name.")
}

func (s *Service) allProjects(ctx context.Context) ([]Project, error) {
	rows, err := s.Queries.KnownProjects(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the Projects: %w", err)
	}
	grants, err := oauth.ListGrants(ctx, s.Pool)
	if err != nil {
		return nil, err
	}
	grantsOf := map[string][]oauth.GrantInfo{}
	for _, grant := range grants {
		grant.Dead = grant.WhyDead(s.OAuth())
		for _, project := range grant.Projects {
			grantsOf[project.Ref] = append(grantsOf[project.Ref], grant)
		}
	}
	folders := make([]oauth.Project, len(rows))
	for i, row := range rows {
		folders[i] = oauth.Project{Ref: row.Project.Ref, Runner: row.Project.Runner, Path: row.Project.Path}
	}
	missing, projects := s.missing(ctx, folders), make([]Project, len(rows))
	for i, row := range rows {
		_, offline := s.Hub.Runner(row.Project.Runner)
		projects[i] = Project{
			Project: row.Project, Grants: grantsOf[row.Project.Ref], Tasks: row.Tasks, Chats: row.Chats,
			Missing: slices.Contains(missing, row.Project.Ref), Offline: offline != nil,
		}
	}
	return projects, nil
}

// DescribeProject asks a Project's runner about its folder.
func (s *Service) DescribeProject(ctx context.Context, project store.Project) (api.ProjectInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return hub.Call(ctx, s.Hub, project.Runner, api.DescribeProject, s.Projects.OwnerWorkspace(project, ""))
}
