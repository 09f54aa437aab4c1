package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestTheOwnerHearsOfAnApprovalAndOfACommandThatOutlivedItsCall(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 10)
	phone := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer phone.Close()
	expect := func(start string) {
		t.Helper()
		select {
		case got := <-posts:
			if !strings.HasPrefix(got, start) {
				t.Fatalf("got %q, want %q", got, start)
			}
		case <-time.After(time.Minute):
			t.Fatalf("%q was not posted", start)
		}
	}
	s := startServer(t, "DEVSPACE_NOTIFY_URL="+phone.URL+"/topic")
	c := s.openAlpha()
	expect("An app asks for access.")
	c.ok("exec_command", args{"operationId": newID(), "command": "exit 1", "waitMs": 40_000})
	long := c.ok("exec_command", args{"operationId": newID(), "command": untilGo + "; exit 2", "waitMs": 0})
	s.alpha.write("go", "")
	c.finish(long)
	expect("alpha: the command exited with code 2 after ")
	c.ok("exec_command", args{"operationId": newID(), "command": "sleep 1; exit 3", "waitMs": 0})
	expect("alpha: the command exited with code 3 after ")
}
