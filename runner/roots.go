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

// resolveLinks is filepath.EvalSymlinks for a path whose last elements may not exist.
func resolveLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

// withTargets returns the paths followed by their targets, for those that go through a symlink.
func withTargets(paths []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		if target := resolveLinks(path); target != path {
			all = append(all, target)
		}
	}
	return all
}

// underRoot reports whether a resolved path lies in one of the roots, which may be symlinks.
func underRoot(path string, roots []string) bool {
	return paths.WithinAny(path, roots) || paths.WithinAny(path, withTargets(roots))
}

// allows reports whether a resolved path may be served. A server's policy can narrow the runner's own roots.
func (r *Runner) allows(policy api.Policy, path string) bool {
	switch {
	case paths.WithinAny(path, r.options.Hidden):
		return false
	case r.options.OwnPolicy == nil:
		return underRoot(path, policy.Roots)
	default:
		return underRoot(path, r.options.OwnPolicy().Roots) && (len(policy.Roots) == 0 || underRoot(path, policy.Roots))
	}
}

// roots are the folders that the runner offers Projects from.
func (r *Runner) roots(policy api.Policy) []string {
	candidates := policy.Roots
	if r.options.OwnPolicy != nil {
		candidates = slices.Concat(r.options.OwnPolicy().Roots, policy.Roots)
	}
	var roots []string
	for _, candidate := range candidates {
		if root := resolveLinks(candidate); r.allows(policy, root) && !slices.Contains(roots, root) {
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

// checkIDs accepts only UUIDs, because these ids become folder names.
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
		r.mounts.unmounted(folder.Path) // records its mount point, in case it is unmounted before its first use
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

// sandboxFor fills in the settings that the server left unset. A server can turn container mode on, never off.
func (r *Runner) sandboxFor(asked api.Sandbox) api.Sandbox {
	if r.options.OwnPolicy != nil {
		asked = asked.Over(r.options.OwnPolicy().Sandbox)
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
// uses a path from the server only if it is inside the runner's own roots.
func (r *Runner) contextFor(asked api.ContextSettings) api.ContextSettings {
	if r.options.OwnPolicy == nil {
		return asked
	}
	settings := r.options.OwnPolicy().Context
	settings.UserInstructions = cmp.Or(settings.UserInstructions, r.resolveInOwnRoots(asked.UserInstructions))
	settings.AdminSkillDir = cmp.Or(settings.AdminSkillDir, r.resolveInOwnRoots(asked.AdminSkillDir))
	settings.FallbackNames = slices.Concat(settings.FallbackNames, asked.FallbackNames)
	settings.DisabledSkillPaths = slices.Concat(settings.DisabledSkillPaths, asked.DisabledSkillPaths)
	for _, path := range asked.SkillPaths {
		if target := r.resolveInOwnRoots(path); target != "" {
			settings.SkillPaths = append(slices.Clip(settings.SkillPaths), target)
		}
	}
	return settings
}

// resolveInOwnRoots returns the resolved path if it is inside an attached runner's own roots, and otherwise "".
func (r *Runner) resolveInOwnRoots(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	if target := resolveLinks(path); r.allows(api.Policy{}, target) {
		return target
	}
	return ""
}
