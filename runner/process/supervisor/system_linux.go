package supervisor

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// prepareParent makes this process a subreaper, so that descendants which detach become its children.
func prepareParent(attributes *syscall.SysProcAttr) error {
	// Keep descriptors that the runner inherited from reaching the command. Old kernels lack this call.
	_ = unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
	attributes.Pdeathsig = syscall.SIGKILL
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// denyPtrace stops a command of the same user from opening this process's descriptors and memory in /proc.
func denyPtrace() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// growPipe lets heavy output pass with fewer wake-ups.
func growPipe(pipe uintptr) { _, _ = unix.FcntlInt(pipe, unix.F_SETPIPE_SZ, readSize) }

// anyAlive reports whether any process of the tree lives. With wait, it blocks until none does.
func anyAlive(_ int, wait bool) bool { return reapChildren(wait) }

// descendants lists the live processes below this one, parents first.
func descendants(_ int) []process {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The name in brackets may hold spaces. After it come state, parent and group; the 18th field counts threads.
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) < 18 || fields[0] == "Z" && fields[17] == "1" {
			continue
		}
		parent, _ := strconv.Atoi(fields[1])
		group, _ := strconv.Atoi(fields[2])
		children[parent] = append(children[parent], process{pid, group})
	}
	found := []process{{pid: os.Getpid()}}
	for i := 0; i < len(found); i++ {
		parent := found[i].pid
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[1:]
}

// countOOMKills gives how many processes of this container the kernel has killed for memory.
func countOOMKills() (count int) {
	for _, path := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		events, _ := os.ReadFile(path)
		_, rest, _ := strings.Cut(string(events), "\noom_kill ")
		if _, err := fmt.Sscan(rest, &count); err == nil {
			break
		}
	}
	return count
}
