package runner

import (
	"context"
	"sync"

	"devspace/runner/api"
	"devspace/runner/api/paths"
)

// folderLocks locks a folder together with those above and below it, since Projects can be nested.
type folderLocks struct {
	mu sync.Mutex
	// held has a channel for each locked folder, which is closed on unlock.
	held map[string]chan struct{}
}

func (l *folderLocks) lock(ctx context.Context, folder string) (unlock func(), err error) {
	for {
		released, taken := l.tryLock(folder)
		if taken {
			return func() {
				l.mu.Lock()
				defer l.mu.Unlock()
				delete(l.held, folder)
				close(released)
			}, nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, api.Errorf(api.ProjectBusy, "Another change to the Project is taking long.")
		}
	}
}

// tryLock locks folder, or returns the channel of the lock that conflicts with it.
func (l *folderLocks) tryLock(folder string) (released chan struct{}, taken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for other, released := range l.held {
		if paths.Within(folder, other) || paths.Within(other, folder) {
			return released, false
		}
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[folder] = make(chan struct{})
	return l.held[folder], true
}
