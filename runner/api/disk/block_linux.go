package disk

import "syscall"

// blockSize is the unit of the block counts. Bsize is only the best size for a write, and is far larger on virtiofs.
func blockSize(stat *syscall.Statfs_t) uint64 { return uint64(stat.Frsize) }
