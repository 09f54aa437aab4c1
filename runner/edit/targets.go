package edit

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/patch"
)

// target is one path of a patch.
type target struct {
	// name is how results and messages spell it: never a host path.
	name string
	// self is what is at the path, which may be a link.
	self *entry
	// followed is the file that a read of the path shows. For a link that may not be followed it is nil, and denied
	// says why.
	followed *entry
	denied   error
}

// current is the entry that an edit of the path changes.
func (t *target) current() (*entry, error) {
	if t.self.after.Kind == link && t.self.origin == t.self.path {
		return t.followed, t.denied
	}
	return t.self, nil
}

// targets resolves every path of a patch against the Project as it is now.
func (pl *planner) targets(p patch.Patch) (map[string]*target, error) {
	root := pl.tree.root
	// The Git folder may be elsewhere in the Project, with .git a link to it.
	gitDir, _ := root.Resolve(".git")
	check := func(name, resolved string) error {
		if !utf8.ValidString(resolved) {
			return api.Errorf(api.PathDenied, "%s has a name that is not UTF-8.", patch.Quote(name)).
				Advise("Change it with a command.")
		}
		if gitDir != "" && paths.Within(resolved, gitDir) {
			resolved = ".git"
		}
		return refuseGit(name, resolved)
	}
	removed := map[string]bool{}
	for _, f := range p.Files {
		if f.Operation == patch.Delete || f.Operation == patch.Move {
			removed[path.Clean(f.Path)] = true
		}
	}
	targets := map[string]*target{}
	for _, given := range p.Paths() {
		resolved, err := pl.resolve(given, removed)
		if err != nil {
			return nil, err
		}
		t := &target{name: resolved}
		if !path.IsAbs(given) && !slices.Contains(strings.Split(given, "/"), "..") {
			t.name = path.Clean(given)
		}
		if err := refuseGit(given, strings.TrimPrefix(given, root.Dir())); err != nil {
			return nil, err
		}
		if err := check(given, resolved); err != nil {
			return nil, err
		}
		if t.self, err = pl.patchableEntry(t.name, resolved); err != nil {
			return nil, err
		}
		if t.followed = t.self; t.self.before.Kind == link {
			t.followed, t.denied = pl.follow(t, check)
		}
		targets[given] = t
	}
	return targets, nil
}

func (pl *planner) follow(t *target, check func(name, resolved string) error) (*entry, error) {
	resolved, err := pl.tree.root.Resolve(t.self.path)
	if err == nil {
		err = check(t.name, resolved)
	}
	if err != nil {
		return nil, err
	}
	return pl.patchableEntry(t.name, resolved)
}

// patchableEntry is entryAt, but refuses a file that is too large to have been read.
func (pl *planner) patchableEntry(name, resolved string) (*entry, error) {
	e, err := pl.entryAt(resolved)
	if err == nil && e.before.Kind == file && e.before.Hash == "" {
		err = refuse(name, "is larger than 16 MiB, the most that a patch changes; use a command")
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// resolve follows the links among a path's folders, except a link that the patch removes.
func (pl *planner) resolve(name string, removed map[string]bool) (string, error) {
	resolved, err := pl.tree.root.ResolveParent(name)
	if clean := path.Clean(name); filepath.IsLocal(clean) && resolved != clean && len(clean) <= 4096 {
		for i, c := range clean {
			if c == '/' && removed[clean[:i]] {
				above, err := pl.tree.root.ResolveParent(clean[:i])
				if e := pl.entries[above]; err == nil && e != nil && e.before.Kind == link {
					return above + clean[i:], nil
				}
			}
		}
	}
	return resolved, err
}

// refuseGit refuses a path with a component that any file system might take for .git.
func refuseGit(name, resolved string) error {
	if paths.InGit(resolved) {
		return api.Errorf(api.PathDenied, "%s leads into .git, which a patch never changes.", patch.Quote(name)).
			Advise("Use a git command for that.")
	}
	return nil
}
