package sandbox

import (
	"slices"
	"sync"
	"time"

	"devspace/runner/api"
)

const (
	keepBlocked = 24 * time.Hour
	// Each execution keeps its newest, so one that asks for many hosts displaces no other's.
	maxBlocked = 20
)

// blockedHosts remembers what the proxy refused, newest first. A restart forgets it.
type blockedHosts struct {
	mu          sync.Mutex
	byExecution map[string][]api.BlockedHost
	// unannounced holds the executions that were refused a new host since the Owner was last told.
	unannounced map[string]bool
}

func (b *blockedHosts) add(execution string, host api.BlockedHost) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byExecution == nil {
		b.byExecution, b.unannounced = map[string][]api.BlockedHost{}, map[string]bool{}
	}
	host.At = time.Now()
	before := len(b.byExecution[execution])
	others := slices.DeleteFunc(b.byExecution[execution], func(old api.BlockedHost) bool { return old.Host == host.Host })
	if len(others) == before {
		b.unannounced[execution] = true
	}
	b.byExecution[execution] = slices.Insert(others[:min(len(others), maxBlocked-1)], 0, host)
}

func (b *blockedHosts) sweep() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for execution, hosts := range b.byExecution {
		if time.Since(hosts[0].At) > keepBlocked {
			delete(b.byExecution, execution)
			delete(b.unannounced, execution)
		}
	}
}

// BlockedSince returns the hosts that an execution was refused since a time, in order of name.
func (e *Engine) BlockedSince(execution string, since time.Time) []string {
	e.blocked.mu.Lock()
	defer e.blocked.mu.Unlock()
	var hosts []string
	for _, host := range e.blocked.byExecution[execution] {
		if !host.At.Before(since) {
			hosts = append(hosts, host.Host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

// TakeNewlyBlocked reports whether an execution was refused a new host since the last call.
func (e *Engine) TakeNewlyBlocked(execution string) bool {
	e.blocked.mu.Lock()
	defer e.blocked.mu.Unlock()
	defer delete(e.blocked.unannounced, execution)
	return e.blocked.unannounced[execution]
}

// Blocked returns each Project's refused hosts, newest first.
func (e *Engine) Blocked() []api.BlockedHost {
	e.blocked.mu.Lock()
	defer e.blocked.mu.Unlock()
	all := []api.BlockedHost{}
	for _, hosts := range e.blocked.byExecution {
		all = append(all, hosts...)
	}
	slices.SortFunc(all, func(a, b api.BlockedHost) int { return b.At.Compare(a.At) })
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(all, func(host api.BlockedHost) bool {
		key := [2]string{host.Project, host.Host}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}
