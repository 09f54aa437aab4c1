package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devspace/runner/api"
)

// Bounds on what a repository can make the runner read and mount.
const (
	maxSubmodules = 500
	maxGitConfig  = 1 << 20
)

type access int

const (
	writable access = iota
	readOnly
	masked
)

// A layout says what a container may do with each path that is mounted. The deepest path decides.
type layout map[string]access

// layOut is the mount policy: the checkout, its Git data, and nothing else.
func layOut(place Place) (layout, error) {
	mounts := layout{place.Checkout: writable}
	hidden := resolveAll(place.Hidden)
	if slices.Contains(hidden, place.Checkout) {
		return nil, unavailable("The Project's folder is one that DevSpace never serves.")
	}
	gitAccess := writable
	if place.Sandbox.Git != api.GitWrite {
		gitAccess = readOnly
		if err := mounts.protectGit(place); err != nil {
			return nil, err
		}
	}
	// Sorted, a repository's folder comes before the worktree's inside it.
	for _, dir := range slices.Sorted(slices.Values(place.GitDirs)) {
		if slices.ContainsFunc(hidden, func(secret string) bool { return within(dir, secret) }) {
			return nil, unavailable("The Project's Git data is in a folder that DevSpace never serves.")
		}
		if above, found := mounts.above(dir); !found || mounts[above] != gitAccess {
			mounts[dir] = gitAccess
		}
	}
	for _, secret := range hidden {
		if above, found := mounts.above(secret); found && mounts[above] != masked {
			maps.DeleteFunc(mounts, func(path string, _ access) bool { return within(path, secret) })
			mounts[secret] = masked
		}
	}
	mounts.pin()
	return mounts, nil
}

// above gives the deepest mount that holds a path.
func (l layout) above(path string) (string, bool) {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if _, found := l[parent]; found {
			return parent, true
		}
	}
	return "", false
}

// pin mounts the folders that lead to a protected path on themselves. A mount
// cannot be renamed, so a command cannot move the path aside and make another.
func (l layout) pin() {
	var pins []string
	for path, kind := range l {
		if above, found := l.above(path); found && kind != writable && l[above] == writable {
			for parent := filepath.Dir(path); parent != above; parent = filepath.Dir(parent) {
				pins = append(pins, parent)
			}
		}
	}
	for _, path := range pins {
		l[path] = writable
	}
}

// protectGit covers each .git that the user's own Git would obey: the checkout's and its submodules'.
// A missing one stays missing, since an empty folder in its place breaks tools such as `go build`.
func (l layout) protectGit(place Place) error {
	pending := append([]string{place.Checkout}, absorbedSubmodules(place.GitDirs)...)
	for seen := map[string]bool{}; len(pending) > 0; pending = pending[1:] {
		folder := pending[0]
		if seen[folder] || !within(folder, place.Checkout) || !isRealFolder(folder) {
			continue
		}
		if seen[folder] = true; len(seen) > maxSubmodules+1 {
			return unavailable("The Project has more than %d submodules, which is the most that a container can protect.", maxSubmodules).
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
		case folder != place.Checkout && isEmpty(folder):
			l[folder] = readOnly // a submodule that is not checked out, where Git would obey a new .git
		}
	}
	return nil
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
			if err != nil || !entry.IsDir() {
				return nil
			}
			if _, err := os.Lstat(filepath.Join(path, "HEAD")); err != nil {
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
	if info, err := os.Lstat(config); err != nil || !info.Mode().IsRegular() || info.Size() > maxGitConfig {
		return nil
	}
	text, _ := os.ReadFile(config)
	var paths []string
	for _, match := range key.FindAllSubmatch(text, -1) {
		paths = append(paths, filepath.Join(base, string(match[1])))
	}
	return paths
}

// resolveAll gives the real paths of those that exist, parents first.
func resolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, target)
		}
	}
	slices.Sort(resolved)
	return resolved
}

func isLinkFree(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && target == path
}

func isRealFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && isLinkFree(path)
}

func isEmpty(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && len(entries) == 0
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
