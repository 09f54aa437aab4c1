package sandbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"

	"devspace/runner/api/panics"
)

// Remove takes away the containers of some executions. What it fails to remove is a stray for Sweep.
func (e *Engine) Remove(ctx context.Context, executions []string) {
	e.mu.Lock()
	for _, execution := range executions {
		delete(e.tenants, execution)
	}
	e.mu.Unlock()
	e.tidy(ctx, func(ctx context.Context, d *daemon) error {
		return e.removeWhere(ctx, d, "", func(c container.Summary) bool { return slices.Contains(executions, c.Labels[ExecutionLabel]) })
	})
}

// Sweep removes the containers that are idle, stopped, replaced or nobody's.
func (e *Engine) Sweep(ctx context.Context, busy func(execution string) bool) {
	e.tidy(ctx, func(ctx context.Context, d *daemon) error {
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
		e.vacant = len(containers) == 0
		for _, t := range e.tenants {
			e.vacant = e.vacant && (t.container == "" || began.Sub(t.usedAt) > patience)
		}
		return err
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	for execution, t := range e.tenants {
		if time.Since(t.usedAt) > max(e.options.IdleAfter, patience) && !busy(execution) {
			delete(e.tenants, execution)
		}
	}
}

func (e *Engine) sweep(ctx context.Context, d *daemon, c container.Summary, busy func(string) bool) error {
	execution := c.Labels[ExecutionLabel]
	t := e.tenant(execution, time.Time{})
	t.Lock()
	defer t.Unlock()
	active := busy(execution)
	e.mu.Lock()
	idle := !active && time.Since(t.usedAt) > e.options.IdleAfter
	replaced := t.container != "" && len(c.Names) > 0 && c.Names[0] != "/"+t.container
	e.mu.Unlock()
	// The listing is older than the lock, so a container that was starting then must be asked again.
	if idle || (replaced || c.State != container.StateRunning && !active) && !d.inUse(ctx, c.ID) {
		return d.remove(ctx, c.ID)
	}
	return nil
}

// Close removes every container, the network and the mask volume. The Projects' volumes stay.
func (e *Engine) Close(ctx context.Context) {
	e.pulls.cancel()
	e.mu.Lock()
	e.vacant = e.vacant && !e.shared
	e.mu.Unlock()
	e.tidy(ctx, func(ctx context.Context, d *daemon) error {
		err := e.removeWhere(ctx, d, "", func(container.Summary) bool { return true })
		if gone := d.NetworkRemove(ctx, e.networkName()); !errdefs.IsNotFound(gone) {
			err = errors.Join(err, gone)
		}
		if gone := d.VolumeRemove(ctx, e.maskVolume(), false); !errdefs.IsNotFound(gone) {
			err = errors.Join(err, gone)
		}
		return err
	})
}

// tidy only logs a failure. A runner with no engine has nothing to tidy, and others try again at the next sweep.
func (e *Engine) tidy(ctx context.Context, act func(context.Context, *daemon) error) {
	e.mu.Lock()
	vacant := e.vacant
	e.mu.Unlock()
	if vacant {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if d, err := e.dial(ctx); err != nil {
		e.options.Log.Debug("no container engine to tidy", "error", err)
	} else if err := act(ctx, d); err != nil {
		e.options.Log.Warn("removing containers", "error", err)
	}
}

// list gives the containers of an execution, or with "" of all.
func (e *Engine) list(ctx context.Context, d *daemon, execution string) ([]container.Summary, error) {
	label := ExecutionLabel
	if execution != "" {
		label += "=" + execution
	}
	return d.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(
		filters.Arg("label", InstallationLabel+"="+e.options.Installation), filters.Arg("label", label))})
}

func (e *Engine) removeWhere(ctx context.Context, d *daemon, execution string, doomed func(container.Summary) bool) error {
	containers, err := e.list(ctx, d, execution)
	problems := make([]error, len(containers))
	var all sync.WaitGroup
	for i, c := range containers {
		all.Go(func() {
			problems[i] = panics.Catch(func() error {
				if !doomed(c) {
					return nil
				}
				return d.remove(ctx, c.ID)
			})
		})
	}
	all.Wait()
	return errors.Join(err, errors.Join(problems...))
}
