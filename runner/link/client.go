// Package link carries api calls from a server to a runner: JSON over
// unencrypted HTTP/2 over one connection, which the runner dials.
//
// A link holds no state but the calls in flight. When it breaks they fail with
// ErrLost, and whether one took effect is for the runner's journal to say.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"devspace/runner/api"
)

// ErrLost marks a call that got no answer.
var ErrLost = errors.New("the runner did not answer")

// statusRefused carries an api.Error. Any other failure's body is text for the log.
const statusRefused = http.StatusUnprocessableEntity

// maxBodyBytes is above the largest honest message: eight images, or a patch in which every byte is escaped.
const maxBodyBytes = 64 << 20

func http2Only() (*http.Protocols, *http.HTTP2Config) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	// Pings notice a laptop that went to sleep, which closes no socket.
	return &protocols, &http.HTTP2Config{MaxConcurrentStreams: 4096, SendPingTimeout: 15 * time.Second, PingTimeout: 15 * time.Second}
}

// Client is the server's end of a link.
type Client struct {
	conn *http.ClientConn
	done <-chan struct{}
}

// NewClient takes over a connection to a runner.
func NewClient(ctx context.Context, conn net.Conn) (*Client, error) {
	watched := watch(conn)
	transport := &http.Transport{
		DialContext:        func(context.Context, string, string) (net.Conn, error) { return watched, nil },
		DisableCompression: true,
	}
	transport.Protocols, transport.HTTP2 = http2Only()
	clientConn, err := transport.NewClientConn(ctx, "http", "runner:80")
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("start HTTP/2 on the runner link: %w", err)
	}
	return &Client{conn: clientConn, done: watched.closed}, nil
}

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.done }

// Close ends the link and fails the calls in flight.
func (c *Client) Close() { _ = c.conn.Close() }

// Call makes one call. Its error is the runner's *api.Error, or wraps ErrLost, or is internal.
func Call[In, Out any](ctx context.Context, c *Client, method api.Method[In, Out], in In) (Out, error) {
	var out Out
	status, body, err := c.post(ctx, method.Name, in)
	if err != nil {
		return out, fmt.Errorf("%w %s: %w", ErrLost, method.Name, err)
	}
	switch status {
	case http.StatusOK:
		return out, json.Unmarshal(body, &out)
	case statusRefused:
		refusal := new(api.Error)
		if err := json.Unmarshal(body, refusal); err != nil {
			return out, err
		}
		return out, refusal
	default:
		return out, fmt.Errorf("the runner failed %s: %s", method.Name, bytes.TrimSpace(body))
	}
}

func (c *Client) post(ctx context.Context, name string, in any) (int, []byte, error) {
	encoded, err := json.Marshal(in)
	if err != nil {
		return 0, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://runner/"+name, bytes.NewReader(encoded))
	if err != nil {
		return 0, nil, err
	}
	response, err := c.conn.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err := readBody(response.Body, response.ContentLength)
	return response.StatusCode, body, err
}

// readBody reads a message, whose length both ends always state.
func readBody(body io.Reader, length int64) ([]byte, error) {
	if length < 0 || length > maxBodyBytes {
		return nil, fmt.Errorf("a message of %d bytes is outside the link's limit", length)
	}
	message := make([]byte, length)
	_, err := io.ReadFull(body, message)
	return message, err
}

// watchedConn reports its own closing, which is how net/http gives up on a connection.
type watchedConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once
}

func watch(conn net.Conn) *watchedConn { return &watchedConn{Conn: conn, closed: make(chan struct{})} }

func (c *watchedConn) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}
