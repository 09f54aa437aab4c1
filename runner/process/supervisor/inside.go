package supervisor

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/process/wire"
)

// A frame from inside a container is one byte for its kind, four for its length, and then its body.
const (
	frameOutput   = 'o'
	frameProgress = 'p'
	frameHeader   = 5
)

// A frameWriter is the sink inside a container. It writes to standard output, which the engine carries to the relay.
type frameWriter struct {
	done chan struct{}

	mu    sync.Mutex
	frame []byte
}

func (w *frameWriter) output(data []byte) { w.send(frameOutput, data) }

func (w *frameWriter) report(progress wire.Progress) {
	body, _ := json.Marshal(progress)
	w.send(frameProgress, body)
	if progress.Done {
		close(w.done)
	}
}

func (w *frameWriter) send(kind byte, body []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frame = append(binary.BigEndian.AppendUint32(append(w.frame[:0], kind), uint32(len(body))), body...)
	_, _ = os.Stdout.Write(w.frame) // if the relay is gone, standard input ends too, and that stops the command
}

// runInside runs one command in a container. It kills the command if the relay goes away.
func runInside() error {
	if err := denyPtrace(); err != nil {
		return err
	}
	signals := catchSignals()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	reserveThreads(6)
	requests := json.NewDecoder(os.Stdin)
	var hello wire.Hello
	if err := requests.Decode(&hello); err != nil {
		return err
	}
	answer := checkMounts(hello)
	if _, err := os.Stdout.WriteString(answer); err != nil || answer != wire.Greeting {
		return err
	}
	var spec wire.Spec
	if err := requests.Decode(&spec); err != nil {
		return err
	}
	frames := &frameWriter{done: make(chan struct{})}
	running, refusal := startTree(spec, frames)
	if refusal != nil {
		frames.report(wire.Progress{Done: true, Refusal: refusal})
		return nil
	}
	go func() {
		forwardRequests(requests, running)
		running.handle(wire.Request{Stop: true, Grace: time.Nanosecond})
	}()
	stopOnSignal(signals, running, frames.done)
	return nil
}

const mountReadOnly = 1 // ST_RDONLY

// checkMounts returns the answer to a Hello.
// A path that this user may not reach passes, because the command cannot reach it either.
func checkMounts(hello wire.Hello) string {
	for path, inode := range hello.Inodes {
		var found syscall.Stat_t
		if err := syscall.Lstat(path, &found); !errors.Is(err, syscall.EACCES) && found.Ino != inode {
			return wire.StaleMount + path + "\n"
		}
	}
	for _, path := range hello.ReadOnly {
		var found syscall.Statfs_t
		if err := syscall.Statfs(path, &found); !errors.Is(err, syscall.EACCES) && found.Flags&mountReadOnly == 0 {
			return wire.StaleMount + path + "\n"
		}
	}
	for _, path := range hello.Mounted {
		if !isMountPoint(path) {
			return wire.StaleMount + path + "\n"
		}
	}
	for _, path := range hello.Masks {
		if !looksEmpty(path) {
			return wire.MaskNotEmpty + path + "\n"
		}
	}
	return wire.Greeting
}

func isMountPoint(path string) bool {
	table, _ := os.ReadFile("/proc/self/mountinfo")
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(path)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 4 && fields[4] == escaped {
			return true
		}
	}
	return false
}

// looksEmpty reports whether a command would find a folder or file empty, or could not reach it.
func looksEmpty(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return errors.Is(err, syscall.EACCES)
	}
	if !info.IsDir() {
		return info.Size() == 0
	}
	folder, err := os.Open(path)
	if err != nil {
		// A folder that can be entered but not listed still gives its files by name.
		return errors.Is(unix.Access(path, unix.X_OK), syscall.EACCES)
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

// runInit keeps a container alive as its PID 1. It gets children only when a command's
// supervisor has died. Nothing tracks those processes any more, so it kills them.
func runInit() error {
	if os.Getpid() != 1 {
		return errors.New("init must be a container's first process")
	}
	if err := denyPtrace(); err != nil {
		return err
	}
	catchSignals() // so that a command's `kill 1` does not end the container
	reserveThreads(2)
	for {
		time.Sleep(time.Second)
		for reapChildren(false) {
			killAll(descendants(0))
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// reserveThreads makes the Go runtime create idle threads in advance. It would crash
// if it needed a new one while a command had used up the container's process limit.
func reserveThreads(count int) {
	runtime.GOMAXPROCS(2)
	var held, released sync.WaitGroup
	held.Add(count)
	for range count {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			held.Done()
			held.Wait()
		})
	}
	released.Wait()
}
