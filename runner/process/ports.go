package process

import (
	"context"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

// StartedAt returns when a command started, or the zero time if it is unknown.
func (m *Manager) StartedAt(id api.CommandID) time.Time {
	c, err := m.find(id.Execution, id.Session)
	if err != nil {
		return time.Time{}
	}
	state, _ := c.current()
	return state.StartedAt
}

// Ports returns the ports on which a command in a container listens now.
func (m *Manager) Ports(ctx context.Context, id api.CommandID) []int {
	c, err := m.find(id.Execution, id.Session)
	if err != nil {
		return nil
	}
	state, _ := c.current()
	if !state.Done {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		state, _ = c.ask(ctx, wire.Request{Ports: true}) // without an answer, the last one stands
	}
	if state.Done {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(state.Ports), func(port int) bool { return port < 1 || port > 65535 })
}
