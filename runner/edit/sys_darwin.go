package edit

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// macOS gives leases only to programs that Apple entitles.

func takeLease(*os.File) error { return errors.ErrUnsupported }

func writerWaits(*os.File) bool { return false }

func dropLease(*os.File) {}

const (
	noReplace = unix.RENAME_EXCL
	exchange  = unix.RENAME_SWAP
)

// renameWith is a variable so that tests can stand in for a file system without these flags.
var renameWith = func(from, to location, flag uint) error {
	return unix.RenameatxNp(from.dir, from.name, to.dir, to.name, uint32(flag))
}
