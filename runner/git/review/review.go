// Package review shows how a checkout differs from HEAD, as a list of files and a diff in pages.
//
// Git only names the files that may have changed. Their content is read through a files.Root, which
// cannot be led out of the Project by a link, and Git compares private copies of it (see stage).
package review

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// Service makes reviews. It keeps their later pages and its temporary files in the folder Dir.
type Service struct {
	Dir string
	Log *slog.Logger
}

const cutNotice = "\n[This diff is cut at 64 MiB, so some of its files are counted but not shown. Review them by path.]\n"

// Page returns a later page if the request names a snapshot, and otherwise the first page of a new review.
// root is the request's Project or its worktree.
func (s Service) Page(ctx context.Context, root *files.Root, req api.ReviewRequest) (api.ReviewPage, error) {
	if req.Snapshot != "" {
		return s.laterPage(req)
	}
	if req.Path != "" || len(req.Paths) == 0 {
		req.Paths = append(slices.Clip(req.Paths), req.Path)
	}
	under := make([]string, len(req.Paths))
	for i, name := range req.Paths {
		var err error
		if under[i], err = root.ResolveParent(name); err != nil {
			return api.ReviewPage{}, err
		}
	}
	page, cause := s.firstPage(ctx, root, req, under)
	err := git.Explain(s.Log, cause, api.ReviewUnavailable, "The repository cannot be reviewed")
	if _, noRepository := errors.AsType[git.UnusableError](cause); noRepository {
		suggestNested(err, root, under)
	}
	return page, err
}

func (s Service) firstPage(
	ctx context.Context, root *files.Root, req api.ReviewRequest, under []string,
) (page api.ReviewPage, err error) {
	scratch, err := fsutil.NewScratch(s.Dir)
	if err != nil {
		return page, err
	}
	defer os.RemoveAll(scratch)
	changes := newDiff(scratch)
	changes.text.cut = req.SummaryOnly
	if req.Context != nil {
		changes.contextLines = *req.Context
	}
	defer changes.text.close()
	// Git does not list the repositories in ignored folders, so we look for them while it runs.
	found := make(chan []string, 1)
	go func() { found <- findRepositories(root, under, quickSearch) }()
	err = comparison{root: root, diff: changes}.review(ctx, req.Workspace, req.Base, under)
	nested := <-found
	if err != nil {
		return page, err
	}
	text, err := changes.text.finish()
	if err != nil {
		return page, err
	}
	page.NestedRepositories = changes.notReviewed(nested)
	for i, name := range under {
		if !root.Exists(name) && !changes.touches(name) {
			page.MissingPaths = append(page.MissingPaths, req.Paths[i])
		}
	}
	var parts []io.Reader
	for _, file := range changes.sortedSections() {
		page.Summary.Files++
		page.Summary.Additions += file.Additions
		page.Summary.Removals += file.Removals
		if len(page.Files) < api.ReviewFiles || req.SummaryOnly {
			page.Files = append(page.Files, file.FileChange)
		}
		part, err := root.Secrets.DiffReader(file.Path, io.NewSectionReader(text, file.start, file.end-file.start))
		if err != nil {
			return page, err
		}
		parts = append(parts, part)
	}
	if changes.text.cut {
		parts = append(parts, strings.NewReader(cutNotice))
	}
	parts = append(parts, strings.NewReader(changes.reportGroups(&page)))
	if req.SummaryOnly {
		parts = nil
	}
	err = s.Paginate(&page, req.Workspace, io.MultiReader(parts...))
	return page, err
}

// touches reports whether a file at or under a path has changed, or was moved away from there.
func (d *diff) touches(name string) bool {
	return slices.ContainsFunc(d.sections, func(s *section) bool {
		return paths.Within(s.Path, name) || paths.Within(s.PreviousPath, name)
	})
}

// sortedSections returns the sections in order of path, with the files that were added in bulk after all others.
func (d *diff) sortedSections() []*section {
	slices.SortStableFunc(d.sections, func(a, b *section) int { return strings.Compare(a.Path, b.Path) })
	var first, last []*section
	for _, s := range d.sections {
		if s.Change == api.Added && d.bulkPaths[s.Path] {
			last = append(last, s)
		} else {
			first = append(first, s)
		}
	}
	return append(first, last...)
}

// FirstDifference returns the path in root of a file among changes that really differs from HEAD, or "".
// folder is the repository's top level in root, and scratch is a folder for temporary files.
func FirstDifference(
	ctx context.Context, repo *git.Repository, root *files.Root, folder, scratch string, changes []git.Change,
) (string, error) {
	d := newDiff(scratch)
	d.text.cut = true // a spool that is already cut keeps no text
	err := comparison{repo: repo, root: root, folder: folder, diff: d}.addSections(ctx, changes, nil)
	if err != nil || len(d.sections) == 0 {
		return "", err
	}
	return d.sections[0].Path, nil
}
