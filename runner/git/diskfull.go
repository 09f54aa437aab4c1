package git

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api/disk"
)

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
	if space, measureErr := disk.Measure(dir); measureErr == nil && space.Full() {
		return fmt.Errorf("%w: %w", unix.ENOSPC, err)
	}
	return err
}
