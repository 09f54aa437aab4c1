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

// A processTree is a command's first process and all of its descendants.
// A supervisor runs only one, so every child that it reaps belongs to that tree.
type processTree struct {
	spec      wire.Spec
	sink      sink
	streams   *streams
	pid       int
	startedAt time.Time
	// Out-of-memory kills are counted for a whole cgroup. On the host that includes unrelated
	// programs, so they are reported only in a container: as a rise over oomKillsAtStart.
	inContainer     bool
	oomKillsAtStart int

	mu       sync.Mutex
	progress wire.Progress
	timedOut bool
}

func startTree(spec wire.Spec, to sink) (command, *api.Error) {
	t := &processTree{spec: spec, sink: to, startedAt: time.Now()}
	if _, t.inContainer = to.(*frameWriter); t.inContainer {
		t.oomKillsAtStart = countOOMKills()
	}
	var err error
	if t.streams, err = openStreams(spec, to); err != nil {
		return nil, api.Errorf(api.SpawnFailed, "The command's input and output could not be opened: %s.", wire.Cause(err))
	}
	var refusal *api.Error
	if t.pid, refusal = spawn(spec, t.streams.child); refusal != nil {
		return nil, refusal
	}
	if t.inContainer {
		// When memory runs out, the kernel should kill the command and not this process, which reports it.
		_ = os.WriteFile("/proc/"+strconv.Itoa(t.pid)+"/oom_score_adj", []byte("500"), 0)
	}
	t.progress = wire.Progress{Protocol: wire.ProtocolInput, Started: true, Group: t.pid}
	to.report(t.progress)
	t.streams.start()
	t.streams.input.send(spec.Stdin, spec.CloseStdin)
	time.AfterFunc(spec.Timeout, t.onTimeout)
	go t.reap()
	return t, nil
}

func (t *processTree) handle(request wire.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.progress.Done {
		return
	}
	grace := cmp.Or(request.Grace, t.spec.Grace)
	var refusal *api.Error
	if request.Input != nil {
		refusal = t.acceptInput(*request.Input, grace)
	}
	if request.Stop {
		t.stop(syscall.SIGTERM, grace)
	}
	t.progress.Blocked = 0 // it answers only the request that asks whether the command waits for input
	if request.Probe && t.streams.input.awaitable() {
		t.progress.Blocked = blockedOnInput(descendants(t.pid), t.streams.input.childEnd)
	}
	if request.Ports && t.inContainer {
		t.progress.Ports = listeningPorts(descendants(t.pid))
	}
	if request.ID != 0 {
		t.progress.Answered, t.progress.Refusal = request.ID, refusal
	}
	if t.progress.Ending != nil {
		t.progress.Background = len(descendants(t.pid))
	}
	t.sink.report(t.progress)
}

func (t *processTree) acceptInput(input wire.Input, grace time.Duration) *api.Error {
	if refusal := input.CheckRevision(t.progress.Revision); refusal != nil {
		return refusal
	}
	ctrlC := !t.spec.TTY && string(input.Data) == wire.CtrlC
	if ctrlC {
		input.Data = nil
	}
	if refusal := t.streams.input.checkRoom(len(input.Data)); refusal != nil {
		return refusal
	}
	t.progress.Revision++
	t.streams.input.send(input.Data, input.Close)
	if input.Interrupt {
		t.stop(syscall.SIGINT, grace)
	} else if ctrlC {
		t.signal(syscall.SIGINT)
	}
	return nil
}

func (t *processTree) onTimeout() {
	t.mu.Lock()
	t.timedOut = !t.progress.Stopping
	t.mu.Unlock()
	t.handle(wire.Request{Stop: true})
}

// stop signals every process, and kills those that are left after the grace period. The caller holds t.mu.
func (t *processTree) stop(first syscall.Signal, grace time.Duration) {
	t.progress.Stopping = true
	terminate := []syscall.Signal{syscall.SIGTERM}
	if t.spec.TTY {
		terminate = append(terminate, syscall.SIGHUP) // an interactive shell ignores SIGTERM
	}
	if first == syscall.SIGINT {
		t.signal(first)
		time.AfterFunc(grace/2, func() { t.signal(terminate...) }) // a shell's background jobs ignore SIGINT
	} else {
		t.signal(terminate...)
	}
	time.AfterFunc(grace, func() {
		delay := backoff.Delay{First: time.Millisecond, Max: time.Second}
		for {
			killAll(descendants(t.pid))
			time.Sleep(delay.Next()) // the loop ends with this process, which exits once the tree is done
		}
	})
}

func (t *processTree) signal(signals ...syscall.Signal) {
	for _, process := range descendants(t.pid) {
		for _, signal := range signals {
			_ = syscall.Kill(process.pid, signal)
		}
		_ = syscall.Kill(process.pid, syscall.SIGCONT) // a stopped process would not act on them
	}
}

type process struct{ pid, group int }

// killAll also kills each process's group, to catch children that were forked after the list was made.
func killAll(processes []process) {
	own := syscall.Getpgrp()
	for _, process := range processes {
		if process.group > 1 && process.group != own {
			_ = syscall.Kill(-process.group, syscall.SIGKILL)
		}
		_ = syscall.Kill(process.pid, syscall.SIGKILL)
	}
}

// reap reports the first process's exit, and then, if it left background processes, the end of the last one.
func (t *processTree) reap() {
	var status syscall.WaitStatus
	for {
		if pid, _ := syscall.Wait4(-1, &status, 0, nil); pid == t.pid {
			break
		}
	}
	ending := t.ending(status)
	background := 0
	remain := anyAlive(t.pid, false)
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
		background, remain = 0, anyAlive(t.pid, true) // waits for the last one to end
	}
}

func (t *processTree) ending(status syscall.WaitStatus) *api.Ending {
	ending := &api.Ending{DurationMs: new(time.Since(t.startedAt).Milliseconds())}
	if status.Signaled() {
		ending.Signal = cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	} else {
		ending.ExitCode = new(status.ExitStatus())
	}
	// Any failure counts, not only SIGKILL: the kernel often kills a child, and the parent then exits non-zero.
	ending.OutOfMemory = status != 0 && t.inContainer && countOOMKills() > t.oomKillsAtStart
	return ending
}

// reapChildren collects exited children and reports whether any still run. With wait, it blocks until none does.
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
