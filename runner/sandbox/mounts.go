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
	// These two show something of the container's own in place of the host's files.
	privateGit
	privateFolder
)

// A layout says what a container may do with each path that is mounted. The deepest path decides.
type layout map[string]access

// newLayout decides what is mounted: the checkout, its Git data, and nothing else.
func newLayout(place Place) (layout, error) {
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
		if above, found := mounts.parentMount(dir); !found || mounts[above] != gitAccess {
			mounts[dir] = gitAccess
		}
	}
	if place.PrivateGit != "" {
		if slices.ContainsFunc(hidden, func(path string) bool { return paths.Within(path, place.GitDirs[0]) }) {
			return nil, unavailable("The Project's Git data holds a folder that DevSpace never serves.")
		}
		own := place.GitDirs[len(place.GitDirs)-1]
		mounts[own] = privateGit
		if modules := filepath.Join(own, "modules"); isRealFolder(modules) {
			mounts[modules] = readOnly // where the submodules' .git files point
		}
	}
	for _, secret := range hidden {
		if above, found := mounts.parentMount(secret); found && mounts[above] != masked {
			maps.DeleteFunc(mounts, func(path string, _ access) bool { return paths.Within(path, secret) })
			mounts[secret] = masked
		}
	}
	mounts.pinParents()
	return mounts, nil
}

// parentMount gives the deepest mount that holds a path, other than the path itself.
func (l layout) parentMount(path string) (string, bool) {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if _, found := l[parent]; found {
			return parent, true
		}
	}
	return "", false
}

// pinParents makes each parent folder of a protected path a mount of its own. A mount point cannot
// be renamed, so a command cannot move the protected path aside and create a writable one in its place.
func (l layout) pinParents() {
	var pins []string
	for path, kind := range l {
		if above, found := l.parentMount(path); found && kind != writable && l[above] == writable {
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
