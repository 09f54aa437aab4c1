package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
)

// checkFiles gives project_worktree_dirty if the worktree's folder holds work that no commit does.
func (t *worktree) checkFiles(ctx context.Context) error {
	// Git is told which repository to use, so it would not notice this one.
	if exists(filepath.Join(t.dir, ".git", "HEAD")) {
		return dirty("a new repository was made in its place").
			Advise("Copy out what is wanted and delete its .git folder, then close it.")
	}
	root, err := files.Open(t.dir, nil)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	repo, err := t.open(ctx, t.dir)
	if err != nil {
		return err
	}
	// Only the list of files matters, so no text is kept.
	changes := &diff{scratch: t.scratch, text: spool{cut: true}}
	return t.checkCheckout(ctx, comparison{repository: repo, root: root, folder: ".", diff: changes})
}

func dirty(format string, args ...any) *api.Error {
	return api.Errorf(api.WorktreeDirty, "The worktree was kept, because "+format+".", args...)
}

// checkCheckout looks at one repository, then at each of its submodules.
func (t *worktree) checkCheckout(ctx context.Context, c comparison) error {
	// A rebase may hold stashed changes, and commits that no branch has yet.
	for _, state := range []string{"rebase-merge", "rebase-apply", "MERGE_HEAD"} {
		if exists(filepath.Join(c.Git, state)) {
			return dirty("a rebase or merge is under way").Advise("Finish or abort it, then close it.")
		}
	}
	found, err := c.list(ctx, ".")
	if err != nil {
		return err
	}
	if err := c.describe(ctx, found.tracked); err != nil {
		return err
	}
	const uncommitted = "it has changes that are not committed, such as %q"
	if len(c.diff.sections) > 0 {
		return dirty(uncommitted, c.diff.sections[0].Path)
	}
	copied := records(readSmall(filepath.Join(t.Git, copiedList), maxFileBytes))
	for _, name := range found.untracked {
		if name = c.inRoot(name); !isUnchangedCopy(c.root, name, copied) {
			return dirty(uncommitted, name)
		}
	}
	if err := c.checkIndex(ctx); err != nil {
		return err
	}
	submodules, err := c.submodules(ctx, ".")
	if err != nil {
		return err
	}
	for _, name := range submodules {
		folder := c.inRoot(name)
		sub, err := c.submodule(ctx, folder)
		if err != nil {
			return err
		}
		if sub.repository == nil {
			// Git overlooks what is put in a submodule's folder before it is checked out.
			if entries, _ := os.ReadDir(filepath.Join(t.dir, folder)); len(entries) > 0 {
				return dirty("the submodule %q is not checked out, yet has files", folder)
			}
			continue
		}
		if err := t.checkCheckout(ctx, sub); err != nil {
			return err
		}
		if paths.Within(sub.Common, t.dir) {
			if err := t.checkModules(ctx, sub.Common, folder); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkIndex finds the work that a comparison of the files with HEAD cannot.
func (c comparison) checkIndex(ctx context.Context) error {
	staged, err := c.changedFiles(ctx, ".", "--cached")
	if err != nil {
		return err
	}
	if len(staged) > 0 {
		return dirty("a change to %q is staged", c.inRoot(staged[0].path))
	}
	listing, err := c.git(ctx, "ls-files", "-z", "-v")
	for _, entry := range records(listing) {
		if tag, name, _ := strings.Cut(entry, " "); tag != "H" && exists(filepath.Join(c.workTree, name)) {
			return dirty("Git was told to overlook changes to %q", c.inRoot(name)).
				Advise("Clear its mark with git update-index --no-assume-unchanged or --no-skip-worktree, then close it.")
		}
	}
	return err
}

// checkModules refuses if a repository in dir or under it, which would go with the
// worktree, has a commit that it did not get from a remote or give to one.
func (t *worktree) checkModules(ctx context.Context, dir, name string) error {
	if exists(filepath.Join(dir, "HEAD")) && exists(filepath.Join(dir, "objects")) {
		repo, err := open(ctx, Folders{dir, dir}, t.scratch, t.scratch)
		if err != nil {
			return err
		}
		alone, err := repo.output(ctx, call{
			args: []string{"rev-list", "-1", "--ignore-missing", "--stdin", "--all", "--not", "--remotes", "--"}, stdin: fetched(dir),
		})
		if err != nil {
			return err
		}
		if alone != "" {
			return dirty("the submodule %q has the commit %.12s, which is nowhere else", name, alone).
				Advise("Push that commit, or drop the branch, tag or stash that holds it; then close it.")
		}
		dir = filepath.Join(dir, "modules")
	}
	entries, _ := os.ReadDir(dir) // absent without submodules
	for _, entry := range entries {
		if entry.IsDir() {
			if err := t.checkModules(ctx, filepath.Join(dir, entry.Name()), path.Join(name, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

var fetchedID = regexp.MustCompile(`(?m)^([0-9a-f]{40,64})(?:\t| refs/tags/)`)

// fetched excludes, in rev-list's terms, the tags and single commits that came
// from a remote, which no remote branch need hold.
func fetched(gitDir string) string {
	known := readSmall(filepath.Join(gitDir, "FETCH_HEAD"), maxFileBytes)
	// A clone packs the tags that it brings. So does a gc with local ones, but that leaves info/refs.
	if !exists(filepath.Join(gitDir, "info/refs")) {
		known += readSmall(filepath.Join(gitDir, "packed-refs"), maxFileBytes)
	}
	var exclusions strings.Builder
	for _, match := range fetchedID.FindAllStringSubmatch(known, -1) {
		exclusions.WriteString("^" + match[1] + "\n")
	}
	return exclusions.String()
}
