package bridge

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

var confirmation = []byte{1}

// inside is the container's end.
type inside struct {
	session *Session

	mu        sync.Mutex
	listeners map[int]*os.File
}

// RunInside is the container's end of a bridge. It returns when the runner has gone.
func RunInside(conn io.ReadWriteCloser) {
	b := &inside{session: newSession(conn, 0), listeners: map[int]*os.File{}}
	defer b.listen(nil)
	_ = b.session.Serve(func(stream *Stream, port int) { // nobody is left to tell
		defer stream.Close()
		if port == controlPort {
			var ports []int
			if json.NewDecoder(stream).Decode(&ports) == nil {
				b.listen(ports)
				_, _ = stream.Write(confirmation)
			}
		} else if conn, err := connect(port); err == nil {
			_, _ = stream.Write(confirmation) // Join notices a failure
			Join(stream, stream, conn)
		}
	})
}

func (b *inside) listen(ports []int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for port, listener := range b.listeners {
		if !slices.Contains(ports, port) {
			_ = listener.Close()
			delete(b.listeners, port)
		}
	}
	// The bridge of a runner that has just died may hold the ports for another moment.
	deadline := time.Now().Add(time.Second)
	for _, port := range ports {
		for b.listeners[port] == nil {
			if listener, err := listen(port); err == nil {
				b.listeners[port] = listener
				go b.accept(listener, port)
			} else if time.Sleep(20 * time.Millisecond); time.Now().After(deadline) {
				break
			}
		}
	}
}

func (b *inside) accept(listener *os.File, port int) {
	raw, err := listener.SyscallConn()
	for err == nil {
		var fd int
		var failure error
		err = raw.Read(func(listening uintptr) bool {
			fd, _, failure = syscall.Accept(int(listening))
			return !errors.Is(failure, syscall.EAGAIN)
		})
		if err != nil || failure != nil {
			time.Sleep(10 * time.Millisecond) // such as for a lack of descriptors
			continue
		}
		conn := newSocket(fd)
		var stream *Stream
		if stream, err = b.session.open(port, nil); err != nil {
			_ = conn.Close()
			return
		}
		go Join(stream, stream, conn)
	}
}

func listen(port int) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err = syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}); err == nil {
		err = syscall.Listen(fd, 4096)
	}
	if err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return newSocket(fd).File, nil
}

// connect tries both families, since a server that is told "localhost" often binds only one.
func connect(port int) (socket, error) {
	fd, err := connectTo(syscall.AF_INET, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	if err != nil {
		fd, err = connectTo(syscall.AF_INET6, &syscall.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}})
	}
	if err != nil {
		return socket{}, err
	}
	return newSocket(fd), nil
}

// connecting allows one connect at a time. It blocks while a server's backlog
// is full, and a thread for each would use up the container's limit on processes.
var connecting sync.Mutex

func connectTo(family int, address syscall.Sockaddr) (int, error) {
	connecting.Lock()
	defer connecting.Unlock()
	fd, err := syscall.Socket(family, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	err = syscall.Connect(fd, address)
	for errors.Is(err, syscall.EINTR) {
		err = syscall.Connect(fd, address)
	}
	if err != nil && !errors.Is(err, syscall.EISCONN) {
		return 0, errors.Join(err, syscall.Close(fd))
	}
	return fd, nil
}

type socket struct{ *os.File }

func newSocket(fd int) socket {
	// Neither call fails on an open socket.
	_ = syscall.SetNonblock(fd, true)
	_ = syscall.SetsockoptInt(fd, syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1)
	return socket{os.NewFile(uintptr(fd), "socket")}
}

func (s socket) CloseWrite() error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_WR) }) // the peer may have gone
}
