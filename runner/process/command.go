package process

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/output"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

const (
	// How long a supervisor may take to answer.
	answerPatience = 20 * time.Second
	// The file that holds the offset which snapshots have reached.
	shownName = "shown"
	// The file whose presence says that the output was removed.
	expiredName = "expired"
)

var errNoAnswer = errors.New("the supervisor did not answer")

// A command is the runner's view of one supervisor.
type command struct {
	id     api.CommandID
	folder string

	mu      sync.Mutex
	state   wire.State
	changed chan struct{}
	conn    net.Conn

	asking sync.Mutex

	// reading guards the rest, and the output files against removal.
	reading   sync.Mutex
	shown     int64
	exitShown bool
	expired   bool
}

func (m *Manager) newCommand(id api.CommandID) *command {
	return &command{id: id, folder: filepath.Join(m.dir, id.Execution, strconv.FormatInt(id.Session, 10)), changed: make(chan struct{})}
}

// current gives the state, and a channel that closes when it changes.
func (c *command) current() (wire.State, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state, c.changed
}

func (c *command) set(state wire.State, conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.changed)
	c.state, c.conn, c.changed = state, conn, make(chan struct{})
}

// await gives the first state that is wanted or final, or the last one with the context's error.
func (c *command) await(ctx context.Context, wanted func(wire.State) bool) (wire.State, error) {
	for {
		state, changed := c.current()
		if state.Done || wanted(state) {
			return state, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return state, ctx.Err()
		}
	}
}

func started(state wire.State) bool { return state.Started }
func exited(state wire.State) bool  { return state.Ending != nil }
func done(state wire.State) bool    { return state.Done }

func status(state wire.State) string {
	if exited(state) {
		return api.Exited
	}
	return api.Running
}

// send waits for the supervisor to be connected, and does nothing for a command that is done.
func (c *command) send(ctx context.Context, request wire.Request) error {
	var conn net.Conn
	state, err := c.await(ctx, func(wire.State) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		conn = c.conn
		return conn != nil
	})
	if err != nil || state.Done {
		return err
	}
	_ = conn.SetWriteDeadline(time.Now().Add(answerPatience))
	if err = json.NewEncoder(conn).Encode(request); err != nil {
		_ = conn.Close() // half a request would spoil the next; follow connects again
	}
	return err
}

// ask gives the state that answers a request, or errNoAnswer with the last state there is.
func (c *command) ask(ctx context.Context, request wire.Request) (wire.State, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	c.asking.Lock()
	defer c.asking.Unlock()
	request.ID = time.Now().UnixNano()
	_ = c.send(ctx, request) // then no answer comes
	state, _ := c.await(ctx, func(state wire.State) bool { return state.Answered == request.ID })
	if state.Answered != request.ID {
		return state, errNoAnswer
	}
	return state, nil
}

// source opens the output. A state taken before it is never ahead of it.
func (c *command) source(state wire.State, room int) (output.Source, error) {
	reader, err := spool.Open(c.folder, state.Written)
	if errors.Is(err, os.ErrNotExist) {
		err = api.Errorf(api.UnknownSession, "The command with sessionId %d has been removed with its execution.", c.id.Session)
	}
	return output.Source{Reader: reader, Final: state.Done, Room: room}, err
}

func (c *command) shownOffset() int64 {
	c.reading.Lock()
	defer c.reading.Unlock()
	return c.shown
}

// saveShown needs c.reading. The offset only grows, so its digits always cover the last ones.
func (c *command) saveShown(offset int64) error {
	if offset <= c.shown {
		return nil
	}
	c.shown = offset
	file, err := os.OpenFile(filepath.Join(c.folder, shownName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.FormatInt(offset, 10))
	return errors.Join(err, file.Close())
}

// loadMarks restores what saveShown and expire left.
func (c *command) loadMarks() {
	digits, _ := os.ReadFile(filepath.Join(c.folder, shownName))
	c.shown, _ = strconv.ParseInt(string(digits), 10, 64)
	_, err := os.Stat(filepath.Join(c.folder, expiredName))
	c.expired = err == nil
}

// expire removes a finished command's output, and keeps its ending.
func (c *command) expire() error {
	c.reading.Lock()
	defer c.reading.Unlock()
	c.expired = true
	return errors.Join(spool.Remove(c.folder), os.WriteFile(filepath.Join(c.folder, expiredName), nil, 0o600))
}

func (c *command) isExpired() bool {
	c.reading.Lock()
	defer c.reading.Unlock()
	return c.expired
}
