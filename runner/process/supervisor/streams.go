package supervisor

import (
	"errors"
	"os"
	"sync"
	"syscall"

	"github.com/creack/pty"

	"devspace/runner/api"
	"devspace/runner/process/wire"
)

const (
	readSize = 256 << 10
	// This is more than a pipe holds, so drain can stop here: the rest is new output from a background process.
	drainLimit = 2 << 20
	// Input that a command has not read yet waits in memory, up to this much.
	maxBacklog = 4 * api.MaxInputBytes
	ctrlD      = 0x04
)

// streams are a command's pipes, or its terminal.
type streams struct {
	child [3]*os.File
	input input
	sink  sink
	out   syscall.RawConn

	reading sync.Mutex
	buffer  []byte
}

func openStreams(spec wire.Spec, to sink) (*streams, error) {
	s := &streams{sink: to, buffer: make([]byte, readSize), input: input{terminal: spec.TTY}}
	var out *os.File
	var err error
	if spec.TTY {
		out, s.child[0], err = openTerminal()
		s.input.file, s.child[1] = out, s.child[0]
	} else if err = s.openInput(spec); err == nil {
		out, s.child[1], err = os.Pipe()
	}
	if err != nil {
		return nil, err
	}
	s.child[2] = s.child[1]
	if s.input.childEnd, err = s.child[0].Stat(); err != nil {
		return nil, err
	}
	if s.out, err = out.SyscallConn(); err != nil {
		return nil, err
	}
	return s, s.out.Control(growPipe)
}

// openInput gives a command that gets no input /dev/null, and not an empty pipe:
// programs such as rg read a pipe in place of the files they would otherwise search.
func (s *streams) openInput(spec wire.Spec) (err error) {
	if spec.CloseStdin && len(spec.Stdin) == 0 {
		s.input.closed = true
		s.child[0], err = os.Open(os.DevNull)
		return err
	}
	s.child[0], s.input.file, err = os.Pipe()
	return err
}

func openTerminal() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	if err := pty.Setsize(slave, &pty.Winsize{Cols: wire.Columns, Rows: wire.Rows}); err != nil {
		return nil, nil, err
	}
	fd, err := syscall.Dup(int(blocking.Fd()))
	if err != nil {
		return nil, nil, err
	}
	master, err = pollable(fd, "terminal")
	return master, slave, err
}

// start begins to copy output. A terminal's slave side stays open, since a process may open /dev/tty later.
func (s *streams) start() {
	if !s.input.terminal {
		_ = s.child[0].Close()
		_ = s.child[1].Close()
	}
	go func() {
		_ = s.out.Read(func(fd uintptr) bool {
			for {
				if n, err := s.copyOnce(fd); n <= 0 {
					return !errors.Is(err, syscall.EAGAIN)
				}
			}
		})
	}()
}

// drain returns once all that was written before the call has reached the sink.
func (s *streams) drain() {
	_ = s.out.Control(func(fd uintptr) {
		for copied, n := 0, 1; copied < drainLimit && n > 0; copied += n {
			n, _ = s.copyOnce(fd)
		}
	})
}

func (s *streams) copyOnce(fd uintptr) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	n, err := syscall.Read(int(fd), s.buffer)
	if n > 0 {
		s.sink.output(s.buffer[:n])
	}
	return n, err
}

// input queues a command's standard input, so that a command which does not read blocks no caller.
type input struct {
	file     *os.File
	terminal bool
	// childEnd identifies the pipe or terminal that the command reads.
	childEnd os.FileInfo

	mu       sync.Mutex
	queue    []byte
	backlog  int
	midLine  bool
	closed   bool
	flushing bool
}

// awaitable reports whether a command that reads now would have to wait for another call.
func (in *input) awaitable() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return !in.closed && in.backlog == 0
}

func (in *input) checkRoom(size int) *api.Error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case size > 0 && in.closed:
		return api.Errorf(api.InvalidInput, "The command's standard input is closed.").
			Advise("To send more, start it again with closeStdin false.")
	case in.backlog+size > maxBacklog && size > 0:
		return api.Errorf(api.ProcessCapacity,
			"The command has yet to read %d bytes of earlier input, and at most %d may wait.", in.backlog, maxBacklog).
			Advise("Repeat the call once it has read them, or interrupt it.")
	}
	return nil
}

func (in *input) send(data []byte, end bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed || len(data) == 0 && !end {
		return
	}
	if len(data) > 0 {
		in.midLine = data[len(data)-1] != '\n' && data[len(data)-1] != '\r'
	}
	if end && in.terminal {
		// On a terminal, Ctrl-D stands for closing. In the middle of a line it takes two: the first sends the line.
		if data = append(data, ctrlD); in.midLine {
			data = append(data, ctrlD)
		}
		in.midLine, end = false, false
	}
	in.queue, in.backlog, in.closed = append(in.queue, data...), in.backlog+len(data), end
	if !in.flushing {
		in.flushing = true
		go in.flush()
	}
}

func (in *input) flush() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		data := in.queue
		in.queue = nil
		in.mu.Unlock()
		_, err := in.file.Write(data)
		in.mu.Lock()
		in.backlog -= len(data)
		in.closed = in.closed || err != nil
	}
	if in.flushing = false; in.closed && !in.terminal {
		_ = in.file.Close()
	}
}
