package edit

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/files"
)

const maxOpenFolders = 64

// readFlags has O_NONBLOCK so that the open cannot hang if the file was replaced by a FIFO.
const readFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

// tree reaches a Project's files through open folders, so that no link is ever followed.
type tree struct {
	root *files.Root
	open map[string]*os.File
}

func newTree(root *files.Root) *tree { return &tree{root: root, open: map[string]*os.File{}} }

// location is a name in an open folder, as the *at system calls take it. It is valid until the next limitOpen.
type location struct {
	dir  int
	name string
}

func (t *tree) folder(name string) (*os.File, error) {
	if dir := t.open[name]; dir != nil {
		return dir, nil
	}
	dir, err := t.root.OpenDir(name)
	if err == nil {
		t.open[name] = dir
	}
	return dir, err
}

func (t *tree) locate(name string) (location, error) {
	dir, err := t.folder(path.Dir(name))
	if err != nil {
		return location{}, err
	}
	return location{int(dir.Fd()), path.Base(name)}, nil
}

func (t *tree) closeFolder(name string) {
	if dir := t.open[name]; dir != nil {
		_ = dir.Close()
		delete(t.open, name)
	}
}

// limitOpen closes the cached folders if there are too many, so that a large patch cannot run out of descriptors.
func (t *tree) limitOpen() {
	if len(t.open) > maxOpenFolders {
		t.close()
	}
}

func (t *tree) close() {
	for name := range t.open {
		t.closeFolder(name)
	}
}

// missing reports whether a path, or a folder on the way to it, is not there.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// fileState is what a location holds now. A file larger than MaxFileBytes has neither content nor Hash.
type fileState struct {
	node
	content []byte
	mtimeNs int64
}

func (s location) load() (fileState, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(s.dir, s.name, &stat, unix.AT_SYMLINK_NOFOLLOW); missing(err) {
		return fileState{}, nil
	} else if err != nil {
		return fileState{}, err
	}
	mode := uint32(stat.Mode) //nolint:unconvert // Mode has 16 bits on macOS.
	seen := fileState{mtimeNs: stat.Mtim.Nano()}
	seen.node = node{Kind: special, Mode: mode & 0o7777, UID: int(stat.Uid), GID: int(stat.Gid)}
	var err error
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		seen.Kind = folder
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		var n int
		n, err = unix.Readlinkat(s.dir, s.name, target)
		seen.Kind, seen.content = link, target[:max(n, 0)]
		seen.Hash = files.Hash(seen.content)
	case unix.S_IFREG:
		if seen.Kind = file; stat.Size <= MaxFileBytes {
			err = s.read(&seen, stat.Size)
		}
	}
	return seen, err
}

func (s location) read(seen *fileState, size int64) error {
	f, err := s.openFile(readFlags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(f, MaxFileBytes+1)); err != nil {
		return err
	}
	if content.Len() <= MaxFileBytes {
		seen.content, seen.Hash, seen.Attrs = content.Bytes(), files.Hash(content.Bytes()), attributes(int(f.Fd()))
	}
	return nil
}

// attributes returns the extended attributes that can be read. It leaves out security.* ones, such as capabilities and
// signatures, which are valid only for the old contents.
func attributes(fd int) map[string][]byte {
	if size, err := unix.Flistxattr(fd, nil); err != nil || size == 0 {
		return nil
	}
	buffer, attrs := make([]byte, 64<<10), map[string][]byte{}
	n, _ := unix.Flistxattr(fd, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(n, 0)]), "\x00") {
		if name == "" || strings.HasPrefix(name, "security.") && name != "security.selinux" {
			continue
		}
		if n, err := unix.Fgetxattr(fd, name, buffer); err == nil {
			attrs[name] = bytes.Clone(buffer[:n])
		}
	}
	return attrs
}

func (s location) openFile(flags int, mode uint32) (*os.File, error) {
	for {
		fd, err := unix.Openat(s.dir, s.name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
		if err == nil {
			return os.NewFile(uintptr(fd), s.name), nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, err
		}
	}
}

func (s location) exists() (bool, error) {
	err := unix.Fstatat(s.dir, s.name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	if missing(err) {
		return false, nil
	}
	return err == nil, err
}

// remove ignores a missing file. It checks first, because a read-only file system answers EROFS even then.
func (s location) remove() error {
	if there, err := s.exists(); !there {
		return err
	}
	return unix.Unlinkat(s.dir, s.name, 0)
}

func (s location) rename(to location) error { return unix.Renameat(s.dir, s.name, to.dir, to.name) }

// renameNoReplace fails with EEXIST rather than replace anything.
func (s location) renameNoReplace(to location) error {
	if err := renameWith(s, to, noReplace); !unsupported(err) {
		return err
	}
	if taken, err := to.exists(); err != nil {
		return err
	} else if taken {
		return unix.EEXIST
	}
	return s.rename(to)
}

// unsupported reports that a file system, such as NFS, has only the plain rename.
func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}
