// Package backoff spaces out the attempts of a retry loop.
package backoff

import (
	"context"
	"time"
)

// Delay yields waits that start at First and double until they reach Max.
type Delay struct {
	First, Max time.Duration
	last       time.Duration
}

// Next returns how long to wait before the next attempt.
func (d *Delay) Next() time.Duration {
	d.last = min(max(d.First, 2*d.last), d.Max)
	return d.last
}

// Reset makes the next wait First again. Call it after a success.
func (d *Delay) Reset() { d.last = 0 }

// Sleep waits for d or until ctx ends, and reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
