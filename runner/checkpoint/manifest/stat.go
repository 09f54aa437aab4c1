package manifest

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"devspace/runner/files"
)

// A write gets the same timestamp as the one before it if both fall in one tick of the file system's clock.
// These are upper bounds on that tick, for file systems with and without fractions of a second.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 3 * time.Second
)

// setStat fills e from a stat result that was taken no earlier than now.
func (e *entry) setStat(stat *unix.Stat_t, now time.Time) {
	e.State, e.stamp = State{Kind: kindOf(stat)}, stampOf(stat)
	if e.Kind == File || e.Kind == Folder {
		e.Mode = uint32(stat.Mode) & 0o7777 //nolint:unconvert // Mode has 16 bits on macOS.
	}
	tick := fineTick
	if stat.Ctim.Nsec == 0 || stat.Mtim.Nsec == 0 {
		tick = coarseTick
	}
	// An mtime far in the future was set by hand, and the next write will change it.
	mtimeSettled := now.Sub(time.Unix(0, e.stamp.mtime)).Abs() > tick
	e.settled = mtimeSettled && now.Sub(time.Unix(0, e.stamp.ctime)) > tick
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino}
}

func kindOf(stat *unix.Stat_t) Kind {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return File
	case unix.S_IFLNK:
		return Link
	case unix.S_IFDIR:
		return Folder
	}
	return Absent
}

type fileID struct{ device, inode uint64 }

func idOf(stat *unix.Stat_t) fileID {
	return fileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev has 32 bits on macOS.
}

var direntBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// list returns an entry for each name in the open folder e, in order. If the folder has not changed since old,
// the names are taken from there. File systems with coarse times, such as FAT, may not update a folder's.
func list(fd int, e, old *entry, limit int) ([]entry, error) {
	if old.listing != nil && old.settled && old.stamp == e.stamp && e.stamp.mtime%int64(time.Second/100) != 0 {
		entries := make([]entry, len(old.listing.entries))
		for i := range entries {
			entries[i].name = old.listing.entries[i].name
		}
		return entries, nil
	}
	buffer := direntBuffers.Get().(*[32 << 10]byte)
	defer direntBuffers.Put(buffer)
	var names []string
	for {
		n, err := files.RetryEINTR(func() (int, error) { return unix.ReadDirent(fd, buffer[:]) })
		if err != nil {
			return nil, err
		} else if n == 0 {
			break
		}
		if _, _, names = unix.ParseDirent(buffer[:n], -1, names); len(names) > limit {
			return nil, ErrTooManyFiles
		}
	}
	slices.Sort(names)
	names = slices.Compact(names) // a name that is being replaced can be listed twice
	entries := make([]entry, len(names))
	for i, name := range names {
		entries[i].name = name
	}
	return entries, nil
}
