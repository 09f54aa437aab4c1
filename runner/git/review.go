package git

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
)

// Reviews shows how checkouts differ from HEAD, and keeps the later pages in the folder Dir.
type Reviews struct{ Dir string }

const cutNotice = "\n[This diff is cut at 64 MiB, so some of its files are counted but not shown. Review them by path.]\n"

// Page gives the first page of a new review of root, which is the request's
// Project or its worktree, or else a later page of the request's snapshot.
func (r Reviews) Page(ctx context.Context, root *files.Root, req api.ReviewRequest) (api.ReviewPage, error) {
	if req.Snapshot != "" {
		return r.laterPage(req)
	}
	page, err := r.firstPage(ctx, root, req)
	return page, explain(err, api.ReviewUnavailable, "The repository cannot be reviewed")
}

func (r Reviews) firstPage(ctx context.Context, root *files.Root, req api.ReviewRequest) (page api.ReviewPage, err error) {
	only, err := root.ResolveParent(req.Path)
	if err != nil {
		return page, err
	}
	folders, err := checkoutFolders(ctx, req.Workspace.Project, req.Workspace.Worktree)
	if err != nil {
		return page, err
	}
	scratch, err := newScratch(r.Dir)
	if err != nil {
		return page, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	repo, err := open(ctx, folders, root.Dir(), scratch)
	if err != nil {
		return page, err
	}
	changes := &diff{scratch: scratch, text: spool{dir: scratch}}
	defer changes.text.close()
	if err := (comparison{repo, root, ".", changes}).compare(ctx, only, 0); err != nil {
		return page, err
	}
	text, err := changes.text.finish()
	if err != nil {
		return page, err
	}
	slices.SortStableFunc(changes.sections, func(a, b *section) int { return strings.Compare(a.Path, b.Path) })
	var parts []io.Reader
	for _, s := range changes.sections {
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
	return page, r.paginate(&page, req.Workspace.Execution, io.MultiReader(parts...))
}
