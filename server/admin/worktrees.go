package admin

import (
	"context"
	"net/http"
	"slices"

	"devspace/runner/api"
	"devspace/server/owner"
)

type worktreeList struct {
	Trees []owner.Worktree
	// Away names the runners whose worktrees are not listed.
	Away []string
}

func (p *Panel) worktreeList(ctx context.Context, r *http.Request) (_ view, err error) {
	var shown worktreeList
	if shown.Trees, shown.Away, err = p.Owner.Worktrees(ctx); err != nil {
		return view{}, err
	}
	if ref := r.FormValue("project"); ref != "" {
		shown.Trees = slices.DeleteFunc(shown.Trees, func(tree owner.Worktree) bool { return tree.Project.Ref != ref })
		return view{"worktree-list", worktreeList{Trees: shown.Trees}}, nil
	}
	runners, err := p.listRunners(ctx)
	for _, runner := range runners {
		if runner.Attached == nil {
			shown.Away = append(shown.Away, runner.Name)
		}
	}
	return view{"worktree-list", shown}, err
}

// shownWorktree is a worktree in full. Problem is why its runner could not describe it.
type shownWorktree struct {
	owner.Worktree
	Problem string
}

// Safe means that its work is on one of the user's branches, so that removing it discards none.
func (w shownWorktree) Safe() bool { return w.Problem == "" && w.Unmerged+w.UncommittedCount == 0 }

// Losses lists what removing it would delete.
func (w shownWorktree) Losses() string {
	return owner.DescribeLosses(w.Unmerged, w.UncommittedCount, w.IgnoredCount)
}

func (p *Panel) worktree(ctx context.Context, r *http.Request) (_ view, err error) {
	var shown shownWorktree
	if shown.Worktree, err = p.Owner.Worktree(ctx, r.PathValue("id")); err != nil {
		if shown.ID == "" || api.CodeOf(err) == api.ToolFailed {
			return view{}, err
		}
		shown.Problem = err.Error()
	}
	if r.Form.Has("brief") {
		return view{"worktree-brief", shown}, nil
	}
	return view{"worktree", shown}, nil
}

func (p *Panel) worktreeSize(ctx context.Context, r *http.Request) (view, error) {
	bytes, err := p.Owner.WorktreeSize(ctx, r.FormValue("runner"), r.PathValue("id"))
	return view{"text", owner.DescribeSize(bytes)}, err
}

func (p *Panel) commitWorktree(ctx context.Context, r *http.Request) (view, error) {
	return outcome(p.Owner.Commit(ctx, r.PathValue("id"), r.FormValue("message")), "Committed on the worktree's branch.")
}

func (p *Panel) mergeWorktree(ctx context.Context, r *http.Request) (view, error) {
	target := r.FormValue("target")
	merged, err := p.Owner.Merge(ctx, r.PathValue("id"), r.FormValue("tip"), target)
	return outcome(err, owner.DescribeMerge(merged, target))
}

func (p *Panel) removeWorktree(ctx context.Context, r *http.Request) (view, error) {
	return outcome(p.Owner.Remove(ctx, r.PathValue("id")), "The worktree is removed.")
}

func (p *Panel) discardWorktree(ctx context.Context, r *http.Request) (view, error) {
	discarded, err := p.Owner.Discard(ctx, r.FormValue("runner"), r.PathValue("id"))
	return outcome(err, owner.DescribeDiscard(discarded))
}
