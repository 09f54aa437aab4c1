package process

import (
	"context"
	"regexp"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/process/wire"
)

const (
	// Output has paused when there is none for this long.
	pauseAfter = 250 * time.Millisecond
	// A silent command is checked for a wait on its input less and less often, down to once in this time.
	slowestProbe = 2 * time.Second
	// After a match, the snapshot waits this long for an exit, because the awaited line is often the last one.
	exitAfterMatch = 200 * time.Millisecond
	// How long a snapshot waits for a fresh count of background processes.
	recountTimeout = 2 * time.Second
)

// A wait is the time that one poll spends before it takes its snapshot.
type wait struct {
	*command
	// seen is the end of the output that the wait has looked at, and searchFrom is where pattern is tried next.
	seen, searchFrom int64
	pattern          *regexp.Regexp
	untilPause       bool
	exitShown        bool
	replay           bool

	// matched and forInput say what ended the wait early.
	matched, forInput bool
}

func (c *command) newWait(req api.PollRequest) (*wait, error) {
	w := &wait{command: c, seen: c.shown.Load(), exitShown: c.exitShown.Load()}
	if req.From != nil {
		w.seen, w.exitShown, w.replay = max(*req.From, 0), false, true
	}
	state, _ := c.current()
	w.searchFrom = w.seen
	w.untilPause = (req.UntilPause || state.TTY || w.exitShown) && !req.IgnorePauses && !state.Stopping
	var err error
	if req.WaitFor != "" {
		w.pattern, err = regexp.Compile("(?m)" + req.WaitFor) // the server has refused a bad one
	}
	return w, err
}

// over reports whether the command has ended as far as this wait is concerned. The first process's exit is enough,
// unless the command is being stopped and will soon be done, or the poll is about its background processes.
func (w *wait) over(state wire.State) bool {
	if state.Done || !exited(state) || state.Stopping || w.exitShown {
		return state.Done
	}
	succeeded := state.Ending.ExitCode != nil && *state.Ending.ExitCode == 0
	return w.pattern == nil || w.matched || !succeeded // `server &` prints the awaited line after its shell has exited
}

// run waits for at most limit, and returns the state for the snapshot.
func (w *wait) run(ctx context.Context, limit time.Duration) wire.State {
	waiting, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w.untilReason(waiting)
	state, _ := w.current()
	if exited(state) && !state.Done {
		recount, cancel := context.WithTimeout(ctx, recountTimeout)
		defer cancel()
		state, _ = w.ask(recount, wire.Request{})
	}
	return state
}

// untilReason returns at the command's end, a match, a pause in its output, a wait on its input, or ctx's end.
func (w *wait) untilReason(ctx context.Context) {
	delay := backoff.Delay{First: pauseAfter, Max: slowestProbe}
	wrote, lastProbe := false, uint64(0)
	for ctx.Err() == nil {
		state := w.awaitFor(ctx, delay.Next(), func(now wire.State) bool { return w.over(now) || now.Written > w.seen })
		switch {
		case w.over(state):
			return
		case state.Written > w.seen:
			w.seen, wrote, lastProbe = state.Written, true, 0
			delay.Reset()
			if w.matched = w.search(ctx, state); w.matched {
				w.awaitFor(ctx, exitAfterMatch, w.over)
				return
			}
			continue
		}
		probe := w.probeInput(ctx, state)
		if w.forInput = probe != 0 && probe == lastProbe; w.forInput {
			return
		}
		firstSighting := probe != 0 && lastProbe == 0
		if firstSighting {
			delay.Reset() // confirm it soon, so that this snapshot can tell
		} else if wrote && w.untilPause {
			return
		}
		lastProbe = probe
	}
}

func (w *wait) awaitFor(ctx context.Context, limit time.Duration, wanted func(wire.State) bool) wire.State {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	state, _ := w.await(ctx, wanted)
	return state
}

// search reports whether the output that is new to this poll matches the pattern.
func (w *wait) search(ctx context.Context, state wire.State) (found bool) {
	if w.pattern == nil {
		return false
	}
	source, err := w.source(state, 0)
	if err != nil {
		return false // the snapshot reports it
	}
	defer source.Close()
	found, w.searchFrom = source.Find(ctx, w.searchFrom, w.pattern)
	return found
}

// probeInput returns wire.Progress.Blocked, or zero if a snapshot has already told of a wait for this input.
func (w *wait) probeInput(ctx context.Context, state wire.State) uint64 {
	told := w.awaitedInput.Load() > int64(state.Revision) && !w.replay
	if told || state.Protocol < wire.ProtocolInput || state.Stopping || ctx.Err() != nil {
		return 0
	}
	if state, err := w.ask(ctx, wire.Request{Probe: true}); err == nil {
		return state.Blocked
	}
	return 0
}
