package tunnel

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"devspace/server/config"
)

// fixture runs follow against a mock of cloudflared that gives one answer for each call of poll.
type fixture struct {
	env     config.Env
	live    *config.Live
	answers chan string
	found   chan string
	// connecting makes /ready answer 503.
	connecting atomic.Bool
}

func newFixture(t *testing.T, saved string) *fixture {
	w := &fixture{answers: make(chan string), found: make(chan string, 10)}
	metrics := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ready" {
			if w.connecting.Load() {
				rw.WriteHeader(http.StatusServiceUnavailable)
			}
			return
		}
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
	report := func(status Status, s *config.Settings) { w.found <- statusLine(status, s.Origin()) }
	running.Go(func() { follow(ctx, w.live, report, time.Millisecond) })
	t.Cleanup(func() { cancel(); running.Wait() })
	return w
}

func statusLine(status Status, origin string) string { return fmt.Sprint(status, " at ", origin) }

// setConnecting changes what /ready says. The poll under way may have asked already, so it gets no usable answer.
func (w *fixture) setConnecting(connecting bool) {
	w.connecting.Store(connecting)
	w.answers <- "down"
}

// poll answers twice: the second request shows that the first answer has been acted on.
func (w *fixture) poll(answer string) { w.answers <- answer; w.answers <- answer }

func (w *fixture) want(t *testing.T, origin string, announced ...string) {
	t.Helper()
	other, err := w.env.Load()
	if err != nil || other.Origin() != origin || w.live.Settings().Origin() != origin {
		t.Fatalf("origin = %s, and %s in another process, want %s (%v)",
			w.live.Settings().Origin(), other.Origin(), origin, err)
	}
	if len(w.found) != len(announced) || len(announced) > 0 && <-w.found != announced[0] {
		t.Fatalf("want the announcements %v", announced)
	}
}

const loopback = "http://127.0.0.1:7676"

func TestTheOriginFollowsTheQuickTunnel(t *testing.T) {
	w := newFixture(t, "")
	for _, useless := range []string{"down", `<html>`, `{"hostname": "a.example/x"}`, `{"hostname": "u@a.example"}`} {
		w.poll(useless)
		w.want(t, loopback)
	}
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example", statusLine(Up, "https://one.example"))
	w.poll("down")
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example")
	w.poll(`{"hostname": "two.example"}`)
	w.want(t, "https://two.example", statusLine(Up, "https://two.example"))
	for range 29 {
		w.answers <- "down"
	}
	w.poll(`{"hostname": "two.example"}`)
	w.want(t, "https://two.example") // never given up, or it would be announced again
	for range 30 + 1 {
		w.answers <- "down"
	}
	w.want(t, loopback, statusLine(Absent, loopback))
}

func TestANameIsUsedOnlyOnceTheTunnelIsConnected(t *testing.T) {
	const one = `{"hostname": "one.example"}`
	w := newFixture(t, "https://earlier.example")
	w.setConnecting(true)
	w.poll(one)
	w.want(t, loopback)
	for range pollsBeforeWarning {
		w.poll(one)
	}
	w.want(t, loopback, statusLine(NotConnected, loopback))
	w.setConnecting(false)
	w.poll(one)
	w.want(t, "https://one.example", statusLine(Up, "https://one.example"))

	// A lost connection is reported, but its grants stay valid.
	w.setConnecting(true)
	for range pollsBeforeWarning {
		w.poll(one)
	}
	w.want(t, "https://one.example", statusLine(NotConnected, "https://one.example"))
}

func TestANamedTunnelNeedsAPublicURL(t *testing.T) {
	const named = `{"hostname": ""}`
	w := newFixture(t, "")
	w.poll(named)
	w.want(t, loopback, statusLine(NeedsPublicURL, loopback))
	w.setPublicURL(t, "https://mine.example")
	w.poll(named)
	w.want(t, "https://mine.example", statusLine(Up, "https://mine.example"))
	// With a public URL, the tunnel may be one that is not cloudflared.
	for range pollsBeforeWarning + 1 {
		w.answers <- "down"
	}
	w.want(t, "https://mine.example")
}

func (w *fixture) setPublicURL(t *testing.T, origin string) {
	t.Helper()
	w.poll("down") // so that no earlier answer is still being acted on
	if err := w.env.Update(config.Change{Values: map[string][]string{"publicBaseUrl": {origin}}}); err != nil {
		t.Fatal(err)
	}
}

func TestARestartKeepsTheOriginAndAPublicURLWins(t *testing.T) {
	w := newFixture(t, "https://one.example")
	w.want(t, "https://one.example")
	w.poll(`{"hostname": "one.example"}`)
	w.want(t, "https://one.example", statusLine(Up, "https://one.example"))
	w.setPublicURL(t, "https://mine.example")
	w.poll(`{"hostname": "two.example"}`)
	w.want(t, "https://mine.example")
}

func TestDiagnoseWaitsForASlowCloudflared(t *testing.T) {
	t.Parallel()
	metrics := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/ready" {
			time.Sleep(1100 * time.Millisecond)
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer metrics.Close()
	if findings := Diagnose(t.Context(), &config.Settings{TunnelMetricsURL: metrics.URL}); len(findings) != 1 {
		t.Errorf("the missing connection should be named: %v", findings)
	}
}
