package disk

import (
	"io"
	"os"
	"strings"
	"syscall"
)

// ReadStart returns up to limit bytes of a regular file. flags are added to those of the open.
// Opening a FIFO or a device has effects, so it checks the type first, and it never waits for a FIFO's writer.
func ReadStart(path string, flags int, limit int64) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", syscall.EINVAL
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() {
		return "", syscall.EINVAL // it was replaced since the check
	}
	var text strings.Builder
	text.Grow(int(min(info.Size(), limit)))
	_, err = io.Copy(&text, io.LimitReader(file, limit))
	return text.String(), err
}

// SameDevice reports whether two paths exist on one file system.
func SameDevice(a, b string) bool {
	var first, second syscall.Stat_t
	return syscall.Stat(a, &first) == nil && syscall.Stat(b, &second) == nil && first.Dev == second.Dev
}
