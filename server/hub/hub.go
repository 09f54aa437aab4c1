// Package hub tracks the runners that are attached now, and the tokens that let them attach.
//
// A name has at most one live link. A call to a runner that is offline fails at once.
package hub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
)

const attachTimeout = 10 * time.Second

// Runner is one attachment of a runner. A redial makes a new one.
type Runner struct {
	api.Description
	Name string
	Link *link.Client
	// tokenHash is nil for the built-in runner.
	tokenHash []byte
}

// Hub finds attached runners by name.
type Hub struct {
	queries  *store.Queries
	log      *slog.Logger
	attached chan struct{}

	mu      sync.RWMutex
	runners map[string]*Runner
}

func New(pool *pgxpool.Pool, log *slog.Logger) *Hub {
	return &Hub{queries: store.New(pool), log: log, attached: make(chan struct{}, 1), runners: map[string]*Runner{}}
}

// Attached receives a value after a runner has attached. It is meant for a single receiver.
func (h *Hub) Attached() <-chan struct{} { return h.attached }

// AttachBuiltIn serves Projects from a runner in this process, which needs no token.
func (h *Hub) AttachBuiltIn(ctx context.Context, name string, conn net.Conn) error {
	return h.attach(ctx, name, nil, conn)
}

func (h *Hub) attach(ctx context.Context, name string, tokenHash []byte, conn net.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	client, err := link.NewClient(ctx, conn)
	if err != nil {
		return err
	}
	description, err := link.Call(ctx, client, api.Describe, api.None{})
	if err != nil {
		client.Close()
		return fmt.Errorf("ask runner %s to describe itself: %w", name, err)
	}
	runner := &Runner{Description: description, Name: name, Link: client, tokenHash: tokenHash}
	h.mu.Lock()
	earlier := h.runners[name]
	h.runners[name] = runner
	h.mu.Unlock()
	if earlier != nil {
		earlier.Link.Close()
	}
	h.log.Info("runner attached", "runner", name, "release", description.Release, "isolation", description.Isolation)
	go h.removeOnDisconnect(runner)
	select {
	case h.attached <- struct{}{}:
	default:
	}
	return nil
}

func (h *Hub) removeOnDisconnect(runner *Runner) {
	<-runner.Link.Done()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runners[runner.Name] == runner {
		delete(h.runners, runner.Name)
		h.log.Info("runner detached", "runner", runner.Name, "cause", runner.Link.Err())
	}
}

// Runner gives the attached runner of that name, or runner_offline.
func (h *Hub) Runner(name string) (*Runner, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if runner := h.runners[name]; runner != nil {
		return runner, nil
	}
	return nil, Offline(name)
}

// Runners gives the attached runners in order of name.
func (h *Hub) Runners() []*Runner {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.SortedFunc(maps.Values(h.runners), func(a, b *Runner) int { return strings.Compare(a.Name, b.Name) })
}

// Close ends every link. Attached runners keep their commands and dial again.
func (h *Hub) Close() {
	for _, runner := range h.Runners() {
		runner.Link.Close()
	}
}

// Offline is the error for a runner that is not attached.
func Offline(name string) *api.Error {
	return api.Errorf(api.RunnerOffline, "The runner %q, which serves this Project, is not connected.", name)
}

// DiskFull is the error for a call that failed with link.ErrDiskFull.
func DiskFull(name string) *api.Error {
	return api.Errorf(api.ToolFailed, "A disk that the runner %q writes to is full, or its quota is used up.", name).
		Advise("Ask the user to free space for the runner's state folder and the Project, then repeat the same call.")
}

// Call makes a call that is safe to repeat. A link that breaks under it is runner_offline.
func Call[In, Out any](ctx context.Context, h *Hub, name string, method api.Method[In, Out], in In) (out Out, err error) {
	runner, err := h.Runner(name)
	if err != nil {
		return out, err
	}
	out, err = link.Call(ctx, runner.Link, method, in)
	switch {
	case errors.Is(err, link.ErrDiskFull):
		h.log.Error("a runner's disk is full", "runner", name, "error", err)
		return out, DiskFull(name)
	case !errors.Is(err, link.ErrLost):
		return out, err
	case ctx.Err() != nil:
		return out, fmt.Errorf("runner %s: %w", name, err)
	default:
		h.log.Warn("the link to a runner broke during a call", "runner", name, "error", err)
		return out, Offline(name)
	}
}

// Gather calls ask for all attached runners at once, so that a slow one does not use up the others' time.
func Gather[T any](h *Hub, ask func(*Runner) []T) []T {
	runners := h.Runners()
	answers := make([][]T, len(runners))
	var group sync.WaitGroup
	for i, runner := range runners {
		group.Go(func() { answers[i] = ask(runner) })
	}
	group.Wait()
	return slices.Concat(answers...)
}

// ForEach calls work for all attached runners at once, and joins their errors.
func (h *Hub) ForEach(work func(*Runner) error) error {
	return errors.Join(Gather(h, func(runner *Runner) []error {
		if err := work(runner); err != nil {
			return []error{fmt.Errorf("runner %s: %w", runner.Name, err)}
		}
		return nil
	})...)
}
