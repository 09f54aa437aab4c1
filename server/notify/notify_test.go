package notify

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devspace/runner/api"
)

// lines is a log that a test can wait for.
type lines chan string

func (l lines) Write(line []byte) (int, error) { l <- string(line); return len(line), nil }

func notifierFor(t *testing.T, handle http.HandlerFunc) (*Notifier, *httptest.Server, lines) {
	endpoint, log := httptest.NewServer(handle), make(lines, 2*maxPosts)
	t.Cleanup(endpoint.Close)
	address := strings.Replace(endpoint.URL, "://", "://me:private-word@", 1) + "/private-topic"
	return New(func() string { return address }, slog.New(slog.NewTextHandler(log, nil))), endpoint, log
}

func TestAnEndingIsPostedWithItsProjectOutcomeAndDuration(t *testing.T) {
	posted := make(chan string)
	n, _, _ := notifierFor(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, _, _ := r.BasicAuth()
		posted <- fmt.Sprintf("%s %s %s|%s|%s", r.Method, r.URL.Path, user, r.Header.Get("Title"), body)
	})
	for want, ending := range map[string]api.Ending{
		"finished|магазин: the command succeeded after 2m5s.":   {ExitCode: new(0), DurationMs: new(int64(125_400))},
		"failed|магазин: the command exited with code 2.":       {ExitCode: new(2)},
		"failed|магазин: the command timed out.":                {Signal: "SIGTERM", TimedOut: true},
		"was stopped|магазин: the command was ended by SIGINT.": {Signal: "SIGINT"},
	} {
		n.CommandEnded("/home/someone/магазин", ending)
		if got := <-posted; got != "POST /private-topic me|DevSpace: a command "+want {
			t.Errorf("got %s", got)
		}
	}
}

func TestSubscribersNeedNoURLAndHearOfAWaitOnce(t *testing.T) {
	n := New(func() string { return "" }, nil)
	events := n.Subscribe(t.Context())
	for range 3 {
		n.ApprovalWaits()
		n.HostBlocked("/code/a")
		n.HostBlocked("/code/b")
	}
	if len(events) != 3 {
		t.Errorf("got %d events", len(events))
	}
}

func TestADeadEndpointBlocksNobodyAndIsNotLogged(t *testing.T) {
	answer := make(chan struct{})
	n, endpoint, log := notifierFor(t, func(w http.ResponseWriter, _ *http.Request) {
		<-answer
		w.WriteHeader(http.StatusForbidden)
	})
	expect := func(cause string) {
		t.Helper()
		if line := <-log; !strings.Contains(line, cause) || strings.Contains(line, "private") {
			t.Fatalf("logged %s", line)
		}
	}
	n.Subscribe(t.Context()) // and never read
	for range maxPosts + 1 {
		n.CommandEnded("/code/a", api.Ending{})
	}
	expect("dropped a notification")
	close(answer)
	for range maxPosts {
		expect("status 403")
	}
	endpoint.Close()
	n.ApprovalWaits()
	expect("could not send")
}
