package review

import (
	"context"
	"os"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/git/internal/fsutil"
)

// Uncommitted returns the paths that differ from HEAD. A folder with very many new files stands for them.
func (s Service) Uncommitted(ctx context.Context, root *files.Root, ws api.Workspace) ([]string, error) {
	paths := []string{}
	err := s.withoutText(root, func(c comparison) error {
		if err := c.review(ctx, ws, "", []string{"."}); err != nil {
			return err
		}
		for _, file := range c.diff.sortedSections() {
			if !c.diff.bulkPaths[file.Path] {
				paths = append(paths, file.Path)
			}
		}
		for _, g := range c.diff.bulkGroups {
			paths = append(paths, g.folder)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return paths, nil
}

// Commits returns the short ids and subjects of the last count commits, newest first.
// For a Project that is a subfolder of its repository, only those that changed the folder count.
func (s Service) Commits(ctx context.Context, root *files.Root, ws api.Workspace, count int) (commits []string, err error) {
	err = s.withoutText(root, func(c comparison) error {
		c, err := c.openInnermost(ctx, ws, ".", nil)
		if err != nil {
			return err
		}
		args := []string{"log", "-z", "--max-count=" + strconv.Itoa(count), "--format=%h %<(100,trunc)%s", "HEAD", "--"}
		if c.prefix != "" {
			args = append(args, c.repoPath("."))
		}
		return c.repo.EachRecord(ctx, args, func(commit string) {
			commits = append(commits, validUTF8(strings.TrimSpace(commit)))
		})
	})
	return commits, err
}

// withoutText calls use with a comparison that counts lines but keeps none.
func (s Service) withoutText(root *files.Root, use func(comparison) error) error {
	scratch, err := fsutil.NewScratch(s.Dir)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	changes := newDiff(scratch)
	changes.text.cut = true
	return use(comparison{root: root, diff: changes})
}
