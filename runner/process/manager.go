// Package process starts commands, each under its own supervisor, and serves their state and output.
//
// Everything about a command is in its folder, so a restarted runner knows all that the last one did.
// A command is live while its supervisor holds the folder's lock; if the supervisor dies, the command is
// recorded as ended. A command's environment and text, apart from its label, never reach the disk.
package process

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/sandbox"
	"devspace/runner/secret"
)

// Options configure a Manager.
type Options struct {
	// Dir holds a folder for each execution, and in it one for each command.
	Dir string
	// Supervisor is the path of devspace-exec.
	Supervisor string
	// Sandbox runs the commands of container mode.
	Sandbox *sandbox.Engine
	// Secrets gives what masks the output for a workspace that has HideSecrets.
	Secrets func(api.Workspace) *secret.Masker
	Log     *slog.Logger
}

// Manager keeps a runner's commands. It is safe for concurrent use.
type Manager struct {
	dir      string
	launcher *launcher
	sandbox  *sandbox.Engine
	secrets  func(api.Workspace) *secret.Masker
	log      *slog.Logger
	store    store
	// firstSweep runs in the background, so that a slow container engine does not delay the runner's start.
	firstSweep sync.WaitGroup

	mu         sync.Mutex
	executions map[string]map[int64]*command
	live       map[*command]struct{}
	ended      map[string]time.Time
	closed     bool
}

// Open finds the commands of earlier runs, adopts those that still run, and removes stray containers.
func Open(options Options) (*Manager, error) {
	dir, err := filepath.Abs(options.Dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("making the folder for commands: %w", err)
	}
	m := &Manager{
		dir: dir, launcher: &launcher{path: options.Supervisor}, sandbox: options.Sandbox, log: options.Log,
		secrets:    options.Secrets,
		store:      store{log: options.Log, sizes: map[*command]int64{}},
		executions: map[string]map[int64]*command{}, live: map[*command]struct{}{}, ended: map[string]time.Time{},
	}
	executions, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("listing earlier commands: %w", err)
	}
	for _, execution := range executions {
		if !execution.IsDir() {
			continue
		}
		sessions, err := os.ReadDir(filepath.Join(dir, execution.Name()))
		if err != nil {
			return nil, fmt.Errorf("listing earlier commands: %w", err)
		}
		m.mu.Lock()
		m.executions[execution.Name()] = map[int64]*command{}
		m.mu.Unlock()
		for _, entry := range sessions {
			if session, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil {
				m.adopt(m.newCommand(api.CommandID{Execution: execution.Name(), Session: session}))
			}
		}
	}
	m.firstSweep.Go(func() {
		panics.Log(m.log, "removing stray containers", func() { m.sandbox.Sweep(context.Background(), m.busy) })
	})
	return m, nil
}

// Live lists the commands that have a live process, oldest first.
func (m *Manager) Live() []api.LiveCommand {
	list := []api.LiveCommand{}
	for _, c := range m.liveCommands() {
		if state, _ := c.current(); state.Started && !state.Done {
			list = append(list, api.LiveCommand{
				CommandID: c.id, Label: state.Label, StartedAt: state.StartedAt, Status: status(state),
			})
		}
	}
	slices.SortFunc(list, func(a, b api.LiveCommand) int { return a.StartedAt.Compare(b.StartedAt) })
	return list
}

// liveCommands gives the live commands of the named executions, or of all if none is named.
func (m *Manager) liveCommands(executions ...string) []*command {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.live)), func(c *command) bool {
		return len(executions) > 0 && !slices.Contains(executions, c.id.Execution)
	})
}

func (m *Manager) find(execution string, session int64) (*command, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.executions[execution][session]; c != nil {
		return c, nil
	}
	return nil, api.Errorf(api.UnknownSession, "This chat has no command with sessionId %d.", session)
}

// register adds a command as live. The caller holds m.mu.
func (m *Manager) register(c *command) {
	if m.executions[c.id.Execution] == nil {
		m.executions[c.id.Execution] = map[int64]*command{}
	}
	m.executions[c.id.Execution][c.id.Session] = c
	m.live[c] = struct{}{}
}
