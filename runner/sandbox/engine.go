// Package sandbox gives each execution a container that holds only its Project.
//
// A container's name is a digest of everything that shapes it, so a changed
// setting or a replaced folder gets a new one at the next command, and a
// restarted runner finds the old ones with no state of its own. Only what
// carries this installation's label is ever removed. Every failure is
// api.SandboxUnavailable: nothing falls back to the host.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"devspace/runner/api"
)

// The labels of what this package makes.
const (
	ExecutionLabel    = "devspace.execution"
	InstallationLabel = "devspace.installation"
	ProjectLabel      = "devspace.project"
)

const (
	defaultIdleAfter = 30 * time.Minute
	// How long the engine may take to provide a container, or to remove some.
	patience = 30 * time.Second
)

// Options configure an Engine.
type Options struct {
	// Installation tells this runner's containers from all others. It must survive restarts.
	Installation string
	// Supervisor is the path of devspace-exec.
	Supervisor string
	// InContainer says that the runner is itself a container of the same engine.
	InContainer bool
	// IdleAfter of zero means 30 minutes.
	IdleAfter time.Duration
	Log       *slog.Logger
}

// Place says where a command runs. Its paths are absolute, and free of links but for Hidden.
type Place struct {
	Project string
	// Checkout is the Project's folder, or its worktree's.
	Checkout string
	WorkDir  string
	// GitDirs hold the Git data that Checkout needs.
	GitDirs []string
	// Hidden paths are masked where they lie inside a mount.
	Hidden []string
	// Sandbox has every field set.
	Sandbox api.Sandbox
}

// Engine keeps one runner's containers. It is safe for concurrent use.
type Engine struct {
	options Options
	pulls   pulls
	// networking keeps two containers from each making the network.
	networking sync.Mutex
	// accounts holds each image's /etc/passwd, by the image's id.
	accounts sync.Map

	dialing sync.Mutex
	daemon  *daemon

	mu      sync.Mutex
	tenants map[string]*tenant
	// vacant is true once the engine is known to hold nothing of ours, and spares it further questions.
	vacant bool
	// shared is true once a container has used the open network or the mask volume, which Close removes.
	shared bool
}

// A tenant is an execution that has run a command lately.
type tenant struct {
	// The lock is held while its containers are made, entered or removed.
	sync.Mutex
	// Engine.mu guards the rest.
	usedAt    time.Time
	container string
}

// New makes an Engine. It does not need the container engine to be there.
func New(options Options) *Engine {
	options.IdleAfter = cmp.Or(options.IdleAfter, defaultIdleAfter)
	return &Engine{options: options, tenants: map[string]*tenant{}}
}

// Connect starts devspace-exec in the execution's container, which it makes if
// need be, and gives the stream to it. Nothing runs there until the stream carries a wire.Spec.
func (e *Engine) Connect(ctx context.Context, execution string, place Place) (*os.File, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	stream, err := e.connect(ctx, execution, place)
	if err == nil || api.CodeOf(err) == api.SandboxUnavailable {
		return stream, err
	}
	// The engine's own words name host paths.
	e.options.Log.Error("providing a container", "error", err)
	if mask, ok := errors.AsType[*maskError](err); ok {
		return nil, unavailable("Nothing was run: %.100q must be hidden from commands, and it is not empty in the container.",
			filepath.Base(mask.path)).
			Advise("Ask the user to restart the runner, which renews its empty volume " + e.maskVolume() +
				"; if that does not help, the engine cannot hide that path, and it must move out of the Project.")
	}
	// The engine sends its errors as text.
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		return nil, unavailable("The container engine's disk is full, so it could not provide this Project's container.").
			Advise("Ask the user to free some space there, then repeat the same call.")
	}
	if client.IsErrConnectionFailed(err) || errors.Is(err, errNoEngine) || ctx.Err() != nil {
		return nil, unavailable("This Project's commands run in a container, and the container engine cannot be reached.")
	}
	return nil, unavailable("The container engine could not provide this Project's container.").
		Advise("Ask the user to check the DevSpace log and run devspace doctor, then repeat the same call.")
}

func (e *Engine) connect(ctx context.Context, execution string, place Place) (*os.File, error) {
	d, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	if place.Sandbox.Image, err = e.imageID(ctx, d, place.Sandbox.Image); err != nil {
		return nil, err
	}
	plan, err := e.plan(d, execution, place)
	if err != nil {
		return nil, err
	}
	t := e.tenant(execution, time.Now())
	t.Lock()
	defer t.Unlock()
	e.mu.Lock()
	t.container, e.vacant = plan.name, false
	e.shared = e.shared || !plan.host.NetworkMode.IsNone() || len(plan.hello.Masks) > 0
	e.mu.Unlock()

	stream, err := d.enter(ctx, plan)
	if _, unmasked := errors.AsType[*maskError](err); err == nil || unmasked || client.IsErrConnectionFailed(err) {
		return stream, err
	}
	if !d.fallsIdle(ctx, plan.name) {
		e.options.Log.Warn("entering a container", "error", err)
		if errors.Is(err, errStaleMounts) {
			return nil, unavailable("A protected path in the Project was replaced, so the container must be too, and a command still runs in it.").
				Advise("Interrupt the running commands, then repeat the same call.")
		}
		return nil, unavailable("The container cannot start another command; it may be at its limit of %d processes (DEVSPACE_SANDBOX_PIDS) or out of memory.", place.Sandbox.PIDs).
			Advise("Interrupt the running commands, then repeat the same call.")
	}
	// One made under earlier settings stays for as long as its commands do.
	if err := e.removeWhere(ctx, d, execution, func(c container.Summary) bool { return !d.inUse(ctx, c.ID) }); err != nil {
		return nil, err
	}
	if err = e.create(ctx, d, plan); err == nil {
		stream, err = d.enter(ctx, plan)
	}
	if err != nil {
		_ = d.remove(ctx, plan.name) // else the next command or sweep does
	}
	return stream, err
}

// Touch notes when an execution last had a process.
func (e *Engine) Touch(execution string, at time.Time) { e.tenant(execution, at) }

func (e *Engine) tenant(execution string, usedAt time.Time) *tenant {
	e.mu.Lock()
	defer e.mu.Unlock()
	t := e.tenants[execution]
	if t == nil {
		t = &tenant{}
		e.tenants[execution] = t
	}
	if usedAt.After(t.usedAt) {
		t.usedAt = usedAt
	}
	return t
}

func unavailable(format string, args ...any) *api.Error {
	return api.Errorf(api.SandboxUnavailable, format, args...)
}
