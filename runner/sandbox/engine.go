// Package sandbox gives each execution a container that holds only its Project.
//
// A container's name is a digest of its whole configuration. So a changed setting or a replaced folder gets a
// new container at the next command, and a restarted runner finds the old ones without storing anything.
// Only what carries this installation's label is ever removed.
// Every failure is api.SandboxUnavailable: nothing falls back to the host.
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
	"devspace/runner/api/hosts"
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
	engineTimeout = 30 * time.Second
)

// Options configure an Engine.
type Options struct {
	// Installation labels this runner's containers. It must stay the same across restarts.
	Installation string
	// Dir is where the engine notes when each volume was last used.
	Dir string
	// Supervisor is the path of devspace-exec.
	Supervisor string
	// InContainer says that the runner is itself a container of the same engine.
	InContainer bool
	// IdleAfter of zero means 30 minutes.
	IdleAfter time.Duration
	Log       *slog.Logger
}

// Place says where a command runs. Its paths are absolute, and only those in Hidden may contain links.
type Place struct {
	Project string
	// Checkout is the Project's folder, or its worktree's.
	Checkout string
	WorkDir  string
	// GitDirs hold the Git data that Checkout needs: the common folder, and then its own if that is another.
	GitDirs []string
	// PrivateGit, if set, is mounted in place of Checkout's own Git folder, and the common one at RealGitPath.
	PrivateGit string
	// Hidden paths are masked where they lie inside a mount.
	Hidden []string
	// Sandbox has every field set.
	Sandbox api.Sandbox
}

// Engine keeps one runner's containers. It is safe for concurrent use.
type Engine struct {
	options Options
	pulls   *pulls
	blocked blockedHosts
	// networking is held while the network is created, so that it is created once.
	networking sync.Mutex
	// passwdCache holds each image's /etc/passwd, by the image's id.
	passwdCache sync.Map

	dialing sync.Mutex
	daemon  *daemon

	mu         sync.Mutex
	executions map[string]*executionState
	// noContainers is set while the engine is known to have none of our containers, so that cleanups can skip it.
	noContainers bool
	// usedShared is true once a container has used the open network or the mask volume, which Close removes.
	usedShared   bool
	volumesSwept time.Time
}

// An executionState is kept for each execution that has run a command lately.
type executionState struct {
	// The lock is held while one of its containers is created or removed, or a command is started in one.
	sync.Mutex

	// bridging guards bridges, which has a key for each container that may be running, and listed.
	bridging sync.Mutex
	bridges  map[string]*containerBridge
	// listed is set once the engine has been asked for the containers of an earlier runner.
	listed bool

	// Engine.mu guards the rest.
	usedAt    time.Time
	container string
	project   string
	// allowed is empty unless the Project's network is allowlist now.
	allowed hosts.List
}

// New makes an Engine. It does not need the container engine to be there.
func New(options Options) *Engine {
	options.IdleAfter = cmp.Or(options.IdleAfter, defaultIdleAfter)
	return &Engine{options: options, pulls: newPulls(), executions: map[string]*executionState{}}
}

// Connect starts devspace-exec in the execution's container, which it creates if needed,
// and returns the stream to it. No command runs until a wire.Spec is written to that stream.
func (e *Engine) Connect(ctx context.Context, execution string, place Place) (*os.File, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	stream, err := e.connect(ctx, execution, place)
	if err == nil || api.CodeOf(err) == api.SandboxUnavailable {
		return stream, err
	}
	// The engine's error names host paths, so it is only logged and the model gets one of ours.
	e.options.Log.Error("providing a container", "error", err)
	if mask, ok := errors.AsType[*maskError](err); ok {
		return nil, unavailable("Nothing was run: %.100q must be hidden from commands, "+
			"and it is not empty in the container.", filepath.Base(mask.path)).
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
	image, err := e.inspectImage(ctx, d, place.Sandbox.Image)
	if err != nil {
		return nil, err
	}
	plan, err := e.plan(d, execution, place, image)
	if err != nil {
		return nil, err
	}
	state := e.touch(execution, time.Now())
	state.Lock()
	defer state.Unlock()
	e.mu.Lock()
	state.container, e.noContainers = plan.name, false
	e.usedShared = e.usedShared || !plan.host.NetworkMode.IsNone() || len(plan.hello.Masks) > 0
	e.mu.Unlock()
	for _, volume := range plan.volumes {
		if err := e.recordUse(volume.Source); err != nil {
			e.options.Log.Warn("noting a volume's use", "error", err)
		}
	}
	stream, err := e.startOrCreate(ctx, d, execution, plan)
	if err != nil {
		return nil, err
	}
	e.setPolicy(state, place.Project, place.Sandbox)
	state.bridging.Lock()
	defer state.bridging.Unlock()
	if err := e.listen(ctx, execution, state, plan.name); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

// startOrCreate starts devspace-exec in the planned container, which it creates if that is missing or unusable.
func (e *Engine) startOrCreate(ctx context.Context, d *daemon, execution string, plan plan) (*os.File, error) {
	stream, err := d.startHelper(ctx, plan)
	if _, unmasked := errors.AsType[*maskError](err); err == nil || unmasked || client.IsErrConnectionFailed(err) {
		return stream, err
	}
	if !d.becomesIdle(ctx, plan.name) {
		e.options.Log.Warn("starting devspace-exec in a container", "error", err)
		const advice = "Interrupt the running commands, then repeat the same call."
		if errors.Is(err, errStaleMounts) {
			return nil, unavailable("A protected path in the Project was replaced, so the container must be too, " +
				"and a command still runs in it.").Advise(advice)
		}
		return nil, unavailable("The container cannot start another command; it may be at its limit of %d processes "+
			"(DEVSPACE_SANDBOX_PIDS) or out of memory.", *plan.host.PidsLimit).Advise(advice)
	}
	// The container is missing or unusable, so replace it. One with older settings stays while commands run in it.
	unused := func(c container.Summary) bool { return !d.inUse(ctx, c.ID) }
	if err := e.removeWhere(ctx, d, execution, unused); err != nil {
		return nil, err
	}
	e.touch(execution, time.Time{}).dropBridge(plan.name)
	if err = e.create(ctx, d, plan); err == nil {
		stream, err = d.startHelper(ctx, plan)
	}
	if err != nil {
		_ = d.remove(ctx, plan.name) // if this fails, the next command or sweep removes it
	}
	return stream, err
}

// Touch notes when an execution last had a process.
func (e *Engine) Touch(execution string, at time.Time) { e.touch(execution, at) }

func (e *Engine) touch(execution string, usedAt time.Time) *executionState {
	e.mu.Lock()
	defer e.mu.Unlock()
	state := e.executions[execution]
	if state == nil {
		state = &executionState{bridges: map[string]*containerBridge{}}
		e.executions[execution] = state
	}
	if usedAt.After(state.usedAt) {
		state.usedAt = usedAt
	}
	return state
}

func unavailable(format string, args ...any) *api.Error {
	return api.Errorf(api.SandboxUnavailable, format, args...)
}
