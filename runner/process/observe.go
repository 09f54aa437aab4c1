package process

import (
	"context"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/output"
	"devspace/runner/process/wire"
)

const (
	// Output has paused when there is none for this long.
	pause = 250 * time.Millisecond
	// How long a snapshot waits for a fresh count of background processes.
	recountPatience = 2 * time.Second
)

// Poll waits for a command to exit, and gives its output since the last snapshot.
func (m *Manager) Poll(ctx context.Context, req api.PollRequest) (api.Snapshot, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.Snapshot{}, err
	}
	state := c.waitToShow(ctx, req)

	c.reading.Lock()
	defer c.reading.Unlock()
	source, err := c.source(state)
	if err != nil {
		return api.Snapshot{}, err
	}
	defer source.Close()
	from := c.shown
	if req.From != nil {
		from = max(*req.From, 0)
	}
	text, next, err := source.Since(from)
	if err != nil {
		return api.Snapshot{}, err
	}
	if ctx.Err() != nil {
		return api.Snapshot{}, ctx.Err()
	}
	if err := c.markShown(min(next, source.Size)); err != nil {
		m.log.Warn("saving how far output was shown", "error", err) // a restart would only show some of it again
	}
	snapshot := api.Snapshot{Status: status(state), Output: text, InputRevision: state.Revision, BackgroundProcesses: state.Background}
	if exited(state) {
		snapshot.Ending, c.exitShown = *state.Ending, true
	}
	return snapshot, nil
}

func (c *command) waitToShow(ctx context.Context, req api.PollRequest) wire.State {
	c.reading.Lock()
	seen, exitShown := c.shown, c.exitShown
	c.reading.Unlock()
	if req.From != nil {
		seen, exitShown = *req.From, false
	}
	// A command that is being stopped is about to be done, which is worth waiting for.
	// Once its exit has been told, only its background processes can bring news.
	over := func(state wire.State) bool { return state.Done || exited(state) && !state.Stopping && !exitShown }
	waiting, cancel := context.WithTimeout(ctx, req.Wait)
	defer cancel()
	state, _ := c.current()
	if (req.UntilPause || state.TTY || exitShown) && !state.Stopping {
		state = c.awaitPause(waiting, seen, over)
	} else {
		state, _ = c.await(waiting, over)
	}
	if exited(state) && !state.Done {
		recount, cancel := context.WithTimeout(ctx, recountPatience)
		defer cancel()
		state, _ = c.ask(recount, wire.Request{})
	}
	return state
}

// awaitPause waits until output past an offset has come and paused, unless the wait is over first.
func (c *command) awaitPause(ctx context.Context, seen int64, over func(wire.State) bool) wire.State {
	news := func(state wire.State) bool { return over(state) || state.Written > seen }
	state, err := c.await(ctx, news)
	for err == nil && !over(state) {
		seen = state.Written
		quiet, cancel := context.WithTimeout(ctx, pause)
		state, err = c.await(quiet, news)
		cancel()
	}
	return state
}

// Read gives retained output without waiting, and moves no snapshot.
func (m *Manager) Read(ctx context.Context, req api.OutputRequest) (api.OutputPage, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.OutputPage{}, api.Errorf(api.OutputNotFound, "This chat has no such output.")
	}
	if req.Offset < 0 {
		return api.OutputPage{}, api.Errorf(api.InvalidInput, "The offset cannot be negative.")
	}
	state, _ := c.current()
	source, err := c.source(state)
	if err != nil {
		return api.OutputPage{}, err
	}
	defer source.Close()
	if c.isExpired() {
		return api.OutputPage{}, api.Errorf(api.OutputNotFound, "The output was removed, because of its age "+
			"(DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS) or to make room (DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES).")
	}
	page := api.OutputPage{Status: status(state)}
	var text api.OutputText
	var found api.OutputMatches
	switch req.Mode {
	case api.OutputPaged, "":
		text, page.NextOffset, err = source.Page(req.Offset)
		page.Output = &text
	case api.OutputTail:
		text, _, err = source.Tail(req.Offset)
		page.Output = &text
	case api.OutputSearch:
		if req.Query == "" || len(req.Query) > output.MaxQueryBytes {
			return page, api.Errorf(api.InvalidInput, "Mode search needs a query of 1 to %d bytes.", output.MaxQueryBytes)
		}
		found, page.NextOffset, err = source.Search(ctx, req.Offset, output.Containing(req.Query, req.IgnoreCase))
		page.Search = &found
	case api.OutputErrors:
		found, page.NextOffset, err = source.Search(ctx, req.Offset, output.Failures)
		page.Search = &found
	default:
		err = api.Errorf(api.InvalidInput, "The mode %.40q is none of page, tail, search and errors.", req.Mode)
	}
	return page, err
}

// AwaitExit waits for a command's first process to end.
func (m *Manager) AwaitExit(ctx context.Context, id api.CommandID) (api.Ending, error) {
	c, err := m.find(id.Execution, id.Session)
	if err != nil {
		return api.Ending{}, err
	}
	state, err := c.await(ctx, exited)
	if err != nil {
		return api.Ending{}, err
	}
	if !exited(state) {
		return api.Ending{}, api.Errorf(api.UnknownSession, "The command with sessionId %d never started.", id.Session)
	}
	return *state.Ending, nil
}

// Watch waits for output past an offset, and gives the newest of it.
func (m *Manager) Watch(ctx context.Context, req api.WatchRequest) (api.OutputChunk, error) {
	c, err := m.find(req.Execution, req.Session)
	if err != nil {
		return api.OutputChunk{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, req.Wait)
	defer cancel()
	state, _ := c.current()
	for running, from := !exited(state), max(req.Offset, 0); ; {
		source, err := c.source(state)
		if err != nil {
			return api.OutputChunk{}, err
		}
		text, next, err := source.Tail(from)
		source.Close()
		if err != nil || next > from || state.Done || running && exited(state) || ctx.Err() != nil {
			return api.OutputChunk{Text: text.Text, NextOffset: next, Done: state.Done, Ending: state.Ending}, err
		}
		state, _ = c.await(ctx, func(now wire.State) bool { return now.Written > source.Size || running && exited(now) })
	}
}
