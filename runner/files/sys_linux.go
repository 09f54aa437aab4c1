package files

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// openNoLinks opens a path, and fails if any of its components is a link.
func openNoLinks(folder int, name string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := RetryEINTR(func() (int, error) { return unix.Openat2(folder, name, &how) })
	// Kernels before 5.6 lack openat2, and older container profiles refuse it.
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		return openStepwise(folder, name, flags)
	}
	return fd, err
}

func openStepwise(folder int, name string, flags int) (int, error) {
	first, rest, _ := strings.Cut(name, "/")
	if path.IsAbs(name) {
		first = "/"
	}
	if rest == "" {
		return OpenChild(folder, first, flags)
	}
	next, err := OpenChild(folder, first, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer CloseFD(next)
	return openStepwise(next, rest, flags)
}
