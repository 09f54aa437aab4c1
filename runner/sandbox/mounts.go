package sandbox

import (
	"maps"
	"path/filepath"
	"slices"

	"devspace/runner/api"
	"devspace/runner/api/paths"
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
		if err := mounts.protectGit(place, hidden); err != nil {
			return nil, err
		}
	}
	// Sorted, a repository's folder comes before the worktree's inside it.
	for _, dir := range slices.Sorted(slices.Values(place.GitDirs)) {
		if paths.WithinAny(dir, hidden) {
			return nil, unavailable("The Project's Git data is in a folder that DevSpace never serves.")
		}
		if above, found := mounts.above(dir); !found || mounts[above] != gitAccess {
			mounts[dir] = gitAccess
		}
	}
	for _, secret := range hidden {
		if above, found := mounts.above(secret); found && mounts[above] != masked {
			maps.DeleteFunc(mounts, func(path string, _ access) bool { return paths.Within(path, secret) })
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
