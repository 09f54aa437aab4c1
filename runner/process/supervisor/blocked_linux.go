package supervisor

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A wait on more descriptors than this is a server's, and is not examined further.
const maxWatched = 1024

// blockedOnInput returns zero unless every thread of the processes is blocked, none is in a sleep that will end by
// itself, and one waits to read input with no time limit. Otherwise it returns a digest of how often each thread has
// run, so two equal results mean that nothing ran in between. Whatever cannot be examined counts as busy.
func blockedOnInput(processes []process, input os.FileInfo) uint64 {
	var threads []thread
	reading := false
	for _, process := range processes {
		folders, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", process.pid))
		for _, folder := range folders {
			t := thread(folder)
			call, args, blocked := t.systemCall()
			if !blocked || call == unix.SYS_NANOSLEEP || call == unix.SYS_CLOCK_NANOSLEEP {
				return 0
			}
			threads = append(threads, t)
			reading = reading || slices.ContainsFunc(t.awaitedReads(call, args), func(fd uint64) bool {
				return t.isInput(fd, input)
			})
		}
	}
	if !reading {
		return 0
	}
	digest := fnv.New64()
	for _, t := range threads {
		_, switches, _ := strings.Cut(t.read("status"), "voluntary_ctxt_switches")
		_, _ = digest.Write([]byte(string(t) + switches))
	}
	return digest.Sum64() | 1
}

// A thread is its folder in /proc.
type thread string

func (t thread) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(string(t), name))
	return string(content)
}

// systemCall returns the call that the thread is blocked in. The file holds "running" if there is none.
func (t thread) systemCall() (call uint64, args [6]uint64, blocked bool) {
	_, err := fmt.Sscan(t.read("syscall"), &call, &args[0], &args[1], &args[2], &args[3], &args[4], &args[5])
	return call, args, err == nil
}

// awaitedReads returns the descriptors that a system call waits to read, unless the call has a time limit.
func (t thread) awaitedReads(call uint64, args [6]uint64) []uint64 {
	// Newer architectures lack poll, select and epoll_wait, so package unix does not name them everywhere.
	is := func(amd64Call uint64) bool { return runtime.GOARCH == "amd64" && call == amd64Call }
	const poll, sel, epollWait = 7, 23, 232
	switch {
	case call == unix.SYS_READ, call == unix.SYS_READV, call == unix.SYS_SPLICE:
		return args[:1]
	case call == unix.SYS_PPOLL && args[2] == 0, is(poll) && int32(args[2]) < 0:
		return t.polled(args[0], min(args[1], maxWatched))
	case (call == unix.SYS_PSELECT6 || is(sel)) && args[4] == 0:
		return t.selected(args[1], min(args[0], maxWatched))
	case (call == unix.SYS_EPOLL_PWAIT || is(epollWait)) && int32(args[3]) < 0:
		return t.epolled(args[0])
	}
	return nil
}

// polled decodes an array of struct pollfd.
func (t thread) polled(address, count uint64) (fds []uint64) {
	for entry := range slices.Chunk(t.memory(address, 8*count), 8) {
		if binary.NativeEndian.Uint16(entry[4:])&unix.POLLIN != 0 {
			fds = append(fds, uint64(binary.NativeEndian.Uint32(entry)))
		}
	}
	return fds
}

// selected decodes an fd_set.
func (t thread) selected(address, count uint64) (fds []uint64) {
	bits := t.memory(address, (count+63)/64*8)
	for fd := range min(count, uint64(8*len(bits))) {
		if binary.NativeEndian.Uint64(bits[fd/64*8:])>>(fd%64)&1 != 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

func (t thread) epolled(epoll uint64) (fds []uint64) {
	for line := range strings.Lines(t.read("fdinfo/" + strconv.FormatUint(epoll, 10))) {
		var fd, events uint64
		if _, err := fmt.Sscanf(line, "tfd: %d events: %x", &fd, &events); err == nil && events&unix.EPOLLIN != 0 {
			fds = append(fds, fd)
		}
	}
	return fds[:min(len(fds), maxWatched)]
}

// memory returns nil if the bytes cannot be read.
func (t thread) memory(address, size uint64) []byte {
	file, err := os.Open(filepath.Join(string(t), "mem"))
	if err != nil {
		return nil
	}
	defer file.Close()
	content := make([]byte, size)
	if _, err := file.ReadAt(content, int64(address)); err != nil {
		return nil
	}
	return content
}

// isInput reports whether a descriptor is the command's input. On a terminal, /dev/tty is another name for it.
func (t thread) isInput(fd uint64, input os.FileInfo) bool {
	opened, err := os.Stat(filepath.Join(string(t), "fd", strconv.FormatUint(fd, 10)))
	if err != nil {
		return false
	}
	devTTY := opened.Sys().(*syscall.Stat_t).Rdev == unix.Mkdev(5, 0)
	return os.SameFile(opened, input) || devTTY && input.Mode()&os.ModeCharDevice != 0
}
