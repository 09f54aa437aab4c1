package git

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
)

// Reviews shows how checkouts differ from HEAD, and keeps the later pages in the folder Dir.
type Reviews struct {
	Dir string
	Log *slog.Logger
}

const cutNotice = "\n[This diff is cut at 64 MiB, so some of its files are counted but not shown. Review them by path.]\n"

// Page gives the first page of a new review of root, which is the request's
// Project or its worktree, or else a later page of the request's snapshot.
func (r Reviews) Page(ctx context.Context, root *files.Root, req api.ReviewRequest) (api.ReviewPage, error) {
	if req.Snapshot != "" {
		return r.laterPage(req)
	}
	only, err := root.ResolveParent(req.Path)
	if err != nil {
		return api.ReviewPage{}, err
	}
	page, err := r.firstPage(ctx, root, req.Workspace, only)
	_, noRepository := errors.AsType[unusable](err)
	err = explain(r.Log, err, api.ReviewUnavailable, "The repository cannot be reviewed")
	if noRepository {
		err = suggestNested(err, root, only)
	}
	return page, err
}

func (r Reviews) firstPage(ctx context.Context, root *files.Root, ws api.Workspace, only string) (api.ReviewPage, error) {
	var page api.ReviewPage
	scratch, err := newScratch(r.Dir)
	if err != nil {
		return page, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	changes := &diff{scratch: scratch, text: spool{dir: scratch}}
	defer changes.text.close()
	// Git does not list a repository that the Project ignores, so they are looked for while it runs.
	nearby := make(chan []string, 1)
	go func() { nearby <- findRepositories(root, only, quickSearch) }()
	err = comparison{root: root, diff: changes}.review(ctx, ws, only)
	nested := <-nearby
	if err != nil {
		return page, err
	}
	text, err := changes.text.finish()
	if err != nil {
		return page, err
	}
	page.NestedRepositories = changes.notReviewed(nested)
	var parts []io.Reader
	for _, s := range changes.inOrder() {
		page.Summary.Files++
		page.Summary.Additions += s.Additions
		page.Summary.Removals += s.Removals
		if len(page.Files) < api.ReviewFiles {
			page.Files = append(page.Files, s.FileChange)
		}
		parts = append(parts, io.NewSectionReader(text, s.start, s.end-s.start))
	}
	if changes.text.cut {
		parts = append(parts, strings.NewReader(cutNotice))
	}
	parts = append(parts, strings.NewReader(changes.reportGroups(&page)))
	err = r.paginate(&page, ws, io.MultiReader(parts...))
	return page, err
}

// inOrder gives the sections by path, with the files that were added in bulk after all others.
func (d *diff) inOrder() []*section {
	slices.SortStableFunc(d.sections, func(a, b *section) int { return strings.Compare(a.Path, b.Path) })
	var first, last []*section
	for _, s := range d.sections {
		if s.Change == api.Added && d.bulk[s.Path] {
			last = append(last, s)
		} else {
			first = append(first, s)
		}
	}
	return append(first, last...)
}
