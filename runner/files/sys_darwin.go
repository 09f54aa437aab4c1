package files

import "golang.org/x/sys/unix"

// openNoLinks opens a path, and fails if any of its components is a link.
func openNoLinks(folder int, name string, flags int) (int, error) {
	return RetryEINTR(func() (int, error) { return unix.Openat(folder, name, flags|unix.O_NOFOLLOW_ANY, 0) })
}
