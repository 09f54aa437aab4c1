package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"syscall"

	"github.com/distribution/reference"
	"github.com/tailscale/hujson"

	"devspace/runner/api"
)

func (r *Runner) describeSandbox(ctx context.Context, query api.SandboxQuery) (api.SandboxStatus, error) {
	if err := r.checkProject(query.Policy, query.Project); err != nil {
		return api.SandboxStatus{}, err
	}
	status := api.SandboxStatus{
		Sandbox: r.sandboxFor(query.Policy.Sandbox), Forced: r.sandboxFor(api.Sandbox{}).Mode == api.ModeContainer,
	}
	if status.Sandbox.Mode == api.ModeContainer {
		status.Image = r.engine.Image(ctx, status.Sandbox.Image, query.Pull)
	}
	root, err := os.OpenRoot(query.Project)
	if err != nil {
		return status, cannotOpen(api.Workspace{}, err)
	}
	defer root.Close()
	status.SuggestedImage, status.HostFolders = devcontainerImage(root), installedFolders(root)
	return status, nil
}

// installedFolders returns the usual private folders that have content. A link is left out, since no volume can cover it.
func installedFolders(root *os.Root) (found []string) {
	for _, name := range api.UsualPrivateFolders {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			continue
		}
		if folder, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0); err == nil {
			if names, _ := folder.Readdirnames(1); len(names) > 0 {
				found = append(found, name)
			}
			_ = folder.Close()
		}
	}
	return found
}

// devcontainerImage returns the image that a Project's devcontainer.json names, or "". Nothing else in it is used.
func devcontainerImage(root *os.Root) string {
	for _, name := range []string{".devcontainer/devcontainer.json", ".devcontainer.json"} {
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		defer file.Close()
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, _ := io.ReadAll(io.LimitReader(file, 256<<10)) // a cut one does not parse
		// hujson has no limit on nesting, and takes 2 KB of memory for each level.
		if bytes.Count(content, []byte("["))+bytes.Count(content, []byte("{")) > 5000 {
			continue
		}
		var settings struct{ Image string }
		// hujson refuses a last comment that no line break ends.
		plain, err := hujson.Standardize(append(bytes.TrimPrefix(content, []byte("\uFEFF")), '\n'))
		if err == nil && json.Unmarshal(plain, &settings) == nil {
			if _, err := reference.ParseNormalizedNamed(settings.Image); err == nil {
				return settings.Image
			}
		}
	}
	return ""
}
