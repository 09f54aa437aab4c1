package git

import (
	"context"
	"path/filepath"
	"strings"
)

const errUnregistered unusable = "the Project's repository no longer knows this worktree; resume its Task to repair it"

// Dirs gives the Git data of a Project, or of its managed worktree with that id,
// and false if it has none of its own. A worktree's .git file is never read,
// since a command can rewrite it.
func Dirs(ctx context.Context, project, worktree string) (Folders, bool) {
	folders, err := checkoutFolders(ctx, project, worktree)
	return folders, err == nil
}

// Branch names the branch of a Project or of its managed worktree, or gives "". It rarely starts Git.
func Branch(ctx context.Context, project, worktree string) string {
	folders, err := checkoutFolders(ctx, project, worktree)
	if err != nil {
		return ""
	}
	return strings.ToValidUTF8(folders.branch(ctx), "\uFFFD")
}

func (f Folders) branch(ctx context.Context) string {
	head := strings.TrimPrefix(readLine(filepath.Join(f.Git, "HEAD")), "ref: ")
	if head == reftableHead {
		head, _ = (&repository{Folders: f, workTree: f.Git}).git(ctx, "symbolic-ref", "--quiet", "HEAD")
	}
	if name, onBranch := strings.CutPrefix(head, heads); onBranch {
		return name
	}
	return ""
}

const (
	heads = "refs/heads/"
	// reftableHead is what the HEAD file names when the real one is in a reftable.
	reftableHead = heads + ".invalid"
)

func checkoutFolders(ctx context.Context, project, worktree string) (Folders, error) {
	folders, err := locate(ctx, project)
	if err != nil || worktree == "" {
		return folders, err
	}
	if err := checkID(worktree); err != nil {
		return Folders{}, err
	}
	folders = folders.worktree(worktree)
	return folders, folders.checkWorktree()
}

// worktree gives the place of a managed worktree's data in this repository.
func (f Folders) worktree(id string) Folders {
	return Folders{Git: filepath.Join(f.Common, "worktrees", "devspace-"+id), Common: f.Common}
}

func (f Folders) checkWorktree() error {
	if !exists(f.Git) {
		return errUnregistered
	}
	if follow("/", f.Git) != f.Git || follow(f.Git, readLine(filepath.Join(f.Git, "commondir"))) != f.Common {
		return errForeign
	}
	return f.checkLinks()
}
