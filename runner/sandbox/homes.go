package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"devspace/runner/api/disk"
)

const (
	// A volume is removed when no command has used it for this long.
	keepVolumes       = 30 * 24 * time.Hour
	volumeSweepPeriod = 24 * time.Hour
)

// projectVolume is a mount that lasts from one container to the next: a home, or a private folder.
func (e *Engine) projectVolume(name, target, project string) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: target, VolumeOptions: &mount.VolumeOptions{
		NoCopy: true, Labels: map[string]string{InstallationLabel: e.options.Installation, ProjectLabel: project},
	}}
}

// useRecord names a file whose time is the volume's last use. The engine keeps no such time.
func (e *Engine) useRecord(volume string) string {
	return filepath.Join(e.options.Dir, "volumes", volume)
}

func (e *Engine) recordUse(volume string) error {
	now := time.Now()
	err := os.Chtimes(e.useRecord(volume), now, now)
	if errors.Is(err, fs.ErrNotExist) {
		err = disk.WriteFile(e.useRecord(volume), nil, 0o600)
	}
	return err
}

// sweepVolumes removes unused volumes, at most once a day. One without a record counts as used today.
func (e *Engine) sweepVolumes(ctx context.Context) {
	e.mu.Lock()
	due := time.Since(e.volumesSwept) > volumeSweepPeriod
	if due {
		e.volumesSwept = time.Now()
	}
	e.mu.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	d, err := e.dial(ctx)
	if err != nil {
		return // no engine, and so no volumes
	}
	found, err := d.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(
		filters.Arg("label", InstallationLabel+"="+e.options.Installation), filters.Arg("label", ProjectLabel))})
	for _, v := range found.Volumes {
		err = errors.Join(err, e.sweepVolume(ctx, d, v.Name))
	}
	if err != nil {
		e.options.Log.Warn("removing unused volumes", "error", err)
	}
}

func (e *Engine) sweepVolume(ctx context.Context, d *daemon, name string) error {
	record, err := os.Stat(e.useRecord(name))
	if err != nil {
		return e.recordUse(name)
	}
	if time.Since(record.ModTime()) < keepVolumes {
		return nil
	}
	if err := d.VolumeRemove(ctx, name, false); errdefs.IsConflict(err) {
		return e.recordUse(name) // a container has it
	} else if err != nil {
		return fmt.Errorf("removing the volume %s: %w", name, err)
	}
	return os.Remove(e.useRecord(name))
}
