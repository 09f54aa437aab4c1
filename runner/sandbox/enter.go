package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"devspace/runner/api/panics"
	"devspace/runner/process/wire"
)

var errStaleMounts = errors.New("the container's mounts are not the planned ones")

// A maskError says that a path which should be hidden is not empty in the container.
type maskError struct{ path string }

func (e *maskError) Error() string { return fmt.Sprintf("the mask over %q is not empty", e.path) }

// startHelper starts devspace-exec in a container, and returns its stream once it has confirmed the mounts.
func (d *daemon) startHelper(ctx context.Context, plan plan) (*os.File, error) {
	exec, err := d.ContainerExecCreate(ctx, plan.name, container.ExecOptions{
		Cmd: []string{helperPath, wire.RoleInside}, AttachStdin: true, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return nil, err
	}
	stream, err := d.attach(ctx, exec.ID)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	deadline, _ := ctx.Deadline()
	_ = stream.Conn.SetDeadline(deadline)
	hello := plan.hello
	if !d.sharesKernel {
		hello.Inodes = nil
	}
	_ = json.NewEncoder(stream.Conn).Encode(hello) // if this fails, the answer says why
	// The engine puts a header of eight bytes before the answer.
	_, _ = stream.Reader.Discard(8)
	answer, err := stream.Reader.ReadSlice('\n')
	if path, stale := strings.CutPrefix(string(answer), wire.StaleMount); stale {
		return nil, fmt.Errorf("%w: %q", errStaleMounts, path)
	}
	if path, shows := strings.CutPrefix(string(answer), wire.MaskNotEmpty); shows {
		return nil, &maskError{path: strings.TrimSuffix(path, "\n")}
	}
	conn, direct := stream.Conn.(*net.UnixConn)
	if string(answer) != wire.Greeting || !direct {
		return nil, errors.Join(fmt.Errorf("devspace-exec did not start in the container: %q", answer), err)
	}
	return conn.File()
}

// attach is ContainerExecAttach that returns when ctx ends. The client itself ignores ctx once it has connected.
func (d *daemon) attach(ctx context.Context, exec string) (types.HijackedResponse, error) {
	var stream types.HijackedResponse
	attached := make(chan error, 1)
	go func() {
		attached <- panics.Catch(func() (err error) {
			stream, err = d.ContainerExecAttach(ctx, exec, container.ExecAttachOptions{})
			return err
		})
	}()
	select {
	case err := <-attached:
		return stream, err
	case <-ctx.Done():
		go func() {
			if <-attached == nil {
				stream.Close()
			}
		}()
		return types.HijackedResponse{}, ctx.Err()
	}
}
