package runner

import (
	"context"
	"errors"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/instructions"
	"devspace/runner/link"
)

// routeOwner adds the calls that only the Owner makes. The server ends a worktree's commands before it is removed.
func (r *Runner) routeOwner() {
	link.Handle(r.ServeMux, api.DescribeProject, r.describeProject)
	link.Handle(r.ServeMux, api.ListWorktrees, r.listWorktrees)
	link.Handle(r.ServeMux, api.MeasureWorktree, r.worktrees.Measure)
	link.Handle(r.ServeMux, api.DescribeWorktree, r.describeWorktree)
	link.Handle(r.ServeMux, api.CommitWorktree, r.commitWorktree)
	link.Handle(r.ServeMux, api.MergeWorktree, r.mergeWorktree)
	link.Handle(r.ServeMux, api.DiscardWorktree, r.discardWorktree)
	link.Handle(r.ServeMux, api.CleanUpWorktree, r.cleanUpWorktree)
}

func (r *Runner) describeProject(ctx context.Context, ws api.Workspace) (api.ProjectInfo, error) {
	return inCheckout(r, ws, func(c checkout) (api.ProjectInfo, error) {
		_, err := git.Locate(ctx, ws.Project, "")
		return api.ProjectInfo{
			Repository: err == nil, Branch: git.Branch(ctx, ws.Project, ""),
			UnusedInstructions: instructions.Unused(c.Root, c.context),
		}, nil
	})
}

func (r *Runner) listWorktrees(context.Context, api.None) ([]api.WorktreeFolder, error) {
	return r.worktrees.List()
}

func (r *Runner) describeWorktree(ctx context.Context, ws api.Workspace) (api.WorktreeInfo, error) {
	if err := r.admit(ws); err != nil {
		return api.WorktreeInfo{}, err
	}
	// Without this, the Owner could be told that removing the worktree loses nothing.
	if err := r.mirrorOf(ws).CheckSynced(ctx); err != nil {
		return api.WorktreeInfo{}, err
	}
	return r.worktrees.Describe(ctx, ws.Project, ws.Worktree)
}

func (r *Runner) commitWorktree(ctx context.Context, request api.CommitRequest) (api.None, error) {
	ws := request.Workspace
	return lockedCheckout(ctx, r, ws, func(checkout) (api.None, error) {
		return api.None{}, r.worktrees.Commit(context.WithoutCancel(ctx), ws.Project, ws.Worktree, request.Message)
	})
}

// mergeWorktree writes to the Project's own folder, so that is the one that it locks.
func (r *Runner) mergeWorktree(ctx context.Context, request api.MergeRequest) (api.Merged, error) {
	if err := r.admit(request.Workspace); err != nil {
		return api.Merged{}, err
	}
	project := request.Workspace
	project.Worktree = ""
	return lockedCheckout(ctx, r, project, func(c checkout) (api.Merged, error) {
		return r.worktrees.Merge(context.WithoutCancel(ctx), request, c.hidden)
	})
}

// discardWorktree also works when the Project is gone or no longer served. It then removes only the runner's folder.
func (r *Runner) discardWorktree(ctx context.Context, ws api.Workspace) (api.Discarded, error) {
	if err := checkIDs(ws.Worktree); err != nil {
		return api.Discarded{}, err
	}
	unlock, err := r.locks.Lock(ctx, r.dirOf(ws))
	if err != nil {
		return api.Discarded{}, err
	}
	defer unlock()
	private := r.mirrorOf(ws)
	if r.admit(ws) != nil {
		discarded, err := r.worktrees.DiscardFolder(ws.Worktree)
		return discarded, errors.Join(err, private.Remove())
	}
	_ = private.Deliver(ctx) // so that the answer names the true last commit; the rest is to go anyway
	discarded, err := r.worktrees.Discard(context.WithoutCancel(ctx), ws.Project, ws.Worktree)
	if err != nil {
		return discarded, err
	}
	return discarded, private.Remove()
}

func (r *Runner) cleanUpWorktree(ctx context.Context, ws api.Workspace) (bool, error) {
	return lockedCheckout(ctx, r, ws, func(checkout) (bool, error) {
		private := r.mirrorOf(ws)
		if private.CheckDelivered(ctx) != nil {
			return false, nil
		}
		removed, err := r.worktrees.CleanUp(context.WithoutCancel(ctx), ws.Project, ws.Worktree)
		if !removed {
			return false, err
		}
		return true, errors.Join(err, private.Remove())
	})
}
