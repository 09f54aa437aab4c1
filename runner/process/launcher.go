package process

import (
	"encoding/json"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"devspace/runner/process/wire"
)

// A launcher starts supervisors. After the first it keeps a spare, which waits
// on its connection and so exits when the runner does.
type launcher struct {
	path string

	mu     sync.Mutex
	spare  net.Conn
	closed bool
}

// launch hands a spec to a supervisor, and with engine to one for a container. After an error nothing runs.
func (l *launcher) launch(spec wire.Spec, engine *os.File) (net.Conn, error) {
	if engine == nil {
		l.mu.Lock()
		spare := l.spare
		l.spare = nil
		l.mu.Unlock()
		if spare != nil && instruct(spare, spec) == nil {
			return spare, nil
		}
	}
	conn, err := l.spawn(engine)
	if err != nil {
		return nil, err
	}
	return conn, instruct(conn, spec)
}

func instruct(conn net.Conn, spec wire.Spec) error {
	// With no newline after it, a write that fails has left the spec incomplete.
	message, err := json.Marshal(spec)
	if err == nil {
		_, err = conn.Write(message)
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

func (l *launcher) replenish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.spare == nil && !l.closed {
		l.spare, _ = l.spawn(nil) // the next launch meets the error again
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
	// It must not hold the runner's own output open: whoever reads that would wait for it.
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	role, files := wire.RoleSupervise, []*os.File{theirs, null, null}
	if engine != nil {
		role, files = wire.RoleRelay, append(files, engine)
	}
	supervisor, err := os.StartProcess(l.path, []string{l.path, role}, &os.ProcAttr{
		Env: slices.DeleteFunc(os.Environ(), isOwnSetting), Files: files, Sys: &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		return nil, err
	}
	go func() { _, _ = supervisor.Wait() }()
	return net.FileConn(ours)
}

func isOwnSetting(entry string) bool {
	return strings.HasPrefix(entry, "DEVSPACE_") || strings.HasPrefix(entry, "PORT=") || strings.HasPrefix(entry, "HOST=")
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
