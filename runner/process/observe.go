package process

import (
	"context"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/process/output"
	"devspace/runner/process/wire"
)

const (
	// Output has paused when there is none for this long.
	pause = 250 * time.Millisecond
	// How long a snapshot waits for a fresh count of background processes.
	recountPatience = 2 * time.Second
	// An answer's fields other than its text or matches take less than this as JSON.
	fieldsBytes = 512
	// The room for text is never less than this, so that paging always moves on.
	minTextBytes = 1024
)

// textRoom is what an answer's other fields leave for its text or matches.
func textRoom(ws api.Workspace) int { return max(ws.Room()-fieldsBytes, minTextBytes) }

// Poll waits for a command to exit, and gives its output since the last snapshot.
func (m *Manager) Poll(ctx context.Context, req api.PollRequest) (api.PollAnswer, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.PollAnswer{}, err
	}
	state := c.waitToShow(ctx, req)

	c.reading.Lock()
	defer c.reading.Unlock()
	source, err := c.source(state, textRoom(req.Workspace))
	if err != nil {
		return api.PollAnswer{}, err
	}
	defer source.Close()
	from := c.shown
	if req.From != nil {
		from = max(*req.From, 0)
	}
	text, next, err := source.Since(from)
	if err != nil {
		return api.PollAnswer{}, err
	}
	if ctx.Err() != nil {
		return api.PollAnswer{}, ctx.Err()
	}
	text.Offset = &from
	answer := api.PollAnswer{Snapshot: api.Snapshot{
		Status: status(state), Output: text, InputRevision: state.Revision, BackgroundProcesses: state.Background,
		DiskFull: state.DiskFull && text.DroppedBytes > 0,
	}}
	if exited(state) {
		answer.Ending = *state.Ending
	}
	// Having shown the exit only changes how a poll waits, and none waits for a command that is done.
	shown := api.Shown{Offset: min(next, source.Size), Exit: exited(state) && !state.Done}
	if !req.WillConfirm {
		m.markShown(c, shown)
	} else if shown.Offset > c.shown || shown.Exit && !c.exitShown {
		answer.Confirm = &shown
	}
	return answer, nil
}

// Confirm records that a snapshot has reached the server, so that the next one starts after it.
func (m *Manager) Confirm(req api.ConfirmRequest) error {
	c, err := m.find(req.Execution, req.Session)
	if err != nil {
		return err
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	m.markShown(c, req.Shown)
	return nil
}

// markShown needs c.reading.
func (m *Manager) markShown(c *command, shown api.Shown) {
	c.exitShown = c.exitShown || shown.Exit
	if err := c.saveShown(shown.Offset); err != nil {
		m.log.Warn("saving how far output was shown", "error", err) // a restart would only show some of it again
	}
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
	source, err := c.source(state, textRoom(req.Workspace))
	if err != nil {
		return api.OutputPage{}, err
	}
	defer source.Close()
	if c.isExpired() {
		return api.OutputPage{}, api.Errorf(api.OutputNotFound, "The output was removed, because of its age "+
			"(DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS) or to make room (DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES).")
	}
	page := api.OutputPage{Status: status(state), DiskFull: state.DiskFull}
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
		// The panel counts a chunk's bytes without JSON's escapes, which can double them.
		source, err := c.source(state, 2*api.ChunkBytes)
		if err != nil {
			return api.OutputChunk{}, err
		}
		text, next, err := source.Tail(from)
		source.Close()
		if err != nil || next > from || state.Done || running && exited(state) || ctx.Err() != nil {
			newest := clip.Tail(text.Text, api.ChunkBytes)
			return api.OutputChunk{Text: newest, NextOffset: next, Done: state.Done, Ending: state.Ending}, err
		}
		state, _ = c.await(ctx, func(now wire.State) bool { return now.Written > source.Size || running && exited(now) })
	}
}
