package secret

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// The search for .env files runs on every call, so it goes only this deep and lists only this much.
	maxDepth   = 3
	maxFolders = 300
	maxEntries = 2000
	// A folder that changed this recently could change again within the same tick of a coarse clock.
	settleTime  = 3 * time.Second
	maxListings = 100 * maxFolders
)

var skippedFolders = []string{"node_modules", "vendor", "target", "dist", "build", "venv", "__pycache__"}

// A listing is the paths in one folder that matter to the search. It holds as long as the folder's time does.
type listing struct {
	folder            os.FileInfo
	envFiles, folders []string
}

// A searcher finds .env files. It lists a folder again only after it has changed.
type searcher struct {
	mu       sync.Mutex
	listings map[string]listing
}

// envFiles searches breadth first, so that the limits leave out only the deepest folders.
func (s *searcher) envFiles(dir string) []string {
	top := s.list(dir, -1)
	files, level, budget := slices.Clone(top.envFiles), top.folders, maxFolders
	for range maxDepth {
		var next []string
		for _, folder := range level[:min(len(level), budget)] {
			found := s.list(folder, maxEntries)
			files, next, budget = append(files, found.envFiles...), append(next, found.folders...), budget-1
		}
		level = next
	}
	return files
}

// list reads at most limit entries of a folder, or all if limit is negative. A folder that cannot be read is empty.
func (s *searcher) list(folder string, limit int) listing {
	info, err := os.Stat(folder)
	if err != nil {
		return listing{}
	}
	s.mu.Lock()
	known, found := s.listings[folder]
	s.mu.Unlock()
	if found && os.SameFile(known.folder, info) && known.folder.ModTime().Equal(info.ModTime()) {
		return known
	}
	opened, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return listing{}
	}
	defer opened.Close()
	fresh := listing{folder: info}
	entries, _ := opened.ReadDir(limit) // what could be listed is still searched
	for _, entry := range entries {
		switch name := entry.Name(); {
		case !entry.IsDir() && isEnvFile(name):
			fresh.envFiles = append(fresh.envFiles, filepath.Join(folder, name))
		case entry.IsDir() && name[0] != '.' && !slices.Contains(skippedFolders, name) && len(fresh.folders) < maxFolders:
			fresh.folders = append(fresh.folders, filepath.Join(folder, name))
		}
	}
	if time.Since(info.ModTime()) > settleTime {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.listings == nil || len(s.listings) >= maxListings {
			s.listings = map[string]listing{}
		}
		s.listings[folder] = fresh
	}
	return fresh
}
