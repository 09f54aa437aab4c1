// Package fsutil holds the file operations that the git packages share.
package fsutil

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devspace/runner/api/disk"
)

const (
	// MaxFileBytes is the size of the largest file that is compared line by line, read whole or copied.
	MaxFileBytes = 16 << 20
	// MaxAge is how long scratch folders and saved review pages are kept.
	MaxAge = time.Hour
	// ScratchName is the subfolder in which NewScratch makes folders.
	ScratchName = ".scratch"
)

// Exists reports whether anything is at path, even a broken link.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Resolve follows all links in path, which may be relative to the folder base. It returns "" if nothing is there.
func Resolve(base, path string) string {
	if !filepath.IsAbs(path) {
		path = base + "/" + path
	}
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

// ReadStart returns up to limit bytes of a regular file, and "" for anything else. It never blocks on a pipe.
func ReadStart(path string, limit int64) string {
	text, _ := disk.ReadStart(path, 0, limit)
	return text
}

// NewScratch makes a folder under dir for one call's temporary files. The caller removes it.
func NewScratch(dir string) (string, error) {
	parent := filepath.Join(dir, ScratchName)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

// SweepScratch removes the scratch folders that a crash left under dir.
func SweepScratch(dir string) { RemoveOld(filepath.Join(dir, ScratchName), math.MaxInt) }

// RemoveOld removes a folder's entries that are older than MaxAge, or are not among its keep newest.
func RemoveOld(folder string, keep int) {
	entries, _ := os.ReadDir(folder)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, info := range infos {
		if i >= keep || time.Since(info.ModTime()) > MaxAge {
			_ = os.RemoveAll(filepath.Join(folder, info.Name())) // the next sweep tries again
		}
	}
}
