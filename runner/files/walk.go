package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/files/ignore"
)

// walkedPath is a file or folder that a walk reached.
type walkedPath struct {
	// path is shown in results, and target is opened. They differ for a link and what is under it.
	path, target string
	// noEncoding is set if no attribute can declare an encoding for it, which spares a search the lookup.
	noEncoding bool
}

// walkedDir is a folder that a walk reached.
type walkedDir struct {
	walkedPath
	// rules are the ignore rules that apply in it. If noIgnore is set, none apply in it or anywhere below.
	rules    *ignore.Rules
	noIgnore bool
}

// walker visits the files under a folder in path order. It holds no folder open
// between steps: each is opened from the root, following no link.
type walker struct {
	root           *Root
	filter         *filter
	includeIgnored bool
	// listsAhead is for a visit that is so quick that a second core would be idle.
	listsAhead bool
	// visit returns false to end the walk.
	visit func(walkedPath) bool
	// incomplete is set when an I/O error or the end of the context left something unseen.
	incomplete bool

	// links are the links to folders that the walk is inside of, so that a loop is not followed.
	links []string
	// denied is the error for a link that the filter names and that cannot be followed.
	// It is returned if the walk visits nothing.
	denied  error
	visited bool
}

// walk visits the files under start. The search names that folder, so it is walked even if it is ignored.
func (w *walker) walk(ctx context.Context, start string) error {
	entries, err := w.root.entries(start)
	if err != nil {
		return err
	}
	if w.folder(ctx, w.enterFromRoot(walkedPath{path: start, target: start}, entries), entries); !w.visited {
		return w.denied
	}
	return nil
}

// enterFromRoot collects the ignore rules of a named folder, from the root down.
func (w *walker) enterFromRoot(start walkedPath, entries []entry) walkedDir {
	if w.includeIgnored {
		return walkedDir{walkedPath: start, noIgnore: true}
	}
	rules := ignore.Above(w.root.dir)
	if start.target == "." {
		return w.enter(walkedDir{walkedPath: start, rules: rules}, entries)
	}
	dir := "."
	for name := range strings.SplitSeq(start.target, "/") {
		if w.root.isTopLevel(dir) {
			rules = ignore.Repository(w.hostPath(dir))
		}
		rules = w.withIgnoreFile(dir, rules)
		if dir = join(dir, name); w.ignores(rules, dir, true) {
			return walkedDir{walkedPath: start, noIgnore: true}
		}
	}
	return w.enterNamed(walkedDir{walkedPath: start, rules: rules}, entries)
}

// enter adds a folder's own ignore rules to those of its parent. A repository starts with fresh ones.
func (w *walker) enter(at walkedDir, entries []entry) walkedDir {
	if at.noIgnore {
		return at
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.name == ".git" || e.name == ".git/" }) {
		at.rules = ignore.Repository(w.hostPath(at.target))
	}
	if slices.Contains(entries, entry{name: ".gitignore"}) {
		at.rules = w.withIgnoreFile(at.target, at.rules)
	}
	return at
}

// placeholders are the files that people leave unignored so that Git keeps an otherwise ignored folder.
var placeholders = []string{".gitignore", ".gitkeep", ".keep"}

// enterNamed is enter for a folder that the search names. It treats a rule such as "build/*" like "build/",
// unless the rules make an exception for a file there that is more than a placeholder.
func (w *walker) enterNamed(at walkedDir, entries []entry) walkedDir {
	at = w.enter(at, entries)
	isException := func(e entry) bool {
		name := strings.TrimSuffix(e.name, "/")
		return !slices.Contains(placeholders, name) && !w.ignores(at.rules, join(at.target, name), e.kind.IsDir())
	}
	// Only a rule that matches every name matches this one.
	const unlikelyName = "\x01"
	if w.ignores(at.rules, join(at.target, unlikelyName), true) && !slices.ContainsFunc(entries, isException) {
		return walkedDir{walkedPath: at.walkedPath, noIgnore: true}
	}
	return at
}

func (w *walker) withIgnoreFile(dir string, rules *ignore.Rules) *ignore.Rules {
	name := join(dir, ".gitignore")
	var stat unix.Stat_t
	if LstatAt(w.root.fd, name, &stat) != nil || kindOf(&stat) != unix.S_IFREG {
		return rules
	}
	fd, err := w.root.open(name, fileFlags)
	if err != nil {
		return rules
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, ignore.MaxFileBytes)) // like Git, use whatever can be read
	return rules.With(w.hostPath(dir), string(text))
}

func (w *walker) hostPath(name string) string {
	if name == "." {
		return w.root.dir
	}
	return strings.TrimSuffix(w.root.dir, "/") + "/" + name
}

func (w *walker) ignores(rules *ignore.Rules, name string, folder bool) bool {
	return rules != nil && rules.Ignores(w.hostPath(name), folder)
}

func (w *walker) tracks(rules *ignore.Rules, name string) bool {
	tracked, err := rules.Tracks(w.hostPath(name))
	w.incomplete = w.incomplete || err != nil
	return tracked
}

func (p walkedDir) child(name string) walkedPath {
	shown := join(p.path, name)
	if p.path == p.target {
		return walkedPath{shown, shown, p.noEncoding}
	}
	return walkedPath{shown, join(p.target, name), p.noEncoding}
}

// folder visits what is under a folder. Like the methods that it calls, it returns false to end the walk.
func (w *walker) folder(ctx context.Context, at walkedDir, entries []entry) bool {
	if !at.noEncoding || slices.ContainsFunc(entries, mayChangeAttributes) {
		at.noEncoding = !w.root.encodings.AnyIn(w.hostPath(at.target))
	}
	var ahead listings
	if w.listsAhead {
		var stop func()
		ahead, stop = w.listAhead(at, entries)
		defer stop()
	}
	for _, e := range entries {
		if ctx.Err() != nil {
			w.incomplete = true
			return false
		}
		more := true
		switch name := strings.TrimSuffix(e.name, "/"); {
		case name == ".git" && (e.kind != fs.ModeDir || !w.filter.namedFolders.match(at.path, name)):
		case e.kind == fs.ModeDir:
			more = w.subfolder(ctx, at, name, ahead)
		case e.kind == fs.ModeSymlink:
			more = w.link(ctx, at, name)
		case e.kind == 0 && w.acceptsFile(at, name):
			w.visited, more = true, w.visit(at.child(name))
		}
		if !more {
			return false
		}
	}
	return true
}

func mayChangeAttributes(e entry) bool {
	return e.name == ".git" || e.name == ".git/" || strings.EqualFold(e.name, ".gitattributes")
}

func (w *walker) acceptsFile(at walkedDir, name string) bool {
	if !w.filter.accepts(at.path, name) {
		return false
	}
	target := join(at.target, name)
	return !w.ignores(at.rules, target, false) || w.filter.namedFiles.match(at.path, name) || w.tracks(at.rules, target)
}

func (w *walker) subfolder(ctx context.Context, outer walkedDir, name string, ahead listings) bool {
	if !w.filter.mayAcceptUnder(outer.path, name) {
		return true
	}
	at := walkedDir{outer.child(name), outer.rules, outer.noIgnore}
	named := w.filter.namedFolders.match(outer.path, name)
	switch {
	case !w.ignores(at.rules, at.target, true):
	case named:
		at.rules, at.noIgnore = nil, true
	case w.tracks(at.rules, at.target):
		at.rules = at.rules.InsideIgnored()
	default:
		return true
	}
	entries := w.entries(at.target, ahead[name])
	if named {
		return w.folder(ctx, w.enterNamed(at, entries), entries)
	}
	return w.folder(ctx, w.enter(at, entries), entries)
}

// link visits a link to a file. A link to a folder is entered only if the filter names it,
// because the walk also reaches its files by their real paths.
func (w *walker) link(ctx context.Context, at walkedDir, name string) bool {
	asFile := w.acceptsFile(at, name)
	asFolder := w.filter.namedFolders.match(at.path, name) && w.filter.mayAcceptUnder(at.path, name)
	if !asFile && !asFolder {
		return true
	}
	link := at.child(name)
	to, err := w.root.resolve(link.target, true)
	switch {
	case err != nil && asFolder:
		w.denied = err
	case err != nil || slices.Contains(strings.Split(to.path, "/"), ".git"):
	case to.kind == unix.S_IFREG && asFile:
		w.visited = true
		return w.visit(walkedPath{path: link.path, target: to.path})
	case to.kind == unix.S_IFDIR && asFolder && !slices.Contains(w.links, link.target):
		w.links = append(w.links, link.target)
		defer func() { w.links = w.links[:len(w.links)-1] }()
		entries := w.entries(to.path, nil)
		return w.folder(ctx, w.enterFromRoot(walkedPath{path: link.path, target: to.path}, entries), entries)
	}
	return true
}

// entries lists a folder, through listed if listAhead made that function for it.
func (w *walker) entries(dir string, listed func() ([]entry, error)) []entry {
	if listed == nil {
		listed = func() ([]entry, error) { return w.root.entries(dir) }
	}
	entries, err := listed()
	w.incomplete = w.incomplete || isIOError(err)
	return entries
}

// isIOError is false for a file that vanished, changed its type, is binary or may not be read: searches skip those.
func isIOError(err error) bool {
	expected := []error{
		fs.ErrNotExist, fs.ErrPermission, unix.ENOTDIR, unix.ELOOP, unix.EISDIR, unix.ESPIPE, unix.ENXIO, errBinary,
	}
	return err != nil && !slices.ContainsFunc(expected, func(e error) bool { return errors.Is(err, e) })
}
