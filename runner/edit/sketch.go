package edit

import (
	"cmp"
	"path"
	"slices"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// sketch is a Project as it would be after some changes, which it only notes.
type sketch struct {
	tree     *tree
	entries  map[string]*entry
	order    []*entry
	contents map[string][]byte
	// bytes counts all contents read or made, so that it bounds time as well as memory.
	bytes   int
	folders int
}

// entry is one link-free path of a sketch.
type entry struct {
	path          string
	before, after node
	mtimeNs       int64
	// origin is the path that the file now here had before the patch.
	origin string
	// written is set once the patch has put contents here.
	written bool
}

func newSketch(root *files.Root) *sketch {
	return &sketch{tree: newTree(root), entries: map[string]*entry{}, contents: map[string][]byte{}}
}

// at gives the entry of a path, and looks at the disk the first time.
func (k *sketch) at(name string) (*entry, error) {
	if e := k.entries[name]; e != nil {
		return e, nil
	}
	k.tree.trim()
	var seen sight
	where, err := k.tree.spot(name)
	if err == nil {
		seen, err = where.look()
	} else if missing(err) {
		err = nil
	}
	if err != nil {
		return nil, explain(name, err)
	}
	e := &entry{path: name, before: seen.node, after: seen.node, mtimeNs: seen.mtimeNs}
	if seen.hasContent() {
		e.origin = name
	}
	k.entries[name], k.order = e, append(k.order, e)
	return e, k.keep(seen.Hash, seen.content)
}

func (k *sketch) keep(hash string, content []byte) error {
	k.contents[hash] = content
	if k.bytes += len(content); k.bytes > MaxTotalBytes {
		return api.Errorf(api.InvalidPatch, "The old and new contents of the patch's files come to more than 128 MiB; split it into several patches.")
	}
	return nil
}

func (e *entry) changed() bool {
	return !e.before.sameContent(e.after) || e.before.Mode != e.after.Mode
}

// plan works out which folders must come and go, and puts the steps in order.
func (k *sketch) plan() (*Plan, error) {
	for _, e := range k.order {
		if !e.changed() || !e.after.hasContent() {
			continue
		}
		if err := k.makeParents(e.path); err != nil {
			return nil, err
		}
		if e.before.Kind == folder {
			if err := k.clear(e.path); err != nil {
				return nil, err
			}
		}
	}
	var removals, rmdirs, mkdirs, writes []step
	for _, e := range k.order {
		if !e.changed() {
			continue
		}
		s := step{Path: e.path, Home: k.home(e.path)}
		going, coming := s, s
		going.Before, coming.After = e.before, e.after
		switch {
		case e.before.Kind == folder:
			rmdirs = append(rmdirs, going)
		case e.before.hasContent() && e.after.hasContent():
			coming.Before = e.before
		case e.before.hasContent():
			removals = append(removals, going)
		}
		if from := k.entries[e.origin]; from != nil && !from.after.hasContent() && !e.before.hasContent() {
			coming.MovedFrom = e.origin
		}
		if e.after.Kind == folder {
			mkdirs = append(mkdirs, coming)
		} else if e.after.hasContent() {
			writes = append(writes, coming)
		}
	}
	slices.SortFunc(rmdirs, func(a, b step) int { return cmp.Compare(b.Path, a.Path) })
	slices.SortFunc(mkdirs, func(a, b step) int { return cmp.Compare(a.Path, b.Path) })
	inode, err := k.tree.rootInode()
	p := &Plan{contents: map[string][]byte{}, header: header{
		Format: planFormat, Root: k.tree.root.Dir(), RootInode: inode,
		Steps: slices.Concat(removals, rmdirs, mkdirs, writes), Sizes: map[string]int{},
	}}
	for _, s := range p.Steps {
		for _, n := range []node{s.Before, s.After} {
			if n.hasContent() {
				p.contents[n.Hash], p.Sizes[n.Hash] = k.contents[n.Hash], len(k.contents[n.Hash])
			}
		}
	}
	return p, explain(".", err)
}

func (k *sketch) home(name string) string {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if e := k.entries[name]; e == nil || !e.changed() {
			break
		}
	}
	return name
}

func (k *sketch) makeParents(name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		e, err := k.at(dir)
		switch {
		case err != nil || e.after.Kind == folder:
			return err
		case e.after.Kind != absent:
			return refuse(name, "cannot be made, because %s is not a folder", patch.Quote(dir))
		}
		if err := k.setFolder(e, node{Kind: folder, Mode: 0o777, New: true}); err != nil {
			return err
		}
	}
	return nil
}

func (k *sketch) setFolder(e *entry, to node) error {
	if k.folders++; k.folders > MaxFiles {
		return api.Errorf(api.InvalidPatch, "The patch makes or removes more than 5,000 folders; split it into several patches.")
	}
	e.after = to
	return nil
}

// clear empties a folder that a file is to replace. Only folders may be left in it.
func (k *sketch) clear(dir string) error {
	left, err := k.remaining(dir)
	if err != nil {
		return err
	}
	for _, name := range left {
		e, err := k.at(name)
		if err != nil {
			return err
		}
		if e.after.Kind != folder {
			return refuse(name, "is in a folder that a file is to replace")
		}
		if err := cmp.Or(refuseGit(name, name), k.setFolder(e, node{})); err != nil {
			return err
		}
		if err := k.clear(name); err != nil {
			return err
		}
	}
	return nil
}

// remaining lists what is in a folder on disk and not removed by the sketch.
func (k *sketch) remaining(dir string) ([]string, error) {
	f, err := k.tree.root.OpenDir(dir)
	if err != nil {
		return nil, explain(dir, err)
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	var left []string
	for _, name := range names {
		if e := k.entries[path.Join(dir, name)]; e == nil || e.after.Kind != absent {
			left = append(left, path.Join(dir, name))
		}
	}
	return left, explain(dir, err)
}

func refuse(name, format string, args ...any) error {
	return api.Errorf(api.InvalidPatch, "%s "+format+".", append([]any{patch.Quote(name)}, args...)...).With("path", name)
}
