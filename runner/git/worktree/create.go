package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"devspace/runner/api/disk"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// lockReason keeps Git from pruning a worktree whose folder it cannot see, as under compose.
const lockReason = "DevSpace manages this worktree; close its Thread to remove it"

func (w *worktree) ensure(ctx context.Context, ignored IgnoredFiles) error {
	if !fsutil.Exists(w.Git) {
		if err := w.ensureBranch(ctx); err != nil {
			return err
		}
		if err := w.register(ctx); err != nil {
			return err
		}
	}
	if fsutil.Exists(w.dir) {
		return nil
	}
	return w.checkOut(ctx, ignored)
}

func (w *worktree) ensureBranch(ctx context.Context) error {
	if w.branchInUse(ctx) {
		return git.UnusableError("its branch " + w.branch +
			" is checked out elsewhere; switch that checkout to another branch")
	}
	if tip, err := w.project.CommitID(ctx, git.BranchPrefix+w.branch); err != nil || tip != "" {
		return err
	}
	head, err := w.project.CommitID(ctx, "HEAD")
	if err != nil {
		return err
	}
	if head == "" {
		return git.UnusableError("the repository has no commit yet")
	}
	if err := w.createBranch(ctx, w.branch, head); err != nil {
		if blocker, _ := w.project.CommitID(ctx, git.BranchPrefix+"devspace"); blocker != "" {
			return git.UnusableError("a branch named devspace leaves no room for those under devspace/; rename it")
		}
		return err
	}
	return nil
}

func (w *worktree) createBranch(ctx context.Context, name, commit string) error {
	// Git reaches logs through a link in its private folder, and cannot create what a link points to.
	if err := os.MkdirAll(filepath.Join(w.Common, "logs"), 0o777); err != nil {
		return err
	}
	ref := git.BranchPrefix + name
	_, err := w.project.Output(ctx, "update-ref", "--create-reflog", "-m", "DevSpace: created", ref, commit, "")
	return err
}

// register writes what `git worktree add` would, but all at once: Git's own way
// can leave half a registration, which breaks the user's other worktree commands.
func (w *worktree) register(ctx context.Context) error {
	temp := w.tempGitDir()
	contents := map[string]string{
		"HEAD": "ref: " + git.BranchPrefix + w.branch, "gitdir": filepath.Join(w.dir, ".git"), "locked": lockReason,
		"commondir": "..", // corrected below, before the folder moves one level down
	}
	if w.project.Enabled("core.sparsecheckout") {
		contents["info/sparse-checkout"] = fsutil.ReadStart(w.project.Git+"/info/sparse-checkout", fsutil.MaxFileBytes)
		contents["config.worktree"] = fmt.Sprintf("[core]\nsparseCheckout = true\nsparseCheckoutCone = %t",
			w.project.Enabled("core.sparsecheckoutcone"))
	}
	reftable := w.project.Settings["extensions.refstorage"] == "reftable"
	if reftable {
		contents["HEAD"], contents["reftable/tables.list"] = "ref: "+git.ReftableHead, ""
	}
	for name, content := range contents {
		if err := writeLine(filepath.Join(temp, name), content); err != nil {
			return err
		}
	}
	repo := *w.project
	repo.Git = temp
	var err error
	if reftable {
		_, err = repo.Output(ctx, "symbolic-ref", "HEAD", git.BranchPrefix+w.branch)
	}
	if err == nil && fsutil.Exists(w.dir) {
		// Only the registration was lost. The files stay as they are, and show as changes to the branch.
		_, err = repo.Output(ctx, "read-tree", "HEAD")
	}
	if err != nil {
		return err
	}
	if err := errors.Join(writeLine(temp+"/commondir", "../.."), os.MkdirAll(filepath.Dir(w.Git), 0o777)); err != nil {
		return err
	}
	return os.Rename(temp, w.Git)
}

func (w *worktree) checkOut(ctx context.Context, ignored IgnoredFiles) error {
	temp := w.tempDir()
	if err := writeLine(filepath.Join(temp, ".git"), "gitdir: "+w.Git); err != nil {
		return err
	}
	repo, err := w.open(ctx, temp)
	if err != nil {
		return err
	}
	if err := writeFiles(ctx, repo); err != nil {
		// On a full disk Git says only "unable to write file", so the cause is added here.
		if space, measureErr := disk.Measure(temp); measureErr == nil && space.Full() {
			err = errors.Join(unix.ENOSPC, err)
		}
		return errors.Join(err, removeTree(temp))
	}
	if err := w.copyIgnored(ctx, repo, ignored); err != nil {
		return errors.Join(err, removeTree(temp))
	}
	w.fillSubmodules(ctx, repo, place{w.project.WorkTree, temp, w.dir}, ignored.Hidden)
	if err := w.chown(temp, true, "."); err != nil {
		return err
	}
	// Changing the owner changed each file's ctime, so the index is refreshed, or Git would read them all again.
	if _, err := repo.Output(ctx, "update-index", "-q", "--unmerged", "--refresh"); err != nil {
		return err
	}
	if err := w.chownGitData(); err != nil {
		return err
	}
	return os.Rename(temp, w.dir)
}

// writeFiles checks out HEAD. If only the folder was lost, the files come from the index, which may hold staged work.
func writeFiles(ctx context.Context, repo *git.Repository) error {
	_ = os.Remove(filepath.Join(repo.Git, "index.lock")) // only a killed checkout can have left one
	if fsutil.Exists(filepath.Join(repo.Git, "index")) {
		return repo.Run(ctx, git.Command{Args: []string{"checkout-index", "--all", "--force", "--index"}})
	}
	return repo.Run(ctx, git.Command{Args: []string{"read-tree", "--reset", "-u", "HEAD"}})
}

// writeLine writes a file that holds one line, or none, with the modes that Git would give it.
func writeLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if line != "" {
		line += "\n"
	}
	return os.WriteFile(path, []byte(line), 0o666)
}

// chown gives paths in a folder to the repository's owner if the runner is root. Otherwise neither
// the user's own Git nor a sandbox could write to them.
func (w *worktree) chown(folder string, recursive bool, paths ...string) error {
	var owner unix.Stat_t
	if err := unix.Stat(w.Common, &owner); err != nil || os.Geteuid() != 0 || owner.Uid == 0 {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		err := fs.WalkDir(root.FS(), path, func(path string, entry fs.DirEntry, err error) error {
			if err == nil {
				err = root.Lchown(path, int(owner.Uid), int(owner.Gid))
			}
			if err == nil && !recursive && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// chownGitData calls chown on all that making or removing a worktree may have written in the repository.
func (w *worktree) chownGitData() error {
	registration := filepath.Join("worktrees", filepath.Base(w.Git))
	return errors.Join(
		w.chown(w.Common, false, "worktrees", "packed-refs", "refs/heads", "logs", "logs/refs", "logs/refs/heads"),
		w.chown(w.Common, true, registration, "refs/heads/devspace", "logs/refs/heads/devspace", "reftable"),
	)
}
