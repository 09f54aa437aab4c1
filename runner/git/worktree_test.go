package git_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/git/worktree"
)

// task is a Project with one managed worktree.
type task struct {
	worktree.Manager
	repo, tree folder
}

func newTask(repo folder) task {
	w := worktree.Manager{Home: newFolder(repo.t).path("worktrees"), Log: quiet}
	return task{w, repo, folder{repo.t, w.Dir(worktreeID)}}
}

func (k task) open() task {
	k.repo.t.Helper()
	must(k.repo.t, k.Ensure(k.repo.t.Context(), k.repo.dir, worktreeID, worktree.IgnoredFiles{}))
	return k
}

func (k task) close() error { return k.Remove(k.repo.t.Context(), k.repo.dir, worktreeID) }

func (k task) branches() string {
	return k.repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/devspace")
}

func (k task) wantRemoved() {
	k.repo.t.Helper()
	left, _ := filepath.Glob(k.Home + "/0*")
	registered, _ := filepath.Glob(k.repo.path(".git/worktrees/devspace*"))
	spare, _ := filepath.Glob(k.repo.path(".git/devspace*"))
	equal(k.repo.t, fmt.Sprint(left, registered, spare), "[] [] []")
}

func TestWorktreeGoesHomeByMerge(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n", ".gitignore", "cache\n"))
	k.repo.write("a", "the user's edit\n")
	k.open().open()
	equal(t, k.tree.read("a"), "1\n")
	equal(t, k.tree.git("status", "--short", "--branch"), "## "+taskBranch)
	equal(t, git.Branch(t.Context(), k.repo.dir, worktreeID), taskBranch)
	equal(t, git.Branch(t.Context(), k.repo.dir, ""), "main")
	work := k.tree.commit("b", "work\n")

	// Under compose the user's Git cannot see the folder.
	must(t, os.Rename(k.Home, k.Home+".away"))
	k.repo.git("worktree", "prune", "--expire=now")
	k.repo.git("gc", "--prune=now")
	k.repo.git("fsck")
	contains(t, k.repo.git("worktree", "list", "--porcelain"), "locked DevSpace", taskBranch)
	must(t, os.Rename(k.Home+".away", k.Home))

	k.tree.write("cache/module/file", "ignored")
	must(t, os.Chmod(k.tree.path("cache/module"), 0o555))
	must(t, k.close())
	must(t, k.close())
	k.wantRemoved()
	equal(t, k.repo.git("rev-parse", taskBranch), work)
	equal(t, k.open().tree.read("b"), "work\n")
	k.repo.git("merge", taskBranch)
	must(t, k.close())
	equal(t, k.branches(), "")
	equal(t, k.open().tree.read("b"), "work\n")
	equal(t, k.repo.read("a"), "the user's edit\n")
}

func TestWorktreeRefusalsNameTheirCause(t *testing.T) {
	t.Parallel()
	ensure := func(f folder) error {
		return newTask(f).Ensure(t.Context(), f.dir, worktreeID, worktree.IgnoredFiles{})
	}
	repo := newFolder(t)
	wantRefusal(t, ensure(repo), api.WorktreeUnavailable, "not the top level")
	must(t, newTask(repo).close())
	repo.git("init")
	wantRefusal(t, ensure(repo), api.WorktreeUnavailable, "no commit")
	repo.commit("child/a", "1\n")
	wantRefusal(t, ensure(repo.sub("child")), api.WorktreeUnavailable, "not the top level")
	repo.git("branch", "devspace")
	wantRefusal(t, ensure(repo), api.WorktreeUnavailable, "a branch named devspace")
	repo.git("branch", "-D", "devspace")
	repo.git("switch", "-c", taskBranch)
	wantRefusal(t, ensure(repo), api.WorktreeUnavailable, "checked out elsewhere")
	must(t, newTask(repo).close())
	equal(t, newTask(repo).branches(), taskBranch)
}

func TestDirtyWorktreesStay(t *testing.T) {
	t.Parallel()
	for name, makeDirty := range map[string]func(folder){
		"edit":      func(f folder) { f.write("a", "2\n") },
		"untracked": func(f folder) { f.write("d/new", "") },
		"deleted":   func(f folder) { f.remove("a") },
		"only staged": func(f folder) {
			f.write("a", "2\n")
			f.git("add", "a")
			f.write("a", "1\n")
		},
		"overlooked": func(f folder) {
			f.git("update-index", "--assume-unchanged", "a")
			f.write("a", "2\n")
		},
		"a repository of its own": func(f folder) {
			f.remove(".git")
			f.git("init")
			f.commit()
		},
		"nested repository": func(f folder) { f.git("init", "nested") },
		"committed nested repository": func(f folder) {
			f.git("init", "nested")
			f.sub("nested").commit()
			f.commit()
		},
		"rebase": func(f folder) {
			f.commit("a", "2\n")
			f.write("a", "stashed\n")
			_, _ = f.try("rebase", "--autostash", "--exec", "false", "HEAD~")
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTask(newRepo(t, "a", "1\n")).open()
			makeDirty(k.tree)
			before := k.tree.snapshot()
			wantRefusal(t, k.close(), api.WorktreeDirty, "was kept")
			equal(t, k.tree.snapshot(), before)
		})
	}
}

func TestClosingKeepsCommitsWhereverHeadWent(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n")).open()
	k.repo.git("switch", "--orphan", "unrelated")
	must(t, k.close())
	equal(t, k.branches(), "")
	k.repo.git("switch", "main")

	k.open().tree.git("switch", "--detach")
	ahead := k.tree.commit("b", "1\n")
	must(t, k.close())
	equal(t, k.open().tree.git("rev-parse", "HEAD"), ahead)

	k.tree.git("switch", "--detach", "HEAD~")
	aside := k.tree.commit("c", "1\n")
	must(t, k.close())
	equal(t, k.repo.git("rev-parse", taskBranch, taskBranch+"-"+aside[:8]), ahead+"\n"+aside)
}

func TestWorktreeWithSubmodules(t *testing.T) {
	parallelUnlessShort(t)
	library := newRepo(t, "inner", "1\n")
	library.git("switch", "--detach")
	library.commit("released", "1\n")
	library.git("tag", "on-no-branch")
	library.git("switch", "main")
	repo := newRepo(t)
	repo.git("submodule", "add", library.dir, "libs/sub")
	repo.commit()
	repo.git("submodule", "deinit", "--all") // so that the worktree's starts empty
	k := newTask(repo).open()
	sub := k.tree.sub("libs/sub")
	sub.write("stray", "x")
	wantRefusal(t, k.close(), api.WorktreeDirty, "not checked out")
	sub.remove("stray")
	k.tree.git("submodule", "update", "--init")
	must(t, k.close())

	k.open().tree.git("submodule", "update", "--init")
	sub.write("inner", "2\n")
	wantRefusal(t, k.close(), api.WorktreeDirty, "libs/sub/inner")
	_, got := k.tree.review(api.ReviewRequest{Workspace: api.Workspace{Project: repo.dir, Worktree: worktreeID}})
	equal(t, got, "modified libs/sub/inner +1 -1")
	commit := sub.commit()
	k.tree.commit()
	wantRefusal(t, k.close(), api.WorktreeDirty, commit[:12])
	k.tree.git("submodule", "deinit", "--all")
	wantRefusal(t, k.close(), api.WorktreeDirty, commit[:12])
	k.tree.git("submodule", "update", "--init")
	sub.git("push", "origin", "HEAD:refs/heads/work")
	must(t, k.close())
	k.wantRemoved()
	equal(t, repo.git("status", "--short"), "")

	repo.git("submodule", "update", "--init")
	equal(t, newTask(repo.sub("libs/sub")).open().tree.git("status", "--short", "--branch"), "## "+taskBranch)
}

func TestWorktreesRunNoHookFilterOrSigner(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "a", "1\n")
	ran := repo.plantPrograms()
	k := newTask(repo).open()
	k.tree.touch("a")
	must(t, k.close())
	k.wantRemoved()
	equal(t, exists(ran), false)
}

func TestWorktreeOfSparseAndLFSRepositories(t *testing.T) {
	t.Parallel()
	repo := newRepo(t)
	repo.git("lfs", "install", "--local")
	repo.commit(".gitattributes", "*.big filter=lfs -text\n", "in/a.big", "\x00data", "out/b", "1\n")
	repo.git("sparse-checkout", "set", "--sparse-index", "in")
	repo.wantChanges()
	k := newTask(repo).open()
	equal(t, exists(k.tree.path("out")), false)
	contains(t, k.tree.read("in/a.big"), "version https://git-lfs.github.com/spec/v1\n")
	k.tree.git("lfs", "checkout")
	equal(t, k.tree.read("in/a.big"), "\x00data")
	equal(t, k.tree.git("status", "--short"), "")
	k.tree.touch("in/a.big")
	must(t, k.close())
}

func TestWorktreeTrustsOnlyItsProject(t *testing.T) {
	t.Parallel()
	k, other := newTask(newRepo(t, "a", "1\n", "stack/.env", "SECRET\n")).open(), newRepo(t, "b", "SECRET\n")
	k.tree.write(".git", "gitdir: "+other.path(".git"), "a", "2\n", "stack/.env", "SECRET 2\n")
	folders, _ := git.Locate(t.Context(), k.repo.dir, worktreeID)
	equal(t, folders, git.Folders{Git: k.repo.path(".git/worktrees/devspace-" + worktreeID), Common: k.repo.path(".git")})
	hidden := k.Mirror(k.repo.dir, worktreeID, []string{k.repo.path("stack"), other.dir})
	equal(t, fmt.Sprint(hidden), fmt.Sprint([]string{k.tree.path("stack")}))
	_, got := k.tree.review(api.ReviewRequest{Workspace: api.Workspace{Project: k.repo.dir, Worktree: worktreeID}}, hidden...)
	equal(t, got, "modified a +1 -1")

	folder{t, folders.Git}.write("commondir", other.path(".git"))
	_, err := git.Locate(t.Context(), k.repo.dir, worktreeID)
	equal[error](t, err, git.ErrForeignData)
	wantRefusal(t, k.close(), api.WorktreeUnavailable, "does not belong")
}

func TestWorktreeIsRepairedFromEitherHalf(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n")).open()
	k.tree.write("a", "staged\n")
	k.tree.git("add", "a")
	k.tree.remove(".")
	equal(t, k.open().tree.git("status", "--short"), "M  a")
	k.repo.remove(".git/worktrees")
	wantRefusal(t, k.close(), api.WorktreeDirty, `"a"`)
	equal(t, k.open().tree.git("status", "--short"), "M a")
	equal(t, k.tree.read("a"), "staged\n")
}

func TestConcurrentCallsMakeEachWorktreeOnce(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n"))
	var group errgroup.Group
	for n := range 12 {
		group.Go(func() error { return k.Ensure(t.Context(), k.repo.dir, fmt.Sprint("0-", n%3), worktree.IgnoredFiles{}) })
	}
	must(t, group.Wait())
	equal(t, k.branches(), "devspace/0-0\ndevspace/0-1\ndevspace/0-2")
	for n := range 12 {
		group.Go(func() error { return k.Remove(t.Context(), k.repo.dir, fmt.Sprint("0-", n%3)) })
	}
	must(t, group.Wait())
	k.wantRemoved()
	equal(t, k.branches(), "")
}

// crash runs the action in a child process, which is killed as it starts its nth Git; that Git keeps running.
// It reports whether the child was killed before it finished.
func (k task) crash(action string, n int) bool {
	t, bin := k.repo.t, newFolder(k.repo.t)
	realGit, err := exec.LookPath("git")
	must(t, err)
	// The child writes its pid to a file, so that a Git that was already orphaned does not kill its new parent.
	script := fmt.Sprintf(`#!/bin/sh
echo >>%[1]s/count
[ $(wc -l <%[1]s/count) -ge %[2]d ] && [ $PPID = $(cat %[1]s/pid) ] && kill -9 $PPID
exec %[3]s "$@"
`, bin.dir, n, realGit)
	// A fork by another test would inherit the script open for writing, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	err = os.WriteFile(bin.path("git"), []byte(script), 0o755)
	syscall.ForkLock.RUnlock()
	must(t, err)
	cmd := exec.Command(os.Args[0], k.Home, k.repo.dir, bin.path("pid"))
	cmd.Env = append(os.Environ(), "GIT_TEST_ACTION="+action, "PATH="+bin.dir+":"+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() > 0 {
		t.Fatalf("%v: %s", err, out)
	}
	return err != nil
}

func TestEnsureSurvivesACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	for n, crashed := 1, true; crashed; n++ {
		k := newTask(newRepo(t, "a", "1\n"))
		crashed = k.crash("ensure", n)
		equal(t, crashed || n > 5, true)
		k.repo.git("worktree", "list")
		equal(t, k.open().tree.git("status", "--short", "--branch"), "## "+taskBranch)
		equal(t, k.tree.read("a"), "1\n")
		equal(t, k.branches(), taskBranch)
	}
}

func TestRemoveSurvivesACrashAtEveryStep(t *testing.T) {
	parallelUnlessShort(t)
	for n, crashed := 1, true; crashed; n++ {
		k := newTask(newRepo(t)).open()
		k.tree.git("switch", "--detach")
		work := k.tree.commit("a", "1\n")
		crashed = k.crash("remove", n)
		equal(t, crashed || n > 5, true)
		must(t, k.close())
		k.wantRemoved()
		equal(t, k.repo.git("rev-parse", taskBranch), work)
	}
}

// Only root can give a repository away. For anyone else this checks that all stays theirs.
func TestEverythingBelongsToTheRepositorysOwner(t *testing.T) {
	t.Parallel()
	k, owner := newTask(newRepo(t, "d/a", "1\n")), os.Geteuid()
	k.repo.git("pack-refs", "--all")
	each := func(dir string, act func(string)) {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error { act(path); return err }))
	}
	if owner == 0 {
		owner = 4321
		each(k.repo.dir, func(path string) { must(t, os.Lchown(path, owner, owner)) })
	}
	owned := func(path string) {
		info, err := os.Lstat(path)
		must(t, err)
		equal(t, fmt.Sprint(path, info.Sys().(*syscall.Stat_t).Uid), fmt.Sprint(path, owner))
	}
	k.repo.write("d/a", "2\n")
	k.repo.wantChanges("modified d/a +1 -1")
	each(k.open().tree.dir, owned)
	each(k.repo.dir, owned)
	must(t, k.close())
	each(k.repo.dir, owned)
}
