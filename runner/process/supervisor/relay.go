package supervisor

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/docker/docker/pkg/stdcopy"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

// The relay closes its stream if the command is not done this long after it should have been killed.
const relayTimeout = 15 * time.Second

// A relay passes requests to a processTree in a container, and brings back its output and progress.
// It holds the engine's stream in place of the runner, so the command survives the runner's restart.
type relay struct {
	engine   *os.File
	grace    time.Duration
	outgoing chan any
	overdue  atomic.Bool
}

func startRelay(spec wire.Spec, to sink) (command, *api.Error) {
	engine, err := pollable(3, "engine")
	if err != nil {
		return nil, api.Errorf(api.SandboxUnavailable, "The connection to the container was lost: %s.", wire.Cause(err))
	}
	r := &relay{engine: engine, grace: spec.Grace, outgoing: make(chan any, 16)}
	spec.Folder = ""
	r.outgoing <- spec
	go func() {
		encoder := json.NewEncoder(engine)
		for message := range r.outgoing {
			_ = encoder.Encode(message) // a broken stream also ends receive
		}
	}()
	time.AfterFunc(spec.Timeout+spec.Grace+relayTimeout, func() {
		r.overdue.Store(true)
		r.disconnect()
	})
	go r.receive(to)
	return r, nil
}

func (r *relay) handle(request wire.Request) {
	if request.Stop {
		time.AfterFunc(cmp.Or(request.Grace, r.grace)+relayTimeout, r.disconnect)
	}
	select {
	case r.outgoing <- request:
	default: // the container has stopped reading, so the runner's request times out
	}
}

func (r *relay) disconnect() { _ = r.engine.Close() }

func (r *relay) receive(to sink) {
	frames, stdout := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(stdout, io.Discard, r.engine)
		stdout.CloseWithError(err)
	}()
	var last wire.Progress
	buffer := make([]byte, readSize)
	for !last.Done {
		kind, body, err := readFrame(frames, buffer)
		if err == nil && kind == frameOutput {
			to.output(body)
			continue
		}
		var progress wire.Progress
		if err != nil || json.Unmarshal(body, &progress) != nil {
			progress = last
			progress.Abandon()
			if last.Ending == nil {
				progress.Ending.TimedOut = r.overdue.Load()
			}
		}
		progress.Group = 0 // the runner would kill this id on the host, where it means another process
		last = progress
		to.report(progress)
	}
}

func readFrame(frames io.Reader, buffer []byte) (kind byte, body []byte, err error) {
	if _, err := io.ReadFull(frames, buffer[:frameHeader]); err != nil {
		return 0, nil, err
	}
	kind, size := buffer[0], binary.BigEndian.Uint32(buffer[1:])
	if size > uint32(len(buffer)) {
		return 0, nil, io.ErrShortBuffer
	}
	_, err = io.ReadFull(frames, buffer[:size])
	return kind, buffer[:size], err
}
