package process

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

const (
	// A finished command's output that no snapshot has shown is kept at least this long, even when space is short.
	keepUnshown = time.Minute
	// An ended execution is remembered this long, in order to refuse a Start that was delayed on its way.
	rememberEnded = time.Hour
)

// Sweep applies the limits on retention and storage, removes idle and stray
// containers, and lists the executions that still have a folder here.
func (m *Manager) Sweep(ctx context.Context, limits api.Limits) (api.Holdings, error) {
	m.store.sweep(limits)
	m.sandbox.Sweep(ctx, m.busy)
	m.mu.Lock()
	maps.DeleteFunc(m.ended, func(_ string, at time.Time) bool { return time.Since(at) > rememberEnded })
	executions := slices.Sorted(maps.Keys(m.executions))
	m.mu.Unlock()
	busy := slices.DeleteFunc(slices.Clone(executions), func(execution string) bool { return !m.busy(execution) })
	return api.Holdings{Executions: executions, Busy: busy}, nil
}

func (m *Manager) busy(execution string) bool { return len(m.liveCommands(execution)) > 0 }

// A store keeps the output of all commands within a limit.
type store struct {
	log *slog.Logger

	mu sync.Mutex
	// sizes are upper bounds, for the commands that have output.
	sizes map[*command]int64
	total int64
	// limit comes from the server with each Start and Sweep. It is zero until then.
	limit int64
}

func (s *store) updateSize(c *command, state wire.State) {
	if state.Written == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(c, min(state.Written, state.OutputLimit))
	s.makeRoom()
}

func (s *store) forget(c *command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(c, 0)
}

func (s *store) checkRoom(limit int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = limit
	if s.makeRoom(); s.total > limit {
		return api.Errorf(api.ProcessCapacity, "The output of running commands fills the store of %d bytes "+
			"(DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES).", limit).With("limit", limit)
	}
	return nil
}

func (s *store) sweep(limits api.Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.sizes {
		if state, _ := c.current(); state.Done && time.Since(state.DoneAt) > limits.OutputTTL {
			s.drop(c)
		}
	}
	s.limit = limits.StorageBytes
	s.makeRoom()
}

// makeRoom drops the output of finished commands, oldest first, and then the middle of the others', largest first.
func (s *store) makeRoom() {
	if s.limit == 0 || s.total <= s.limit {
		return
	}
	var finished, others []*command
	doneAt := map[*command]time.Time{}
	for c := range s.sizes {
		state, _ := c.current()
		if state.Done && (c.shown.Load() >= state.Written || time.Since(state.DoneAt) > keepUnshown) {
			finished, doneAt[c] = append(finished, c), state.DoneAt
		} else {
			others = append(others, c)
		}
	}
	slices.SortFunc(finished, func(a, b *command) int { return doneAt[a].Compare(doneAt[b]) })
	for _, c := range finished {
		if s.total > s.limit {
			s.drop(c)
		}
	}
	slices.SortFunc(others, func(a, b *command) int { return int(s.sizes[b] - s.sizes[a]) })
	for _, c := range others {
		if s.total <= s.limit {
			return
		}
		if kept, err := spool.DropMiddle(c.folder); err == nil {
			s.resize(c, kept)
		}
	}
}

func (s *store) drop(c *command) {
	if err := c.expire(); err != nil {
		s.log.Warn("removing a command's output", "error", err)
	}
	s.resize(c, 0)
}

func (s *store) resize(c *command, size int64) {
	s.total += size - s.sizes[c]
	if s.sizes[c] = size; size == 0 {
		delete(s.sizes, c)
	}
}
