package process

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"devspace/runner/process/wire"
)

// A launcher starts supervisors. After the first it keeps a spare one running, so that the
// next command starts sooner. The spare exits when its connection to the runner closes.
type launcher struct {
	path string

	mu     sync.Mutex
	spare  net.Conn
	closed bool
}

// launch sends a spec to a supervisor. engine is the stream into a container, or nil. After an error nothing runs.
func (l *launcher) launch(spec wire.Spec, engine *os.File) (net.Conn, error) {
	if engine == nil {
		l.mu.Lock()
		spare := l.spare
		l.spare = nil
		l.mu.Unlock()
		if spare != nil && sendSpec(spare, spec) == nil {
			return spare, nil
		}
	}
	conn, err := l.spawn(engine)
	if err != nil {
		return nil, err
	}
	return conn, sendSpec(conn, spec)
}

func sendSpec(conn net.Conn, spec wire.Spec) error {
	// No newline follows the spec. A failed write then always leaves it incomplete, so the command cannot have run.
	message, err := json.Marshal(spec)
	if err == nil {
		_, err = conn.Write(message)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func (l *launcher) startSpare() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare == nil && !l.closed {
		l.spare, _ = l.spawn(nil) // the next launch tries again and reports the error
	}
}

func (l *launcher) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed = true; l.spare != nil {
		_ = l.spare.Close()
		l.spare = nil
	}
}

func (l *launcher) spawn(engine *os.File) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	defer theirs.Close()
	// Its output goes to /dev/null. If it kept the runner's open, whoever reads that would wait for it too.
	supervisor := &exec.Cmd{
		Path: l.path, Args: []string{l.path, wire.RoleSupervise}, Env: slices.DeleteFunc(os.Environ(), isOwnSetting),
		Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if engine != nil {
		supervisor.Args[1], supervisor.ExtraFiles = wire.RoleRelay, []*os.File{engine}
	}
	if err := supervisor.Start(); err != nil {
		return nil, err
	}
	go func() { _ = supervisor.Wait() }()
	return net.FileConn(ours)
}

func isOwnSetting(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return strings.HasPrefix(name, "DEVSPACE_") || name == "PORT" || name == "HOST"
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "supervisor"), os.NewFile(uintptr(fds[1]), "runner"), nil
}
