package sandbox

import (
	"log/slog"
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestAPanicInTheEnginesClientFailsOnlyItsCall(t *testing.T) {
	broken := &daemon{} // every call on its nil client panics
	if _, err := broken.attach(t.Context(), "exec"); err == nil || !strings.HasPrefix(err.Error(), "panic: ") {
		t.Errorf("attach gave %v", err)
	}
	var logged strings.Builder
	err := newPulls().await(broken, "example.invalid/image", slog.New(slog.NewTextHandler(&logged, nil)))
	if api.CodeOf(err) != api.SandboxUnavailable || !strings.Contains(logged.String(), "panic: ") {
		t.Errorf("a pull gave %v, and logged %q", err, &logged)
	}
}
