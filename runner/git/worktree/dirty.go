package worktree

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
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
	"devspace/runner/git/review"
)

// checkClean returns project_worktree_dirty if the worktree's folder holds work that is in no commit.
func (w *worktree) checkClean(ctx context.Context) error {
	// Git is told which repository to use, so it would not notice one that replaced the .git file.
	if fsutil.Exists(filepath.Join(w.dir, ".git", "HEAD")) {
		return dirtyError("a new repository was made in its place").
			Advise("Copy out what is wanted and delete its .git folder, then close it.")
	}
	root, err := files.Open(w.dir, nil)
	if err != nil {
		return err
	}
	defer root.Close()
	repo, err := w.open(ctx, w.dir)
	if err != nil {
		return err
	}
	return w.checkRepository(ctx, repo, root, ".")
}

const keptBecause = "The worktree was kept, because "

func dirtyError(format string, args ...any) *api.Error {
	return api.Errorf(api.WorktreeDirty, keptBecause+format+".", args...)
}

// checkRepository checks the repository whose top level is at folder in root, and then its submodules.
func (w *worktree) checkRepository(ctx context.Context, repo *git.Repository, root *files.Root, folder string) error {
	// A rebase may hold stashed changes, and commits that no branch has yet.
	for _, state := range []string{"rebase-merge", "rebase-apply", "MERGE_HEAD"} {
		if fsutil.Exists(filepath.Join(repo.Git, state)) {
			return dirtyError("a rebase or merge is under way").Advise("Finish or abort it, then close it.")
		}
	}
	status, err := repo.Status(ctx, ".")
	if err != nil {
		return err
	}
	const uncommitted = "it has changes that are not committed, such as %q"
	if name, err := review.FirstDifference(ctx, repo, root, folder, w.scratch, status.Tracked); err != nil {
		return err
	} else if name != "" {
		return dirtyError(uncommitted, name)
	}
	copied := strings.Split(fsutil.ReadStart(filepath.Join(w.Git, copiedList), fsutil.MaxFileBytes), "\x00")
	for _, name := range status.Untracked {
		if name = path.Join(folder, name); !isUnchangedCopy(root, name, copied) {
			return dirtyError(uncommitted, name)
		}
	}
	if err := checkIndex(ctx, repo, folder); err != nil {
		return err
	}
	submodules, err := repo.Submodules(ctx, ".") // Status leaves them out if there is no .gitmodules
	for _, name := range submodules {
		if err := w.checkSubmodule(ctx, root, path.Join(folder, name)); err != nil {
			return err
		}
	}
	return err
}

func (w *worktree) checkSubmodule(ctx context.Context, root *files.Root, folder string) error {
	repo, err := git.OpenSubmodule(ctx, root, folder, w.scratch)
	if err != nil {
		return err
	}
	if repo == nil {
		// Git does not report files in the folder of a submodule that is not checked out.
		if entries, _ := os.ReadDir(filepath.Join(w.dir, folder)); len(entries) > 0 {
			return dirtyError("the submodule %q is not checked out, yet has files", folder)
		}
		return nil
	}
	if err := w.checkRepository(ctx, repo, root, folder); err != nil || !paths.Within(repo.Common, w.dir) {
		return err
	}
	return w.checkUnpushed(ctx, repo.Common, folder)
}

// checkIndex finds the work that comparing files with HEAD misses: staged changes, and files that Git was told to skip.
func checkIndex(ctx context.Context, repo *git.Repository, folder string) error {
	if staged, err := repo.TrackedChanges(ctx, []string{"."}, "--cached"); err != nil {
		return err
	} else if len(staged) > 0 {
		return dirtyError("a change to %q is staged", path.Join(folder, staged[0].Path))
	}
	skipped := ""
	err := repo.EachRecord(ctx, []string{"ls-files", "-z", "-v"}, func(entry string) {
		tag, name, _ := strings.Cut(entry, " ") // H is the tag of an ordinary file
		if skipped == "" && tag != "H" && fsutil.Exists(filepath.Join(repo.WorkTree, name)) {
			skipped = path.Join(folder, name)
		}
	})
	if skipped != "" {
		return dirtyError("Git was told to overlook changes to %q", skipped).
			Advise("Clear its mark with git update-index --no-assume-unchanged or --no-skip-worktree, then close it.")
	}
	return err
}

// checkUnpushed refuses if the Git data in or under dir has a commit that was neither fetched nor pushed.
// That data belongs to the submodule called name, and would be deleted with the worktree.
func (w *worktree) checkUnpushed(ctx context.Context, dir, name string) error {
	if fsutil.Exists(filepath.Join(dir, "HEAD")) && fsutil.Exists(filepath.Join(dir, "objects")) {
		repo, err := git.Open(ctx, git.Folders{Git: dir, Common: dir}, w.scratch, w.scratch)
		if err != nil {
			return err
		}
		var commit strings.Builder
		args := []string{"rev-list", "-1", "--ignore-missing", "--stdin", "--all", "--not", "--remotes", "--"}
		if err := repo.Run(ctx, git.Command{Args: args, Stdin: excludeFetched(dir), Stdout: &commit}); err != nil {
			return err
		}
		if commit.Len() > 0 {
			return dirtyError("the submodule %q has the commit %.12s, which is nowhere else", name, commit.String()).
				Advise("Push that commit, or drop the branch, tag or stash that holds it; then close it.")
		}
		dir = filepath.Join(dir, "modules")
	}
	entries, _ := os.ReadDir(dir) // absent without submodules
	for _, entry := range entries {
		if entry.IsDir() {
			if err := w.checkUnpushed(ctx, filepath.Join(dir, entry.Name()), path.Join(name, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

var fetchedID = regexp.MustCompile(`(?m)^([0-9a-f]{40,64})(?:\t| refs/tags/)`)

// excludeFetched returns input for rev-list that excludes the tags and single commits that were fetched.
// They are safe on a remote even if no remote branch has them.
func excludeFetched(gitDir string) string {
	known := fsutil.ReadStart(filepath.Join(gitDir, "FETCH_HEAD"), fsutil.MaxFileBytes)
	// Packed tags came with the clone, unless a gc has also packed local ones. A gc leaves info/refs behind.
	if !fsutil.Exists(filepath.Join(gitDir, "info/refs")) {
		known += fsutil.ReadStart(filepath.Join(gitDir, "packed-refs"), fsutil.MaxFileBytes)
	}
	var exclusions strings.Builder
	for _, match := range fetchedID.FindAllStringSubmatch(known, -1) {
		exclusions.WriteString("^" + match[1] + "\n")
	}
	return exclusions.String()
}
