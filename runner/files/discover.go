package files

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

const (
	discoveryDepth = 3
	// Limits for each root. The search is breadth first, so the deepest folders are the first to be left out.
	maxOffered  = 2000
	maxExamined = 20_000
)

// Discover returns the Projects under roots, each once, sorted by path within each root. A root that is a Git
// top level is one Project. Any other root offers itself, its child folders and the Git top levels up to three
// levels down. Paths hold no links, and none is in a hidden folder. A root that cannot be opened offers nothing.
func Discover(roots, hidden []string) []api.Folder {
	var folders []api.Folder
	seen := map[string]bool{}
	for _, dir := range roots {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || insideAny(dir, hidden) {
			continue
		}
		root, err := Open(dir, hidden)
		if err != nil {
			continue
		}
		offered := root.projects()
		_ = root.Close()
		slices.SortFunc(offered, func(a, b api.Folder) int { return strings.Compare(a.Path, b.Path) })
		for _, folder := range offered {
			if !seen[folder.Path] {
				seen[folder.Path] = true
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// insideAny reports whether dir is missing or within one of folders. It compares inodes rather than paths,
// because a file system may accept several spellings of a name.
func insideAny(dir string, folders []string) bool {
	info, err := os.Stat(dir)
	if err != nil || slices.ContainsFunc(folders, func(folder string) bool {
		other, err := os.Stat(folder)
		return err == nil && os.SameFile(info, other)
	}) {
		return true
	}
	return dir != path.Dir(dir) && insideAny(path.Dir(dir), folders)
}

func (r *Root) projects() []api.Folder {
	offered := []api.Folder{{Path: r.dir, Root: r.dir, Git: r.isTopLevel(".")}}
	if offered[0].Git {
		return offered
	}
	examined := 0
	for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
		entries, _ := r.entries(queue[0]) // a folder that cannot be listed offers nothing below it
		for _, e := range entries {
			name, isFolder := strings.CutSuffix(e.name, "/")
			if !isFolder || !utf8.ValidString(name) {
				continue
			}
			if examined++; examined > maxExamined || len(offered) == maxOffered {
				return offered
			}
			dir := join(queue[0], name)
			depth := strings.Count(dir, "/") + 1
			// Dot folders hold settings and caches, unless they are repositories themselves.
			git, isDotFolder := r.isTopLevel(dir), name[0] == '.'
			if git || depth == 1 && !isDotFolder {
				offered = append(offered, api.Folder{Path: path.Join(r.dir, dir), Root: r.dir, Git: git})
			}
			if depth < discoveryDepth && !isDotFolder && name != "node_modules" {
				queue = append(queue, dir)
			}
		}
	}
	return offered
}

func (r *Root) isTopLevel(dir string) bool {
	var stat unix.Stat_t
	return LstatAt(r.fd, join(dir, ".git"), &stat) == nil
}
