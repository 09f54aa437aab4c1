package sandbox

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/network"

	"devspace/runner/api/paths"
)

const (
	passwdPath = "/etc/passwd"
	maxPasswd  = 1 << 20
)

// inspectImage resolves an image's name. The plan holds the id, so a rebuilt image leads to a new container.
func (e *Engine) inspectImage(ctx context.Context, d *daemon, name string) (image.InspectResponse, error) {
	found, err := d.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err = e.pulls.await(d, name, e.options.Log); err == nil {
			found, err = d.ImageInspect(ctx, name)
		}
	}
	if errdefs.IsInvalidArgument(err) {
		return found, unavailable("The sandbox image's name, %.200q, is not valid (DEVSPACE_SANDBOX_IMAGE).", name)
	}
	return found, err
}

func (e *Engine) create(ctx context.Context, d *daemon, p plan) error {
	if !p.host.NetworkMode.IsNone() {
		if err := e.ensureNetwork(ctx, d); err != nil {
			return err
		}
	}
	if _, err := d.ContainerCreate(ctx, &p.config, &p.host, nil, nil, p.name); err != nil {
		return fmt.Errorf("creating the container: %w", err)
	}
	archive, err := setupArchive(d.helper, p, e.passwd(ctx, d, p))
	if err != nil {
		return err
	}
	if err := d.CopyToContainer(ctx, p.name, "/", archive, container.CopyToContainerOptions{}); err != nil {
		return fmt.Errorf("copying devspace-exec into the container: %w", err)
	}
	return d.ContainerStart(ctx, p.name, container.StartOptions{})
}

// ensureNetwork creates a bridge whose containers reach the internet, but neither each other nor other bridges.
func (e *Engine) ensureNetwork(ctx context.Context, d *daemon) error {
	e.networking.Lock()
	defer e.networking.Unlock()
	_, err := d.NetworkInspect(ctx, e.networkName(), network.InspectOptions{})
	if errdefs.IsNotFound(err) {
		_, err = d.NetworkCreate(ctx, e.networkName(), network.CreateOptions{
			Driver: network.NetworkBridge, Options: map[string]string{"com.docker.network.bridge.enable_icc": "false"},
			Labels: map[string]string{InstallationLabel: e.options.Installation},
		})
	}
	return err
}

// passwd returns the image's /etc/passwd with a line added for the Project's owner,
// because ssh and Node fail without one. It returns nil if the file should stay as it is.
func (e *Engine) passwd(ctx context.Context, d *daemon, p plan) []byte {
	if p.uid == 0 {
		return nil
	}
	known, found := e.passwdCache.Load(p.config.Image)
	if !found {
		accounts, err := d.readFile(ctx, p.name, passwdPath)
		if err != nil && !errdefs.IsNotFound(err) {
			return nil
		}
		known = accounts
		e.passwdCache.Store(p.config.Image, known)
	}
	accounts := known.([]byte)
	if regexp.MustCompile(fmt.Sprintf(`(?m)^[^:]*:[^:]*:%d:`, p.uid)).Match(accounts) {
		return nil
	}
	return append(fmt.Appendf(nil, "%s:x:%d:%d:DevSpace:%s:/bin/sh\n", userName, p.uid, p.gid, homePath), accounts...)
}

func (d *daemon) readFile(ctx context.Context, name, path string) ([]byte, error) {
	stream, stat, err := d.CopyFromContainer(ctx, name, path)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if !stat.Mode.IsRegular() || stat.Size > maxPasswd {
		return nil, fmt.Errorf("%s is not a small plain file", path)
	}
	archive := tar.NewReader(stream)
	if _, err := archive.Next(); err != nil {
		return nil, err
	}
	return io.ReadAll(archive)
}

// setupArchive returns a tar of what any Linux image needs to run commands: devspace-exec, a home, /tmp and an account.
func setupArchive(helper string, p plan, passwd []byte) (io.Reader, error) {
	program, err := os.ReadFile(helper)
	if err != nil {
		return nil, err
	}
	type entry struct {
		tar.Header
		body []byte
	}
	entries := []entry{
		{tar.Header{Typeflag: tar.TypeDir, Name: ownFolder, Mode: 0o755}, nil},
		{tar.Header{Typeflag: tar.TypeReg, Name: helperPath, Mode: 0o555}, program},
		{tar.Header{Typeflag: tar.TypeDir, Name: "/tmp", Mode: 0o1777}, nil},
	}
	if passwd != nil {
		entries = append(entries, entry{tar.Header{Typeflag: tar.TypeReg, Name: passwdPath, Mode: 0o644}, passwd})
	}
	// The engine unpacks with the mounts in place, and must not write to the user's files.
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		covers := func(m mount.Mount) bool { return m.Type == mount.TypeBind && paths.Within(e.Name, m.Target) }
		return slices.ContainsFunc(p.host.Mounts, covers)
	})
	for _, volume := range p.volumes { // a new one belongs to root
		header := tar.Header{Typeflag: tar.TypeDir, Name: volume.Target, Mode: 0o700, Uid: p.uid, Gid: p.gid}
		entries = append(entries, entry{header, nil})
	}
	var buffer bytes.Buffer
	buffer.Grow(len(program) + 1<<16)
	archive := tar.NewWriter(&buffer)
	for _, entry := range entries {
		entry.Name, entry.Size = entry.Name[1:], int64(len(entry.body))
		if err := archive.WriteHeader(&entry.Header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(entry.body); err != nil {
			return nil, err
		}
	}
	return &buffer, archive.Close()
}
