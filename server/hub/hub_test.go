package hub

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"devspace/runner/api"
	"devspace/runner/link"
)

func TestACallThatFailsReportsOrLogsItsRealCause(t *testing.T) {
	fail := api.Method[string, api.None]{Name: "fail"}
	ours, theirs := net.Pipe()
	mux := http.NewServeMux()
	link.Handle(mux, api.Describe, func(context.Context, api.None) (api.Description, error) {
		return api.Description{}, nil
	})
	link.Handle(mux, fail, func(_ context.Context, how string) (api.None, error) {
		switch how {
		case "full":
			return api.None{}, &os.PathError{Op: "write", Path: "/secret/path", Err: syscall.ENOSPC}
		case "hang up":
			_ = theirs.Close()
		}
		return api.None{}, errors.New("a bug")
	})
	go link.Serve(t.Context(), theirs, mux)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	h := New(nil, slog.New(slog.NewTextHandler(log, nil)))
	if err := h.AttachBuiltIn(t.Context(), "laptop", ours); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		how          string
		code         api.Code
		said, logged string
	}{
		{"bug", api.ToolFailed, "a bug", ""},
		{"full", api.ToolFailed, `runner "laptop" writes to is full`, "/secret/path: no space left on device"},
		{"hang up", api.RunnerOffline, "not connected", "the runner did not answer fail"},
	} {
		_, err := Call(t.Context(), h, "laptop", fail, c.how)
		if api.CodeOf(err) != c.code || !strings.Contains(err.Error(), c.said) ||
			strings.Contains(err.Error(), "/secret") {
			t.Errorf("%s: got %v", c.how, err)
		}
		if logged, _ := os.ReadFile(log.Name()); !strings.Contains(string(logged), c.logged) {
			t.Errorf("%s: the log is %s", c.how, logged)
		}
	}
}
