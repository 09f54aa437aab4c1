package project

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"devspace/runner/api/backoff"
)

const (
	jobTimeout = 2 * time.Minute
	retryAfter = time.Second
	lastRetry  = time.Minute
)

// errNotYet has a job tried again, with no warning in the log.
var errNotYet = errors.New("a call is still at work")

// crew gives each named job a goroutine of its own, so that one that hangs delays no other.
type crew struct {
	log     *slog.Logger
	wakes   sync.Map
	working sync.WaitGroup
}

// ask has a job run soon, or once more if it is running, and again until it succeeds or ctx ends.
// A name keeps the job that it was first given.
func (c *crew) ask(ctx context.Context, name string, job func(context.Context) error) {
	stored, known := c.wakes.LoadOrStore(name, newSlot())
	wake := stored.(chan struct{})
	if known {
		ring(wake)
		return
	}
	c.working.Go(func() {
		delay := backoff.Delay{First: retryAfter, Max: lastRetry}
		for ctx.Err() == nil {
			timed, cancel := context.WithTimeout(ctx, jobTimeout)
			err := job(timed)
			cancel()
			var retry <-chan time.Time
			if err == nil {
				delay.Reset()
			} else {
				retry = time.After(delay.Next())
			}
			if err != nil && !errors.Is(err, errNotYet) && ctx.Err() == nil {
				c.log.Warn("the sweeper will try again", "job", name, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-wake:
			case <-retry:
			}
		}
	})
}

// ring wakes a slot's receiver, unless it is about to wake anyway.
func ring(slot chan struct{}) {
	select {
	case slot <- struct{}{}:
	default:
	}
}
