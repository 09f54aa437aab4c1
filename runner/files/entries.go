package files

import (
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// entry is a file, folder or link in a folder.
type entry struct {
	// name ends in a slash for a folder, so that sorting names puts whole paths in order.
	name string
	kind fs.FileMode
}

// entries lists a folder in path order, without the hidden paths.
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
	return LstatAt(r.fd, name, &stat) != nil || r.hides(name, &stat)
}

// join is path.Join for clean paths, without the cost of cleaning them again.
func join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}
