package backoff

import (
	"context"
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

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if !Sleep(ctx, 0) {
		t.Error("Sleep gave false with a live context")
	}
	if cancel(); Sleep(ctx, time.Hour) {
		t.Error("Sleep gave true with a cancelled context")
	}
}
