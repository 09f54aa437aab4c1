package server

import (
	"bufio"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener in memory, so that its deadlines follow synctest's clock.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

// dialEdge connects to a server whose every call takes callTime. The channel is closed when the server hangs up.
func dialEdge(t *testing.T, callTime time.Duration) (net.Conn, <-chan struct{}) {
	server := newHTTPServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := io.Copy(io.Discard, r.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
		select {
		case <-time.After(callTime):
		case <-r.Context().Done():
			w.WriteHeader(http.StatusGatewayTimeout)
		}
	}), slog.New(slog.DiscardHandler))
	hungUp := make(chan struct{})
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(hungUp)
		}
	}
	client, theirs := net.Pipe()
	listener := make(pipes, 1)
	listener <- theirs
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return client, hungUp
}

// trickle sends a byte each second.
func trickle(conn net.Conn, text string) {
	for i := range len(text) {
		time.Sleep(time.Second)
		if _, err := io.WriteString(conn, text[i:i+1]); err != nil {
			return
		}
	}
}

const (
	requestStart = "POST /mcp HTTP/1.1\r\nHost: localhost\r\n"
	wholeRequest = requestStart + "\r\n"
)

func TestSlowClientsAreHungUpOn(t *testing.T) {
	for name, c := range map[string]struct {
		sent, trickled string
		reads          bool
		after          time.Duration
	}{
		"silent":       {after: 10 * time.Second},
		"slow headers": {sent: requestStart, trickled: strings.Repeat("A: b\r\n", 50), reads: true, after: 10 * time.Second},
		"slow body": {sent: requestStart + "Content-Length: 300\r\n\r\n", trickled: strings.Repeat(" ", 300),
			reads: true, after: time.Minute},
		"does not read":  {sent: wholeRequest, after: 2 * time.Minute},
		"idle afterward": {sent: wholeRequest, reads: true, after: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, hungUp := dialEdge(t, 0)
				began := time.Now()
				if c.reads {
					go func() { _, _ = io.Copy(io.Discard, client) }()
				}
				_, _ = io.WriteString(client, c.sent)
				trickle(client, c.trickled)
				select {
				case <-hungUp:
				case <-time.After(time.Hour):
				}
				if held := time.Since(began); held < c.after || held > c.after+2*time.Second {
					t.Errorf("the connection was held for %s, not %s", held, c.after)
				}
			})
		})
	}
}

func TestTheLongestCallIsAnsweredAfterASlowUpload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, _ := dialEdge(t, 45*time.Second)
		_, _ = io.WriteString(client, requestStart+"Content-Length: 59\r\n\r\n")
		trickle(client, strings.Repeat(" ", 59))
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Error(response.Status)
		}
	})
}
