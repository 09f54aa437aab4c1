package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"devspace/runner/api"
)

// Limits on new files, so that a folder of dependencies that nobody ignored neither buries the work nor takes minutes.
const (
	// A group of more than largeGroup files comes last, and one of more than maxGroup is only counted.
	largeGroup = 500
	maxGroup   = 5_000
	// Groups are taken smallest first. Those past earlyFiles come last, and those past maxNewFiles are only counted.
	earlyFiles  = 1_000
	maxNewFiles = 10_000
	// maxBulkBytes is how much is read of the files that come last.
	maxBulkBytes = 256 << 20
)

// group is the new files of one folder: all under a folder that HEAD lacks, or those directly in one that it has.
type group struct {
	folder        string
	files         int
	bulk, leftOut bool
}

// choose gives the candidates to describe, and tells the diff of the new files that come last or are left out.
// inside is the path in the repository that is being reviewed.
func (c comparison) choose(ctx context.Context, found listing, inside string) ([]candidate, error) {
	if len(found.tracked)+len(found.untracked) <= largeGroup {
		return slices.Collect(found.all()), nil
	}
	oldFolders, err := c.foldersInHead(ctx, inside)
	if err != nil {
		return nil, err
	}
	// A file that was only taken out of the index is listed as deleted and as untracked. It is not new.
	deleted := map[string]bool{}
	for _, f := range found.tracked {
		if f.newMode == modeAbsent {
			deleted[f.path] = true
		}
	}
	groups := map[string]*group{}
	groupOf := func(f candidate) *group {
		if f.oldMode != modeAbsent || deleted[f.path] {
			return nil
		}
		folder := groupFolder(f.path, inside, oldFolders)
		if groups[folder] == nil {
			groups[folder] = &group{folder: strings.ToValidUTF8(c.inRoot(folder), "\uFFFD") + "/"}
		}
		return groups[folder]
	}
	for f := range found.all() {
		if g := groupOf(f); g != nil {
			g.files++
		}
	}
	c.diff.rank(maps.Values(groups))
	var chosen []candidate
	for f := range found.all() {
		if g := groupOf(f); g == nil || !g.leftOut {
			f.bulk = g != nil && g.bulk
			chosen = append(chosen, f)
		}
	}
	return chosen, nil
}

// groupFolder gives a file's outermost new folder below inside, or else the folder that it is in, with a final slash.
func groupFolder(name, inside string, oldFolders map[string]bool) string {
	start := 0
	if inside != "." {
		start = len(inside) + 1
	}
	for end := start; end < len(name); end++ {
		if name[end] == '/' && !oldFolders[name[:end]] {
			return name[:end+1]
		}
	}
	return name[:strings.LastIndexByte(name, '/')+1]
}

// rank decides which of one repository's groups come last, and which are left out.
func (d *diff) rank(groups iter.Seq[*group]) {
	d.mu.Lock()
	defer d.mu.Unlock()
	total := 0
	for _, g := range slices.SortedFunc(groups, func(a, b *group) int {
		return cmp.Or(a.files-b.files, strings.Compare(a.folder, b.folder))
	}) {
		total += g.files
		g.bulk = g.files > largeGroup || total > earlyFiles
		g.leftOut = g.files > maxGroup || total > maxNewFiles
		if g.bulk {
			d.groups = append(d.groups, g)
		}
	}
}

// putLast moves a new file to the end of the diff.
func (d *diff) putLast(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bulk == nil {
		d.bulk = map[string]bool{}
	}
	d.bulk[strings.ToValidUTF8(name, "\uFFFD")] = true
}

// reportGroups adds the large folders and the files that were left out to a first page.
// It gives the notice with which the diff ends, if any.
func (d *diff) reportGroups(page *api.ReviewPage) string {
	slices.SortFunc(d.groups, func(a, b *group) int { return cmp.Or(b.files-a.files, strings.Compare(a.folder, b.folder)) })
	var leftOut []*group
	for _, g := range d.groups {
		if g.files > largeGroup && len(page.LargeFolders) < api.ReviewFiles {
			page.LargeFolders = append(page.LargeFolders, api.LargeFolder{Path: g.folder, Files: g.files})
		}
		if g.leftOut {
			leftOut = append(leftOut, g)
			page.FilesLeftOut += g.files
		}
	}
	if len(leftOut) == 0 {
		return ""
	}
	page.Summary.Files += page.FilesLeftOut
	return fmt.Sprintf("\n[%d new files are counted but not shown: %s. Review a file or a smaller folder by its path.]\n",
		page.FilesLeftOut, listSome(leftOut, func(g *group) string { return fmt.Sprintf("%d in %q", g.files, g.folder) }))
}

// renameSources are a repository's deleted files, counted by what a new file may share with them.
type renameSources struct{ ids, names map[string]int }

func newRenameSources(found []candidate) renameSources {
	sources := renameSources{map[string]int{}, map[string]int{}}
	for _, f := range found {
		if f.newMode == modeAbsent {
			sources.ids[f.oldID]++
			sources.names[path.Base(f.path)]++
		}
	}
	return sources
}

// mayBeRename reports whether Git should compare a new file with the deleted ones. That takes a copy on
// disk, so a file that came in bulk must have the content or the name of a deleted one that is still free.
func (c comparison) mayBeRename(f candidate, content []byte, sources renameSources) bool {
	if len(sources.ids) == 0 || !f.bulk {
		return len(sources.ids) > 0
	}
	if id, _ := c.objectID("blob", int64(len(content)), bytes.NewReader(content)); sources.ids[id] > 0 {
		sources.ids[id]--
		return true
	}
	if name := path.Base(f.path); sources.names[name] > 0 {
		sources.names[name]--
		return true
	}
	return false
}
