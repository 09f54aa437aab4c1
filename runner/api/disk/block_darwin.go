package disk

import "syscall"

// blockSize is the unit of the block counts.
func blockSize(stat *syscall.Statfs_t) uint64 { return uint64(stat.Bsize) }
