package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
	"devspace/runner/git"
)

// review compares each of some paths in the root with the innermost repository that contains it:
// with its HEAD, or with the merge base of HEAD and base.
func (c comparison) review(ctx context.Context, ws api.Workspace, base string, under []string) error {
	repos, pathsIn := map[string]comparison{}, map[string][]string{}
	for _, name := range under {
		inner, err := c.openInnermost(ctx, ws, name, repos)
		if err != nil {
			return err
		}
		repos[inner.folder], pathsIn[inner.folder] = inner, append(pathsIn[inner.folder], inner.repoPath(name))
	}
	// Outer repositories come first, because comparing one may include its submodules.
	outerFirst := func(a, b string) int {
		return len(strings.TrimPrefix(a+"/", "./")) - len(strings.TrimPrefix(b+"/", "./"))
	}
	for _, folder := range slices.SortedFunc(maps.Keys(repos), outerFirst) {
		if slices.Contains(c.diff.reviewedRepos, folder) {
			continue
		}
		if err := repos[folder].reviewRepository(ctx, ws, base, pathsIn[folder]); err != nil {
			return err
		}
	}
	return nil
}

// reviewRepository compares some paths in the repository that c is set to.
func (c comparison) reviewRepository(ctx context.Context, ws api.Workspace, base string, under []string) error {
	if base != "" {
		if err := c.repo.UseBase(ctx, base); err != nil {
			return err
		}
	}
	if err := c.compare(ctx, under, 0); err != nil {
		return err
	}
	if c.prefix != "" && len(c.diff.sections) == 0 && len(c.diff.bulkGroups) == 0 {
		return c.checkTracked(ctx)
	}
	if c.folder == "." || base != "" || !slices.Contains(under, ".") {
		return nil
	}
	// A path names a nested repository. If that is a submodule, the outer one knows which commit it was at.
	outer, err := c.openInnermost(ctx, ws, path.Dir(c.folder), nil)
	if _, none := errors.AsType[git.UnusableError](err); none {
		return nil
	} else if err != nil {
		return err
	}
	tracked, err := outer.repo.TrackedChanges(ctx, []string{outer.repoPath(c.folder)})
	for _, f := range tracked {
		if outer.rootPath(f.Path) == c.folder && isSubmodule(f) {
			return outer.addSubmodule(ctx, f)
		}
	}
	return err
}

// openInnermost returns c set to the innermost repository that contains a path in the root.
// Its top level may be inside the root, the root itself, or above it. opened holds those already open, by folder.
func (c comparison) openInnermost(
	ctx context.Context, ws api.Workspace, name string, opened map[string]comparison,
) (_ comparison, err error) {
	for c.folder = name; ; c.folder = path.Dir(c.folder) {
		if known, ok := opened[c.folder]; ok {
			return known, nil
		}
		if c.folder == "." {
			break
		}
		if c.repo, err = git.OpenNested(ctx, c.root, c.folder, c.diff.scratch); !errors.Is(err, git.ErrNoRepository) {
			return c, err
		}
	}
	top := c.root.Dir()
	folders, err := git.Locate(ctx, ws.Project, ws.Worktree)
	if errors.Is(err, git.ErrNoRepository) && ws.Worktree == "" {
		top, folders, err = git.LocateAbove(ctx, top)
		c.prefix = strings.TrimPrefix(strings.TrimPrefix(c.root.Dir(), top), "/") + "/"
	}
	if err == nil {
		c.repo, err = git.Open(ctx, folders, top, c.diff.scratch)
	}
	return c, err
}

// checkTracked refuses a Project that the repository above it ignores, which would otherwise seem to have no changes.
func (c comparison) checkTracked(ctx context.Context) error {
	tracked := false
	err := c.repo.EachRecord(ctx, []string{"ls-files", "-z", "--", c.repoPath(".")}, func(string) { tracked = true })
	if err != nil || tracked {
		return err
	}
	return git.UnusableError("the Git repository around the Project tracks none of its files, " +
		"and may be ignoring its folder")
}

// rootPath turns a path in the repository into one in the root.
func (c comparison) rootPath(name string) string {
	return path.Join(c.folder, strings.TrimPrefix(name, c.prefix))
}

// repoPath turns a path in the root into one in the repository. A path at or above its top level becomes ".".
func (c comparison) repoPath(name string) string {
	if c.folder == "." {
		return path.Join(c.prefix, name)
	}
	if rest, inside := paths.Cut(name, c.folder); inside && rest != "" {
		return rest
	}
	return "."
}

// searchLimit bounds a search for repositories by its depth in folders, and by the total of entries read.
type searchLimit struct{ levels, entries int }

var (
	// quickSearch runs during every review, so it must not take longer than Git does.
	quickSearch = searchLimit{levels: 2, entries: 300}
	// fullSearch runs when a review has failed.
	fullSearch = searchLimit{levels: 3, entries: 20_000}
)

// findRepositories lists the folders under starts that have a .git, the shallowest first. It follows no link.
func findRepositories(root *files.Root, starts []string, limit searchLimit) []string {
	var found []string
	level := starts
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

// notReviewed returns the repositories that a search found or Git listed, except those that were compared.
func (d *diff) notReviewed(found []string) []string {
	found = slices.Compact(slices.Sorted(slices.Values(append(found, d.untrackedRepos...))))
	found = slices.DeleteFunc(found, func(name string) bool { return slices.Contains(d.reviewedRepos, name) })
	return found[:min(len(found), api.ReviewFiles)]
}

// suggestNested changes the advice in a refusal to name the repositories under some paths, if there are any.
func suggestNested(err error, root *files.Root, under []string) {
	var quoted []string
	for _, name := range slices.Sorted(slices.Values(findRepositories(root, under, fullSearch))) {
		quoted = append(quoted, strconv.Quote(name))
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && quoted != nil {
		refusal.Advice = "To review a repository inside the Project, give its folder as path: " + joinFirstTen(quoted) + "."
	}
}

func joinFirstTen(items []string) string {
	if len(items) > 10 {
		return fmt.Sprintf("%s, and %d more", strings.Join(items[:10], ", "), len(items)-10)
	}
	return strings.Join(items, ", ")
}
