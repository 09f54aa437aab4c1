package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// lockReason keeps Git from pruning a worktree whose folder it cannot see, as under compose.
const lockReason = "DevSpace manages this worktree; close its Thread to remove it"

func (t *worktree) ensure(ctx context.Context) error {
	if !exists(t.Git) {
		if err := t.makeBranch(ctx); err != nil {
			return err
		}
		if err := t.register(ctx); err != nil {
			return err
		}
	}
	if exists(t.dir) {
		return nil
	}
	return t.checkOut(ctx)
}

func (t *worktree) makeBranch(ctx context.Context) error {
	if t.branchInUse(ctx) {
		return unusable("its branch " + t.branch + " is checked out elsewhere; switch that checkout to another branch")
	}
	if tip, err := t.project.commit(ctx, heads+t.branch); err != nil || tip != "" {
		return err
	}
	head, err := t.project.commit(ctx, "HEAD")
	if err != nil {
		return err
	}
	if head == "" {
		return unusable("the repository has no commit yet")
	}
	if err := t.createBranch(ctx, t.branch, head); err != nil {
		if blocker, _ := t.project.commit(ctx, heads+"devspace"); blocker != "" {
			return unusable("a branch named devspace leaves no room for those under devspace/; rename it")
		}
		return err
	}
	return nil
}

func (t *worktree) createBranch(ctx context.Context, name, commit string) error {
	// Git makes folders through a link only if its target is there.
	if err := os.MkdirAll(filepath.Join(t.Common, "logs"), 0o777); err != nil { //nolint:gosec // as Git does
		return err
	}
	_, err := t.project.git(ctx, "update-ref", "--create-reflog", "-m", "DevSpace: created", heads+name, commit, "")
	return err
}

// register writes what `git worktree add` would, but all at once: Git's own way
// can leave half a registration, which breaks the user's other worktree commands.
func (t *worktree) register(ctx context.Context) error {
	spare := t.spareGit()
	contents := map[string]string{
		"HEAD": "ref: " + heads + t.branch, "commondir": "..", "gitdir": filepath.Join(t.dir, ".git"), "locked": lockReason,
	}
	if t.project.enabled("core.sparsecheckout") {
		contents["info/sparse-checkout"] = readSmall(filepath.Join(t.project.Git, "info/sparse-checkout"), maxFileBytes)
		contents["config.worktree"] = fmt.Sprintf("[core]\nsparseCheckout = true\nsparseCheckoutCone = %t", t.project.enabled("core.sparsecheckoutcone"))
	}
	reftable := t.project.settings["extensions.refstorage"] == "reftable"
	if reftable {
		contents["HEAD"], contents["reftable/tables.list"] = "ref: "+reftableHead, ""
	}
	for name, content := range contents {
		if err := writeLine(filepath.Join(spare, name), content); err != nil {
			return err
		}
	}
	repo := *t.project
	repo.Git = spare
	var err error
	if reftable {
		_, err = repo.git(ctx, "symbolic-ref", "HEAD", heads+t.branch)
	}
	if err == nil && exists(t.dir) {
		// The folder outlived its registration. Its files stay as they are, as changes to the branch.
		_, err = repo.git(ctx, "read-tree", "HEAD")
	}
	if err != nil {
		return err
	}
	if err := errors.Join(writeLine(filepath.Join(spare, "commondir"), "../.."), os.MkdirAll(filepath.Dir(t.Git), 0o777)); err != nil { //nolint:gosec // as Git does
		return err
	}
	return os.Rename(spare, t.Git)
}

func (t *worktree) checkOut(ctx context.Context) error {
	spare := t.spareDir()
	_ = os.Remove(filepath.Join(t.Git, "index.lock")) // only a killed checkout can have left one
	if err := writeLine(filepath.Join(spare, ".git"), "gitdir: "+t.Git); err != nil {
		return err
	}
	repo, err := t.open(ctx, spare)
	if err != nil {
		return err
	}
	// An index that outlived its folder may hold staged work.
	args := []string{"checkout-index", "--all", "--force", "--index"}
	if !exists(filepath.Join(t.Git, "index")) {
		args = []string{"read-tree", "--reset", "-u", "HEAD"}
	}
	if _, err := repo.git(ctx, args...); err != nil {
		return errors.Join(blameFullDisk(err, spare), removeTree(spare))
	}
	if err := t.copyGuidance(ctx, repo); err != nil {
		return errors.Join(err, removeTree(spare))
	}
	if err := t.give(spare, true, "."); err != nil {
		return err
	}
	// A change of owner would make every file look touched.
	if _, err := repo.git(ctx, "update-index", "-q", "--unmerged", "--refresh"); err != nil {
		return err
	}
	if err := t.giveRefs(); err != nil {
		return err
	}
	return os.Rename(spare, t.dir)
}

// writeLine writes a file that holds one line, or none, with the modes that Git would give it.
func writeLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil { //nolint:gosec // the umask decides
		return err
	}
	if line != "" {
		line += "\n"
	}
	return os.WriteFile(path, []byte(line), 0o666) //nolint:gosec // the umask decides
}
