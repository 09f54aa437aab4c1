package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/files"
	"devspace/runner/instructions"
)

func (r *Runner) diagnose(ctx context.Context, request api.DiagnoseRequest) ([]api.Finding, error) {
	findings := slices.Concat(r.checkRoots(request.Policy), checkGit(), r.checkContext(request.Policy.Context))
	findings = append(findings, r.checkCheckpoints(request.Policy.Limits.CheckpointBytes))
	if r.options.OwnPolicy != nil { // the built-in runner's folder is in the server's, which the server checks
		findings = append(findings, disk.CheckStateFolder(r.options.Dir))
	}
	sandboxes := []api.Sandbox{r.sandboxFor(request.Policy.Sandbox)}
	for _, project := range slices.Sorted(maps.Keys(request.Projects)) {
		if r.checkProject(request.Policy, project) != nil {
			findings = append(findings, api.Finding{Check: "projects", Health: api.Warning,
				Detail: project + " is approved, but is gone or outside the roots.",
				Remedy: "Restore it, or revoke the grants that name it."})
			continue
		}
		if point := r.mounts.unmounted(project); point != "" {
			findings = append(findings, r.mounts.finding(point))
			continue
		}
		findings = append(findings, r.checkInstructions(project, request.Policy.Context)...)
		sandbox := r.sandboxFor(request.Projects[project])
		sameChecks := func(other api.Sandbox) bool { return other.Mode == sandbox.Mode && other.Image == sandbox.Image }
		if !slices.ContainsFunc(sandboxes, sameChecks) {
			sandboxes = append(sandboxes, sandbox)
		}
	}
	for _, sandbox := range sandboxes {
		findings = append(findings, r.engine.Diagnose(ctx, sandbox)...)
	}
	var distinct []api.Finding
	for _, finding := range findings {
		if !slices.Contains(distinct, finding) {
			distinct = append(distinct, finding)
		}
	}
	return distinct, nil
}

func (r *Runner) checkRoots(policy api.Policy) []api.Finding {
	roots := r.roots(policy)
	if len(roots) == 0 {
		remedy := "Run `devspace config add allowedRoots DIR`."
		if r.options.OwnPolicy != nil {
			remedy = "Start the runner with a root (DEVSPACE_ROOT under compose, else --root), " +
				"and see that the server's allowedRoots, if any, include it."
		}
		return []api.Finding{{Check: "roots", Health: api.Warning, Detail: "It offers no folder.", Remedy: remedy}}
	}
	var findings []api.Finding
	for _, root := range roots {
		if _, err := os.ReadDir(root); err != nil {
			findings = append(findings, api.Finding{Check: "roots", Health: api.Failing, Detail: err.Error(),
				Remedy: "Create or mount the folder, or remove it from the roots."})
		}
	}
	if findings == nil {
		return []api.Finding{{Check: "roots", Health: api.Healthy, Detail: strings.Join(roots, ", ")}}
	}
	return findings
}

func checkGit() []api.Finding {
	path, err := exec.LookPath("git")
	if err != nil {
		return []api.Finding{{Check: "git", Health: api.Warning, Detail: "Git is not on the runner's PATH.",
			Remedy: "Install Git; reviews and worktrees need it."}}
	}
	return []api.Finding{{Check: "git", Health: api.Healthy, Detail: path}}
}

// checkContext finds configured instruction and Skill paths that the runner cannot read.
func (r *Runner) checkContext(asked api.ContextSettings) []api.Finding {
	var findings []api.Finding
	warn := func(detail, remedy string) {
		findings = append(findings, api.Finding{Check: "instructions and Skills", Health: api.Warning,
			Detail: detail, Remedy: remedy})
	}
	named := func(s api.ContextSettings) []string {
		paths := append([]string{s.UserInstructions, s.AdminSkillDir}, s.SkillPaths...)
		return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	}
	used := named(r.contextFor(asked))
	for _, path := range named(asked) {
		if !slices.Contains(used, path) && r.resolveInOwnRoots(path) == "" {
			warn(path+" is outside this runner's roots, so the server's setting is not used.",
				"Move it into a root, or set it in the runner's own environment.")
		}
	}
	for _, path := range used {
		if _, err := os.Stat(path); err != nil {
			warn(err.Error(), "Create it, or correct the setting that names it.")
		}
	}
	return findings
}

func (r *Runner) checkInstructions(project string, asked api.ContextSettings) []api.Finding {
	root, err := files.Open(project, r.options.Hidden)
	if err != nil {
		return []api.Finding{{Check: "projects", Health: api.Failing, Detail: err.Error(),
			Remedy: "Let the runner's user read the folder."}}
	}
	defer root.Close()
	var findings []api.Finding
	for _, instruction := range instructions.Root(root, r.contextFor(asked)) {
		if size := len(instruction.Text.Content); size > api.InstructionPageBytes {
			name := instruction.Text.Path
			if instruction.Text.TrustClass == api.RepositoryUntrusted {
				name = project + "/" + name
			}
			findings = append(findings, api.Finding{Check: "instruction files", Health: api.Warning,
				Detail: fmt.Sprintf("%s has %d bytes or more; each %d cost every new chat one more turn.",
					name, size, api.InstructionPageBytes),
				Remedy: "Shorten it, and move the detail into Skills or nested AGENTS.md files."})
		}
	}
	return findings
}
