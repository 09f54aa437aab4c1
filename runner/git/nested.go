package git

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files"
)

// search bounds a look for repositories by the levels of folders, and by the entries read in all.
type search struct{ levels, entries int }

var (
	// quickSearch runs beside every review, so it must end before Git does.
	quickSearch = search{levels: 2, entries: 300}
	// fullSearch runs when a review has failed.
	fullSearch = search{levels: 3, entries: 20_000}
)

// findRepositories lists the folders under start that have a .git, the shallowest first. It follows no link.
func findRepositories(root *files.Root, start string, limit search) []string {
	var found []string
	level := []string{start}
	for range limit.levels {
		var next []string
		for _, folder := range level {
			if limit.entries <= 0 {
				return found
			}
			dir, err := root.OpenDir(folder)
			if err != nil {
				continue
			}
			entries, _ := dir.ReadDir(limit.entries) // a folder that cannot be read has nothing to review
			limit.entries -= max(len(entries), 1)
			for _, entry := range entries {
				if !entry.IsDir() || entry.Name() == ".git" || entry.Name() == "node_modules" {
					continue
				}
				name := path.Join(folder, entry.Name())
				var stat unix.Stat_t
				if unix.Fstatat(int(dir.Fd()), entry.Name()+"/.git", &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
					next = append(next, name)
				} else if _, err := root.Resolve(name); err == nil {
					found = append(found, name)
				}
			}
			_ = dir.Close()
		}
		level = next
	}
	return found
}

// notReviewed gives the repositories that Git or a search came upon, without those whose changes are in the diff.
func (d *diff) notReviewed(found []string) []string {
	found = slices.DeleteFunc(append(found, d.nested...), func(name string) bool { return slices.Contains(d.reviewed, name) })
	slices.Sort(found)
	found = slices.Compact(found)
	return found[:min(len(found), api.ReviewFiles)]
}

// suggestNested adds to the refusal of a review the repositories under only, which path could name instead.
func suggestNested(err error, root *files.Root, only string) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok {
		return err
	}
	found := findRepositories(root, only, fullSearch)
	if len(found) == 0 {
		return err
	}
	slices.Sort(found)
	return refusal.Advise("To review a repository inside the Project, give its folder as path: " +
		listSome(found, func(name string) string { return fmt.Sprintf("%q", name) }) + ".")
}

// listSome joins the first ten items, and says how many more there are.
func listSome[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), 10)] {
		words = append(words, word(item))
	}
	if more := len(items) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, ", ")
}
