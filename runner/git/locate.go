package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"devspace/runner/api/disk"
	"devspace/runner/api/paths"
	"devspace/runner/git/internal/fsutil"
)

const (
	// BranchPrefix starts the ref of every branch.
	BranchPrefix = "refs/heads/"
	// ReftableHead is the placeholder in the HEAD file of a repository that keeps its real HEAD in a reftable.
	ReftableHead = BranchPrefix + ".invalid"
)

// Folders are a checkout's GIT_DIR and GIT_COMMON_DIR. They differ only for a worktree.
type Folders struct{ Git, Common string }

// Branch returns the branch of a Project or of its managed worktree, as valid UTF-8, or "".
func Branch(ctx context.Context, project, worktree string) string {
	if folders, err := Locate(ctx, project, worktree); err == nil {
		return strings.ToValidUTF8(folders.Branch(ctx), "\uFFFD")
	}
	return ""
}

// Branch returns the branch that is checked out, or "". It starts Git only for a reftable repository.
func (f Folders) Branch(ctx context.Context) string {
	head := strings.TrimPrefix(readLine(f.Git+"/HEAD"), "ref: ")
	if head == ReftableHead {
		head, _ = (&Repository{Folders: f, WorkTree: f.Git}).Output(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	if name, onBranch := strings.CutPrefix(head, BranchPrefix); onBranch {
		return name
	}
	return ""
}

// Locate finds the Git data of the top level dir, whose path has no links, or, given an id, that of its
// managed worktree. The worktree's own .git file is never read, because a command can rewrite it.
// It never looks above dir, because a sandbox mounts the folders that it returns.
func Locate(ctx context.Context, dir, worktreeID string) (Folders, error) {
	folders, err := locateTopLevel(ctx, dir)
	if err != nil || worktreeID == "" {
		return folders, err
	}
	if err := CheckID(worktreeID); err != nil {
		return Folders{}, err
	}
	folders = folders.Worktree(worktreeID)
	return folders, folders.CheckWorktree()
}

// locateTopLevel accepts Git data outside dir only if it points back to dir, as a worktree's or a submodule's does.
func locateTopLevel(ctx context.Context, dir string) (Folders, error) {
	gitDir := fsutil.Resolve(dir, ".git")
	if target, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
		gitDir = fsutil.Resolve(dir, target)
	}
	if gitDir == "" || !fsutil.Exists(gitDir+"/HEAD") {
		return Folders{}, ErrNoRepository
	}
	found := Folders{Git: gitDir, Common: gitDir}
	if common := readLine(gitDir + "/commondir"); common != "" {
		found.Common = fsutil.Resolve(gitDir, common)
		workTree := fsutil.Resolve(gitDir, filepath.Dir(readLine(gitDir+"/gitdir")))
		if workTree != dir || filepath.Dir(gitDir) != filepath.Join(found.Common, "worktrees") {
			return Folders{}, ErrForeignData
		}
	} else if !paths.Within(gitDir, dir) {
		workTree, err := (&Repository{Folders: found, WorkTree: dir}).Output(ctx, "config", "--local", "core.worktree")
		if err != nil && !ExitedWithOne(err) {
			return Folders{}, fmt.Errorf("read core.worktree of %s: %w", gitDir, err)
		}
		if workTree == "" || fsutil.Resolve(gitDir, workTree) != dir {
			return Folders{}, ErrForeignData
		}
	}
	return found, found.checkLinks()
}

// LocateAbove finds the repository that dir is a subfolder of, and its top level. Like Git, it
// stays on one file system, and stops at a .git file that leads nowhere.
func LocateAbove(ctx context.Context, dir string) (top string, folders Folders, err error) {
	for top = dir; top != "/" && disk.SameDevice(top, filepath.Dir(top)); {
		if info, err := os.Lstat(filepath.Join(top, ".git")); err == nil && !info.IsDir() {
			return "", Folders{}, UnusableError("its .git leads to Git data that the runner cannot find")
		}
		top = filepath.Dir(top)
		if folders, err = locateTopLevel(ctx, top); !errors.Is(err, ErrNoRepository) {
			return top, folders, err
		}
	}
	return "", Folders{}, UnusableError("the Project is not in a Git repository")
}

// Worktree returns where this repository keeps the data of the managed worktree with that id.
func (f Folders) Worktree(id string) Folders {
	return Folders{Git: filepath.Join(f.Common, "worktrees", "devspace-"+id), Common: f.Common}
}

// CheckWorktree checks that a managed worktree's data exists, and does not lead to another repository.
func (f Folders) CheckWorktree() error {
	if !fsutil.Exists(f.Git) {
		return UnusableError("the Project's repository no longer knows this worktree; resume its Task to repair it")
	}
	if fsutil.Resolve("/", f.Git) != f.Git || fsutil.Resolve(f.Git, readLine(f.Git+"/commondir")) != f.Common {
		return ErrForeignData
	}
	return f.checkLinks()
}

// checkLinks refuses Git data that links to another repository's.
func (f Folders) checkLinks() error {
	for _, path := range []string{
		f.Git + "/HEAD", f.Git + "/index", f.Common + "/objects", f.Common + "/objects/pack", f.Common + "/refs",
		f.Common + "/refs/heads", f.Common + "/packed-refs", f.Common + "/logs", f.Common + "/worktrees",
	} {
		target, err := os.Readlink(path)
		if err == nil && !paths.Within(fsutil.Resolve(filepath.Dir(path), target), f.Common) {
			return ErrForeignData
		}
	}
	return nil
}

var validID = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z-]{0,63}$`)

// CheckID refuses an id that is not safe to use as a file name.
func CheckID(id string) error {
	if !validID.MatchString(id) {
		return fmt.Errorf("%q is not an id", id)
	}
	return nil
}

// readLine reads one of Git's one-line files.
func readLine(path string) string { return strings.TrimRight(fsutil.ReadStart(path, 4096), "\r\n") }
