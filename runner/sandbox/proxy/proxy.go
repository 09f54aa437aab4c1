// Package proxy is the HTTP proxy through which a container reaches the listed hosts.
//
// It checks the name, resolves it once, checks the address and dials that address. A name that is
// not listed is never looked up. It opens no TLS, so it sees nothing inside a CONNECT.
package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"devspace/runner/api/hosts"
	"devspace/runner/sandbox/bridge"
)

const maxHeaderBytes = 1 << 20

// Proxy serves the connections of one container.
type Proxy struct {
	// Allowed returns the list as it stands now. It is asked for each connection.
	Allowed func() hosts.List
	// Blocked is told the entry that a refused connection would have needed.
	Blocked func(entry string)

	// Tests replace the system's resolver and dialler.
	resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	dial    func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
}

// A refusal is the text of a 403.
type refusal string

func (r refusal) Error() string { return string(r) }

// Serve answers one request to the proxy, and closes the stream.
func (p *Proxy) Serve(stream *bridge.Stream) {
	defer stream.Close()
	ctx, cancel := whileOpen(stream)
	defer cancel()
	limited := &io.LimitedReader{R: stream, N: maxHeaderBytes}
	reader := bufio.NewReader(limited)
	request, err := http.ReadRequest(reader)
	limited.N = math.MaxInt64
	if err != nil || request.Method != http.MethodConnect && request.URL.Scheme != "http" {
		answer(stream, http.StatusBadRequest, "This is an HTTP proxy: send CONNECT, or a request for a whole http:// URL.")
		return
	}
	target, valid := hosts.ParseTarget(request.URL.Host)
	if !valid || target.Port == 0 && request.Method == http.MethodConnect {
		answer(stream, http.StatusBadRequest, "The request names no valid host and port.")
		return
	}
	if target.Port == 0 {
		target.Port = 80
	}
	conn, err := p.connect(ctx, target)
	if refused, ok := errors.AsType[refusal](err); ok {
		answer(stream, http.StatusForbidden, string(refused))
	} else if err != nil {
		answer(stream, http.StatusBadGateway, target.String()+" is allowed, but could not be found or did not answer.")
	} else if request.Method == http.MethodConnect {
		_, _ = io.WriteString(stream, "HTTP/1.1 200 Connection established\r\n\r\n") // Join notices a failure
		join(ctx, stream, reader, conn)
	} else {
		relay(stream, request.WithContext(ctx), conn)
	}
}

// Forward joins a stream to a listed port on the runner's own loopback.
func (p *Proxy) Forward(stream *bridge.Stream, port uint16) {
	defer stream.Close()
	ctx, cancel := whileOpen(stream)
	defer cancel()
	if conn, err := p.connect(ctx, hosts.Target{Host: "127.0.0.1", Port: port}); err == nil {
		join(ctx, stream, stream, conn)
	}
}

// join gives a host that has stopped reading a minute to take the rest, once the container has closed its end.
func join(open context.Context, stream *bridge.Stream, source io.Reader, conn net.Conn) {
	defer context.AfterFunc(open, func() { _ = conn.SetDeadline(time.Now().Add(time.Minute)) })()
	bridge.Join(stream, source, conn.(bridge.Conn))
}

func whileOpen(stream *bridge.Stream) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-stream.Gone()
		cancel()
	}()
	return ctx, cancel
}

func answer(stream *bridge.Stream, status int, text string) {
	text = "DevSpace: " + text + "\n"
	const format = "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
	_, _ = fmt.Fprintf(stream, format, status, http.StatusText(status), len(text), text) // the client may have gone
	_ = stream.CloseWrite()
}

// relay sends one plain request. The connection is not kept, so the next request is checked anew.
func relay(stream *bridge.Stream, request *http.Request, conn net.Conn) {
	defer conn.Close()
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		DisableKeepAlives: true, DisableCompression: true,
	}
	if request.Header.Get("Expect") != "" {
		_, _ = io.WriteString(stream, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	for name := range strings.FieldsSeq("Connection Expect Keep-Alive Proxy-Authorization Proxy-Connection Upgrade") {
		request.Header.Del(name)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		answer(stream, http.StatusBadGateway, request.URL.Host+" sent no valid answer.")
		return
	}
	defer response.Body.Close()
	response.Close = true
	if response.Write(stream) == nil {
		_ = stream.CloseWrite()
	}
}
