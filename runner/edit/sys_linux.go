package edit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// takeLease takes a read lease on a file, which lasts until it is closed. Linux grants one only if no process has the
// file open for writing, and then makes any that opens it for writing wait. It also sends SIGIO, which Go ignores.
// Only the file's owner, or a process with CAP_LEASE, gets one.
func takeLease(f *os.File) error {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EAGAIN) && !isNetworkShare(f):
		return errOpenForWriting
	}
	return errors.ErrUnsupported
}

// isNetworkShare reports whether f is on NFS or SMB, where EAGAIN may only mean that the server gave no delegation.
func isNetworkShare(f *os.File) bool {
	var stat unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &stat) != nil {
		return true
	}
	switch uint32(stat.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return true
	}
	return false
}

// writerWaits reports whether a process is opening a leased file for writing.
func writerWaits(f *os.File) bool {
	kind, err := unix.FcntlInt(f.Fd(), unix.F_GETLEASE, 0)
	return err == nil && kind != unix.F_RDLCK
}

// dropLease releases the lease at once. Closing the file is not enough while a forked child still shares it.
func dropLease(f *os.File) { _, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) }

const (
	noReplace = unix.RENAME_NOREPLACE
	exchange  = unix.RENAME_EXCHANGE
)

// renameWith is a variable so that tests can stand in for a file system without these flags.
var renameWith = func(from, to location, flag uint) error {
	return unix.Renameat2(from.dir, from.name, to.dir, to.name, flag)
}
