package runner

import (
	"context"
	"slices"

	"devspace/runner/api"
	"devspace/runner/git/worktree"
	"devspace/runner/instructions"
)

func (r *Runner) review(ctx context.Context, request api.ReviewRequest) (api.ReviewPage, error) {
	return inCheckout(r, request.Workspace, func(c checkout) (api.ReviewPage, error) {
		return r.reviews.Page(ctx, c.Root, request)
	})
}

func (r *Runner) ensureWorktree(ctx context.Context, ws api.Workspace) error {
	if err := r.admit(ws); err != nil {
		return err
	}
	settings := r.contextFor(ws.Policy.Context)
	ignored := worktree.IgnoredFiles{
		InstructionNames: instructions.Names(settings), Hidden: r.options.Hidden,
		DisabledSkills: withTargets(settings.DisabledSkillPaths),
	}
	// A large checkout may take longer than its call may. It is not cancelled, so that a retry finds it finished.
	return r.worktrees.Ensure(context.WithoutCancel(ctx), ws.Project, ws.Worktree, ignored)
}

func (r *Runner) removeWorktree(ctx context.Context, ws api.Workspace) error {
	if err := r.admit(ws); err != nil {
		return err
	}
	unlock, err := r.locks.Lock(ctx, r.dirOf(ws))
	if err != nil {
		return err
	}
	defer unlock()
	if slices.ContainsFunc(r.processes.Live(), func(c api.LiveCommand) bool { return c.Execution == ws.Execution }) {
		return api.Errorf(api.ProjectBusy, "A command is still running in the worktree.")
	}
	private := r.mirrorOf(ws)
	if err := private.CheckDelivered(ctx); err != nil {
		return err
	}
	if err := r.worktrees.Remove(context.WithoutCancel(ctx), ws.Project, ws.Worktree); err != nil {
		return err
	}
	return private.Remove()
}
