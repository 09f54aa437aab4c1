package gitdir

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"devspace/runner/files/ignore"
)

// Tracked is the sorted paths in a repository's index, relative to its top level.
type Tracked []string

// Has reports whether path is tracked, as a file, a link or a submodule.
func (t Tracked) Has(path string) bool {
	_, found := slices.BinarySearch(t, path)
	// On macOS, Git composes the accents of a name that the disk holds decomposed.
	return found || !norm.NFC.IsNormalString(path) && t.Has(norm.NFC.String(path))
}

// HasUnder reports whether anything under a folder is tracked.
func (t Tracked) HasUnder(folder string) bool {
	i, _ := slices.BinarySearch(t, folder+"/")
	return i < len(t) && strings.HasPrefix(t[i], folder+"/") ||
		!norm.NFC.IsNormalString(folder) && t.HasUnder(norm.NFC.String(folder))
}

// Cache remembers indexes until their files change. The zero Cache is ready, and safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	indexes map[string]cached
}

type cached struct {
	info    fs.FileInfo
	tracked Tracked
}

// Tracked returns the tracked paths of the repository whose top level is top.
func (c *Cache) Tracked(top string) Tracked {
	gitDir, common := ignore.GitDirs(top)
	info, err := os.Stat(gitDir + "/index")
	if err != nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.indexes[top]
	if os.SameFile(old.info, info) && old.info.ModTime().Equal(info.ModTime()) && old.info.Size() == info.Size() {
		return old.tracked
	}
	tracked, err := ignore.TrackedPaths(gitDir, common)
	if err != nil {
		return old.tracked // the last index that could be read is the best guess
	}
	if c.indexes == nil {
		c.indexes = map[string]cached{}
	}
	c.indexes[top] = cached{info, tracked}
	return tracked
}
