package supervisor

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

// A state that differs only in the amount of output is sent no more often than this.
const outputUpdateInterval = 20 * time.Millisecond

// A recorder keeps a command's output and state on disk, and sends each new state to the connected runners.
type recorder struct {
	folder   string
	lock     *flock.Flock
	listener *os.File
	spool    *spool.Writer
	done     chan struct{}

	mu      sync.Mutex
	state   wire.State
	runners []*connection
}

// A connection's channels wake sendStates after a report or after output. It closes finished when it returns.
type connection struct{ progressed, wrote, finished chan struct{} }

// openRecorder saves a first state before anything runs, so a folder without a state means that nothing ran.
func openRecorder(spec wire.Spec) (*recorder, error) {
	r := &recorder{
		folder: spec.Folder, lock: wire.FolderLock(spec.Folder), done: make(chan struct{}),
		spool: spool.NewWriter(spec.Folder, spec.OutputLimit),
		state: wire.State{Label: spec.Label, TTY: spec.TTY, StartedAt: time.Now(), OutputLimit: spec.OutputLimit},
	}
	locked, err := r.lock.TryLock()
	if !locked {
		return nil, cmp.Or(err, errors.New("the command's folder is locked"))
	}
	if r.listener, err = listen(r.folder); err != nil {
		return nil, err
	}
	return r, wire.Save(r.folder, r.state)
}

// listen binds by a relative name, since the folder's path may be too long for a socket.
// It uses system calls because linking package net would slow every command's start.
func listen(folder string) (*os.File, error) {
	if err := os.Chdir(folder); err != nil {
		return nil, err
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	address := &syscall.SockaddrUnix{Name: wire.SocketName}
	if err := errors.Join(syscall.Bind(fd, address), syscall.Listen(fd, 4)); err != nil {
		return nil, err
	}
	return pollable(fd, "listener")
}

func (r *recorder) output(data []byte) {
	written := r.spool.Append(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Written, r.state.DiskFull = written, r.spool.DiskFull
	for _, runner := range r.runners {
		wake(runner.wrote)
	}
}

func (r *recorder) report(progress wire.Progress) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.state.Progress
	if before.Done {
		return
	}
	r.state.Progress = progress
	if progress.Done {
		r.state.DoneAt = time.Now()
		defer close(r.done)
	}
	if progress.Done || progress.Revision != before.Revision || progress.Ending != nil && before.Ending == nil {
		_ = wire.Save(r.folder, r.state) // on a full disk, a connected runner still learns of it
	}
	for _, runner := range r.runners {
		wake(runner.progressed)
	}
}

func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// accept serves runners that have restarted. A blocking call here would delay the copying of the first output.
func (r *recorder) accept(running command) {
	raw, err := r.listener.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(listener uintptr) bool {
		for {
			fd, _, err := syscall.Accept(int(listener))
			if errors.Is(err, syscall.ECONNABORTED) {
				continue
			} else if err != nil {
				return false
			}
			if conn, err := pollable(fd, "runner"); err == nil {
				r.serve(conn, json.NewDecoder(conn), running)
			}
		}
	})
}

func (r *recorder) serve(conn *os.File, requests *json.Decoder, running command) {
	runner := &connection{make(chan struct{}, 1), make(chan struct{}, 1), make(chan struct{})}
	r.mu.Lock()
	r.runners = append(r.runners, runner)
	r.mu.Unlock()
	go func() {
		forwardRequests(requests, running)
		_ = conn.Close()
	}()
	go r.sendStates(runner, json.NewEncoder(conn))
}

func (r *recorder) sendStates(runner *connection, states *json.Encoder) {
	defer close(runner.finished)
	for {
		r.mu.Lock()
		state := r.state
		r.mu.Unlock()
		if (state.Started || state.Done) && states.Encode(state) != nil || state.Done {
			return
		}
		select {
		case <-runner.progressed:
			continue
		case <-time.After(outputUpdateInterval):
		}
		select {
		case <-runner.progressed:
		case <-runner.wrote:
		}
	}
}

// close waits up to a second for the last state to reach the runners. It is also on disk.
func (r *recorder) close() {
	r.mu.Lock()
	runners := r.runners
	r.mu.Unlock()
	timeout := time.After(time.Second)
	_ = os.Remove(wire.SocketName)
	defer r.lock.Close()
	for _, runner := range runners {
		select {
		case <-runner.finished:
		case <-timeout:
			return
		}
	}
}
