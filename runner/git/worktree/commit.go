package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"devspace/runner/api"
	"devspace/runner/git"
)

// Commit commits all of a worktree's uncommitted files, so that they can be merged. It runs no hook or filter.
func (m Manager) Commit(ctx context.Context, project, id, message string) error {
	err := m.withLock(ctx, project, id, func(w *worktree) error { return w.commit(ctx, message) })
	dir := shellWord(m.Dir(id))
	advice := "To commit them yourself, run `git -C " + dir + " add -A && git -C " + dir + " commit`."
	return withAdvice(git.Explain(m.Log, err, api.WorktreeUnavailable, "Nothing was committed"), advice)
}

func (w *worktree) commit(ctx context.Context, message string) error {
	if err := w.CheckWorktree(); err != nil {
		return err
	}
	repo, err := w.open(ctx, w.dir)
	if err != nil {
		return err
	}
	names, _, err := w.listExtraFiles(ctx, repo)
	if err != nil || len(names) == 0 {
		return err
	}
	if err := cmp.Or(checkNothingUnderWay(repo), checkNoFilter(ctx, repo, names), checkUnsigned(repo)); err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			return git.UnusableError(fmt.Sprintf("%q is a repository of its own", name))
		}
	}
	stage := []string{"update-index", "--add", "--remove", "--replace", "-z", "--stdin"}
	if err := repo.Run(ctx, git.Command{Args: stage, Stdin: strings.Join(names, "\x00") + "\x00"}); err != nil {
		return err
	}
	return errors.Join(commitIndex(ctx, repo, message), w.chownCommit(repo, nil))
}

func commitIndex(ctx context.Context, repo *git.Repository, message string) error {
	head, err := repo.CommitID(ctx, "HEAD")
	if err != nil {
		return err
	}
	tree, err := repo.Output(ctx, "write-tree")
	if err != nil {
		return err
	}
	commit, err := commitTree(ctx, repo, tree, message, head)
	if err != nil {
		return err
	}
	_, err = repo.Output(ctx, "update-ref", "-m", "DevSpace: commit", "HEAD", commit, head)
	return err
}

// commitTree makes a commit under the user's name, or under DevSpace's where the runner's Git knows none.
func commitTree(ctx context.Context, repo *git.Repository, tree, message string, parents ...string) (string, error) {
	if err := checkUnsigned(repo); err != nil {
		return "", err
	}
	args := []string{
		"-c", "user.name=" + cmp.Or(repo.Settings["user.name"], "DevSpace"),
		"-c", "user.email=" + cmp.Or(repo.Settings["user.email"], "devspace@localhost"), "commit-tree", tree,
	}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	var id strings.Builder
	err := repo.Run(ctx, git.Command{Args: args, Stdin: message + "\n", Stdout: &id})
	return strings.TrimSpace(id.String()), err
}

// checkUnsigned refuses where commits are signed, since signing would run a program that the repository names.
func checkUnsigned(repo *git.Repository) error {
	if repo.Enabled("commit.gpgsign") {
		return git.UnusableError("commits there are signed, which DevSpace does not do")
	}
	return nil
}

// checkNoFilter refuses files that Git passes through a program, such as LFS. Without it their bytes would be wrong.
func checkNoFilter(ctx context.Context, repo *git.Repository, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var out strings.Builder
	args := []string{"check-attr", "-z", "--stdin", "filter"}
	check := git.Command{Args: args, Stdin: strings.Join(names, "\x00") + "\x00", Stdout: &out}
	if err := repo.Run(ctx, check); err != nil {
		return err
	}
	// For each file: its path, the attribute and the value.
	for fields := strings.Split(out.String(), "\x00"); len(fields) >= 3; fields = fields[3:] {
		if filter := fields[2]; filter != "unspecified" && filter != "unset" {
			return git.UnusableError(fmt.Sprintf("%q needs the filter %q, which DevSpace does not run", fields[0], filter))
		}
	}
	return nil
}
