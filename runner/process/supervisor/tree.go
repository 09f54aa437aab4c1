package supervisor

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/backoff"
	"devspace/runner/process/wire"
)

// A tree is a command's first process and all that descend from it.
type tree struct {
	spec    wire.Spec
	sink    sink
	streams *streams
	pid     int
	began   time.Time
	// Only in a container are kills for memory not shared with strangers.
	contained bool
	oomKills  int

	mu       sync.Mutex
	progress wire.Progress
	timedOut bool
}

func startTree(spec wire.Spec, to sink) (command, *api.Error) {
	t := &tree{spec: spec, sink: to, began: time.Now()}
	if _, t.contained = to.(*uplink); t.contained {
		t.oomKills = countOOMKills()
	}
	var err error
	if t.streams, err = openStreams(spec, to); err != nil {
		return nil, api.Errorf(api.SpawnFailed, "The command's input and output could not be opened: %s.", cause(err))
	}
	var refusal *api.Error
	if t.pid, refusal = spawn(spec, t.streams.child); refusal != nil {
		return nil, refusal
	}
	if t.contained {
		// The kernel should kill the command for memory, not the process that would report it.
		_ = os.WriteFile("/proc/"+strconv.Itoa(t.pid)+"/oom_score_adj", []byte("500"), 0)
	}
	t.progress = wire.Progress{Started: true, Group: t.pid}
	to.report(t.progress)
	t.streams.start()
	t.streams.input.send(spec.Stdin, spec.CloseStdin)
	time.AfterFunc(spec.Timeout, t.expire)
	go t.reap()
	return t, nil
}

func (t *tree) handle(request wire.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.progress.Done {
		return
	}
	grace := cmp.Or(request.Grace, t.spec.Grace)
	var refusal *api.Error
	if request.Input != nil {
		refusal = t.take(*request.Input, grace)
	}
	if request.Stop {
		t.stop(syscall.SIGTERM, grace)
	}
	if request.ID != 0 {
		t.progress.Answered, t.progress.Refusal = request.ID, refusal
	}
	if t.progress.Ending != nil {
		t.progress.Background = len(descendants(t.pid))
	}
	t.sink.report(t.progress)
}

func (t *tree) take(input wire.Input, grace time.Duration) *api.Error {
	if refusal := input.CheckRevision(t.progress.Revision); refusal != nil {
		return refusal
	}
	if refusal := t.streams.input.admit(len(input.Data)); refusal != nil {
		return refusal
	}
	t.progress.Revision++
	t.streams.input.send(input.Data, input.Close)
	if input.Interrupt {
		t.stop(syscall.SIGINT, grace)
	}
	return nil
}

func (t *tree) expire() {
	t.mu.Lock()
	t.timedOut = !t.progress.Stopping
	t.mu.Unlock()
	t.handle(wire.Request{Stop: true})
}

// stop asks every process to end, and kills those that are left after the grace period.
func (t *tree) stop(first syscall.Signal, grace time.Duration) {
	t.progress.Stopping = true
	terminate := func() {
		if t.spec.TTY {
			t.signal(syscall.SIGTERM, syscall.SIGHUP) // an interactive shell ignores the first
		} else {
			t.signal(syscall.SIGTERM)
		}
	}
	if first == syscall.SIGINT {
		t.signal(first)
		time.AfterFunc(grace/2, terminate) // a shell's background jobs ignore SIGINT
	} else {
		terminate()
	}
	time.AfterFunc(grace, func() {
		delay := backoff.Delay{First: time.Millisecond, Max: time.Second}
		for {
			killAll(descendants(t.pid))
			time.Sleep(delay.Next()) // until the tree is done and this process exits
		}
	})
}

func (t *tree) signal(signals ...syscall.Signal) {
	for _, process := range descendants(t.pid) {
		for _, signal := range signals {
			_ = syscall.Kill(process.pid, signal)
		}
		_ = syscall.Kill(process.pid, syscall.SIGCONT)
	}
}

type process struct{ pid, group int }

// killAll kills whole groups, which a process cannot outrun by forking.
func killAll(processes []process) {
	own := syscall.Getpgrp()
	for _, process := range processes {
		if process.group > 1 && process.group != own {
			_ = syscall.Kill(-process.group, syscall.SIGKILL)
		}
		_ = syscall.Kill(process.pid, syscall.SIGKILL)
	}
}

// reap waits for the first process, and then for all that it left behind.
func (t *tree) reap() {
	var status syscall.WaitStatus
	for {
		if pid, _ := syscall.Wait4(-1, &status, 0, nil); pid == t.pid {
			break
		}
	}
	ending := t.describe(status)
	background := 0
	remain := survivors(t.pid, false)
	if remain {
		background = len(descendants(t.pid))
	}
	for {
		t.streams.drain()
		t.mu.Lock()
		if t.progress.Ending == nil {
			ending.TimedOut = t.timedOut
		}
		t.progress.Ending, t.progress.Group, t.progress.Background, t.progress.Done = ending, 0, background, !remain
		t.sink.report(t.progress)
		t.mu.Unlock()
		if !remain {
			return
		}
		background, remain = 0, survivors(t.pid, true)
	}
}

func (t *tree) describe(status syscall.WaitStatus) *api.Ending {
	ending := &api.Ending{DurationMs: new(time.Since(t.began).Milliseconds())}
	if status.Signaled() {
		ending.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	} else {
		ending.ExitCode = new(status.ExitStatus())
	}
	// The victim is often a child, which the first process then reports as a failure of its own.
	ending.OutOfMemory = status != 0 && t.contained && countOOMKills() > t.oomKills
	return ending
}

// reapChildren collects children that have ended, all of them if it may wait, and tells whether any remain.
func reapChildren(wait bool) bool {
	flags := syscall.WNOHANG
	if wait {
		flags = 0
	}
	for {
		pid, err := syscall.Wait4(-1, nil, flags, nil)
		if pid == 0 || err != nil && !errors.Is(err, syscall.EINTR) {
			return pid == 0
		}
	}
}
