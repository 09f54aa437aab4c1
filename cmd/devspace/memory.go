package main

import (
	"io/fs"
	"runtime/debug"
	"strconv"
	"strings"
)

// respectMemoryCap tells Go about the memory limit of the container that it runs in. Go would otherwise let the heap
// grow to twice what is in use, and be killed. A quarter is left for child processes. A lower GOMEMLIMIT stays.
func respectMemoryCap(cgroup fs.FS) {
	for _, name := range []string{"memory.max", "memory/memory.limit_in_bytes"} { // cgroup v2, v1
		text, _ := fs.ReadFile(cgroup, name)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && limit > 0 {
			debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), limit/4*3))
		}
	}
}
