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

// tree reaches a Project's files through open folders, so that no link is ever followed.
type tree struct {
	root *files.Root
	open map[string]*os.File
}

func newTree(root *files.Root) *tree { return &tree{root: root, open: map[string]*os.File{}} }

// spot is a name in an open folder. It is good until the next trim.
type spot struct {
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

func (t *tree) spot(name string) (spot, error) {
	dir, err := t.folder(path.Dir(name))
	if err != nil {
		return spot{}, err
	}
	return spot{int(dir.Fd()), path.Base(name)}, nil
}

func (t *tree) forget(name string) {
	if dir := t.open[name]; dir != nil {
		_ = dir.Close()
		delete(t.open, name)
	}
}

// trim bounds the open descriptors.
func (t *tree) trim() {
	if len(t.open) > maxOpenFolders {
		t.close()
	}
}

func (t *tree) close() {
	for name := range t.open {
		t.forget(name)
	}
}

// missing reports whether a path, or a folder on the way to it, is not there.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// sight is what was seen at a spot. A file past MaxFileBytes has neither content nor Hash.
type sight struct {
	node
	content []byte
	mtimeNs int64
}

func (s spot) look() (sight, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(s.dir, s.name, &stat, unix.AT_SYMLINK_NOFOLLOW); missing(err) {
		return sight{}, nil
	} else if err != nil {
		return sight{}, err
	}
	mode := uint32(stat.Mode) //nolint:unconvert // Mode has 16 bits on macOS.
	seen := sight{node: node{Kind: special, Mode: mode & 0o7777, UID: int(stat.Uid), GID: int(stat.Gid)}, mtimeNs: stat.Mtim.Nano()}
	var err error
	switch mode & unix.S_IFMT {
	case unix.S_IFDIR:
		seen.Kind = folder
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		var n int
		n, err = unix.Readlinkat(s.dir, s.name, target)
		seen.Kind, seen.content = link, target[:max(n, 0)]
		seen.Hash = hashOf(seen.content)
	case unix.S_IFREG:
		if seen.Kind = file; stat.Size <= MaxFileBytes {
			err = s.read(&seen, stat.Size)
		}
	}
	return seen, err
}

func (s spot) read(seen *sight, size int64) error {
	// O_NONBLOCK, so that a FIFO put in the file's place cannot stall the open.
	f, err := s.openFile(unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(f, MaxFileBytes+1)); err != nil {
		return err
	}
	if content.Len() <= MaxFileBytes {
		seen.content, seen.Hash, seen.Attrs = content.Bytes(), hashOf(content.Bytes()), attributes(int(f.Fd()))
	}
	return nil
}

// attributes gives the extended attributes that can be read, less those that vouch for the old contents.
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

func (s spot) openFile(flags int, mode uint32) (*os.File, error) {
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

func (s spot) exists() (bool, error) {
	err := unix.Fstatat(s.dir, s.name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW)
	if missing(err) {
		return false, nil
	}
	return err == nil, err
}

// remove looks first, since a read-only file system refuses even to remove what is not there.
func (s spot) remove() error {
	if there, err := s.exists(); !there {
		return err
	}
	return unix.Unlinkat(s.dir, s.name, 0)
}

func (s spot) rename(to spot) error { return unix.Renameat(s.dir, s.name, to.dir, to.name) }

// renameToVacant fails with EEXIST rather than replace anything.
func (s spot) renameToVacant(to spot) error {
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
