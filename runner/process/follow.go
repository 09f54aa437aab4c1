package process

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/api/panics"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

// The longest path that a socket may have on macOS. Linux allows slightly more.
const maxSocketPath = 103

// adopt takes over a command that an earlier runner started.
func (m *Manager) adopt(c *command) {
	digits, _ := os.ReadFile(filepath.Join(c.folder, shownName))
	shown, _ := strconv.ParseInt(string(digits), 10, 64)
	c.shown.Store(shown)
	_, err := os.Stat(filepath.Join(c.folder, expiredName))
	c.expired.Store(err == nil)
	m.mu.Lock()
	m.register(c)
	m.mu.Unlock()
	if m.finishIfExited(c) {
		return
	}
	if state, err := wire.Load(c.folder); err == nil {
		state.Started, state.Done = true, false
		c.set(state, nil)
	}
	go m.follow(c, nil)
}

// follow keeps a command's state current until it is done.
func (m *Manager) follow(c *command, conn net.Conn) {
	delay := backoff.Delay{First: time.Millisecond, Max: time.Second}
	for {
		finished := false
		panics.Log(m.log, "following a command", func() {
			finished = conn != nil && m.readStates(c, conn) || m.finishIfExited(c)
		})
		if finished {
			return
		}
		time.Sleep(delay.Next())
		conn, _ = dial(filepath.Join(c.folder, wire.SocketName))
	}
}

// readStates reads states until the connection ends, and reports whether the command is done.
func (m *Manager) readStates(c *command, conn net.Conn) bool {
	defer conn.Close()
	for states := json.NewDecoder(conn); ; {
		var state wire.State
		if states.Decode(&state) != nil {
			state, _ = c.current()
			c.set(state, nil)
			return false
		}
		if state.Done {
			m.finish(c, state)
			return true
		}
		c.set(state, conn)
		m.store.updateSize(c, state)
	}
}

// finishIfExited finishes a command from its state file if its supervisor has exited, and reports whether it had.
func (m *Manager) finishIfExited(c *command) bool {
	lock := wire.FolderLock(c.folder)
	if locked, err := lock.TryLock(); !locked && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	defer lock.Close()
	received, _ := c.current()
	state, err := wire.Load(c.folder)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !received.Started:
		m.log.Warn("a supervisor died before it started its command", "session", c.id.Session)
		state.Done, state.Refusal = true, api.Errorf(api.SpawnFailed,
			"The command's supervisor ended before it could start the command.").Advise("Repeat the same call.")
	case !state.Done:
		if received.Started {
			state = received
		}
		if state.Group > 1 {
			// The group's leader was alive a moment ago, so its id cannot have been reused yet.
			_ = syscall.Kill(-state.Group, syscall.SIGKILL)
		}
		state.Abandon()
		state.DoneAt = time.Now()
		if written, err := spool.Open(c.folder, state.Written); err == nil {
			state.Written = written.Size
			written.Close()
		}
		m.log.Warn("a supervisor died before its command was done", "session", c.id.Session)
		_ = wire.Save(c.folder, state) // if this fails, the next runner comes to the same result
	}
	m.finish(c, state)
	return true
}

// finish removes a command from the live ones before it wakes its waiters, so that they can start another at once.
func (m *Manager) finish(c *command, state wire.State) {
	if !state.Started {
		_ = os.RemoveAll(c.folder)
	} else if !c.expired.Load() {
		m.store.updateSize(c, state)
	}
	m.sandbox.Touch(c.id.Execution, state.DoneAt)
	m.mu.Lock()
	delete(m.live, c)
	if !state.Started {
		delete(m.executions[c.id.Execution], c.id.Session)
	}
	m.mu.Unlock()
	c.set(state, nil)
}

// dial connects to a Unix socket. If its path is too long, it goes through a temporary link to its folder.
func dial(socket string) (net.Conn, error) {
	if len(socket) > maxSocketPath {
		short, err := os.MkdirTemp("/tmp", "devspace-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		if err := os.Symlink(filepath.Dir(socket), filepath.Join(short, "c")); err != nil {
			return nil, err
		}
		socket = filepath.Join(short, "c", filepath.Base(socket))
	}
	return net.Dial("unix", socket)
}
