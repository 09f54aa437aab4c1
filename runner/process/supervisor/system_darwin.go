package supervisor

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// macOS has no subreaper, so a processTree there is only the first process's group.

const zombie = 5 // SZOMB

func prepareParent(*syscall.SysProcAttr) error { return nil }

func denyPtrace() error { return errors.New("a container needs the Linux build of this program") }

func blockedOnInput([]process, os.FileInfo) uint64 { return 0 }

func growPipe(uintptr) {}

func countOOMKills() int { return 0 }

func anyAlive(group int, wait bool) bool {
	for len(descendants(group)) > 0 {
		if !wait {
			return true
		}
		time.Sleep(200 * time.Millisecond)
	}
	return false
}

func descendants(group int) []process {
	members, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", group)
	var found []process
	for _, member := range members {
		if member.Proc.P_stat != zombie {
			found = append(found, process{int(member.Proc.P_pid), group})
		}
	}
	return found
}
