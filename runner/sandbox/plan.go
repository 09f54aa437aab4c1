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
	"github.com/docker/docker/api/types/image"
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
	// RealGitPath is where a container that has a private Git folder sees the real one, read-only.
	RealGitPath = ownFolder + "/git"
)

// sharedMemory is the size of /dev/shm. Browsers and data loaders fail with the engine's 64 MiB.
// Only what is used counts, against the container's memory.
const sharedMemory = 1 << 30

// A plan describes the container that an execution should have under the current settings.
type plan struct {
	name     string
	config   container.Config
	host     container.HostConfig
	uid, gid int
	hello    wire.Hello
	// volumes are those of the mounts that belong to the Project.
	volumes []mount.Mount
}

func (e *Engine) plan(d *daemon, execution string, place Place, from image.InspectResponse) (plan, error) {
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
		Image: from.ID, User: fmt.Sprintf("%d:%d", p.uid, p.gid), WorkingDir: "/", Hostname: userName,
		Entrypoint: []string{helperPath, wire.RoleInit}, Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
		// PID 1 ignores other signals, which would delay a restart of the engine.
		StopSignal: "SIGKILL",
		Env:        environment(from, settings),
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
		ShmSize: sharedMemory,
	}
	home := "devspace-home-" + digest(e.options.Installation, place.Project, p.uid)
	p.volumes = []mount.Mount{e.projectVolume(home, homePath, place.Project)}
	if settings.Network == api.NetworkOpen {
		p.host.NetworkMode = container.NetworkMode(e.networkName())
	} else {
		p.host.ExtraHosts = []string{p.config.Hostname + ":127.0.0.1"} // the engine adds it only with a network
	}
	if d.remapped {
		p.host.UsernsMode = "host" // a remapped user could not write the Project
	}
	if err := e.addMounts(&p, d, place); err != nil {
		return p, err
	}
	p.host.Mounts = slices.Concat(p.volumes, p.host.Mounts)
	p.name = "devspace-" + digest(p.config, p.host, p.hello, helper.Size(), helper.ModTime().Unix())
	return p, nil
}

func (e *Engine) addMounts(p *plan, d *daemon, place Place) error {
	mounts, err := newLayout(place)
	if err != nil {
		return err
	}
	// A worktree is new, so nothing in it was installed on the host.
	if place.Checkout == place.Project {
		if err := mounts.addPrivateFolders(place, p.uid, p.gid); err != nil {
			return err
		}
	}
	if place.PrivateGit != "" {
		if err := p.bind(d, place.GitDirs[0], RealGitPath, readOnly); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(mounts)) {
		info, err := os.Lstat(path)
		if err != nil || !isLinkFree(path) {
			return errMoved()
		}
		if paths.Within(helperPath, path) || paths.Within(path, ownFolder) {
			return unavailable("The Project's folder cannot be mounted, because the container needs that path for itself.")
		}
		switch mounts[path] {
		case masked:
			e.addMask(p, path, info.IsDir())
		case privateFolder:
			name := "devspace-folder-" + digest(e.options.Installation, path, p.uid)
			p.volumes = append(p.volumes, e.projectVolume(name, path, place.Project))
			p.hello.Mounted = append(p.hello.Mounted, path)
		case privateGit:
			p.hello.Mounted = append(p.hello.Mounted, path)
			err = p.bind(d, place.PrivateGit, path, writable)
		default:
			err = p.bind(d, path, path, mounts[path])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) bind(d *daemon, source, target string, kind access) error {
	info, err := os.Lstat(source)
	if err != nil {
		return errMoved()
	}
	entry, shared := mount.Mount{Type: mount.TypeBind, Target: target, ReadOnly: kind == readOnly}, false
	if entry.Source, shared = d.enginePath(source); !shared {
		return unavailable("The Project is not in a volume of the runner's container, so the engine cannot mount it.")
	}
	p.hello.Inodes[target] = info.Sys().(*syscall.Stat_t).Ino
	if p.host.Mounts = append(p.host.Mounts, entry); entry.ReadOnly {
		p.hello.ReadOnly = append(p.hello.ReadOnly, target)
	}
	return nil
}

func (e *Engine) addMask(p *plan, path string, isFolder bool) {
	entry := mount.Mount{Type: mount.TypeBind, Source: os.DevNull, Target: path, ReadOnly: true}
	if isFolder {
		// Not a tmpfs, which Podman fills with the files that it covers.
		entry.Type, entry.Source = mount.TypeVolume, e.maskVolume()
		entry.VolumeOptions = &mount.VolumeOptions{
			NoCopy: true, Labels: map[string]string{InstallationLabel: e.options.Installation},
		}
	}
	p.host.Mounts = append(p.host.Mounts, entry)
	p.hello.ReadOnly, p.hello.Masks = append(p.hello.ReadOnly, path), append(p.hello.Masks, path)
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
