package bridge

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newBridge runs both ends in this process, so the container's loopback is this machine's.
func newBridge(t *testing.T, accept func(*Stream, int)) *Session {
	ours, theirs := net.Pipe()
	session, ended := NewSession(ours), make(chan struct{})
	go func() { RunInside(theirs); close(ended) }()
	go func() { _ = session.Serve(accept) }()
	t.Cleanup(func() { _ = session.Close(); <-ended })
	return session
}

// serve starts a server on loopback, and returns its port.
func serve(t *testing.T, handle func(*net.TCPConn)) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			go func() { defer conn.Close(); handle(conn) }()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func freePort(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().(*net.TCPAddr)
}

// wantEcho sends seeded bytes, ends its half, and expects them all back.
func wantEcho(t *testing.T, conn Conn, seed byte, size int) {
	defer conn.Close()
	sent := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(sent)
	go func() {
		_, _ = conn.Write(sent)
		_ = conn.CloseWrite()
	}()
	if got, err := io.ReadAll(conn); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("%d of %d bytes came back: %v", len(got), size, err)
	}
}

func TestConnectionsPassBothWaysBesideOneThatIsNotRead(t *testing.T) {
	session := newBridge(t, func(stream *Stream, _ int) {
		defer stream.Close()
		_, _ = io.Copy(stream, stream)
		_ = stream.CloseWrite()
	})
	unread, err := session.Dial(t.Context(), serve(t, func(conn *net.TCPConn) { _, _ = conn.Write(make([]byte, 16*window)) }))
	must(t, err)
	defer unread.Close()
	echo, outward := serve(t, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) }), freePort(t)
	must(t, session.Listen(t.Context(), []int{outward.Port}))

	var all sync.WaitGroup
	for i := range maxStreams + 20 {
		size := i * 37
		if i < 3 {
			size = 3 * window
		}
		conn, err := net.DialTCP("tcp", nil, outward)
		must(t, err)
		all.Go(func() { wantEcho(t, conn, byte(i), size) })
		stream, err := session.Dial(t.Context(), echo)
		must(t, err)
		all.Go(func() { wantEcho(t, stream, byte(i), size) })
	}
	all.Wait()

	must(t, session.Listen(t.Context(), nil))
	if _, err := session.Dial(t.Context(), outward.Port); !errors.Is(err, ErrRefused) {
		t.Fatalf("a port that is no longer listened on gave %v", err)
	}
}

func TestABrokenBridgeIsNoEndOfFile(t *testing.T) {
	session := newBridge(t, nil)
	stream, err := session.Dial(t.Context(), serve(t, func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) }))
	must(t, err)
	must(t, session.Close())
	if _, err := io.ReadAll(stream); !errors.Is(err, errClosed) {
		t.Fatalf("got %v", err)
	}
}

func TestTheRunnersEndStopsAtABadFrame(t *testing.T) {
	frame := func(kind byte, id, number uint32) []byte {
		header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, id), number)
		if kind == frameData && number <= maxBody {
			return append(header, make([]byte, number)...)
		}
		return header
	}
	var tooMany []byte
	for i := range uint32(maxStreams) {
		tooMany = append(tooMany, frame(frameOpen, 4+2*i, 80)...)
	}
	for name, frames := range map[string][]byte{
		"a huge body":      frame(frameData, 2, maxBody+1),
		"past the window":  bytes.Repeat(frame(frameData, 2, maxBody), window/maxBody+1),
		"too much credit":  frame(frameGrant, 2, 1),
		"an id in use":     frame(frameOpen, 2, 80),
		"the runner's id":  frame(frameOpen, 3, 80),
		"an unknown kind":  frame('?', 2, 0),
		"too many streams": tooMany,
	} {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = theirs.Write(append(frame(frameOpen, 2, 80), frames...))
			_ = theirs.Close()
		}()
		if err := NewSession(ours).Serve(func(*Stream, int) {}); !errors.Is(err, errProtocol) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
