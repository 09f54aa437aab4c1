package process

import (
	"cmp"
	"context"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/process/output"
	"devspace/runner/process/wire"
)

const (
	// An answer's fields other than its text or matches take less than this as JSON.
	fieldsBytes = 640
	// Text always gets at least this much room, so that every page makes progress.
	minTextBytes = 1024
)

// sourceFor opens a command's output as a model may see it. A maxBytes of zero asks for as much as an answer holds.
func (m *Manager) sourceFor(ws api.Workspace, c *command, state wire.State, maxBytes int) (output.Source, error) {
	room := max(ws.Room()-fieldsBytes, minTextBytes)
	source, err := c.source(state, min(room, cmp.Or(maxBytes, room)))
	if ws.HideSecrets {
		source.Secrets = m.secrets(ws)
	}
	return source, err
}

// Poll waits for a command to exit, and gives its output since the last snapshot.
func (m *Manager) Poll(ctx context.Context, req api.PollRequest) (api.PollAnswer, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.PollAnswer{}, err
	}
	w, err := c.newWait(req)
	if err != nil {
		return api.PollAnswer{}, err
	}
	state := w.run(ctx, req.Wait)

	c.reading.Lock()
	defer c.reading.Unlock()
	source, err := m.sourceFor(req.Workspace, c, state, req.MaxBytes)
	if err != nil {
		return api.PollAnswer{}, err
	}
	defer source.Close()
	from := c.shown.Load()
	if req.From != nil {
		from = max(*req.From, 0)
	}
	text, next, err := source.Since(from)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return api.PollAnswer{}, err
	}
	text.Offset = &from
	answer := api.PollAnswer{Snapshot: api.Snapshot{
		Status: status(state), Output: text, InputRevision: state.Revision, BackgroundProcesses: state.Background,
		DiskFull: state.DiskFull && text.DroppedBytes > 0, WaitingForInput: w.forInput, Matched: w.matched,
	}}
	if exited(state) {
		answer.Ending = *state.Ending
	}
	// Exit only affects how later polls wait. They do not wait for a command that is done, so it is left out then.
	shown := api.Shown{Offset: min(next, source.Size), Exit: exited(state) && !state.Done}
	if w.forInput {
		shown.AwaitedInput = state.Revision + 1
	}
	if !req.WillConfirm {
		m.markShown(c, shown)
	} else if shown.Offset > c.shown.Load() || shown.Exit && !c.exitShown.Load() || w.forInput {
		answer.Confirm = &shown
	}
	return answer, nil
}

// Confirm records that a snapshot has reached the server, so that the next one starts after it.
func (m *Manager) Confirm(_ context.Context, req api.ConfirmRequest) error {
	c, err := m.find(req.Execution, req.Session)
	if err != nil {
		return err
	}
	c.reading.Lock()
	defer c.reading.Unlock()
	m.markShown(c, req.Shown)
	return nil
}

// markShown records what a snapshot showed. The caller holds c.reading.
func (m *Manager) markShown(c *command, shown api.Shown) {
	c.exitShown.CompareAndSwap(false, shown.Exit)
	c.awaitedInput.Store(max(c.awaitedInput.Load(), int64(shown.AwaitedInput)))
	if err := c.saveShown(shown.Offset); err != nil {
		m.log.Warn("saving how far output was shown", "error", err) // a restart would only show some of it again
	}
}

// Read gives stored output without waiting. It does not change where the next snapshot starts.
func (m *Manager) Read(ctx context.Context, req api.OutputRequest) (api.OutputPage, error) {
	c, err := m.find(req.Workspace.Execution, req.Session)
	if err != nil {
		return api.OutputPage{}, api.Errorf(api.OutputNotFound, "This chat has no such output.")
	}
	if req.Offset < 0 {
		return api.OutputPage{}, api.Errorf(api.InvalidInput, "The offset cannot be negative.")
	}
	state, _ := c.current()
	source, err := m.sourceFor(req.Workspace, c, state, req.MaxBytes)
	if err != nil {
		return api.OutputPage{}, err
	}
	defer source.Close()
	if c.expired.Load() {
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
	if exited(state) {
		return *state.Ending, nil
	}
	return api.Ending{}, cmp.Or[error](err,
		api.Errorf(api.UnknownSession, "The command with sessionId %d never started.", id.Session))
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
		// Room counts JSON's escapes and ChunkBytes does not, so read with twice the room and cut afterwards.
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
