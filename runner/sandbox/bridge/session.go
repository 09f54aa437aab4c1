// Package bridge carries many connections between a runner and a container over one stream.
//
// A container has no route. Outward, the bridge listens on its loopback and hands each connection to the
// runner. Inward, it connects the runner to a port there. The container's end is part of devspace-exec, which
// must not link package net, so no existing multiplexer fits. The runner trusts nothing that this end sends.
package bridge

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"sync"
)

// A frame is a kind, a stream's id and a number. Only frameData has a body, of that many bytes.
const (
	frameOpen  = 'o' // the number is a port
	frameData  = 'd'
	frameGrant = 'g' // the number is how many more bytes may be sent
	frameEnd   = 'e' // no more data follows
	frameClose = 'c' // and none is read
	headerSize = 9
)

const (
	maxBody = 128 << 10
	// window is how much of a stream may be under way. A stream that nobody reads therefore delays no other.
	window = 1 << 20
	// maxStreams is how many streams each end may have opened at a time.
	maxStreams = 256
)

var (
	errClosed   = errors.New("the connection through the bridge is closed")
	errProtocol = errors.New("the other end of the bridge broke its protocol")
)

// Session is one end of a bridge. It is safe for concurrent use.
type Session struct {
	conn io.ReadWriteCloser
	// slots holds one value for each stream that this end has opened.
	slots chan struct{}
	done  chan struct{}

	writing sync.Mutex
	frame   []byte

	mu      sync.Mutex
	streams map[uint32]*Stream
	// The runner's ids are odd, and the container's even.
	lastID   uint32
	accepted int
}

// NewSession is the runner's end. It must be given to Serve.
func NewSession(conn io.ReadWriteCloser) *Session { return newSession(conn, 1) }

func newSession(conn io.ReadWriteCloser, firstID uint32) *Session {
	return &Session{
		conn: conn, lastID: firstID, streams: map[uint32]*Stream{},
		slots: make(chan struct{}, maxStreams), done: make(chan struct{}),
	}
}

// Serve reads until the bridge breaks. It calls accept, in a new goroutine, for each stream that the other end opens.
func (s *Session) Serve(accept func(stream *Stream, port int)) error {
	defer func() {
		_ = s.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, stream := range s.streams {
			stream.update(stream.markGone)
		}
		close(s.done)
	}()
	reader, body := bufio.NewReaderSize(s.conn, 4096), make([]byte, maxBody)
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return err
		}
		kind, id, number := header[0], binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint32(header[5:])
		var err error
		switch {
		case kind == frameOpen:
			var stream *Stream
			if stream, err = s.acceptStream(id); err == nil {
				go accept(stream, int(number))
			}
		case kind != frameData:
			err = s.receive(kind, id, number, nil)
		case number > maxBody:
			err = errProtocol
		default:
			if _, err = io.ReadFull(reader, body[:number]); err == nil {
				err = s.receive(kind, id, number, body[:number])
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *Session) acceptStream(id uint32) (*Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams[id] != nil || id%2 == s.lastID%2 || s.accepted == maxStreams {
		return nil, errProtocol
	}
	s.accepted++
	s.streams[id] = newStream(s, id, false)
	return s.streams[id], nil
}

// receive never writes and never waits for a reader, so the two ends cannot block each other.
func (s *Session) receive(kind byte, id, number uint32, body []byte) (err error) {
	s.mu.Lock()
	stream := s.streams[id]
	s.mu.Unlock()
	if stream == nil {
		return nil // closed here, while the frame was under way
	}
	if kind == frameClose {
		s.forget(stream)
	}
	stream.update(func() {
		switch {
		case kind == frameData && stream.received.Len()+len(body) <= window:
			stream.received.Write(body)
		case kind == frameGrant && int(number) <= window-stream.credit:
			stream.credit += int(number)
		case kind == frameEnd:
			stream.ended = true
		case kind == frameClose:
			stream.markGone()
		default:
			err = errProtocol
		}
	})
	return err
}

func (s *Session) forget(stream *Stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.streams[stream.id] == stream {
		delete(s.streams, stream.id)
		if !stream.ours {
			s.accepted--
		}
	}
}

// open starts a stream. While this end has the most that it may, it waits until one closes or cancel does.
func (s *Session) open(port int, cancel <-chan struct{}) (*Stream, error) {
	select {
	case s.slots <- struct{}{}:
	case <-cancel:
		return nil, errClosed
	case <-s.done:
		return nil, errClosed
	}
	s.mu.Lock()
	s.lastID += 2
	stream := newStream(s, s.lastID, true)
	s.streams[stream.id] = stream
	s.mu.Unlock()
	if err := s.send(frameOpen, stream.id, port, nil); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

func (s *Session) send(kind byte, id uint32, number int, body []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.frame = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(append(s.frame[:0], kind), id), uint32(number))
	s.frame = append(s.frame, body...)
	_, err := s.conn.Write(s.frame)
	return err
}

// Done is closed when the bridge has broken.
func (s *Session) Done() <-chan struct{} { return s.done }

// Close breaks the bridge, and with it every stream.
func (s *Session) Close() error { return s.conn.Close() }
