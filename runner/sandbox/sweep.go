package sandbox

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"devspace/runner/api/panics"
)

// Remove removes the containers of some executions. If it fails, a later Sweep removes them.
func (e *Engine) Remove(ctx context.Context, executions []string) {
	e.mu.Lock()
	for _, execution := range executions {
		delete(e.executions, execution)
	}
	e.mu.Unlock()
	e.cleanUp(ctx, func(ctx context.Context, d *daemon) error {
		ended := func(c container.Summary) bool { return slices.Contains(executions, c.Labels[ExecutionLabel]) }
		return e.removeWhere(ctx, d, "", ended)
	})
}

// Sweep removes the containers that are idle, stopped or replaced, or whose execution is unknown,
// and the volumes that have long been unused.
func (e *Engine) Sweep(ctx context.Context, busy func(execution string) bool) {
	defer e.sweepVolumes(ctx)
	e.blocked.sweep()
	e.cleanUp(ctx, func(ctx context.Context, d *daemon) error {
		began := time.Now()
		containers, err := e.list(ctx, d, "")
		if err != nil {
			return err
		}
		for _, c := range containers {
			err = errors.Join(err, e.sweep(ctx, d, c, busy))
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.noContainers = len(containers) == 0
		for _, state := range e.executions {
			e.noContainers = e.noContainers && (state.container == "" || began.Sub(state.usedAt) > engineTimeout)
		}
		return err
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	for execution, state := range e.executions {
		if time.Since(state.usedAt) > max(e.options.IdleAfter, engineTimeout) && !busy(execution) {
			delete(e.executions, execution)
		}
	}
}

func (e *Engine) sweep(ctx context.Context, d *daemon, c container.Summary, busy func(string) bool) error {
	execution := c.Labels[ExecutionLabel]
	state := e.touch(execution, time.Time{})
	state.Lock()
	defer state.Unlock()
	active := busy(execution)
	e.mu.Lock()
	idle := !active && time.Since(state.usedAt) > e.options.IdleAfter
	replaced := state.container != "" && len(c.Names) > 0 && c.Names[0] != "/"+state.container
	e.mu.Unlock()
	// c was listed before the lock was taken and may have started since, so inUse asks the engine again.
	if idle || (replaced || c.State != container.StateRunning && !active) && !d.inUse(ctx, c.ID) {
		return d.remove(ctx, c.ID)
	}
	return nil
}

// Close removes every container, the network and the mask volume. The Projects' volumes stay.
func (e *Engine) Close(ctx context.Context) {
	e.pulls.cancel()
	e.mu.Lock()
	e.noContainers = e.noContainers && !e.usedShared
	e.mu.Unlock()
	e.cleanUp(ctx, func(ctx context.Context, d *daemon) error {
		err := e.removeWhere(ctx, d, "", func(container.Summary) bool { return true })
		return errors.Join(err,
			ignoreNotFound(d.NetworkRemove(ctx, e.networkName())), ignoreNotFound(d.VolumeRemove(ctx, e.maskVolume(), false)))
	})
}

// cleanUp runs act if the engine may hold something of ours. It only logs a failure, since the next sweep tries again.
func (e *Engine) cleanUp(ctx context.Context, act func(context.Context, *daemon) error) {
	e.mu.Lock()
	noContainers := e.noContainers
	e.mu.Unlock()
	if noContainers {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	if d, err := e.dial(ctx); err != nil {
		e.options.Log.Debug("no container engine to clean up", "error", err)
	} else if err := act(ctx, d); err != nil {
		e.options.Log.Warn("removing containers", "error", err)
	}
}

// list gives the containers of an execution, or all of ours if execution is empty.
func (e *Engine) list(ctx context.Context, d *daemon, execution string) ([]container.Summary, error) {
	wanted := filters.Arg("label", ExecutionLabel)
	if execution != "" {
		wanted.Value += "=" + execution
	}
	ours := filters.Arg("label", InstallationLabel+"="+e.options.Installation)
	return d.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(ours, wanted)})
}

func (e *Engine) removeWhere(ctx context.Context, d *daemon, execution string, match func(container.Summary) bool) error {
	containers, err := e.list(ctx, d, execution)
	return errors.Join(err, panics.Each(containers, func(c container.Summary) error {
		if !match(c) {
			return nil
		}
		return d.remove(ctx, c.ID)
	}))
}
