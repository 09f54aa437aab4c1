// Package supervisor is the program devspace-exec: one process that owns one
// command, and outlives the runner that started it.
//
// A processTree starts and signals the command's processes, and a recorder stores their output and exit.
// On the host both are in one process. For a container the processTree is inside, the recorder is outside
// where the command cannot reach it, and a relay connects them. An exit is never reported before
// the output that preceded it, and a slow runner never blocks a command.
package supervisor

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

// A command is a processTree, or a relay to one in a container.
type command interface {
	// handle never blocks. It answers through the sink's report.
	handle(wire.Request)
}

// A sink receives a command's output and progress. It is a recorder, or a frameWriter that leads to one.
type sink interface {
	output([]byte)
	report(wire.Progress)
}

// Run performs the role that args names, and returns when it is finished.
func Run(args []string) error {
	switch strings.Join(args, " ") {
	case wire.RoleSupervise:
		return supervise(startTree)
	case wire.RoleRelay:
		return supervise(startRelay)
	case wire.RoleInside:
		return runInside()
	case wire.RoleInit:
		return runInit()
	case wire.RoleBridge:
		return runBridge()
	}
	return errors.New("this program is started by devspace, and belongs in the same folder")
}

func supervise(start func(wire.Spec, sink) (command, *api.Error)) error {
	signals := catchSignals()
	runner, err := pollable(0, "runner")
	if err != nil {
		return err
	}
	// Warm encoding/json's caches now, while a spare supervisor is idle, so that its command starts sooner.
	_, _ = json.Marshal([]any{wire.Spec{}, wire.State{}})

	var spec wire.Spec
	requests := json.NewDecoder(runner)
	if err := requests.Decode(&spec); errors.Is(err, io.EOF) {
		return nil // the runner exited without using this spare
	} else if err != nil {
		return err
	}
	rec, err := openRecorder(spec)
	if err != nil {
		return sendRefusal(runner, wire.FolderError(err))
	}
	defer rec.close()
	running, refusal := start(spec, rec)
	if refusal != nil {
		rec.report(wire.Progress{Done: true, Refusal: refusal})
		return sendRefusal(runner, refusal)
	}
	rec.serve(runner, requests, running)
	go rec.accept(running)
	stopOnSignal(signals, running, rec.done)
	return nil
}

func sendRefusal(runner io.Writer, refusal *api.Error) error {
	return json.NewEncoder(runner).Encode(wire.State{Progress: wire.Progress{Done: true, Refusal: refusal}})
}

// catchSignals has a side effect that matters: a caught signal is reset to its default in the command,
// whereas one that the runner was started ignoring (as under nohup) would stay ignored.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	return signals
}

func stopOnSignal(signals <-chan os.Signal, running command, done <-chan struct{}) {
	for {
		select {
		case <-signals:
			running.handle(wire.Request{Stop: true})
		case <-done:
			return
		}
	}
}

// forwardRequests passes requests to a command until their stream ends.
func forwardRequests(requests *json.Decoder, running command) {
	for {
		var request wire.Request
		if requests.Decode(&request) != nil {
			return
		}
		running.handle(request)
	}
}

// pollable wraps a descriptor so that waiting on it holds no thread.
func pollable(fd int, name string) (*os.File, error) {
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}
