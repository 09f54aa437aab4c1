package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"devspace/runner/api"
	"devspace/runner/api/hosts"
	"devspace/runner/api/panics"
	"devspace/runner/process/wire"
	"devspace/runner/sandbox/bridge"
	"devspace/runner/sandbox/proxy"
)

// proxyPort is where the proxy listens in a container.
const proxyPort = 7675

// A containerBridge is the bridge into one container. Without a session it has not been started.
type containerBridge struct {
	session *bridge.Session
	ports   []int
}

func (b *containerBridge) alive() bool {
	if b.session == nil {
		return false
	}
	select {
	case <-b.session.Done():
		return false
	default:
		return true
	}
}

// Refresh applies a Project's settings to the commands that already run in an execution's
// containers, and restarts bridges that have broken. It reports whether the execution uses containers.
func (e *Engine) Refresh(ctx context.Context, execution, project string, settings api.Sandbox) bool {
	if !e.HasContainer(execution) && settings.Mode != api.ModeContainer {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), engineTimeout)
	defer cancel()
	state := e.touch(execution, time.Time{})
	e.setPolicy(state, project, settings)
	state.bridging.Lock()
	defer state.bridging.Unlock()
	if !state.listed && settings.Mode == api.ModeContainer {
		if err := e.findContainers(ctx, execution, state); err != nil {
			e.options.Log.Debug("listing an execution's containers", "error", err)
		}
	}
	for name := range state.bridges {
		if err := e.listen(ctx, execution, state, name); err != nil {
			e.options.Log.Debug("restarting a container's bridge", "error", err)
		}
	}
	return true
}

// findContainers adds the containers that an earlier runner started. The caller holds state.bridging.
func (e *Engine) findContainers(ctx context.Context, execution string, state *executionState) error {
	d, err := e.dial(ctx)
	if err != nil {
		return err
	}
	containers, err := e.list(ctx, d, execution)
	for _, c := range containers {
		if c.State == container.StateRunning && len(c.Names) > 0 {
			state.bridgeOf(strings.TrimPrefix(c.Names[0], "/"))
		}
	}
	state.listed = err == nil
	return err
}

func (s *executionState) bridgeOf(name string) *containerBridge {
	if s.bridges[name] == nil {
		s.bridges[name] = &containerBridge{}
	}
	return s.bridges[name]
}

// dropBridge forgets the bridge into a container that was removed, without waiting for its stream to end.
func (s *executionState) dropBridge(name string) {
	s.bridging.Lock()
	defer s.bridging.Unlock()
	if b := s.bridges[name]; b != nil && b.session != nil {
		_ = b.session.Close()
	}
	delete(s.bridges, name)
}

// HasContainer reports whether an execution has lately had a container.
func (e *Engine) HasContainer(execution string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.executions[execution] != nil && e.executions[execution].project != ""
}

func (e *Engine) setPolicy(state *executionState, project string, settings api.Sandbox) {
	e.mu.Lock()
	defer e.mu.Unlock()
	state.project, state.allowed = project, nil
	if settings.Mode == api.ModeContainer && settings.Network == api.NetworkAllowlist {
		state.allowed = settings.AllowHosts
	}
}

func (e *Engine) policy(state *executionState) (project string, allowed hosts.List) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return state.project, state.allowed
}

// listen gives a container the ports that the allowed hosts need. The caller holds state.bridging.
func (e *Engine) listen(ctx context.Context, execution string, state *executionState, name string) error {
	var ports []int
	if _, allowed := e.policy(state); len(allowed) > 0 {
		ports = append(allowed.LoopbackPorts(), proxyPort)
	}
	b := state.bridgeOf(name)
	if alive := b.alive(); alive && slices.Equal(ports, b.ports) || !alive && len(ports) == 0 {
		return nil
	}
	session, err := e.session(ctx, execution, state, name)
	if err != nil {
		return err
	}
	b.ports = ports
	return session.Listen(ctx, ports)
}

// session returns a container's bridge, which it starts if needed. The caller holds state.bridging.
func (e *Engine) session(
	ctx context.Context, execution string, state *executionState, name string,
) (*bridge.Session, error) {
	b := state.bridgeOf(name)
	if b.alive() {
		return b.session, nil
	}
	d, err := e.dial(ctx)
	if err != nil {
		return nil, err
	}
	conn, execID, err := d.startBridge(ctx, name)
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		delete(state.bridges, name) // removed or stopped
	}
	if err != nil {
		return nil, fmt.Errorf("starting a container's bridge: %w", err)
	}
	outward := &proxy.Proxy{
		Allowed: func() hosts.List { _, allowed := e.policy(state); return allowed },
		Blocked: func(host string) {
			project, allowed := e.policy(state)
			e.blocked.add(execution, api.BlockedHost{Project: project, Host: host, Allowed: allowed})
		},
	}
	session := bridge.NewSession(conn)
	*b = containerBridge{session: session}
	go panics.Log(e.options.Log, "serving a container's bridge", func() {
		defer d.bridgeExecs.Delete(execID)
		err := session.Serve(func(stream *bridge.Stream, port int) {
			panics.Log(e.options.Log, "serving a container's connection", func() {
				if port == proxyPort {
					outward.Serve(stream)
				} else {
					outward.Forward(stream, uint16(port))
				}
			})
		})
		e.options.Log.Debug("a container's bridge ended", "error", err)
	})
	return session, nil
}

// startBridge starts the container's end of a bridge, and returns the stream to it.
func (d *daemon) startBridge(ctx context.Context, name string) (_ io.ReadWriteCloser, execID string, _ error) {
	exec, err := d.ContainerExecCreate(ctx, name, container.ExecOptions{
		Cmd: []string{helperPath, wire.RoleBridge}, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return nil, "", err
	}
	d.bridgeExecs.Store(exec.ID, true)
	stream, err := d.attach(ctx, exec.ID)
	if err != nil {
		d.bridgeExecs.Delete(exec.ID)
		return nil, "", err
	}
	output, demultiplexed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demultiplexed, io.Discard, stream.Reader)
		demultiplexed.CloseWithError(err)
	}()
	return execStream{output, stream.Conn}, exec.ID, nil
}

type execStream struct {
	io.ReadCloser
	io.WriteCloser
}

func (s execStream) Close() error { return errors.Join(s.ReadCloser.Close(), s.WriteCloser.Close()) }

// Dial connects to a port in one of an execution's containers. Call Refresh first.
func (e *Engine) Dial(ctx context.Context, execution string, port int) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	state := e.touch(execution, time.Time{})
	var sessions []*bridge.Session
	state.bridging.Lock()
	for _, name := range slices.Sorted(maps.Keys(state.bridges)) {
		if session, err := e.session(ctx, execution, state, name); err == nil {
			sessions = append(sessions, session)
		}
	}
	state.bridging.Unlock()
	for _, session := range sessions {
		if stream, err := session.Dial(ctx, port); err == nil {
			return stream, nil
		}
	}
	return nil, unavailable("Nothing listens on port %d in this chat's container.", port)
}
