package review

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/git"
)

// These limits keep a dependency folder that nobody ignored from hiding the real changes, and from taking minutes.
// New files that exceed them are "bulk": they come last in the diff, or are only counted.
const (
	// A group of more than largeGroup files comes last, and one of more than maxGroup is only counted.
	largeGroup, maxGroup = 500, 5_000
	// Groups are added up smallest first. Those past largeTotal come last, and those past maxTotal are only counted.
	largeTotal, maxTotal = 1_000, 10_000
	// maxBulkBytes is how much is read of the files that come last.
	maxBulkBytes = 256 << 20
)

// group counts the new files of one folder: all under a folder that HEAD lacks, or those directly in one that it has.
type group struct {
	folder        string
	files         int
	bulk, leftOut bool
}

// limitNewFiles returns the changes to show, and which of their paths are bulk. under holds paths in the repository.
func (c comparison) limitNewFiles(
	ctx context.Context, status git.Status, under []string,
) (shown []git.Change, bulk map[string]bool, err error) {
	if len(status.Tracked)+len(status.Untracked) <= largeGroup {
		return slices.Collect(status.All), nil, nil
	}
	oldFolders, err := c.repo.FoldersInHead(ctx, under)
	if err != nil {
		return nil, nil, err
	}
	// After git rm --cached, a file is listed as deleted and also as untracked. It is not new.
	deleted := map[string]bool{}
	for _, f := range status.Tracked {
		if f.NewMode == git.ModeAbsent {
			deleted[f.Path] = true
		}
	}
	groups := map[string]*group{}
	groupOf := func(f git.Change) *group {
		if f.OldMode != git.ModeAbsent || deleted[f.Path] {
			return nil
		}
		folder := groupFolder(f.Path, under, oldFolders)
		if groups[folder] == nil {
			groups[folder] = &group{folder: validUTF8(c.rootPath(folder)) + "/"}
		}
		return groups[folder]
	}
	for f := range status.All {
		if g := groupOf(f); g != nil {
			g.files++
		}
	}

	c.diff.mu.Lock()
	defer c.diff.mu.Unlock()
	c.diff.bulkGroups = append(c.diff.bulkGroups, markBulk(groups)...)
	bulk = map[string]bool{}
	for f := range status.All {
		g := groupOf(f)
		if g != nil && g.leftOut {
			continue
		}
		shown = append(shown, f)
		if g != nil && g.bulk {
			bulk[f.Path], c.diff.bulkPaths[validUTF8(c.rootPath(f.Path))] = true, true
		}
	}
	return shown, bulk, nil
}

// groupFolder returns a file's outermost new folder below the reviewed paths,
// or else the folder that it is in, with a final slash.
func groupFolder(name string, under []string, oldFolders map[string]bool) string {
	start := 0
	for _, reviewed := range under {
		if reviewed != "." && paths.Within(name, reviewed) {
			start = max(start, len(reviewed)+1)
		}
	}
	for end := start; end < len(name); end++ {
		if name[end] == '/' && !oldFolders[name[:end]] {
			return name[:end+1]
		}
	}
	return name[:strings.LastIndexByte(name, '/')+1]
}

// markBulk applies the limits to one repository's groups, and returns those that are bulk.
func markBulk(groups map[string]*group) []*group {
	sorted := slices.SortedFunc(maps.Values(groups), func(a, b *group) int {
		return cmp.Or(a.files-b.files, strings.Compare(a.folder, b.folder))
	})
	total := 0
	for _, g := range sorted {
		total += g.files
		g.bulk = g.files > largeGroup || total > largeTotal
		g.leftOut = g.files > maxGroup || total > maxTotal
	}
	return slices.DeleteFunc(sorted, func(g *group) bool { return !g.bulk })
}

// reportGroups adds the large folders and the count of files left out to a first page.
// It returns the notice with which the diff ends, if any.
func (d *diff) reportGroups(page *api.ReviewPage) string {
	slices.SortFunc(d.bulkGroups, func(a, b *group) int {
		return cmp.Or(b.files-a.files, strings.Compare(a.folder, b.folder))
	})
	var leftOut []string
	for _, g := range d.bulkGroups {
		if g.files > largeGroup && len(page.LargeFolders) < api.ReviewFiles {
			page.LargeFolders = append(page.LargeFolders, api.LargeFolder{Path: g.folder, Files: g.files})
		}
		if g.leftOut {
			leftOut = append(leftOut, fmt.Sprintf("%d in %q", g.files, g.folder))
			page.FilesLeftOut += g.files
		}
	}
	if len(leftOut) == 0 {
		return ""
	}
	page.Summary.Files += page.FilesLeftOut
	return fmt.Sprintf("\n[%d new files are counted but not shown: %s. Review a file or a smaller folder by its path.]\n",
		page.FilesLeftOut, joinFirstTen(leftOut))
}

// deletedFiles counts a repository's deleted files by blob id and by base name.
type deletedFiles struct{ ids, names map[string]int }

func countDeleted(changes []git.Change) deletedFiles {
	deleted := deletedFiles{map[string]int{}, map[string]int{}}
	for _, f := range changes {
		if f.NewMode == git.ModeAbsent {
			deleted.ids[f.OldID]++
			deleted.names[path.Base(f.Path)]++
		}
	}
	return deleted
}

// mayBeRename reports whether Git should compare a new file with the deleted ones. That costs a copy on disk,
// so a bulk file must have the content or the name of a deleted one that no other file was paired with.
func (s *stage) mayBeRename(f git.Change, content []byte, inBulk bool) bool {
	if len(s.deleted.ids) == 0 || !inBulk {
		return len(s.deleted.ids) > 0
	}
	take := func(counts map[string]int, key string) bool {
		counts[key]--
		return counts[key] >= 0
	}
	return take(s.deleted.ids, s.blobID(content)) || take(s.deleted.names, path.Base(f.Path))
}
