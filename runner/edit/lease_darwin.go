package edit

import (
	"errors"
	"os"
)

// macOS gives leases only to programs that Apple entitles.

func takeLease(*os.File) error { return errors.ErrUnsupported }

func writerWaits(*os.File) bool { return false }

func dropLease(*os.File) {}
