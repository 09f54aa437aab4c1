//go:build !linux

package postgres

import "syscall"

// stopWithParent has no means here: the next Start stops an orphan.
func stopWithParent(*syscall.SysProcAttr) {}
