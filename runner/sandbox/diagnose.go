package sandbox

import (
	"context"
	"fmt"
	"os"

	"github.com/containerd/errdefs"

	"devspace/runner/api"
)

// Diagnose checks what commands need under these settings. On the host that is nothing.
func (e *Engine) Diagnose(ctx context.Context, settings api.Sandbox) []api.Finding {
	if settings.Mode != api.ModeContainer {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	engine := api.Finding{Check: "container engine", Health: api.Failing}
	d, err := e.dial(ctx)
	if err == nil {
		_, err = d.Ping(ctx)
	}
	if err != nil {
		engine.Detail = err.Error()
		engine.Remedy = "Start Docker and let this user reach its socket, or name the socket in DOCKER_HOST."
		if e.options.InContainer {
			engine.Remedy = "Start the stack with DEVSPACE_EXEC_MODE=container, which gives the runner the Docker socket."
		}
		return []api.Finding{engine}
	}
	if _, err := os.Stat(d.helper); err != nil {
		engine.Detail = err.Error()
		engine.Remedy = "Put that file, from the release archive, in the same folder as devspace."
		return []api.Finding{engine}
	}
	engine.Health, engine.Detail = api.Healthy, fmt.Sprintf("Docker %s at %s", d.version, d.DaemonHost())

	image := api.Finding{Check: "sandbox image", Health: api.Failing, Remedy: "Name a Linux image in DEVSPACE_SANDBOX_IMAGE."}
	switch found, err := d.ImageInspect(ctx, settings.Image); {
	case errdefs.IsNotFound(err):
		image.Detail, image.Remedy = settings.Image+" is missing", "Run docker pull "+settings.Image+"."
		if settings.Image == api.DefaultSandbox.Image {
			image.Remedy = "Run make images."
		}
	case err != nil:
		image.Detail = err.Error()
	case found.Os != "linux":
		image.Detail = settings.Image + " is for " + found.Os
	default:
		image.Health, image.Detail, image.Remedy = api.Healthy, settings.Image, ""
	}
	return []api.Finding{engine, image}
}
