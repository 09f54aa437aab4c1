package owner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"devspace/db/store"
	"devspace/runner/api"
)

// ListQuery picks the Tasks or Threads to list.
type ListQuery struct {
	// Path is a Project's folder, or empty for all Projects.
	Path  string
	Limit int
}

// Listed is a Task or a Thread in a list. The title is untrusted.
type Listed struct {
	Ref       string    `json:"id"`
	Title     string    `json:"title"`
	Status    string    `json:"status"`
	Project   string    `json:"project"`
	Path      string    `json:"path"`
	Runner    string    `json:"runner"`
	UpdatedAt time.Time `json:"updatedAt"`
	// Progress is a Task's saved summary.
	Progress string `json:"progress,omitempty"`
}

// Tasks lists Tasks, the last saved first.
func (s *Service) Tasks(ctx context.Context, query ListQuery) ([]Listed, error) {
	return s.listInProjects(ctx, query, func(project string) (listed []Listed, err error) {
		tasks, err := s.Queries.TasksOfProject(ctx, project)
		for _, t := range tasks {
			listed = append(listed,
				Listed{Ref: t.Ref, Title: t.Title, Status: t.Status, UpdatedAt: t.UpdatedAt, Progress: t.Progress})
		}
		return listed, err
	})
}

// Threads lists Threads, the last changed first.
func (s *Service) Threads(ctx context.Context, query ListQuery) ([]Listed, error) {
	return s.listInProjects(ctx, query, func(project string) (listed []Listed, err error) {
		page := store.ThreadsOfProjectParams{ProjectRef: project, Most: int64(query.Limit)}
		rows, err := s.Queries.ThreadsOfProject(ctx, page)
		for _, row := range rows {
			t := row.Thread
			listed = append(listed, Listed{Ref: t.Ref, Title: t.Title, Status: t.Status, UpdatedAt: t.UpdatedAt})
		}
		return listed, err
	})
}

func (s *Service) listInProjects(
	ctx context.Context, query ListQuery, list func(projectRef string) ([]Listed, error),
) ([]Listed, error) {
	if query.Limit < 1 {
		return nil, api.Errorf(api.InvalidInput, "The limit must be 1 or more.")
	}
	projects, err := s.Queries.KnownProjects(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing the Projects: %w", err)
	}
	if query.Path != "" {
		projects = slices.DeleteFunc(projects, func(p store.KnownProjectsRow) bool { return p.Project.Path != query.Path })
		if len(projects) == 0 {
			return nil, api.Errorf(api.NotFound, "%q has never been approved as a Project.", query.Path)
		}
	}
	all := []Listed{}
	for _, row := range projects {
		listed, err := list(row.Project.Ref)
		if err != nil {
			return nil, fmt.Errorf("reading the work in %q: %w", row.Project.Path, err)
		}
		for _, item := range listed {
			item.Project, item.Path, item.Runner = path.Base(row.Project.Path), row.Project.Path, row.Project.Runner
			all = append(all, item)
		}
	}
	slices.SortStableFunc(all, func(a, b Listed) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	return all[:min(len(all), query.Limit)], nil
}

// ListedWorktree is a worktree with its size, and what removing it would lose. The title is untrusted.
type ListedWorktree struct {
	ID     string `json:"id"`
	Runner string `json:"runner"`
	Dir    string `json:"dir"`
	// Path is its Project's folder. It and the fields below Bytes are empty if the database has no record of it.
	Path        string        `json:"path"`
	Bytes       int64         `json:"bytes"`
	Chat        int64         `json:"chat,string,omitempty"`
	Title       string        `json:"title,omitempty"`
	Branch      string        `json:"branch,omitempty"`
	State       WorktreeState `json:"state,omitempty"`
	ActiveAt    time.Time     `json:"activeAt,omitzero"`
	Unmerged    int           `json:"unmergedCommits"`
	Uncommitted int           `json:"uncommittedFiles"`
	Ignored     int           `json:"ignoredPaths"`
	// Problem is why its runner could not measure or describe it.
	Problem string `json:"problem,omitempty"`
}

// WorktreeList is the worktrees of the attached runners. Silent names those that did not answer.
type WorktreeList struct {
	Trees  []ListedWorktree
	Silent []string
}

// measuredAtOnce bounds the walks of whole checkouts that a list starts.
const measuredAtOnce = 4

// MeasuredWorktrees is Worktrees with all that the panel asks about each. An id leaves only those that start with it.
func (s *Service) MeasuredWorktrees(ctx context.Context, id string) (WorktreeList, error) {
	trees, silent, err := s.Worktrees(ctx)
	if err != nil {
		return WorktreeList{}, err
	}
	trees = slices.DeleteFunc(trees, func(tree Worktree) bool { return !strings.HasPrefix(tree.ID, id) })
	list := WorktreeList{make([]ListedWorktree, len(trees)), silent}
	var group errgroup.Group
	group.SetLimit(measuredAtOnce)
	for i, tree := range trees {
		group.Go(func() error {
			list.Trees[i] = s.measure(ctx, tree)
			return ctx.Err()
		})
	}
	return list, group.Wait()
}

func (s *Service) measure(ctx context.Context, tree Worktree) ListedWorktree {
	listed := ListedWorktree{ID: tree.ID, Runner: tree.Runner, Dir: tree.Dir, Path: tree.Project.Path}
	var sizeErr, err error
	listed.Bytes, sizeErr = s.WorktreeSize(ctx, tree.Runner, tree.ID)
	if tree.Project.Ref != "" {
		listed.Chat, listed.Title, listed.ActiveAt = tree.Chat, tree.ChatTitle(), tree.ActiveAt
		tree, err = s.Worktree(ctx, tree.ID)
		listed.Branch, listed.State = tree.Branch, tree.State
		listed.Unmerged, listed.Uncommitted, listed.Ignored = tree.Unmerged, tree.UncommittedCount, tree.IgnoredCount
	}
	if err = cmp.Or(err, sizeErr); err != nil {
		listed.Problem = err.Error()
	}
	return listed
}
