// Package locks has mutexes by name, for folders and for attempts.
package locks

import (
	"context"
	"errors"
	"sync"

	"devspace/runner/api"
	"devspace/runner/api/paths"
)

// Set locks a name. A path is locked together with those above and below it, since Projects can be nested.
type Set struct {
	mu sync.Mutex
	// held has a channel for each locked name, which is closed on unlock.
	held map[string]chan struct{}
}

// Lock waits for its turn. If ctx ends first, it returns project_busy.
func (l *Set) Lock(ctx context.Context, name string) (unlock func(), err error) {
	for {
		released, taken := l.tryLock(name)
		if taken {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, name)
				close(released)
			}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, errors.Join(api.Errorf(api.ProjectBusy, "Another change to the Project is taking long."), ctx.Err())
		}
	}
}

// tryLock locks name, or returns the channel of the lock that conflicts with it.
func (l *Set) tryLock(name string) (released chan struct{}, taken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, released := range l.held {
		if paths.Within(name, other) || paths.Within(other, name) {
			return released, false
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[name] = make(chan struct{})
	return l.held[name], true
}
