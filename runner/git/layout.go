package git

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

const (
	errOutsideGit unusable = "the Project is not in a Git repository"
	errNotTracked unusable = "the Git repository around the Project tracks none of its files, and may be ignoring its folder"
)

// review compares only, a path in the root, with the HEAD of the innermost repository that holds it.
func (c comparison) review(ctx context.Context, ws api.Workspace, only string) error {
	inner, err := c.holder(ctx, ws, only)
	if err != nil {
		return err
	}
	if err := inner.compare(ctx, only, 0); err != nil {
		return err
	}
	if inner.prefix != "" && len(c.diff.sections) == 0 && len(c.diff.groups) == 0 {
		return inner.checkTracked(ctx)
	}
	if only == "." || inner.folder != only {
		return nil
	}
	// If this is a submodule, the repository around it knows which commit it was at.
	outer, err := c.holder(ctx, ws, path.Dir(only))
	if _, none := errors.AsType[unusable](err); none {
		return nil
	} else if err != nil {
		return err
	}
	tracked, err := outer.changedFiles(ctx, outer.inRepository(only))
	for _, f := range tracked {
		if outer.inRoot(f.path) == only && (f.oldMode == modeSubmodule || f.newMode == modeSubmodule) {
			return outer.describeSubmodule(ctx, f)
		}
	}
	return err
}

// holder opens the innermost repository that holds a path of the root. It may lie in the root, or around it.
func (c comparison) holder(ctx context.Context, ws api.Workspace, name string) (comparison, error) {
	for folder := name; folder != "."; folder = path.Dir(folder) {
		if nested, err := c.nested(ctx, folder); !errors.Is(err, errNoRepository) {
			return nested, err
		}
	}
	top := c.root.Dir()
	folders, err := checkoutFolders(ctx, ws.Project, ws.Worktree)
	if errors.Is(err, errNoRepository) && ws.Worktree == "" {
		top, folders, err = locateAbove(ctx, top)
		c.prefix = strings.TrimPrefix(strings.TrimPrefix(c.root.Dir(), top), "/") + "/"
	}
	if err != nil {
		return comparison{}, err
	}
	c.folder = "."
	c.repository, err = open(ctx, folders, top, c.diff.scratch)
	return c, err
}

// nested opens the repository whose top level is a folder in the root.
func (c comparison) nested(ctx context.Context, folder string) (comparison, error) {
	if resolved, _ := c.root.Resolve(folder); resolved != folder {
		return comparison{}, errNoRepository
	}
	dir := filepath.Join(c.root.Dir(), folder)
	folders, err := locate(ctx, dir)
	if err != nil {
		return comparison{}, err
	}
	c.folder, c.prefix = folder, ""
	c.repository, err = open(ctx, folders, dir, c.diff.scratch)
	return c, err
}

// submodule is nested, except that the result has no repository if the folder has none of its own.
func (c comparison) submodule(ctx context.Context, folder string) (comparison, error) {
	sub, err := c.nested(ctx, folder)
	if errors.Is(err, errNoRepository) || errors.Is(err, errForeign) {
		return comparison{}, nil
	}
	return sub, err
}

// locateAbove finds the repository that dir is a subfolder of. Like Git, it
// stays on one file system, and stops at a .git file that leads nowhere.
func locateAbove(ctx context.Context, dir string) (top string, folders Folders, err error) {
	for top = dir; top != "/" && sameDevice(top, filepath.Dir(top)); {
		if info, err := os.Lstat(filepath.Join(top, ".git")); err == nil && !info.IsDir() {
			return "", Folders{}, unusable("its .git leads to Git data that the runner cannot find")
		}
		top = filepath.Dir(top)
		if folders, err = locate(ctx, top); !errors.Is(err, errNoRepository) {
			return top, folders, err
		}
	}
	return "", Folders{}, errOutsideGit
}

func sameDevice(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}

// checkTracked keeps a Project that the repository around it ignores from passing for one without changes.
func (c comparison) checkTracked(ctx context.Context) error {
	var listing firstBytes
	if err := c.run(ctx, call{args: []string{"ls-files", "-z", "--", c.inRepository(".")}, stdout: &listing}); err != nil {
		return err
	}
	if len(listing) == 0 {
		return errNotTracked
	}
	return nil
}

// inRoot turns a path in the repository into one in the root.
func (c comparison) inRoot(name string) string {
	return path.Join(c.folder, strings.TrimPrefix(name, c.prefix))
}

// inRepository turns a path in the root into one in the repository. A path that holds the whole repository gives ".".
func (c comparison) inRepository(name string) string {
	if c.folder == "." {
		return path.Join(c.prefix, name)
	}
	if rest, inside := strings.CutPrefix(name, c.folder+"/"); inside {
		return rest
	}
	return "."
}
