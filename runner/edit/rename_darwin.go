package edit

import "golang.org/x/sys/unix"

const (
	noReplace = unix.RENAME_EXCL
	exchange  = unix.RENAME_SWAP
)

// renameWith is a variable so that tests can stand in for a file system without these flags.
var renameWith = func(from, to location, flag uint) error {
	return unix.RenameatxNp(from.dir, from.name, to.dir, to.name, uint32(flag))
}
