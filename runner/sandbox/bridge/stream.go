package bridge

import (
	"bytes"
	"io"
	"sync"
)

// Stream is one connection through a bridge. Every stream must be closed.
type Stream struct {
	session *Session
	id      uint32
	// ours is set if this end opened it.
	ours    bool
	closing sync.Once
	// gone is closed when either end has closed the stream. What was received can still be read.
	gone chan struct{}

	mu       sync.Mutex
	changed  sync.Cond
	received bytes.Buffer
	// credit is how much may be sent now, and unreported how much was read since the last grant.
	credit, unreported int
	ended, closed      bool
}

func newStream(session *Session, id uint32, ours bool) *Stream {
	s := &Stream{session: session, id: id, ours: ours, credit: window, gone: make(chan struct{})}
	s.changed.L = &s.mu
	return s
}

func (s *Stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *Stream) markGone() {
	if !s.closed {
		s.closed = true
		close(s.gone)
	}
}

// Gone is closed when either end has closed the stream.
func (s *Stream) Gone() <-chan struct{} { return s.gone }

// Read returns io.EOF only after the other end's CloseWrite, so that a connection that was cut does not look complete.
func (s *Stream) Read(p []byte) (int, error) {
	s.mu.Lock()
	for s.received.Len() == 0 && !s.ended && !s.closed {
		s.changed.Wait()
	}
	n, err := s.received.Read(p)
	if err != nil && !s.ended {
		err = errClosed
	}
	grant := 0
	if s.unreported += n; s.unreported >= window/4 && !s.closed {
		grant, s.unreported = s.unreported, 0
	}
	s.mu.Unlock()
	if grant > 0 {
		_ = s.session.send(frameGrant, s.id, grant, nil) // a broken bridge shows at the next read
	}
	return n, err
}

func (s *Stream) Write(p []byte) (written int, err error) {
	for written < len(p) {
		s.mu.Lock()
		for s.credit == 0 && !s.closed {
			s.changed.Wait()
		}
		n, closed := min(len(p)-written, s.credit, maxBody), s.closed
		s.credit -= n
		s.mu.Unlock()
		if closed {
			return written, errClosed
		}
		if err := s.session.send(frameData, s.id, n, p[written:written+n]); err != nil {
			return written, err
		}
		written += n
	}
	return written, nil
}

// CloseWrite tells the other end that no more data follows.
func (s *Stream) CloseWrite() error { return s.session.send(frameEnd, s.id, 0, nil) }

// Close ends both directions.
func (s *Stream) Close() error {
	s.closing.Do(func() {
		s.session.forget(s)
		s.update(s.markGone)
		_ = s.session.send(frameClose, s.id, 0, nil) // a broken bridge has closed the other end already
		// Only now, so that the other end hears of the close before the next open.
		if s.ours {
			<-s.session.slots
		}
	})
	return nil
}

// Conn is a connection whose directions end separately.
type Conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies between a stream and a connection until both directions have ended, and closes both.
// What is sent to the connection is read from source, which is the stream or a buffer over it.
func Join(stream *Stream, source io.Reader, conn Conn) {
	defer stream.Close()
	defer conn.Close()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		if forward(stream, conn) != nil {
			_ = stream.Close()
		}
	}()
	// Even if this fails, the connection may have answered, as a server does that refuses an upload.
	_ = forward(conn, source)
	select {
	case <-answered:
	case <-stream.Gone():
	}
}

func forward(to Conn, from io.Reader) error {
	// The wrappers hide ReadFrom and WriteTo, whose small buffers would mean many more frames.
	if _, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, maxBody)); err != nil {
		return err
	}
	return to.CloseWrite()
}
