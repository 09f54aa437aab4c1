package checkpoint

import (
	"maps"
	"path"
	"slices"

	"devspace/runner/checkpoint/manifest"
)

// checkFolders drops the targets that have no folder to go in, and the removals of folders that stay in use.
func (p *planner) checkFolders() {
	names := slices.Sorted(maps.Keys(p.targets))
	usable, needed := map[string]bool{".": true}, map[string]bool{}
	for _, name := range names {
		if t := p.targets[name]; t.want.Kind == Absent {
			continue
		} else if !p.canBeFolder(path.Dir(name), usable) {
			p.conflict(name, t)
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			needed[dir] = true
		}
	}
	for _, name := range slices.Backward(names) {
		t, ok := p.targets[name]
		if !ok || t.now.Kind != Folder || !needed[name] && p.empties(name) {
			continue
		}
		if delete(p.targets, name); t.want.Kind != Absent {
			p.conflict(name, t)
		}
	}
}

// canBeFolder reports whether dir and the paths above it will each be a folder or nothing.
func (p *planner) canBeFolder(dir string, known map[string]bool) bool {
	if can, ok := known[dir]; ok {
		return can
	}
	t, ok := p.targets[dir]
	if !ok {
		t.want.State = manifest.Stat(p.root, dir)
	}
	known[dir] = (t.want.Kind == Folder || t.want.Kind == Absent) && p.canBeFolder(path.Dir(dir), known)
	return known[dir]
}

// empties reports whether the plan removes everything in a folder.
func (p *planner) empties(dir string) bool {
	folder, err := p.root.OpenDir(dir)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		t, ok := p.targets[dir+"/"+name]
		return !ok || t.want.Kind != Absent
	})
}
