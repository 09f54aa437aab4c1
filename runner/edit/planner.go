package edit

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// planner records changes to a Project in memory, and turns them into a Plan. It only reads the disk.
type planner struct {
	tree     *tree
	entries  map[string]*entry
	order    []*entry
	contents map[string][]byte
	// bytes counts all contents read or made, so that it bounds time as well as memory.
	bytes, maxBytes int
	folders         int
	// encoding is the label that the patch gives for all its files.
	encoding string
}

// entry is the state of one path, with links already resolved, before and after the changes so far.
type entry struct {
	path          string
	before, after node
	mtimeNs       int64
	// origin is the path that the file now here had before the patch.
	origin string
	// written is set once the patch has put contents here.
	written bool
	// partlySeen is set if the chat knows the old file only from a search. inIfMatch is set if the call gave its version.
	partlySeen, inIfMatch bool
	// encoding is the label that the chat last gave for the file now here.
	encoding string
}

func newPlanner(root *files.Root) *planner {
	return &planner{
		tree: newTree(root), entries: map[string]*entry{}, contents: map[string][]byte{}, maxBytes: MaxTotalBytes,
	}
}

// entryAt returns the entry of a path, and reads it from disk the first time.
func (pl *planner) entryAt(name string) (*entry, error) {
	if e := pl.entries[name]; e != nil {
		return e, nil
	}
	pl.tree.limitOpen()
	var seen fileState
	where, err := pl.tree.locate(name)
	if err == nil {
		seen, err = where.load()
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
	pl.entries[name], pl.order = e, append(pl.order, e)
	return e, pl.addContent(seen.Hash, seen.content)
}

func (pl *planner) addContent(hash string, content []byte) error {
	pl.contents[hash] = content
	if pl.bytes += len(content); pl.bytes > pl.maxBytes {
		return tooLarge("The old and new contents of the patch's files come to more than 128 MiB")
	}
	return nil
}

func (e *entry) changed() bool {
	return !e.before.sameContent(e.after) || e.before.Mode != e.after.Mode
}

// plan works out which folders must come and go, and puts the steps in order.
func (pl *planner) plan() (*Plan, error) {
	for _, e := range pl.order {
		if !e.changed() || !e.after.hasContent() {
			continue
		}
		if err := pl.makeParents(e.path); err != nil {
			return nil, err
		}
		if e.before.Kind == folder {
			if err := pl.removeSubfolders(e.path); err != nil {
				return nil, err
			}
		}
	}
	var removals, rmdirs, mkdirs, writes []step
	for _, e := range pl.order {
		if !e.changed() {
			continue
		}
		s := step{Path: e.path, TempDir: pl.tempDir(e.path)}
		removal, creation := s, s
		removal.Before, creation.After = e.before, e.after
		switch {
		case e.before.Kind == folder:
			rmdirs = append(rmdirs, removal)
		case e.before.hasContent() && e.after.hasContent():
			creation.Before = e.before
		case e.before.hasContent():
			removals = append(removals, removal)
		}
		if from := pl.entries[e.origin]; from != nil && !from.after.hasContent() && !e.before.hasContent() {
			creation.MovedFrom = e.origin
		}
		if e.after.Kind == folder {
			mkdirs = append(mkdirs, creation)
		} else if e.after.hasContent() {
			writes = append(writes, creation)
		}
	}
	slices.SortFunc(rmdirs, func(a, b step) int { return cmp.Compare(b.Path, a.Path) })
	slices.SortFunc(mkdirs, func(a, b step) int { return cmp.Compare(a.Path, b.Path) })
	inode, err := pl.tree.rootInode()
	p := &Plan{contents: map[string][]byte{}, header: header{
		Format: planFormat, Root: pl.tree.root.Dir(), RootInode: inode,
		Steps: slices.Concat(removals, rmdirs, mkdirs, writes), Sizes: map[string]int{},
	}}
	for _, s := range p.Steps {
		for _, n := range []node{s.Before, s.After} {
			if n.hasContent() {
				p.contents[n.Hash], p.Sizes[n.Hash] = pl.contents[n.Hash], len(pl.contents[n.Hash])
			}
		}
	}
	return p, explain(".", err)
}

// tempDir returns the nearest folder above name that the plan neither makes nor removes.
func (pl *planner) tempDir(name string) string {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if e := pl.entries[name]; e == nil || !e.changed() {
			break
		}
	}
	return name
}

func (pl *planner) makeParents(name string) error {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		e, err := pl.entryAt(dir)
		switch {
		case err != nil || e.after.Kind == folder:
			return err
		case e.after.Kind != absent:
			return refuse(name, "cannot be made, because %s is not a folder", patch.Quote(dir))
		}
		if err := pl.setFolder(e, node{Kind: folder, Mode: 0o777, New: true}); err != nil {
			return err
		}
	}
	return nil
}

func (pl *planner) setFolder(e *entry, to node) error {
	if pl.folders++; pl.folders > MaxFiles {
		return tooLarge("The patch makes or removes more than 5,000 folders")
	}
	e.after = to
	return nil
}

// removeSubfolders plans the removal of the folders under dir, which a file is to replace. It refuses if a file is
// left.
func (pl *planner) removeSubfolders(dir string) error {
	left, err := pl.remaining(dir)
	if err != nil {
		return err
	}
	for _, name := range left {
		e, err := pl.entryAt(name)
		if err != nil {
			return err
		}
		if e.after.Kind != folder {
			return refuse(name, "is in a folder that a file is to replace")
		}
		if err := cmp.Or(refuseGit(name, name), pl.setFolder(e, node{})); err != nil {
			return err
		}
		if err := pl.removeSubfolders(name); err != nil {
			return err
		}
	}
	return nil
}

// remaining lists what is in a folder on disk and not removed by the planner.
func (pl *planner) remaining(dir string) ([]string, error) {
	f, err := pl.tree.root.OpenDir(dir)
	if err != nil {
		return nil, explain(dir, err)
	}
	defer f.Close()
	names, err := f.Readdirnames(-1)
	var left []string
	for _, name := range names {
		if e := pl.entries[path.Join(dir, name)]; e == nil || e.after.Kind != absent {
			left = append(left, path.Join(dir, name))
		}
	}
	return left, explain(dir, err)
}

func tooLarge(what string) error {
	return api.Errorf(api.InvalidPatch, "%s; split it into several patches.", what)
}

func refuse(name, format string, args ...any) *api.Error {
	return api.Errorf(api.InvalidPatch, "%s %s.", patch.Quote(name), fmt.Sprintf(format, args...)).With("path", name)
}
