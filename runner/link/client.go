// Package link carries api calls from a server to a runner: JSON over
// unencrypted HTTP/2 over one connection, which the runner dials.
//
// A link has no state except the calls in flight. When it breaks they fail with
// ErrLost, and the runner's journal knows whether each one took effect.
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
	"os"
	"sync"
	"time"

	"devspace/runner/api"
)

// ErrLost marks a call that got no answer.
var ErrLost = errors.New("the runner did not answer")

// ErrDiskFull marks a call that failed on a full disk or a used-up quota. It is not an
// api.Error, because that would promise that the call had no effect.
var ErrDiskFull = errors.New("the runner's disk is full")

// ErrUnknownMethod marks a call that a runner of an earlier release does not have.
var ErrUnknownMethod = errors.New("the runner is too old for this call")

// statusRefused means that the body is an api.Error. Any other failure's body is text for the log.
const statusRefused = http.StatusUnprocessableEntity

// maxBodyBytes is above the largest valid message: eight images, or a patch in which every byte is escaped.
const maxBodyBytes = 64 << 20

func http2Only() (*http.Protocols, *http.HTTP2Config) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	// Pings notice a laptop that went to sleep, which closes no socket.
	return &protocols, &http.HTTP2Config{
		MaxConcurrentStreams: 4096, MaxReceiveBufferPerConnection: connectionWindow,
		SendPingTimeout: 15 * time.Second, PingTimeout: 15 * time.Second,
	}
}

// Client is the server's end of a link.
type Client struct {
	conn    *http.ClientConn
	watched *watchedConn
	// streams holds one value for each connection that Dial has open.
	streams chan struct{}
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
	return &Client{conn: clientConn, watched: watched, streams: make(chan struct{}, MaxStreams)}, nil
}

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.watched.closed }

// Err says why the link ended, once Done is closed.
func (c *Client) Err() error { return c.watched.cause }

// Close ends the link and fails the calls in flight.
func (c *Client) Close() {
	c.watched.end(errors.New("the server closed the link"))
	_ = c.conn.Close()
}

// Call makes one call. Its error is the runner's *api.Error, or wraps ErrLost or ErrDiskFull, or is internal.
func Call[In, Out any](ctx context.Context, c *Client, method api.Method[In, Out], in In) (Out, error) {
	var out Out
	encoded, err := encode(in)
	if err != nil {
		return out, fmt.Errorf("call %s: %w", method.Name, err)
	}
	status, body, err := c.post(ctx, method.Name, encoded)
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
	case http.StatusNotFound:
		return out, fmt.Errorf("%w: %s", ErrUnknownMethod, method.Name)
	case http.StatusInsufficientStorage:
		return out, fmt.Errorf("%w in %s: %s", ErrDiskFull, method.Name, body)
	default:
		return out, fmt.Errorf("the runner failed %s: %s", method.Name, bytes.TrimSpace(body))
	}
}

func (c *Client) post(ctx context.Context, name string, encoded []byte) (int, []byte, error) {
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

// encode checks the size at the sender, since the receiver would mistake an oversized message for a broken link.
func encode(message any) ([]byte, error) {
	encoded, err := json.Marshal(message)
	if len(encoded) > maxBodyBytes {
		return nil, fmt.Errorf("a message of %d bytes is outside the link's limit", len(encoded))
	}
	return encoded, err
}

// readBody reads a message. Both ends always send Content-Length.
func readBody(body io.Reader, length int64) ([]byte, error) {
	if length < 0 || length > maxBodyBytes {
		return nil, fmt.Errorf("a message of %d bytes is outside the link's limit", length)
	}
	message := make([]byte, length)
	_, err := io.ReadFull(body, message)
	return message, err
}

// watchedConn records when and why a connection ended. net/http reports a dead connection only by closing it.
type watchedConn struct {
	net.Conn
	closed chan struct{}
	once   sync.Once
	// cause is set before closed is closed.
	cause error
}

func watch(conn net.Conn) *watchedConn { return &watchedConn{Conn: conn, closed: make(chan struct{})} }

func (c *watchedConn) end(cause error) {
	c.once.Do(func() {
		c.cause = cause
		close(c.closed)
	})
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.end(err)
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.end(errors.New("a ping got no answer, or a message could not be exchanged"))
	return c.Conn.Close()
}
