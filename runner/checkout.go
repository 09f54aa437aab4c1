package runner

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"syscall"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/instructions"
	"devspace/runner/secret"
)

// checkout is a Project's folder, or its worktree's, open for one call.
type checkout struct {
	*files.Root
	hidden  []string
	context api.ContextSettings
	seen    map[string]string
	room    int
}

func (r *Runner) dirOf(ws api.Workspace) string {
	if ws.Worktree != "" {
		return r.worktrees.Dir(ws.Worktree)
	}
	return ws.Project
}

// secretsOf returns nil unless the call's grant hides secrets. The caller has checked access to the workspace.
func (r *Runner) secretsOf(ws api.Workspace) *secret.Masker {
	if !ws.HideSecrets {
		return nil
	}
	return r.secrets.For(ws.Project, r.dirOf(ws))
}

// inCheckout checks access to a workspace, opens its folder, and calls use.
func inCheckout[Out any](r *Runner, ws api.Workspace, use func(checkout) (Out, error)) (out Out, err error) {
	if err := r.admit(ws); err != nil {
		return out, err
	}
	dir := r.dirOf(ws)
	if err := r.journal.Ready(dir); err != nil {
		return out, err
	}
	c := checkout{hidden: r.options.Hidden, context: r.contextFor(ws.Policy.Context), seen: ws.Seen, room: ws.Room()}
	if ws.Worktree != "" {
		c.hidden = slices.Concat(c.hidden, r.worktrees.Mirror(ws.Project, ws.Worktree, c.hidden))
		disabled := c.context.DisabledSkillPaths
		mirrored := r.worktrees.Mirror(ws.Project, ws.Worktree, withTargets(disabled))
		c.context.DisabledSkillPaths = slices.Concat(disabled, mirrored)
	}
	if c.Root, err = files.Open(dir, c.hidden); err != nil {
		r.options.Log.Warn("could not open a Project", "error", err)
		return out, cannotOpen(ws, err)
	}
	defer c.Close()
	defer r.checkpoints.Foreground()()
	c.Seen, c.Secrets = r.seen.Of(ws.Execution), r.secretsOf(ws)
	// The disk may have been unmounted since the first check. From here on, the open folder keeps it busy.
	if err := r.mounts.check(ws.Project); err != nil {
		return out, err
	}
	return use(c)
}

func cannotOpen(ws api.Workspace, err error) error {
	errno, known := errors.AsType[syscall.Errno](err)
	switch {
	case known && errno != syscall.ENOENT && errno != syscall.ENOTDIR:
		return api.Errorf(api.ProjectUnavailable, "The Project's folder cannot be opened: %v.", errno).
			Advise("Repeat the same call; if it fails again, tell the user that cause.")
	case ws.Worktree != "":
		return api.Errorf(api.ProjectUnavailable, "The worktree's folder is gone.").
			Advise("Resume its Task to make it again from its branch.")
	default:
		return api.Errorf(api.ProjectUnavailable, "The Project's folder cannot be opened.")
	}
}

// lockedCheckout is inCheckout under the folder's lock. It opens the folder only after the wait,
// during which the folder may have been replaced.
func lockedCheckout[Out any](ctx context.Context, r *Runner, ws api.Workspace,
	use func(checkout) (Out, error)) (out Out, err error) {
	unlock, err := r.locks.Lock(ctx, r.dirOf(ws))
	if err != nil {
		return out, err
	}
	defer unlock()
	return inCheckout(r, ws, use)
}

// unseen gives the instructions for these paths that the model has not had.
func (c checkout) unseen(paths []string) []api.Instruction {
	return instructions.Delta(c.Root, c.context, c.seen, paths, c.room)
}

// gate stops an effect until the model has had the instructions for its paths.
func (c checkout) gate(paths []string) error {
	if delta := c.unseen(paths); len(delta) > 0 {
		refusal := api.Errorf(api.InstructionsRequired, "Nothing was done: instructions that you have not seen apply here.")
		refusal.Instructions = delta
		return refusal
	}
	return nil
}

func (r *Runner) openProject(ctx context.Context, request api.OpenRequest) (api.OpenedProject, error) {
	ws := request.Workspace
	return inCheckout(r, ws, func(c checkout) (api.OpenedProject, error) {
		sandbox := r.sandboxFor(ws.Policy.Sandbox)
		opened := api.OpenedProject{
			Isolation: r.isolation(sandbox), OS: runtime.GOOS,
			Branch: git.Branch(ctx, ws.Project, ws.Worktree), Instructions: instructions.Root(c.Root, c.context),
		}
		if opened.Isolation == api.InContainer {
			opened.Network, opened.Git, opened.OS = sandbox.Network, gitAccess(ctx, ws, sandbox), "linux"
		}
		if request.WithOverview {
			opened.Overview = r.overview(ctx, c, ws, opened.Instructions)
		}
		if request.MayRun {
			r.checkpoints.SetQuota(ws.Policy.Limits.CheckpointBytes)
			r.checkpoints.Prepare(c.Root)
		}
		return opened, nil
	})
}
