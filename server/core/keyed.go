package core

import (
	"context"
	"sync"

	"devspace/runner/api"
)

// Wakeup is a channel that holds at most one pending signal.
type Wakeup chan struct{}

// NewWakeup makes a Wakeup with no signal pending.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Send signals without blocking, and reports false if a signal was already pending.
func (w Wakeup) Send() bool {
	select {
	case w <- struct{}{}:
		return true
	default:
		return false
	}
}

// channels holds a channel for each key, only while someone uses that key.
type channels struct {
	mu      sync.Mutex
	entries map[string]*sharedChannel
}

type sharedChannel struct {
	channel Wakeup
	users   int
}

func (c *channels) use(key string) (channel Wakeup, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.entries[key]
	if entry == nil {
		if c.entries == nil {
			c.entries = map[string]*sharedChannel{}
		}
		entry = &sharedChannel{channel: NewWakeup()}
		c.entries[key] = entry
	}
	entry.users++
	return entry.channel, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if entry.users--; entry.users == 0 && c.entries[key] == entry {
			delete(c.entries, key)
		}
	}
}

// Locks are mutexes by name. Waiters get a lock in the order they came, because a channel queues its senders.
type Locks struct{ channels }

// Lock waits for the lock of that name. If ctx ends first, it returns project_busy.
func (l *Locks) Lock(ctx context.Context, key string) (unlock func(), err error) {
	held, release := l.use(key)
	select {
	case held <- struct{}{}:
		return func() { <-held; release() }, nil
	case <-ctx.Done():
		release()
		return nil, api.Errorf(api.ProjectBusy, "An earlier call is still at work.").Advise("Repeat the same call.")
	}
}

// TryLock takes the lock of that name only if it is free.
func (l *Locks) TryLock(key string) (unlock func(), ok bool) {
	held, release := l.use(key)
	if !held.Send() {
		release()
		return nil, false
	}
	return func() { <-held; release() }, true
}

// Broadcasts wake everyone who waits on a name.
type Broadcasts struct{ channels }

// Next returns a channel that the next Broadcast for key closes. Call release when done with it.
func (b *Broadcasts) Next(key string) (closed <-chan struct{}, release func()) { return b.use(key) }

// Broadcast wakes everyone who waits on key now.
func (b *Broadcasts) Broadcast(key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if entry := b.entries[key]; entry != nil {
		close(entry.channel)
		delete(b.entries, key)
	}
}
