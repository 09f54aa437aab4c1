package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/files/ignore"
)

// entry is something in a folder.
type entry struct {
	// name ends in a slash for a folder, so that sorting names puts whole paths in order.
	name string
	kind fs.FileMode
}

// entries lists a folder in order, without what is hidden.
func (r *Root) entries(dir string) ([]entry, error) {
	folder, err := r.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	listed, err := folder.ReadDir(-1)
	if err != nil {
		return nil, err
	}
	entries := make([]entry, 0, len(listed))
	for _, e := range listed {
		name := e.Name()
		if len(r.hidden) > 0 && r.hidesEntry(dir, e) {
			continue
		}
		if e.IsDir() {
			name += "/"
		}
		entries = append(entries, entry{name, e.Type()})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

func (r *Root) hidesEntry(dir string, e fs.DirEntry) bool {
	name := join(dir, e.Name())
	if !e.IsDir() && !slices.ContainsFunc(r.hidden, func(h hiddenPath) bool { return strings.EqualFold(h.path, name) }) {
		return false
	}
	var stat unix.Stat_t
	return lstatAt(r.fd, name, &stat) != nil || r.hides(name, &stat)
}

func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// found is a file that a walk came to.
type found struct {
	// path is where it was met, and target where it is: they differ for a link.
	path, target string
}

// walker visits the files under a folder in path order. It holds no folder open
// between steps: each is opened from the root, following no link.
type walker struct {
	root           *Root
	filter         *filter
	includeIgnored bool
	// visit returns false to end the walk.
	visit func(found) bool
	// incomplete is set when a fault, or the end of the context, left something unseen.
	incomplete bool
}

// walk starts at a folder that was named outright, and so is searched even if it is ignored.
func (w *walker) walk(ctx context.Context, start string) error {
	entries, err := w.root.entries(start)
	if err != nil {
		return err
	}
	var rules *ignore.Rules
	if !w.includeIgnored {
		rules, w.includeIgnored = w.rulesAt(start, entries)
	}
	w.folder(ctx, start, entries, rules)
	return nil
}

// rulesAt gives the rules in force inside start, or reports that all of start is ignored.
func (w *walker) rulesAt(start string, entries []entry) (rules *ignore.Rules, ignored bool) {
	rules = ignore.Above(w.root.dir)
	if start == "." {
		return w.enter(start, rules, entries), false
	}
	dir := "."
	for name := range strings.SplitSeq(start, "/") {
		if w.root.isTopLevel(dir) {
			rules = ignore.Repository(w.hostPath(dir))
		}
		rules = w.withIgnoreFile(dir, rules)
		if dir = join(dir, name); w.ignores(rules, dir, true) {
			return nil, true
		}
	}
	rules = w.enter(start, rules, entries)
	// "build/*" ignores a folder as surely as "build/": it takes any name, and spares nothing there.
	spared := func(e entry) bool {
		return !w.ignores(rules, join(start, strings.TrimSuffix(e.name, "/")), e.kind.IsDir())
	}
	if w.ignores(rules, join(start, "\x01"), true) && !slices.ContainsFunc(entries, spared) {
		return nil, true
	}
	return rules, false
}

// enter gives the rules inside dir, from those outside it.
func (w *walker) enter(dir string, rules *ignore.Rules, entries []entry) *ignore.Rules {
	if w.includeIgnored {
		return nil
	}
	if slices.ContainsFunc(entries, func(e entry) bool { return e.name == ".git" || e.name == ".git/" }) {
		rules = ignore.Repository(w.hostPath(dir))
	}
	if slices.Contains(entries, entry{name: ".gitignore"}) {
		rules = w.withIgnoreFile(dir, rules)
	}
	return rules
}

func (w *walker) withIgnoreFile(dir string, rules *ignore.Rules) *ignore.Rules {
	name := join(dir, ".gitignore")
	var stat unix.Stat_t
	if lstatAt(w.root.fd, name, &stat) != nil || kindOf(&stat) != unix.S_IFREG {
		return rules
	}
	fd, err := w.root.open(name, fileFlags)
	if err != nil {
		return rules
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	return rules.With(w.hostPath(dir), ignore.Text(file))
}

func (w *walker) hostPath(name string) string { return path.Join(w.root.dir, name) }

func (w *walker) ignores(rules *ignore.Rules, name string, folder bool) bool {
	return rules != nil && rules.Ignores(strings.TrimSuffix(w.root.dir, "/")+"/"+name, folder)
}

func (w *walker) folder(ctx context.Context, dir string, entries []entry, rules *ignore.Rules) bool {
	for _, e := range entries {
		if ctx.Err() != nil {
			w.incomplete = true
			return false
		}
		name, isFolder := strings.CutSuffix(e.name, "/")
		if name == ".git" || !isFolder && !w.filter.takes(dir, name) {
			continue
		}
		name = join(dir, name)
		if isFolder && !w.filter.mayTakeUnder(name) || w.ignores(rules, name, isFolder) {
			continue
		}
		more := true
		switch e.kind {
		case fs.ModeDir:
			inner, err := w.root.entries(name)
			w.incomplete = w.incomplete || isFault(err)
			more = w.folder(ctx, name, inner, w.enter(name, rules, inner))
		case fs.ModeSymlink:
			// A link to a folder is not entered: what it holds is met under its own name.
			to, err := w.root.resolve(name, true)
			if err == nil && to.kind == unix.S_IFREG && !slices.Contains(strings.Split(to.path, "/"), ".git") {
				more = w.visit(found{name, to.path})
			}
		case 0:
			more = w.visit(found{name, name})
		}
		if !more {
			return false
		}
	}
	return true
}

// isFault tells a failure of the machine from a file that vanished, changed its kind or is not ours to read.
func isFault(err error) bool {
	expected := []error{fs.ErrNotExist, fs.ErrPermission, unix.ENOTDIR, unix.ELOOP, unix.EISDIR, unix.ESPIPE, unix.ENXIO, errBinary}
	return err != nil && !slices.ContainsFunc(expected, func(e error) bool { return errors.Is(err, e) })
}
