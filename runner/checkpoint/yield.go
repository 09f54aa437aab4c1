package checkpoint

import (
	"sync/atomic"
	"time"
)

const (
	// maxYield is the longest that one background checkpoint waits for calls in all, so that a busy runner still gets it.
	maxYield = 3 * time.Second
	// quietAfter is how long after a call the checkpoint goes on: the server is still answering it, or sending the next.
	quietAfter = 20 * time.Millisecond
)

// calls tracks the runner's calls that use a checkout.
type calls struct {
	active atomic.Int64
	// lastEnded is in Unix nanoseconds.
	lastEnded atomic.Int64
}

// Foreground pauses the checkpoints that nobody waits for, until done is called.
func (s *Store) Foreground() (done func()) {
	s.calls.active.Add(1)
	return func() {
		s.calls.lastEnded.Store(time.Now().UnixNano())
		s.calls.active.Add(-1)
	}
}

// yielder returns a function that waits until the runner is quiet or hurry is closed. It is for one goroutine.
func (s *Store) yielder(hurry <-chan struct{}) func() {
	left := s.maxYield
	return func() {
		for left > 0 && (s.calls.active.Load() > 0 || time.Since(time.Unix(0, s.calls.lastEnded.Load())) < quietAfter) {
			began := time.Now()
			select {
			case <-hurry:
				return
			case <-s.ctx.Done():
				return
			case <-time.After(quietAfter):
				left -= time.Since(began)
			}
		}
	}
}
