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
	// Output that no snapshot has shown yet is not dropped for room until it is this old.
	unseenGrace = time.Minute
	// No Start arrives later than this after its execution has ended.
	endedMemory = time.Hour
)

// Sweep applies the limits on retention and storage, removes idle and stray
// containers, and says which executions are still held.
func (m *Manager) Sweep(ctx context.Context, limits api.Limits) (api.Holdings, error) {
	m.store.sweep(limits)
	m.sandbox.Sweep(ctx, m.busy)
	m.mu.Lock()
	maps.DeleteFunc(m.ended, func(_ string, at time.Time) bool { return time.Since(at) > endedMemory })
	executions := slices.Sorted(maps.Keys(m.executions))
	m.mu.Unlock()
	return api.Holdings{
		Executions: executions,
		Busy:       slices.DeleteFunc(slices.Clone(executions), func(execution string) bool { return !m.busy(execution) }),
	}, nil
}

func (m *Manager) busy(execution string) bool { return len(m.liveCommands(execution)) > 0 }

// A store keeps the output of all commands within a limit.
type store struct {
	log *slog.Logger

	mu sync.Mutex
	// sizes are upper bounds, for the commands that have output.
	sizes map[*command]int64
	total int64
	// limit is the last that a call brought, and zero before the first.
	limit int64
}

func (s *store) account(c *command, state wire.State) {
	if state.Written == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(c, min(state.Written, state.OutputLimit))
	s.makeRoom(s.limit)
}

func (s *store) forget(c *command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(c, 0)
}

func (s *store) admit(limit int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = limit
	if s.makeRoom(limit); s.total > limit {
		return api.Errorf(api.ProcessCapacity, "The output of running commands fills the store of %d bytes (DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES).", limit).
			With("limit", limit)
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
	s.makeRoom(s.limit)
}

// makeRoom drops finished output, oldest first, and then the middle of the rest.
func (s *store) makeRoom(limit int64) {
	if limit == 0 || s.total <= limit {
		return
	}
	var finished, rest []*command
	doneAt := map[*command]time.Time{}
	for c := range s.sizes {
		if state, _ := c.current(); state.Done && (c.shownOffset() >= state.Written || time.Since(state.DoneAt) > unseenGrace) {
			finished, doneAt[c] = append(finished, c), state.DoneAt
		} else {
			rest = append(rest, c)
		}
	}
	slices.SortFunc(finished, func(a, b *command) int { return doneAt[a].Compare(doneAt[b]) })
	for _, c := range finished {
		if s.total > limit {
			s.drop(c)
		}
	}
	slices.SortFunc(rest, func(a, b *command) int { return int(s.sizes[b] - s.sizes[a]) })
	for _, c := range rest {
		if s.total <= limit {
			return
		}
		if kept, err := spool.Shed(c.folder); err == nil {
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
