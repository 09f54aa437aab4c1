package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
)

// Merge brings a worktree's commits into the branch that the Project is on, by a fast-forward or by a merge without
// conflicts. It runs no hook, filter or merge driver. If it would touch uncommitted work or a hidden path, it changes
// nothing, and the error's advice is the Git command to run instead.
func (m Manager) Merge(ctx context.Context, request api.MergeRequest, hidden []string) (merged api.Merged, err error) {
	ws, advice := request.Workspace, ""
	err = m.withLock(ctx, ws.Project, ws.Worktree, func(w *worktree) error {
		info, err := w.describe(ctx)
		switch {
		case err != nil:
			return err
		case info.Tip != request.Tip || info.Target != request.Target:
			advice = "Look at it again, then merge."
			return git.UnusableError("a branch has changed since this page showed it")
		case info.Ahead == 0:
			return git.UnusableError("the Project already has all of its commits")
		case info.UncommittedCount > 0:
			advice = "Commit them first, so that the merge is what you reviewed."
			return git.UnusableError("the worktree has uncommitted changes to " + nameSome(info.Uncommitted))
		}
		advice = "To merge it yourself, run `git -C " + shellWord(ws.Project) + " merge " + shellWord(info.Branch) + "`."
		merged = api.Merged{Branch: info.Branch, Commits: info.Ahead}
		merged.FastForward, err = w.merge(ctx, info, hidden)
		return err
	})
	return merged, withAdvice(git.Explain(m.Log, err, api.WorktreeUnavailable, "Nothing was merged"), advice)
}

func withAdvice(err error, advice string) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Advice == "" {
		refusal.Advice = advice
	}
	return err
}

func (w *worktree) merge(ctx context.Context, info api.WorktreeInfo, hidden []string) (fastForward bool, err error) {
	if info.Target == "" {
		return false, git.UnusableError("the Project is not on a branch")
	}
	if err := checkNothingUnderWay(w.project); err != nil {
		return false, err
	}
	head, err := w.project.CommitID(ctx, "HEAD")
	if err != nil {
		return false, err
	}
	result := info.Tip
	_, err = w.project.Output(ctx, "merge-base", "--is-ancestor", head, info.Tip)
	if fastForward = err == nil; git.ExitedWithOne(err) {
		result, err = w.makeMergeCommit(ctx, head, info)
	}
	if err != nil {
		return false, err
	}
	changed, err := w.checkMergeTouchesNothingElse(ctx, head, result, hidden)
	if err != nil {
		return false, err
	}
	err = w.moveProject(ctx, info, head, result)
	return fastForward, errors.Join(err, w.chownCommit(w.project, changed))
}

func checkNothingUnderWay(repo *git.Repository) error {
	for _, state := range []string{"rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"} {
		if fsutil.Exists(filepath.Join(repo.Git, state)) {
			return git.UnusableError("a merge, rebase, cherry-pick or revert is under way there")
		}
	}
	if fsutil.Exists(filepath.Join(repo.Git, "index.lock")) {
		return git.UnusableError("another Git command is running there, or has left index.lock behind")
	}
	return nil
}

// makeMergeCommit merges in Git's object store alone, so that a conflict leaves no trace in any file.
func (w *worktree) makeMergeCommit(ctx context.Context, head string, info api.WorktreeInfo) (string, error) {
	var records []string // the tree, then the files with conflicts
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", head, info.Tip}
	err := w.project.EachRecord(ctx, args, func(record string) { records = append(records, record) })
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case git.ExitedWithOne(err) && len(records) > 1:
		return "", git.UnusableError("both branches changed " + nameSome(records[1:]) + " in ways that conflict")
	case err != nil || len(records) == 0:
		w.log.Warn("git merge-tree failed", "error", err)
		return "", git.UnusableError("it is no fast-forward, and Git could not work out a merge; " +
			"that takes Git 2.38 and a common ancestor")
	}
	return commitTree(ctx, w.project, records[0], "Merge branch '"+info.Branch+"'", head, info.Tip)
}

// checkMergeTouchesNothingElse returns the paths that differ between two commits,
// unless the Project has something at one of them that is not as head has it.
func (w *worktree) checkMergeTouchesNothingElse(
	ctx context.Context, head, result string, hidden []string,
) ([]string, error) {
	var changed []string
	kinds, kind := map[string]string{}, ""
	args := []string{"diff-tree", "-r", "-z", "--no-renames", "--name-status", head, result}
	if err := w.project.EachRecord(ctx, args, func(record string) {
		if kind == "" {
			kind = record
			return
		}
		changed, kinds[record], kind = append(changed, record), kind, ""
	}); err != nil {
		return nil, err
	}
	var inTheWay []string
	if err := eachStatus(ctx, w.project, func(_, name string) {
		if kinds[name] != "" {
			inTheWay = append(inTheWay, name)
		}
	}, "--untracked-files=no"); err != nil {
		return nil, err
	}
	for _, name := range changed {
		if paths.WithinAny(filepath.Join(w.project.WorkTree, name), hidden) {
			return nil, git.UnusableError(fmt.Sprintf("it changes %q, which DevSpace does not serve", name))
		}
		if kinds[name] == "A" && w.wouldOverwrite(name, kinds) {
			inTheWay = append(inTheWay, name)
		}
	}
	if len(inTheWay) > 0 {
		return nil, git.UnusableError("it would touch your uncommitted work in " + nameSome(inTheWay))
	}
	return changed, checkNoFilter(ctx, w.project, changed)
}

// wouldOverwrite reports whether adding a file would replace something that the merge does not delete.
// Git checks that too, but not for ignored files such as .env.
func (w *worktree) wouldOverwrite(name string, kinds map[string]string) bool {
	top := w.project.WorkTree
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if info, err := os.Lstat(filepath.Join(top, parent)); err == nil && !info.IsDir() {
			return kinds[parent] != "D"
		}
	}
	found := false
	_ = filepath.WalkDir(filepath.Join(top, name), func(at string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && kinds[strings.TrimPrefix(at, top+"/")] != "D" {
			found = true
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// moveProject updates the Project's files and index, and then its branch, as git merge does.
func (w *worktree) moveProject(ctx context.Context, info api.WorktreeInfo, head, result string) error {
	// Without this, a file of which only the times have changed would count as edited.
	if _, err := w.project.Output(ctx, "update-index", "-q", "--ignore-submodules", "--refresh"); err != nil {
		return err
	}
	if _, err := w.project.Output(ctx, "read-tree", "-m", "-u", head, result); err != nil {
		return err
	}
	reason := "DevSpace: merge " + info.Branch
	_, err := w.project.Output(ctx, "update-ref", "-m", reason, git.BranchPrefix+info.Target, result, head)
	if err != nil {
		_, undoErr := w.project.Output(ctx, "read-tree", "-m", "-u", result, head)
		return errors.Join(err, undoErr)
	}
	return nil
}

// chownCommit calls chown on all that a new commit on repo's branch may have written, and on the files of names.
func (w *worktree) chownCommit(repo *git.Repository, names []string) error {
	var written []string
	for _, name := range names {
		for ; name != "."; name = path.Dir(name) {
			written = append(written, name)
		}
	}
	slices.Sort(written)
	return errors.Join(
		w.chown(repo.WorkTree, false, slices.Compact(written)...),
		w.chown(repo.Git, false, "index", "logs/HEAD"),
		w.chown(w.Common, true, "objects", "refs/heads", "logs/refs/heads"),
	)
}

// nameSome quotes the first few names.
func nameSome(names []string) string {
	const shown = 5
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

// shellWord quotes a word for the Owner to paste into a shell.
func shellWord(word string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	if word != "" && strings.Trim(word, safe) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
