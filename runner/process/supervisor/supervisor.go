// Package supervisor is the program devspace-exec: one process that owns one
// command, and outlives the runner that started it.
//
// A tree is the parent of the command's processes; a recorder keeps its output
// and ending. On the host both are in one process. For a container the tree is
// inside and the recorder outside, where the command cannot reach it, and a
// relay joins them. An ending is never reported before the output that came
// before it, and no runner, however slow, holds a command up.
package supervisor

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

// A command is a tree, or a relay to one.
type command interface {
	// handle never blocks. Its answer is a report.
	handle(wire.Request)
}

// A sink takes what a command does: a recorder, or the stream that leads to one.
type sink interface {
	output([]byte)
	report(wire.Progress)
}

// Run plays the role that args names, until its work is done.
func Run(args []string) error {
	if len(args) == 1 {
		switch args[0] {
		case wire.RoleSupervise:
			return supervise(startTree)
		case wire.RoleRelay:
			return supervise(startRelay)
		case wire.RoleInside:
			return runInside()
		case wire.RoleInit:
			return runInit()
		}
	}
	return errors.New("this program is started by devspace, and belongs in the same folder")
}

func supervise(start func(wire.Spec, sink) (command, *api.Error)) error {
	signals := catchSignals()
	runner, err := pollable(0, "runner")
	if err != nil {
		return err
	}
	// A spare has time to build the JSON codecs before its command comes.
	_, _ = json.Marshal([]any{wire.Spec{}, wire.State{}})

	var spec wire.Spec
	requests := json.NewDecoder(runner)
	if err := requests.Decode(&spec); errors.Is(err, io.EOF) {
		return nil // a spare whose runner has gone
	} else if err != nil {
		return err
	}
	records, err := openRecorder(spec)
	if err != nil {
		return refuse(runner, wire.RecordsRefusal(err))
	}
	defer records.close()
	running, refusal := start(spec, records)
	if refusal != nil {
		records.report(wire.Progress{Done: true, Refusal: refusal})
		return refuse(runner, refusal)
	}
	records.serve(runner, requests, running)
	go records.accept(running)
	stopOnSignal(signals, running, records.done)
	return nil
}

func refuse(runner io.Writer, refusal *api.Error) error {
	return json.NewEncoder(runner).Encode(wire.State{Progress: wire.Progress{Done: true, Refusal: refusal}})
}

// catchSignals also gives the command default handling of signals that the runner was started ignoring.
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

// obey hands requests to a command until their source ends.
func obey(requests *json.Decoder, running command) {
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

// cause words an error without the host paths in it.
func cause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return "an unexpected error"
}
