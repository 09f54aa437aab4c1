package process

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/api/panics"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

// The shortest limit on a socket's path, which is macOS's.
const maxSocketPath = 103

// adopt takes over a command that an earlier runner started.
func (m *Manager) adopt(c *command) {
	c.loadMarks()
	m.mu.Lock()
	m.register(c)
	m.mu.Unlock()
	if m.settle(c) {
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
		panics.Log(m.log, "following a command", func() { finished = conn != nil && m.listen(c, conn) || m.settle(c) })
		if finished {
			return
		}
		time.Sleep(delay.Next())
		conn, _ = dial(filepath.Join(c.folder, wire.SocketName))
	}
}

// listen reads states until the connection ends, and tells whether the last one came.
func (m *Manager) listen(c *command, conn net.Conn) bool {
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
		m.store.account(c, state)
	}
}

// settle finishes a command from its folder, unless its supervisor lives.
func (m *Manager) settle(c *command) bool {
	lock, err := wire.Lock(c.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false
	}
	defer lock.Close()
	heard, _ := c.current()
	state, err := wire.Load(c.folder)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !heard.Started:
		m.log.Warn("a supervisor died before it started its command", "session", c.id.Session)
		state.Done, state.Refusal = true, api.Errorf(api.SpawnFailed, "The command's supervisor ended before it could start the command.").
			Advise("Repeat the same call.")
	case !state.Done:
		if heard.Started {
			state = heard
		}
		if state.Group > 1 {
			// Its leader lived a moment ago, so the number is still the command's.
			_ = syscall.Kill(-state.Group, syscall.SIGKILL)
		}
		state.Abandon()
		state.DoneAt = time.Now()
		if written, err := spool.Open(c.folder, state.Written); err == nil {
			state.Written = written.Size
			written.Close()
		}
		m.log.Warn("a supervisor died before its command was done", "session", c.id.Session)
		_ = wire.Save(c.folder, state) // else the next runner draws the same conclusion
	}
	m.finish(c, state)
	return true
}

// finish frees a command's place, and only then tells those who wait for it.
func (m *Manager) finish(c *command, state wire.State) {
	if !state.Started {
		_ = os.RemoveAll(c.folder)
	} else if !c.isExpired() {
		m.store.account(c, state)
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

// dial reaches a socket whose path may be too long to name, through a short link to its folder.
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
	return new(net.Dialer).DialContext(context.Background(), "unix", socket)
}
