package panics

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestCatchGivesTheErrorOrThePanicWithItsStack(t *testing.T) {
	if err := Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	err := Catch(func() error { panic("boom") })
	if err == nil || !strings.HasPrefix(err.Error(), "panic: boom\n") || !strings.Contains(err.Error(), t.Name()) {
		t.Errorf("got %v", err)
	}
}

func TestLogWritesOnlyAPanic(t *testing.T) {
	var written strings.Builder
	log := slog.New(slog.NewTextHandler(&written, nil))
	Log(log, "calm", func() {})
	Log(log, "sweeping", func() { panic("boom") })
	got := written.String()
	if strings.Contains(got, "calm") || !strings.Contains(got, `msg=sweeping error="panic: boom`) {
		t.Errorf("got %s", got)
	}
}
