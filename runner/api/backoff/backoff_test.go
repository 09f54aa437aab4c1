package backoff

import (
	"testing"
	"time"
)

func TestDelayDoublesUpToMaxAndStartsOverAfterReset(t *testing.T) {
	delay := Delay{First: time.Second, Max: 5 * time.Second}
	for range 2 {
		for i, seconds := range []time.Duration{1, 2, 4, 5, 5} {
			if got := delay.Next(); got != seconds*time.Second {
				t.Fatalf("wait %d is %v, want %v", i, got, seconds*time.Second)
			}
		}
		delay.Reset()
	}
}
