package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
)

// Bounds on what a Project can make the runner read and mount.
const (
	maxRepositories = 500
	maxGitConfig    = 1 << 20
	// A folder of repositories is searched as deep as the approval page looks.
	searchDepth   = 3
	searchFolders = 5000
)

// protectGit makes each .git read-only whose hooks and config the user's own Git would run:
// the checkout's and its submodules', or in a plain folder those of the repositories in it.
// A missing one stays missing, since an empty folder in its place breaks tools such as `go build`.
func (l layout) protectGit(place Place, hidden []string) error {
	pending := append([]string{place.Checkout}, absorbedSubmodules(place.GitDirs)...)
	if !holds(place.Checkout, ".git") {
		pending = repositoriesIn(place.Checkout, hidden)
	}
	for seen := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		folder := pending[0]
		if seen[folder] || !paths.Within(folder, place.Checkout) || !isRealFolder(folder) {
			continue
		}
		if seen[folder] = true; len(seen) > maxRepositories {
			return unavailable("The Project has more than %d repositories and submodules, "+
				"which is the most that a container can protect.", maxRepositories).
				Advise("Ask the user to set DEVSPACE_SANDBOX_GIT to write, or to run this Project on the host.")
		}
		dotGit := filepath.Join(folder, ".git")
		switch info, err := os.Lstat(dotGit); {
		case err == nil && (info.IsDir() || info.Mode().IsRegular()):
			l[dotGit] = readOnly
			pending = append(pending, pathsIn(filepath.Join(folder, ".gitmodules"), submodulePath, folder)...)
		case err == nil:
			return unavailable("A .git in the Project is a link, which a container cannot keep read-only.").
				Advise("Ask the user to replace the link with a gitdir file, or to set DEVSPACE_SANDBOX_GIT to write.")
		case isEmpty(folder):
			l[folder] = readOnly // a submodule that is not checked out, where a command could create a .git with hooks
		}
	}
	return nil
}

func holds(folder, name string) bool {
	_, err := os.Lstat(filepath.Join(folder, name))
	return err == nil
}

// repositoriesIn searches breadth first, so in a tree that is too large only the deepest repositories are missed.
func repositoriesIn(top string, hidden []string) []string {
	var found []string
	level, budget := []string{top}, searchFolders
	for range searchDepth {
		var next []string
		for _, parent := range level {
			entries, _ := os.ReadDir(parent)
			for _, entry := range entries {
				folder := filepath.Join(parent, entry.Name())
				if !entry.IsDir() || entry.Name() == "node_modules" || slices.Contains(hidden, folder) {
					continue
				}
				if budget--; budget < 0 {
					return found
				}
				if holds(folder, ".git") {
					found = append(found, folder)
				} else {
					next = append(next, folder)
				}
			}
		}
		level = next
	}
	return found
}

var (
	submodulePath = regexp.MustCompile(`(?mi)^\s*path\s*=[ \t]*"?([^"\r\n]*?)"?[ \t]*\r?$`)
	worktreePath  = regexp.MustCompile(`(?mi)^\s*worktree\s*=[ \t]*"?([^"\r\n]*?)"?[ \t]*\r?$`)
)

// absorbedSubmodules finds submodules from the Git data, which unlike .gitmodules a command cannot edit.
func absorbedSubmodules(gitDirs []string) []string {
	var folders []string
	for _, gitDir := range gitDirs {
		_ = filepath.WalkDir(filepath.Join(gitDir, "modules"), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || !holds(path, "HEAD") {
				return nil
			}
			folders = append(folders, pathsIn(filepath.Join(path, "config"), worktreePath, path)...)
			folders = append(folders, absorbedSubmodules([]string{path})...)
			return fs.SkipDir
		})
	}
	return folders
}

// pathsIn gives the values of one key in a Git config file, as paths from base.
func pathsIn(config string, key *regexp.Regexp, base string) []string {
	text, _ := disk.ReadStart(config, syscall.O_NOFOLLOW, maxGitConfig)
	var paths []string
	for _, match := range key.FindAllStringSubmatch(text, -1) {
		paths = append(paths, filepath.Join(base, match[1]))
	}
	return paths
}

func isRealFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && isLinkFree(path)
}

func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 0
}
