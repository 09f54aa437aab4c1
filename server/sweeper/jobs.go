package sweeper

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"devspace/runner/api/backoff"
	"devspace/server/core"
)

const (
	jobTimeout   = 2 * time.Minute
	firstRetry   = time.Second
	longestRetry = time.Minute
)

// errTryLater makes a job run again later, with no warning in the log.
var errTryLater = errors.New("a call is still at work")

// jobRunner gives each named job a goroutine of its own, so that one that hangs delays no other.
type jobRunner struct {
	log     *slog.Logger
	wakeups sync.Map
	running sync.WaitGroup
}

// trigger runs a job soon, or once more if it is running now. A job that fails is retried until ctx ends.
// Later calls with the same name reuse the first call's job.
func (r *jobRunner) trigger(ctx context.Context, name string, job func(context.Context) error) {
	stored, known := r.wakeups.LoadOrStore(name, core.NewWakeup())
	wake := stored.(core.Wakeup)
	if known {
		wake.Send()
		return
	}
	r.running.Go(func() {
		delay := backoff.Delay{First: firstRetry, Max: longestRetry}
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
			if err != nil && !errors.Is(err, errTryLater) && ctx.Err() == nil {
				r.log.Warn("the sweeper will try again", "job", name, "error", err)
			}
			select {
			case <-ctx.Done():
			case <-wake:
			case <-retry:
			}
		}
	})
}
