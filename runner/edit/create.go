package edit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

var errOwner = errors.New("the owner cannot be kept")

// create makes n where nothing is yet. It returns the open file, not yet synced, or nil for a link.
func (s location) create(n node, content []byte) (*os.File, error) {
	if n.Kind == link {
		if err := unix.Symlinkat(string(content), s.dir, s.name); err != nil {
			return nil, err
		}
		_ = unix.Fchownat(s.dir, s.name, n.UID, n.GID, unix.AT_SYMLINK_NOFOLLOW) // best effort: it grants no access
		return nil, nil
	}
	mode := n.Mode
	if !n.New {
		mode &= 0o700 // private until it has its owner
	}
	var f *os.File
	var err error
	if n.Kind == folder {
		if err = unix.Mkdirat(s.dir, s.name, mode); err == nil {
			f, err = s.openFile(unix.O_RDONLY|unix.O_DIRECTORY, 0)
		}
	} else if f, err = s.openFile(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode); err == nil {
		_, err = f.Write(content)
	}
	if err == nil {
		err = s.setMetadata(int(f.Fd()), n)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// setMetadata gives a file or folder its owner, attributes and mode.
func (s location) setMetadata(fd int, n node) error {
	var stat unix.Stat_t
	if n.New {
		if os.Geteuid() == 0 && unix.Fstat(s.dir, &stat) == nil {
			_ = unix.Fchown(fd, int(stat.Uid), int(stat.Gid)) // fails harmlessly on a share with root_squash
		}
		if n.ExactMode {
			_ = unix.Fchmod(fd, n.Mode) // some file systems have no modes
		}
		return nil
	}
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if int(stat.Uid) != n.UID || int(stat.Gid) != n.GID {
		// Failing to keep the group is accepted, as in any editor. Failing to keep a file's owner is not.
		if unix.Fchown(fd, n.UID, n.GID) != nil && int(stat.Uid) != n.UID && n.Kind == file {
			return errOwner
		}
	}
	for name, value := range n.Attrs {
		_ = unix.Fsetxattr(fd, name, value, 0) // best effort: only the system may set some of them
	}
	if uint32(stat.Mode)&0o7777 == n.Mode && len(n.Attrs) == 0 { //nolint:unconvert // Mode has 16 bits on macOS.
		return nil
	}
	return unix.Fchmod(fd, n.Mode)
}
