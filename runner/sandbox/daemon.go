package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/client"

	"devspace/runner/api/backoff"
	"devspace/runner/api/paths"
)

var errNoEngine = errors.New("no usable container engine")

// A daemon is a client of the container engine, with the facts about the engine that a plan depends on.
type daemon struct {
	*client.Client
	version string
	// helper is the path of a devspace-exec that is built for the engine's system and processor.
	helper             string
	rootless, remapped bool
	// sharesKernel is false when the engine sees our files through a virtual machine.
	sharesKernel bool
	// ownMounts are set when the runner is a container, whose paths are not the engine's.
	ownMounts   []container.MountPoint
	inContainer bool
	// bridgeExecs has a key for each exec that is a bridge, and so no command.
	bridgeExecs sync.Map
}

func (e *Engine) dial(ctx context.Context) (*daemon, error) {
	e.dialing.Lock()
	defer e.dialing.Unlock()
	if e.daemon != nil {
		return e.daemon, nil
	}
	host := engineHost()
	// The engine must be local: a supervisor inherits the connection's descriptor, and mounts use this machine's paths.
	if !strings.HasPrefix(host, "unix://") {
		return nil, fmt.Errorf("%w: %s is not a local socket", errNoEngine, host)
	}
	docker, err := client.NewClientWithOpts(client.WithHost(host), client.WithAPIVersionNegotiation())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoEngine, err)
	}
	d := &daemon{Client: docker, helper: e.options.Supervisor, inContainer: e.options.InContainer}
	if err := d.loadInfo(ctx); err != nil {
		_ = docker.Close()
		return nil, fmt.Errorf("%w: %w", errNoEngine, err)
	}
	e.daemon = d
	return d, nil
}

func (d *daemon) loadInfo(ctx context.Context) error {
	info, err := d.Info(ctx)
	if err != nil {
		return err
	}
	d.version = info.ServerVersion
	d.rootless = slices.Contains(info.SecurityOptions, "name=rootless")
	d.remapped = slices.Contains(info.SecurityOptions, "name=userns")
	d.sharesKernel = runtime.GOOS == "linux" && !strings.Contains(info.OperatingSystem, "Docker Desktop")
	if runtime.GOOS != "linux" {
		d.helper += "-linux-" + strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(info.Architecture)
	}
	if !d.inContainer {
		return nil
	}
	id, err := os.Hostname()
	if err != nil {
		return err
	}
	self, err := d.ContainerInspect(ctx, id)
	if err != nil {
		return fmt.Errorf("finding the runner's own container by its host name: %w", err)
	}
	d.ownMounts = self.Mounts
	return nil
}

// engineHost finds the engine as the docker command does. Rootless engines and Docker Desktop name theirs in a context.
func engineHost() string {
	home, _ := os.UserHomeDir()
	folder := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	var settings struct {
		CurrentContext string
		Endpoints      struct{ Docker struct{ Host string } }
	}
	load := func(path string) {
		text, _ := os.ReadFile(filepath.Join(folder, path))
		_ = json.Unmarshal(text, &settings) // both files are optional
	}
	load("config.json")
	current := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext)
	load(fmt.Sprintf("contexts/meta/%x/meta.json", sha256.Sum256([]byte(current))))
	return cmp.Or(os.Getenv(client.EnvOverrideHost), settings.Endpoints.Docker.Host, client.DefaultDockerHost)
}

// enginePath translates one of the runner's paths to the engine's, and reports whether the engine can see it.
func (d *daemon) enginePath(path string) (string, bool) {
	if !d.inContainer {
		return path, true
	}
	var nearest container.MountPoint
	for _, own := range d.ownMounts {
		if paths.Within(path, own.Destination) && len(own.Destination) > len(nearest.Destination) {
			nearest = own
		}
	}
	visible := nearest.Type == mount.TypeBind || nearest.Type == mount.TypeVolume
	return nearest.Source + strings.TrimPrefix(path, nearest.Destination), visible
}

// inUse reports whether a command runs in a container. If the engine cannot tell, it reports true.
func (d *daemon) inUse(ctx context.Context, name string) bool {
	found, err := d.ContainerInspect(ctx, name)
	if err != nil {
		return !errdefs.IsNotFound(err)
	}
	return found.State.Running && slices.ContainsFunc(found.ExecIDs, func(id string) bool {
		if _, isBridge := d.bridgeExecs.Load(id); isBridge {
			return false
		}
		exec, err := d.ContainerExecInspect(ctx, id)
		return exec.Running || ignoreNotFound(err) != nil
	})
}

// becomesIdle is !inUse with about a second's wait, since devspace-exec exits a moment after its last answer.
func (d *daemon) becomesIdle(ctx context.Context, name string) bool {
	delay := backoff.Delay{First: 10 * time.Millisecond, Max: time.Second}
	for pause := delay.Next(); d.inUse(ctx, name); pause = delay.Next() {
		if pause == delay.Max {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func (d *daemon) remove(ctx context.Context, name string) error {
	err := d.ContainerRemove(ctx, name, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // someone else is removing it
		removed, failed := d.ContainerWait(ctx, name, container.WaitConditionRemoved)
		select {
		case <-removed:
			return nil
		case err = <-failed:
		}
	}
	return ignoreNotFound(err)
}

func ignoreNotFound(err error) error {
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
