package supervisor

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/process/wire"
)

// A frame from inside a container is its kind, its length in four bytes, and its bytes.
const (
	frameOutput   = 'o'
	frameProgress = 'p'
	frameHeader   = 5
)

// An uplink is the sink inside a container: standard output, which the engine carries to the relay.
type uplink struct {
	done chan struct{}

	mu    sync.Mutex
	frame []byte
}

func (u *uplink) output(data []byte) { u.send(frameOutput, data) }

func (u *uplink) report(progress wire.Progress) {
	body, _ := json.Marshal(progress)
	u.send(frameProgress, body)
	if progress.Done {
		close(u.done)
	}
}

func (u *uplink) send(kind byte, body []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.frame = append(binary.BigEndian.AppendUint32(append(u.frame[:0], kind), uint32(len(body))), body...)
	_, _ = os.Stdout.Write(u.frame) // a relay that has gone also ends standard input
}

// runInside runs one command in a container, and kills it when nobody keeps its records any more.
func runInside() error {
	if err := shield(); err != nil {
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
	if path, stale := staleMount(hello); stale {
		_, err := os.Stdout.WriteString(wire.StaleMount + path + "\n")
		return err
	}
	for _, mask := range hello.Masks {
		if !showsNothing(mask) {
			_, err := os.Stdout.WriteString(wire.MaskNotEmpty + mask + "\n")
			return err
		}
	}
	if _, err := os.Stdout.WriteString(wire.Greeting); err != nil {
		return err
	}
	var spec wire.Spec
	if err := requests.Decode(&spec); err != nil {
		return err
	}
	relay := &uplink{done: make(chan struct{})}
	running, refusal := startTree(spec, relay)
	if refusal != nil {
		relay.report(wire.Progress{Done: true, Refusal: refusal})
		return nil
	}
	go func() {
		obey(requests, running)
		running.handle(wire.Request{Stop: true, Grace: time.Nanosecond})
	}()
	stopOnSignal(signals, running, relay.done)
	return nil
}

const mountReadOnly = 1 // ST_RDONLY

// staleMount gives a path that is not mounted as the runner meant it to be.
// One that this user cannot reach is one that the command cannot use.
func staleMount(hello wire.Hello) (string, bool) {
	for path, inode := range hello.Inodes {
		var found syscall.Stat_t
		if err := syscall.Lstat(path, &found); !errors.Is(err, syscall.EACCES) && found.Ino != inode {
			return path, true
		}
	}
	for _, path := range hello.ReadOnly {
		var found syscall.Statfs_t
		if err := syscall.Statfs(path, &found); !errors.Is(err, syscall.EACCES) && found.Flags&mountReadOnly == 0 {
			return path, true
		}
	}
	return "", false
}

// showsNothing reports whether a command would find a folder or file empty, or could not reach it.
func showsNothing(path string) bool {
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

// runInit keeps a container alive. It inherits only the processes of a
// command whose tree was killed, and ends them, since nothing else could.
func runInit() error {
	if os.Getpid() != 1 {
		return errors.New("init must be a container's first process")
	}
	if err := shield(); err != nil {
		return err
	}
	catchSignals() // so that a command's `kill 1` does not end its neighbours
	reserveThreads(2)
	for {
		time.Sleep(time.Second)
		for reapChildren(false) {
			killAll(descendants(0))
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// reserveThreads leaves the Go runtime idle threads. It would crash if it
// needed a new one while a command had used up the container's process limit.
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
