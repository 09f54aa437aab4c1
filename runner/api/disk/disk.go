// Package disk detects a full disk, reads untrusted files and replaces files atomically, for the server and a runner.
package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
)

const (
	// Below these, the next few writes fail: Postgres alone takes its log in steps of 1 MiB.
	fullBytes, fullInodes = 4 << 20, 32
	// Below these, a disk is nearly full whatever its size.
	lowBytes, lowInodes = 32 << 20, 500
	// Above these, a disk is never nearly full. In between, it is nearly full with less than 5% free.
	ampleBytes, ampleInodes = 1 << 30, 20_000
)

// IsFull says whether err comes from a full disk or a used-up quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Space is the size of a file system, and what an ordinary user may still take of it.
// A total is zero where the file system has no such limit, as Btrfs has none on inodes.
type Space struct {
	Bytes, FreeBytes   uint64
	Inodes, FreeInodes uint64
}

// Measure gives the space of the file system that holds path, or would hold it once it is made.
func Measure(path string) (Space, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(path, &stat)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return Measure(parent)
	} else if err != nil {
		return Space{}, fmt.Errorf("measure the disk of %s: %w", path, err)
	}
	block := blockSize(&stat)
	return Space{Bytes: stat.Blocks * block, FreeBytes: stat.Bavail * block, Inodes: stat.Files, FreeInodes: stat.Ffree}, nil
}

// Full says whether writes fail, or are about to.
func (s Space) Full() bool {
	return s.Bytes > 0 && s.FreeBytes < fullBytes || s.Inodes > 0 && s.FreeInodes < fullInodes
}

func (s Space) nearlyFull() bool {
	return s.Bytes > 0 && s.FreeBytes < min(max(s.Bytes/20, lowBytes), ampleBytes) ||
		s.Inodes > 0 && s.FreeInodes < min(max(s.Inodes/20, lowInodes), ampleInodes)
}
