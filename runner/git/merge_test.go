package git_test

import (
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/git/worktree"
)

func (k task) describe() api.WorktreeInfo {
	k.repo.t.Helper()
	info, err := k.Describe(k.repo.t.Context(), k.repo.dir, worktreeID)
	must(k.repo.t, err)
	return info
}

func (k task) mergeRequest() api.MergeRequest {
	info := k.describe()
	ws := api.Workspace{Project: k.repo.dir, Worktree: worktreeID}
	return api.MergeRequest{Workspace: ws, Tip: info.Tip, Target: info.Target}
}

func (k task) merge(hidden ...string) (api.Merged, error) {
	return k.Merge(k.repo.t.Context(), k.mergeRequest(), hidden)
}

func TestMergeKeepsUncommittedWorkAndRunsNothing(t *testing.T) {
	t.Parallel()
	for _, diverged := range []bool{false, true} {
		k := newTask(newRepo(t, "a", "1\n2\n3\n4\n5\n", "mine", "m\n", "staged", "s\n", "was a file", "f\n")).open()
		k.tree.remove("was a file")
		k.tree.commit("a", "one\n2\n3\n4\n5\n", "新/file", "new\n", "was a file/inside", "i\n")
		want := "one\n2\n3\n4\n5\n"
		if diverged {
			k.repo.commit("a", "1\n2\n3\n4\nfive\n")
			want = "one\n2\n3\n4\nfive\n"
		}
		k.repo.write("mine", "edited\n", "staged", "staged\n", "untracked", "u\n")
		k.repo.git("add", "staged")
		must(t, os.Chtimes(k.repo.path("a"), time.Time{}, time.Now().Add(time.Hour)))
		k.repo.git("config", "user.name", "The Owner")
		ran := newFolder(t).path("ran")
		for _, hook := range []string{"post-merge", "pre-merge-commit", "post-index-change", "reference-transaction"} {
			k.repo.write(".git/hooks/"+hook, "#!/bin/sh\ntouch "+ran+"\n")
			must(t, os.Chmod(k.repo.path(".git/hooks/"+hook), 0o755))
		}
		equal(t, k.describe().Unmerged, 1)

		merged, err := k.merge()
		must(t, err)
		equal(t, merged, api.Merged{Branch: taskBranch, Commits: 1, FastForward: !diverged})
		equal(t, exists(ran), false)
		equal(t, k.repo.read("a")+k.repo.read("新/file")+k.repo.read("was a file/inside"), want+"new\ni\n")
		equal(t, k.repo.git("status", "--short"), "M mine\nM  staged\n?? untracked")
		if diverged {
			equal(t, k.repo.git("log", "-1", "--format=%an: %s"), "The Owner: Merge branch '"+taskBranch+"'")
		}
		info := k.describe()
		equal(t, fmt.Sprint(info.Ahead, len(info.Commits), info.Disposable()), "0 1 true")
		_, err = k.merge()
		wantRefusal(t, err, api.WorktreeUnavailable, "already has all")
	}
}

func TestARefusedMergeChangesNothing(t *testing.T) {
	t.Parallel()
	for cause, prepare := range map[string]func(k task){
		`both branches changed "a"`:     func(k task) { k.repo.commit("a", "theirs\n") },
		`uncommitted work in "a"`:       func(k task) { k.repo.write("a", "mine\n") },
		`uncommitted work in ".env"`:    func(k task) { k.repo.write(".env", "ignored, and precious\n") },
		`uncommitted work in "dir/new"`: func(k task) { k.repo.link("dir", k.tree.path("dir")) },
		"is under way":                  func(k task) { k.repo.write(".git/MERGE_HEAD", k.describe().Tip+"\n") },
		"not on a branch":               func(k task) { k.repo.git("checkout", "-q", "--detach") },
		`needs the filter "lfs"`:        func(k task) { k.repo.write(".git/info/attributes", "a filter=lfs\n") },
		"does not serve":                func(k task) { k.tree.commit("private/key", "k\n") },
		"are signed": func(k task) {
			k.repo.commit("other", "o\n")
			k.repo.git("config", "commit.gpgSign", "true")
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			k := newTask(newRepo(t, "a", "1\n", ".gitignore", ".env\n")).open()
			k.tree.write(".env", "committed\n")
			k.tree.git("add", "-f", ".env")
			k.tree.commit("a", "2\n", "dir/new", "n\n")
			prepare(k)
			state := func() string {
				return k.repo.git("show-ref", "--head") + k.repo.git("status", "--short", "--ignored") + k.repo.read("a")
			}
			before := state()
			_, err := k.merge(k.repo.path("private"))
			wantRefusal(t, err, api.WorktreeUnavailable, cause)
			refusal, _ := errors.AsType[*api.Error](err)
			contains(t, refusal.Advice, "git -C ", " merge "+taskBranch)
			equal(t, state(), before)
		})
	}
}

func TestMergeTakesOnlyWhatWasReviewed(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n", "gone", "g\n")).open()
	k.tree.commit("a", "2\n")
	reviewed := k.mergeRequest()
	k.tree.write("new file", "n\n")
	k.tree.remove("gone")
	_, err := k.merge()
	wantRefusal(t, err, api.WorktreeUnavailable, `uncommitted changes to "gone", "new file"`)

	must(t, k.Commit(t.Context(), k.repo.dir, worktreeID, "-m is a subject"))
	equal(t, k.tree.git("status", "--short")+k.describe().Commits[0].Subject, "-m is a subject")
	_, err = k.Merge(t.Context(), reviewed, nil)
	wantRefusal(t, err, api.WorktreeUnavailable, "has changed since")
	_, err = k.merge()
	must(t, err)
	equal(t, k.repo.git("ls-files"), "a\nnew file")
}

func TestCleanUpRemovesOnlyWhatHoldsNothing(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, "a", "1\n", ".gitignore", ".env\nnode_modules\ntarget\n.agents\nAGENTS.md\n")
	repo.write("AGENTS.md", "ignored rules\n", ".agents/skills/s/SKILL.md", "a Skill\n")
	k := newTask(repo)
	must(t, k.Ensure(t.Context(), repo.dir, worktreeID, worktree.IgnoredFiles{InstructionNames: []string{"AGENTS.md"}}))
	k.tree.write("node_modules/x/index.js", "x", "target/CACHEDIR.TAG", "tag")
	wantRemoved := func(want bool) {
		t.Helper()
		removed, err := k.CleanUp(t.Context(), repo.dir, worktreeID)
		must(t, err)
		equal(t, fmt.Sprint(removed, !exists(k.tree.dir)), fmt.Sprint(want, want))
	}
	for _, name := range []string{".env", ".agents/skills/s/notes.md", "untracked"} {
		k.tree.write(name, "worth a look\n")
		wantRemoved(false)
		k.tree.remove(name)
	}
	k.tree.commit("b", "unmerged\n")
	wantRemoved(false)

	listed, err := k.List()
	must(t, err)
	equal(t, fmt.Sprint(listed), fmt.Sprint([]api.WorktreeFolder{{ID: worktreeID, Dir: k.tree.dir}}))
	k.tree.write("node_modules/large", string(make([]byte, 1<<20)))
	size, err := k.Measure(t.Context(), worktreeID)
	must(t, err)
	equal(t, size>>20, 1)

	repo.git("merge", "-q", taskBranch)
	wantRemoved(true)
	k.wantRemoved()
	equal(t, k.branches(), "")
}

func TestDiscardRemovesTheWorktreeAndItsBranch(t *testing.T) {
	t.Parallel()
	k := newTask(newRepo(t, "a", "1\n")).open()
	tip := k.tree.commit("b", "unmerged\n")
	k.tree.write("a", "uncommitted\n")
	for _, want := range []api.Discarded{{Tip: tip}, {}} {
		discarded, err := k.Discard(t.Context(), k.repo.dir, worktreeID)
		must(t, err)
		equal(t, discarded, want)
	}
	k.wantRemoved()
	equal(t, k.branches()+k.repo.git("status", "--short")+k.describe().Tip, "")

	k.open().repo.remove(".git")
	discarded, err := k.Discard(t.Context(), k.repo.dir, worktreeID)
	must(t, err)
	equal(t, fmt.Sprint(discarded.BranchKept, exists(k.tree.dir)), "true false")
}
