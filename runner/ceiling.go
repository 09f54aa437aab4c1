package runner

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
)

// linkFree gives where a path leads now, or as much of that as exists.
func linkFree(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(linkFree(parent), filepath.Base(path))
	}
	return path
}

// withTargets gives the paths, and also where each leads.
func withTargets(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		if target := linkFree(path); target != path {
			all = append(all, target)
		}
	}
	return all
}

// underRoot reports whether a link-free path lies in one of the roots, which may be links.
func underRoot(path string, roots []string) bool {
	return paths.WithinAny(path, roots) || paths.WithinAny(path, withTargets(roots))
}

// allows reports whether a link-free path may be served under a server's policy.
func (r *Runner) allows(policy api.Policy, path string) bool {
	switch {
	case paths.WithinAny(path, r.options.Hidden):
		return false
	case r.options.Own == nil:
		return underRoot(path, policy.Roots)
	default:
		return underRoot(path, r.options.Own().Roots) && (len(policy.Roots) == 0 || underRoot(path, policy.Roots))
	}
}

// roots are the folders that the runner offers Projects from.
func (r *Runner) roots(policy api.Policy) []string {
	candidates := policy.Roots
	if r.options.Own != nil {
		candidates = slices.Concat(r.options.Own().Roots, policy.Roots)
	}
	var roots []string
	for _, candidate := range candidates {
		if root := linkFree(candidate); r.allows(policy, root) && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots
}

// checkProject refuses a folder that is not served, or is no longer the one that was approved.
func (r *Runner) checkProject(policy api.Policy, project string) error {
	if !filepath.IsAbs(project) || !r.allows(policy, project) {
		return api.Errorf(api.ProjectUnavailable, "The Project is no longer inside an approved root.")
	}
	if target, err := filepath.EvalSymlinks(project); err != nil || target != project {
		return api.Errorf(api.ProjectUnavailable, "The Project's folder is gone, cannot be reached, or was replaced by a link.")
	}
	return nil
}

// checkAccess is the check that every call on a workspace passes. It is enough for reading a command's output.
func (r *Runner) checkAccess(ws api.Workspace) error {
	if err := checkIDs(ws.Execution, cmp.Or(ws.Worktree, ws.Execution)); err != nil {
		return err
	}
	return r.checkProject(ws.Policy, ws.Project)
}

// admit is checkAccess for a call that can touch the Project's files, whose disk must be mounted.
func (r *Runner) admit(ws api.Workspace) error {
	if err := r.checkAccess(ws); err != nil {
		return err
	}
	return r.mounts.check(ws.Project)
}

// checkIDs guards the ids that become folder names.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if len(id) != len(uuid.Nil.String()) || uuid.Validate(id) != nil {
			return fmt.Errorf("%.80q is not an id", id)
		}
	}
	return nil
}

func (r *Runner) listFolders(_ context.Context, policy api.Policy) ([]api.Folder, error) {
	folders := files.Discover(r.roots(policy), r.options.Hidden)
	for _, folder := range folders {
		r.mounts.unmounted(folder.Path) // to know its mount point before its first use
	}
	return folders, nil
}

// checkProjects counts an unmounted Project as served, so that it stays listed and a call on it names the cause.
func (r *Runner) checkProjects(_ context.Context, check api.ProjectCheck) ([]bool, error) {
	served := make([]bool, len(check.Paths))
	for i, path := range check.Paths {
		served[i] = r.checkProject(check.Policy, path) == nil
	}
	return served, nil
}

// sandboxFor completes what a server asks for. It can turn container mode on, never off.
func (r *Runner) sandboxFor(asked api.Sandbox) api.Sandbox {
	if r.options.Own != nil {
		asked = asked.Over(r.options.Own().Sandbox)
	}
	return asked.Over(api.DefaultSandbox)
}

func (r *Runner) isolation(sandbox api.Sandbox) api.Isolation {
	switch {
	case sandbox.Mode == api.ModeContainer:
		return api.InContainer
	case r.options.InContainer:
		return api.InRunnerContainer
	default:
		return api.OnHost
	}
}

// contextFor says where instructions and Skills come from. An attached runner
// reads a path that the server names only inside its ceiling.
func (r *Runner) contextFor(asked api.ContextSettings) api.ContextSettings {
	if r.options.Own == nil {
		return asked
	}
	settings := r.options.Own().Context
	settings.UserInstructions = cmp.Or(settings.UserInstructions, r.reachable(asked.UserInstructions))
	settings.AdminSkillDir = cmp.Or(settings.AdminSkillDir, r.reachable(asked.AdminSkillDir))
	settings.FallbackNames = slices.Concat(settings.FallbackNames, asked.FallbackNames)
	settings.DisabledSkillPaths = slices.Concat(settings.DisabledSkillPaths, asked.DisabledSkillPaths)
	for _, path := range asked.SkillPaths {
		if target := r.reachable(path); target != "" {
			settings.SkillPaths = append(slices.Clip(settings.SkillPaths), target)
		}
	}
	return settings
}

// reachable gives where a path leads if that is inside an attached runner's ceiling, and otherwise "".
func (r *Runner) reachable(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if target := linkFree(path); r.allows(api.Policy{}, target) {
		return target
	}
	return ""
}
