package supervisor

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

// News of output alone is sent no more often than this.
const outputNewsInterval = 20 * time.Millisecond

// A recorder keeps a command's output and state on disk, and tells the runners that are connected.
type recorder struct {
	folder   string
	lock     *os.File
	listener *os.File
	spool    *spool.Writer
	done     chan struct{}

	mu      sync.Mutex
	state   wire.State
	runners []*connection
}

type connection struct {
	progressed, wrote chan struct{}
	gone              chan struct{}
}

// openRecorder saves a first state before anything runs, so a folder without one never had a command.
func openRecorder(spec wire.Spec) (*recorder, error) {
	r := &recorder{
		folder: spec.Folder, spool: spool.NewWriter(spec.Folder, spec.OutputLimit), done: make(chan struct{}),
		state: wire.State{Label: spec.Label, TTY: spec.TTY, StartedAt: time.Now(), OutputLimit: spec.OutputLimit},
	}
	var err error
	if r.lock, err = wire.Lock(r.folder); err != nil {
		return nil, err
	}
	if r.listener, err = listen(r.folder); err != nil {
		return nil, err
	}
	return r, wire.Save(r.folder, r.state)
}

// listen binds by a relative name, since the folder's path may be too long for a socket.
func listen(folder string) (*os.File, error) {
	if err := os.Chdir(folder); err != nil {
		return nil, err
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(syscall.Bind(fd, &syscall.SockaddrUnix{Name: wire.SocketName}), syscall.Listen(fd, 4)); err != nil {
		return nil, err
	}
	return pollable(fd, "listener")
}

func (r *recorder) output(data []byte) {
	written := r.spool.Append(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Written, r.state.DiskFull = written, r.spool.DiskFull()
	for _, runner := range r.runners {
		nudge(runner.wrote)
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
		nudge(runner.progressed)
	}
}

func nudge(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// accept serves runners that have restarted.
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
		obey(requests, running)
		_ = conn.Close()
	}()
	go r.inform(runner, json.NewEncoder(conn))
}

func (r *recorder) inform(runner *connection, states *json.Encoder) {
	defer close(runner.gone)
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
		case <-time.After(outputNewsInterval):
		}
		select {
		case <-runner.progressed:
		case <-runner.wrote:
		}
	}
}

// close gives the runners a moment to hear the last state, which is also on disk.
func (r *recorder) close() {
	r.mu.Lock()
	runners := r.runners
	r.mu.Unlock()
	patience := time.After(time.Second)
	_ = os.Remove(wire.SocketName)
	defer r.lock.Close()
	for _, runner := range runners {
		select {
		case <-runner.gone:
		case <-patience:
			return
		}
	}
}
