package owner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

// WorktreeState says what has become of the work in a worktree. It is empty until its runner has been asked.
type WorktreeState string

// The values of a WorktreeState.
const (
	// WorktreeUnmerged has commits that none of the user's branches has, or uncommitted changes.
	WorktreeUnmerged  WorktreeState = "unmerged"
	WorktreeMerged    WorktreeState = "merged"
	WorktreeUnchanged WorktreeState = "unchanged"
	WorktreeDiscarded WorktreeState = "discarded"
	WorktreeRemoved   WorktreeState = "removed"
)

// Worktree is a managed worktree. Project is empty for a folder that the database has no record of.
type Worktree struct {
	ID, Runner string
	Project    store.Project
	// WorktreeInfo has only Dir and Branch in a list.
	api.WorktreeInfo
	State WorktreeState
	// Chat is the last that worked there, or zero. Title is its Task's, and untrusted.
	Chat     int64
	Title    string
	ActiveAt time.Time
	TaskDone bool

	files     int32
	firstPath string
}

// ChatTitle is the Title of its last Chat.
func (w Worktree) ChatTitle() string {
	return cmp.Or(w.Title, defaultTitle(w.Project, w.files, w.firstPath))
}

func fromWorktreeRow(row store.WorktreesByIDRow) Worktree {
	return Worktree{
		ID: row.Worktree.ID, Runner: row.Project.Runner, Project: row.Project, State: WorktreeState(row.Worktree.State),
		WorktreeInfo: api.WorktreeInfo{Branch: row.Worktree.Branch},
		Chat:         row.WorkID, Title: row.Title, ActiveAt: row.ActiveAt, TaskDone: row.TaskDone,
		files: row.Files, firstPath: row.FirstPath,
	}
}

// Worktrees lists the worktrees that the attached runners have on their disks, the last used first.
// silent names the runners that did not answer.
func (s *Service) Worktrees(ctx context.Context) (trees []Worktree, silent []string, err error) {
	trees = hub.Gather(s.Hub, func(runner *hub.Runner) (trees []Worktree) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		folders, err := link.Call(ctx, runner.Link, api.ListWorktrees, api.None{})
		if err != nil {
			return []Worktree{{Runner: runner.Name}}
		}
		for _, folder := range folders {
			trees = append(trees, Worktree{ID: folder.ID, Runner: runner.Name, WorktreeInfo: api.WorktreeInfo{Dir: folder.Dir}})
		}
		return trees
	})
	var ids []string
	trees = slices.DeleteFunc(trees, func(tree Worktree) bool {
		if tree.ID == "" {
			silent = append(silent, tree.Runner)
		} else {
			ids = append(ids, tree.ID)
		}
		return tree.ID == ""
	})
	rows, err := s.Queries.WorktreesByID(ctx, ids)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the worktrees' records: %w", err)
	}
	known := map[string]Worktree{}
	for _, row := range rows {
		known[row.Worktree.ID] = fromWorktreeRow(row)
	}
	for i, tree := range trees {
		if record, ok := known[tree.ID]; ok && record.Runner == tree.Runner {
			record.Dir = tree.Dir
			trees[i] = record
		}
	}
	slices.SortFunc(trees, func(a, b Worktree) int {
		return cmp.Or(b.ActiveAt.Compare(a.ActiveAt), cmp.Compare(a.ID, b.ID))
	})
	return trees, silent, nil
}

func (s *Service) storedWorktree(ctx context.Context, id string) (Worktree, error) {
	unknown := api.Errorf(api.NotFound, "DevSpace has no record of that worktree.")
	if parsed, err := uuid.Parse(id); err != nil || parsed.String() != id {
		return Worktree{}, unknown
	}
	rows, err := s.Queries.WorktreesByID(ctx, []string{id})
	if err != nil {
		return Worktree{}, fmt.Errorf("reading a worktree's record: %w", err)
	} else if len(rows) == 0 {
		return Worktree{}, unknown
	}
	return fromWorktreeRow(rows[0]), nil
}

// Worktree asks a worktree's runner about it, and stores its state for the lists.
// If only the runner fails, the result still has what is on record.
func (s *Service) Worktree(ctx context.Context, id string) (Worktree, error) {
	tree, err := s.storedWorktree(ctx, id)
	if err != nil {
		return tree, err
	}
	info, failure := hub.Call(ctx, s.Hub, tree.Runner, api.DescribeWorktree, s.Projects.OwnerWorkspace(tree.Project, id))
	gone := failure == nil && info.Dir == "" && info.Tip == ""
	if failure == nil {
		tree.WorktreeInfo, tree.State = info, stateOf(info, tree.State)
	}
	// A failure is stored too, as a check that changed nothing, so that a list does not ask again at once.
	return tree, cmp.Or(failure, s.storeState(ctx, tree, gone))
}

func (s *Service) storeState(ctx context.Context, tree Worktree, gone bool) error {
	branch := storable(tree.Branch) // a command can write anything to HEAD
	state := store.SetWorktreeStateParams{ID: tree.ID, Branch: branch, State: string(tree.State), Gone: gone}
	if err := s.Queries.SetWorktreeState(ctx, state); err != nil {
		return fmt.Errorf("storing a worktree's state: %w", err)
	}
	return nil
}

func stateOf(info api.WorktreeInfo, before WorktreeState) WorktreeState {
	switch {
	case info.Dir == "" && (before == WorktreeDiscarded || before == WorktreeMerged && info.Unmerged == 0):
		return before
	case info.Unmerged > 0 || info.UncommittedCount > 0:
		return WorktreeUnmerged
	case len(info.Commits) > 0:
		return WorktreeMerged
	case info.Dir == "":
		return WorktreeRemoved
	}
	return WorktreeUnchanged
}

// WorktreeSize returns the bytes that a worktree takes on its runner's disk.
func (s *Service) WorktreeSize(ctx context.Context, runner, id string) (int64, error) {
	return hub.Call(ctx, s.Hub, runner, api.MeasureWorktree, id)
}
