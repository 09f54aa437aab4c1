package project

import (
	"context"
	"sync"

	"devspace/runner/api"
)

// keyed holds a value for each key, only while someone uses that key.
type keyed[T any] struct {
	mu      sync.Mutex
	entries map[string]*keyedEntry[T]
}

type keyedEntry[T any] struct {
	value T
	users int
}

func (k *keyed[T]) use(key string, create func() T) (value T, release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	entry := k.entries[key]
	if entry == nil {
		if k.entries == nil {
			k.entries = map[string]*keyedEntry[T]{}
		}
		entry = &keyedEntry[T]{value: create()}
		k.entries[key] = entry
	}
	entry.users++
	return entry.value, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if entry.users--; entry.users == 0 && k.entries[key] == entry {
			delete(k.entries, key)
		}
	}
}

func newSlot() chan struct{} { return make(chan struct{}, 1) }

// keyedLocks are mutexes by name. Waiters go in the order they came, as a channel serves its senders.
type keyedLocks struct{ keyed[chan struct{}] }

func (l *keyedLocks) lock(ctx context.Context, key string) (unlock func(), err error) {
	slot, release := l.use(key, newSlot)
	select {
	case slot <- struct{}{}:
		return func() { <-slot; release() }, nil
	case <-ctx.Done():
		release()
		return nil, api.Errorf(api.ProjectBusy, "An earlier call is still at work.").Advise("Repeat the same call.")
	}
}

func (l *keyedLocks) tryLock(key string) (unlock func(), ok bool) {
	slot, release := l.use(key, newSlot)
	select {
	case slot <- struct{}{}:
		return func() { <-slot; release() }, true
	default:
		release()
		return nil, false
	}
}

// keyedSignals wake all who wait on a name.
type keyedSignals struct{ keyed[chan struct{}] }

// next gives a channel that the next signal closes.
func (s *keyedSignals) next(key string) (signalled <-chan struct{}, release func()) {
	return s.use(key, newSlot)
}

func (s *keyedSignals) signal(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := s.entries[key]; entry != nil {
		close(entry.value)
		delete(s.entries, key)
	}
}
