package edit

import "golang.org/x/sys/unix"

const (
	noReplace = unix.RENAME_NOREPLACE
	exchange  = unix.RENAME_EXCHANGE
)

// renameWith is a variable so that tests can stand in for a file system without these flags.
var renameWith = func(from, to location, flag uint) error {
	return unix.Renameat2(from.dir, from.name, to.dir, to.name, flag)
}
