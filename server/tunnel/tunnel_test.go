package tunnel

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"devspace/server/config"
)

// world runs follow against a mock of cloudflared that gives one answer for each call of poll.
type world struct {
	env     config.Env
	live    *config.Live
	answers chan string
	found   chan string
}

func newWorld(t *testing.T, saved string) *world {
	w := &world{answers: make(chan string), found: make(chan string, 10)}
	metrics := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		select {
		case answer := <-w.answers:
			if answer == "down" || r.URL.Path != "/quicktunnel" {
				rw.WriteHeader(http.StatusBadGateway)
			}
			_, _ = io.WriteString(rw, answer)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(metrics.Close)
	w.env = config.Vars(map[string]string{"HOME": t.TempDir(), "DEVSPACE_TUNNEL_METRICS_URL": metrics.URL})
	var err error
	if w.live, err = w.env.OpenSettings(io.Discard); err != nil {
		t.Fatal(err)
	}
	if err := w.live.SetTunnelOrigin(saved); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { follow(ctx, w.live, func(s *config.Settings) { w.found <- s.Resource() }, time.Millisecond) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return w
}

// poll answers twice: the second request shows that the first answer has been acted on.
func (w *world) poll(answer string) { w.answers <- answer; w.answers <- answer }

func (w *world) want(t *testing.T, origin string, announced ...string) {
	t.Helper()
	other, err := w.env.Load()
	if err != nil || other.Origin() != origin || w.live.Settings().Origin() != origin {
		t.Fatalf("origin = %s, and %s in another process, want %s (%v)", w.live.Settings().Origin(), other.Origin(), origin, err)
	}
	if len(w.found) != len(announced) || len(announced) > 0 && <-w.found != announced[0] {
		t.Fatalf("want the announcements %v", announced)
	}
}

const loopback = "http://127.0.0.1:7676"

func TestTheOriginFollowsTheQuickTunnel(t *testing.T) {
	w := newWorld(t, "")
	for _, useless := range []string{"down", `{"hostname": ""}`, `<html>`, `{"hostname": "a.example/x"}`, `{"hostname": "u@a.example"}`} {
		w.poll(useless)
		w.want(t, loopback)
	}
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example", "https://one.example/mcp")
	w.poll("down")
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example")
	w.poll(`{"hostname": "two.example"}`)
	w.want(t, "https://two.example", "https://two.example/mcp")
	for range 29 {
		w.answers <- "down"
	}
	w.poll(`{"hostname": "two.example"}`)
	w.want(t, "https://two.example") // never given up, or it would be announced again
	for range 30 + 1 {
		w.answers <- "down"
	}
	w.want(t, loopback)
}

func TestARestartKeepsTheOriginAndAPublicURLWins(t *testing.T) {
	w := newWorld(t, "https://one.example")
	w.want(t, "https://one.example")
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example", "https://one.example/mcp")
	if err := w.env.Update(config.Change{Values: map[string][]string{"publicBaseUrl": {"https://mine.example"}}}); err != nil {
		t.Fatal(err)
	}
	w.want(t, "https://mine.example")
}
