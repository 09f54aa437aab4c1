package files

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	folderFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_DIRECTORY
	// O_NONBLOCK keeps the open from blocking if the file was replaced by a FIFO.
	fileFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
)

// RetryEINTR repeats a call that a signal interrupted, as happens on network and FUSE file systems.
func RetryEINTR(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}

// OpenChild opens one name in an open folder, unless it is a link.
func OpenChild(folder int, name string, flags int) (int, error) {
	return RetryEINTR(func() (int, error) { return unix.Openat(folder, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0) })
}

// LstatAt describes one name in an open folder, without following a link.
func LstatAt(folder int, name string, stat *unix.Stat_t) error {
	_, err := RetryEINTR(func() (int, error) { return 0, unix.Fstatat(folder, name, stat, unix.AT_SYMLINK_NOFOLLOW) })
	return err
}

// CloseFD closes a descriptor that was only read, where a failure loses nothing.
func CloseFD(fd int) { _ = unix.Close(fd) }

func sameFile(a, b *unix.Stat_t) bool { return a.Dev == b.Dev && a.Ino == b.Ino }

func kindOf(stat *unix.Stat_t) uint32 {
	if stat == nil {
		return 0
	}
	return uint32(stat.Mode) & unix.S_IFMT //nolint:unconvert // Mode has 16 bits on macOS.
}
