package git

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }

// Unwrap gives ENOSPC or EDQUOT if Git said that it ran out of space. Git is run in the C locale.
func (f *failure) Unwrap() error {
	said := strings.ToLower(f.stderr)
	switch {
	case strings.Contains(said, ": "+unix.ENOSPC.Error()), strings.Contains(said, "out of diskspace"):
		return unix.ENOSPC
	case strings.Contains(said, ": "+unix.EDQUOT.Error()):
		return unix.EDQUOT
	}
	return nil
}

// blameFullDisk adds ENOSPC to the failure of a checkout into dir if that disk is
// full. Git says only "unable to write file" then.
func blameFullDisk(err error, dir string) error {
	const nearlyNoBlocks = 16
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) == nil && disk.Blocks > 0 && disk.Bavail < nearlyNoBlocks {
		return fmt.Errorf("%w: %w", unix.ENOSPC, err)
	}
	return err
}
