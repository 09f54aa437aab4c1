package sandbox

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/process/wire"
)

// What DevSpace adds to an image.
const (
	ownFolder  = "/.devspace"
	helperPath = ownFolder + "/devspace-exec"
	homePath   = ownFolder + "/home"
	userName   = "devspace"
)

// A plan describes the container that an execution should have under the current settings.
type plan struct {
	name     string
	config   container.Config
	host     container.HostConfig
	uid, gid int
	hello    wire.Hello
}

func (e *Engine) plan(d *daemon, execution string, place Place) (plan, error) {
	p := plan{hello: wire.Hello{Inodes: map[string]uint64{}}}
	project, err := os.Lstat(place.Project)
	if err != nil {
		return p, errMoved()
	}
	// A rootless engine maps its user, who owns the Project, to root.
	if owner := project.Sys().(*syscall.Stat_t); !d.rootless {
		p.uid, p.gid = int(owner.Uid), int(owner.Gid)
	}
	helper, err := os.Stat(d.helper)
	if err != nil {
		e.options.Log.Error("finding the helper for containers", "error", err)
		return p, unavailable("The Linux build of devspace-exec, which runs commands in a container, is missing.")
	}
	settings := place.Sandbox
	p.config = container.Config{
		Image: settings.Image, User: fmt.Sprintf("%d:%d", p.uid, p.gid), WorkingDir: "/", Hostname: userName,
		Entrypoint: []string{helperPath, wire.RoleInit}, Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// PID 1 ignores other signals, which would delay a restart of the engine.
		StopSignal: "SIGKILL",
		Env:        []string{"HOME=" + homePath, "USER=" + userName, "GOMODCACHE=" + homePath + "/go/pkg/mod"},
		Labels:     map[string]string{ExecutionLabel: execution, InstallationLabel: e.options.Installation},
	}
	p.host = container.HostConfig{
		NetworkMode: network.NetworkNone, CapDrop: []string{"ALL"},
		// Under SELinux a labelled container cannot read a bind mount, and relabelling would change the user's files.
		SecurityOpt: []string{"no-new-privileges", "label=disable"},
		Init:        new(false), LogConfig: container.LogConfig{Type: "none"},
		Resources: container.Resources{
			Memory: settings.MemoryBytes, MemorySwap: settings.MemoryBytes,
			NanoCPUs: int64(settings.CPUs * 1e9), PidsLimit: &settings.PIDs,
		},
		Mounts: []mount.Mount{{
			Source: "devspace-home-" + digest(e.options.Installation, place.Project, p.uid),
			Type:   mount.TypeVolume, Target: homePath, VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: map[string]string{
				InstallationLabel: e.options.Installation, ProjectLabel: place.Project,
			}},
		}},
	}
	if settings.Network == api.NetworkOpen {
		p.host.NetworkMode = container.NetworkMode(e.networkName())
	}
	if d.remapped {
		p.host.UsernsMode = "host" // a remapped user could not write the Project
	}
	if err := e.addMounts(&p, d, place); err != nil {
		return p, err
	}
	p.name = "devspace-" + digest(p.config, p.host, p.hello, helper.Size(), helper.ModTime().Unix())
	return p, nil
}

func (e *Engine) addMounts(p *plan, d *daemon, place Place) error {
	mounts, err := newLayout(place)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(mounts)) {
		info, err := os.Lstat(path)
		if err != nil || !isLinkFree(path) {
			return errMoved()
		}
		if paths.Within(helperPath, path) || paths.Within(path, ownFolder) {
			return unavailable("The Project's folder cannot be mounted, because the container needs that path for itself.")
		}
		entry := mount.Mount{Type: mount.TypeBind, Target: path, ReadOnly: mounts[path] != writable}
		switch {
		case mounts[path] == masked && info.IsDir():
			// Not a tmpfs, which Podman fills with the files that it covers.
			entry.Type, entry.Source = mount.TypeVolume, e.maskVolume()
			entry.VolumeOptions = &mount.VolumeOptions{
				NoCopy: true, Labels: map[string]string{InstallationLabel: e.options.Installation},
			}
		case mounts[path] == masked:
			entry.Source = os.DevNull
		default:
			var shared bool
			if entry.Source, shared = d.enginePath(path); !shared {
				return unavailable("The Project is not in a volume of the runner's container, so the engine cannot mount it.")
			}
			p.hello.Inodes[path] = info.Sys().(*syscall.Stat_t).Ino
		}
		if p.host.Mounts = append(p.host.Mounts, entry); entry.ReadOnly {
			p.hello.ReadOnly = append(p.hello.ReadOnly, path)
		}
		if mounts[path] == masked {
			p.hello.Masks = append(p.hello.Masks, path)
		}
	}
	return nil
}

func errMoved() error {
	return unavailable("A folder that the container must mount has gone, or has been replaced by a link.").
		Advise("Ask the user to restore the folder, then repeat the same call.")
}

func (e *Engine) networkName() string { return "devspace-open-" + digest(e.options.Installation) }

// maskVolume names the empty volume that covers hidden folders. The engine makes it when it is first mounted.
func (e *Engine) maskVolume() string { return "devspace-empty-" + digest(e.options.Installation) }

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // all are plain data
	return fmt.Sprintf("%x", hash.Sum(nil)[:10])
}
