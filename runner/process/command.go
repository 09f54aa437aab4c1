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
	"sync/atomic"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/output"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

const (
	supervisorTimeout = 20 * time.Second
	// This file holds the offset at which the next snapshot starts.
	shownName = "shown"
	// This file exists once the output has been removed.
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

	// asking holds a token during a request, because a state carries only the latest answer.
	asking chan struct{}

	// reading is held to change the fields below, and keeps expire from removing output during a poll.
	reading             sync.Mutex
	shown, awaitedInput atomic.Int64
	exitShown, expired  atomic.Bool
}

func (m *Manager) newCommand(id api.CommandID) *command {
	folder := filepath.Join(m.dir, id.Execution, strconv.FormatInt(id.Session, 10))
	return &command{id: id, folder: folder, changed: make(chan struct{}), asking: make(chan struct{}, 1)}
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

// await returns the first state that is wanted or Done. If ctx ends first, it returns the latest and ctx's error.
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
	_ = conn.SetWriteDeadline(time.Now().Add(supervisorTimeout))
	if err = json.NewEncoder(conn).Encode(request); err != nil {
		_ = conn.Close() // a half-written request would corrupt the next one; follow reconnects
	}
	return err
}

// ask sends a request and returns the state that answers it, or else the latest state and errNoAnswer.
func (c *command) ask(ctx context.Context, request wire.Request) (wire.State, error) {
	ctx, cancel := context.WithTimeout(ctx, supervisorTimeout)
	defer cancel()
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
		state, _ := c.current()
		return state, errNoAnswer
	}
	request.ID = time.Now().UnixNano()
	_ = c.send(ctx, request) // a failure shows below, as a missing answer
	state, _ := c.await(ctx, func(state wire.State) bool { return state.Answered == request.ID })
	if state.Answered != request.ID {
		return state, errNoAnswer
	}
	return state, nil
}

// source opens the output. Take state first, so that the output holds at least what state counts.
func (c *command) source(state wire.State, room int) (output.Source, error) {
	reader, err := spool.Open(c.folder, state.Written)
	if errors.Is(err, os.ErrNotExist) {
		err = api.Errorf(api.UnknownSession,
			"The command with sessionId %d has been removed with its execution.", c.id.Session)
	}
	return output.Source{Reader: reader, Final: state.Done, Room: room}, err
}

// saveShown moves the start of the next snapshot forward. The caller holds c.reading.
// The file is not truncated, since a larger number always overwrites all digits of a smaller one.
func (c *command) saveShown(offset int64) error {
	if offset <= c.shown.Load() {
		return nil
	}
	c.shown.Store(offset)
	file, err := os.OpenFile(filepath.Join(c.folder, shownName), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.FormatInt(offset, 10))
	return errors.Join(err, file.Close())
}

// expire removes a finished command's output, and keeps its ending.
func (c *command) expire() error {
	c.reading.Lock()
	defer c.reading.Unlock()
	c.expired.Store(true)
	return errors.Join(spool.Remove(c.folder), os.WriteFile(filepath.Join(c.folder, expiredName), nil, 0o600))
}
