package mirror

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/git/worktree"
)

const keptSubjects = "git for-each-ref --format='%(subject)' 'refs/heads/devspace/kept-*'"

func TestCommitsGoBothWays(t *testing.T) {
	w := newWorld(t)
	equal(t, w.command("echo 2 >a; echo x >'ü b'; echo key >my.secret; git add -A; git commit -qm Inside"), "")
	equal(t, w.user("git status -s; git diff-files; git log -1 --format='%an: %s' --name-only -z"),
		"Zoë \"Z\" Owner: Inside\x00\na\x00ü b\x00")
	w.user("echo 2 >b; git commit -qam Outside; git tag -am v1 v1; git branch old; echo 3 >a; git add a")
	w.sync()
	equal(t, w.inside("git status -s; git log --format=%s; git describe"), "M  a\nOutside\nInside\nStart\nv1")

	equal(t, w.command("git restore -SW a; git switch -qc topic; git rm -q b; git commit -qm Topic; git tag v2"), "")
	equal(t, w.command("git commit -q --amend -m Amended; echo new >later; git add -N later"), "")
	equal(t, w.user("git status -sb; git log -1 --format=%s; git tag"), "## topic\n?? later\nAmended\nv1\nv2")

	w.inside("git rm -q --cached later; git pack-refs --all")
	w.user("git branch -qD old; git branch old/new; git tag -d v1; git switch -q --detach main")
	w.sync()
	w.wantInStep()
}

func TestOtherKindsOfRepository(t *testing.T) {
	const start = "; echo 1 >a; mkdir far; echo 1 >far/b; git add .; git commit -qm Start"
	for name, script := range map[string]string{
		"without a commit": "git init -q",
		"SHA-256":          "git init -q --object-format=sha256" + start,
		"split index":      "git init -q; git config core.splitIndex true" + start,
		"sparse":           "git init -q" + start + "; git sparse-checkout set --cone --sparse-index near",
		"shallow": "git init -q ../origin; cd ../origin" + start + "; git commit -qm Second --allow-empty; cd - >/dev/null; " +
			"git clone -q --depth 1 \"file://$PWD/../origin\" .",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorldFrom(t, script)
			equal(t, w.command("echo 2 >a; git add a; git commit -qm Inside; git log >/dev/null"), "")
			equal(t, w.user("git status -s; git log -1 --format=%s"), "Inside")
			w.wantInStep()
		})
	}
}

func TestManyObjectsAndAContainersOwnGC(t *testing.T) {
	w := newWorld(t)
	equal(t, w.command("for n in $(seq 150); do echo $n >file$n; done; git add .; git commit -qm Many; git gc -q"), "")
	equal(t, w.user("git status -s; git show HEAD:file150"), "150")
	w.wantInStep()
}

func TestAnUnchangedCheckoutStartsNoGit(t *testing.T) {
	w := newWorld(t)
	w.sync() // the first sync's own writes changed the stamps
	scratch := filepath.Join(w.store.Home, ".scratch")
	must(t, os.Remove(scratch))
	w.sync()
	if _, err := os.Stat(scratch); err == nil {
		t.Fatal("a sync with nothing to do prepared to run Git")
	}
}

func TestTheUsersChangesStayAndTheContainersCommitsAreKept(t *testing.T) {
	for name, c := range map[string]struct{ user, want string }{
		"commit": {"echo 2 >b; git commit -qm Outside b", "## main\n M a\nOutside"},
		"stage":  {"echo 2 >b; git add b", "## main\n M a\nM  b\nStart"},
		"merge":  {"git rev-parse HEAD >.git/MERGE_HEAD", "## main\n M a\nStart"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.inside("echo 2 >a; git commit -qam Inside")
			w.user(c.user)
			contains(t, w.finish(), `"main" did not change`, "kept on the branch devspace/kept-", "the user")
			equal(t, w.user("git status -sb; git log -1 --format=%s"), c.want)
			equal(t, w.user(keptSubjects), "Inside")
			w.wantInStep()
			equal(t, w.finish(), "")
		})
	}
}

func TestTheUsersIndexRefreshIsNoConflict(t *testing.T) {
	w := newWorld(t)
	w.inside("echo 2 >a; git commit -qam Inside")
	w.user("touch -t 200001010000 b; git status")
	equal(t, w.finish(), "")
	equal(t, w.user("git status -s; git log -1 --format=%s"), "Inside")
}

func TestADetachedCommitIsKeptWhenTheUserSwitches(t *testing.T) {
	w := newWorld(t)
	w.inside("git switch -q --detach; git commit -qm Inside --allow-empty")
	w.user("git switch -qc other")
	contains(t, w.finish(), "kept on the branch")
	equal(t, w.user("git branch --show-current; "+keptSubjects), "other\nInside")
	w.wantInStep()
}

func TestOtherRefsOnlyMoveForward(t *testing.T) {
	w := newWorld(t)
	w.user("git branch forward; git commit -qm Second --allow-empty; git branch rewritten; git branch deleted; git tag v1")
	before := w.user("git rev-parse rewritten deleted v1")
	notes := w.command(`git branch -f forward; git branch -f rewritten $(git commit-tree -m Other HEAD^{tree})
		git branch -qD deleted`)
	contains(t, notes, "only the branch that is checked out (DEVSPACE_SANDBOX_GIT", `"deleted" is back`)
	contains(t, w.command("git tag -f v1 HEAD~; git tag main; git branch -m deleted deleted/x"), "moves no tag", "clashes")
	equal(t, w.user("git rev-parse rewritten deleted v1"), before)
	equal(t, w.user("git tag; git log -1 --format=%s forward"), "v1\nSecond")
	contains(t, w.user(keptSubjects), "Other")
	w.wantInStep()
}

func TestAWorktreeCannotMoveTheUsersBranch(t *testing.T) {
	w := newWorld(t)
	worktrees := worktree.Manager{Home: filepath.Join(filepath.Dir(w.checkout.Project), "worktrees"), Log: w.store.Log}
	must(t, worktrees.Ensure(t.Context(), w.checkout.Project, "w1", worktree.IgnoredFiles{}))
	w.checkout.Worktree, w.checkout.Dir = "w1", worktrees.Dir("w1")
	w.restart()
	equal(t, w.command("echo 2 >a; git commit -qam Mine"), "")
	equal(t, w.user("git log -1 --format=%s devspace/w1"), "Mine")

	notes := w.command("git switch -q main; echo 2 >b; git commit -qam Theirs")
	contains(t, notes, "checked out in another folder", "HEAD is detached")
	equal(t, w.user("git status -s; git log -1 --format=%s; "+keptSubjects), "Start\nTheirs")
	w.wantInStep()

	w.command("git switch -q devspace/w1; git merge -q --no-commit --no-ff HEAD@{1} 2>&1")
	equal(t, api.CodeOf(w.CheckDelivered(t.Context())), api.WorktreeDirty)
	w.inside("git commit -qm Merged")
	must(t, w.CheckDelivered(t.Context()))
	must(t, worktrees.Remove(t.Context(), w.checkout.Project, "w1"))
	equal(t, w.user("git log -1 --format=%s devspace/w1"), "Merged")
}

func TestAConflictedRebaseSpansCommands(t *testing.T) {
	w := newWorld(t)
	w.user("git branch topic; echo main >a; git commit -qam Main; git switch -q topic; echo topic >a; git commit -qam Topic")
	equal(t, w.command("! git rebase -q main"), "")
	equal(t, w.user("git status -s"), "UU a")
	equal(t, w.command("echo both >a; git add a; GIT_EDITOR=true git rebase --continue"), "")
	equal(t, w.user("git status -sb; git log --format=%s"), "## topic\nTopic\nMain\nStart")
}

func TestAStashReachesTheUserAndLeavesTheirsAlone(t *testing.T) {
	w := newWorld(t)
	w.command("echo only >a; git stash -q")
	w.command("git stash pop -q; git restore a")
	equal(t, w.user("git stash list"), "")

	w.user("echo theirs >b; git stash push -qm Theirs; echo work >a")
	w.command("git stash push -qm Mine")
	equal(t, w.user("git stash list --format=%gs; git show stash:a"), "DevSpace: On main: Mine\nOn main: Theirs\nwork")
	w.restart()
	w.store.crashHook = func(step string) {
		if step == "stash listed" {
			w.store.crashHook = nil
			w.user("echo late >b; git stash push -qm Late b")
		}
	}
	equal(t, w.command("git stash pop -q; git stash clear"), "")
	equal(t, w.user("cat a; git stash list --format=%s"), "work\nOn main: Late\nOn main: Theirs")
}

func TestHooksAndSettingsStayInside(t *testing.T) {
	w := newWorld(t)
	before := w.user("cat .git/config; ls .git/hooks")
	equal(t, w.command(`git commit -qm Inside --allow-empty; git config core.fsmonitor 'touch ran'
		echo 'touch ran' >"$GIT_DIR/hooks/reference-transaction"; chmod +x "$GIT_DIR"/hooks/*`), "")
	equal(t, w.user("git status -s; cat .git/config; ls .git/hooks"), before)
}

func TestANewSubmoduleIsRefusedUntilItIsTakenOut(t *testing.T) {
	w := newWorld(t)
	const add = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),nested"
	contains(t, w.command(add), `"nested" would become a submodule`)
	contains(t, w.command("git commit -qm Link; git rm -q --cached nested"), `"nested" would become a submodule`)
	equal(t, w.user("git ls-files nested; git log --all --format=%s"), "Start")
	equal(t, api.CodeOf(w.CheckDelivered(t.Context())), api.WorktreeDirty)
	contains(t, fmt.Sprint(w.store.DeliverAll(t.Context())), "give them up by deleting")
	equal(t, w.command("git commit -q --amend --allow-empty -m Plain"), "")
	must(t, w.store.DeliverAll(t.Context()))
	equal(t, w.user("git log --format=%s"), "Plain\nStart")
}

func TestBadDataIsRefusedAndTheFolderRepaired(t *testing.T) {
	w := newWorld(t)
	other := w.user("git init -q ../other; cd ../other; git commit -qm Elsewhere --allow-empty; git rev-parse HEAD")
	for _, script := range []string{
		`printf 'tree %s\nauthor nobody\n\nBad\n' $(git write-tree) | git hash-object -w -t commit --literally --stdin`,
		`echo "$PWD/../other/.git/objects" >>"$GIT_DIR/objects/info/alternates"; echo ` + other,
	} {
		contains(t, w.command("("+script+`) >"$GIT_DIR/refs/heads/bad"`), "Git refused the container's new objects")
		equal(t, w.user("git branch --list bad; ! git cat-file -e "+other), "")
	}
	contains(t, w.command(`rm "$GIT_DIR/refs/heads/bad" "$GIT_DIR/index"; mkfifo "$GIT_DIR/index"`), "not a plain file")
	contains(t, w.command(`rm "$GIT_DIR/index"; echo junk >"$GIT_DIR/index"`), "remove .git/index")
	w.command(`rm -rf "$GIT_DIR"/*`)
	w.wantInStep()
	equal(t, w.user("git status -s; git log --format=%s"), "Start")
}

func TestADamagedStateOverwritesNothing(t *testing.T) {
	w := newWorld(t)
	w.inside("echo 2 >a; git commit -qam Inside")
	w.user("git commit -qm Outside --allow-empty")
	must(t, os.WriteFile(w.statePath(), []byte("{"), 0o600))
	store := newStore(w.checkout, w.store.Log)
	store.Sweep(t.Context())
	w.Mirror = store.For(w.checkout)
	contains(t, w.finish(), "kept on the branch")
	equal(t, w.user("git log -1 --format=%s; "+keptSubjects), "Outside\nInside")
}

func TestLFSContentsComeWithTheirCommit(t *testing.T) {
	w := newWorld(t)
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("large\n")))
	folder := "lfs/objects/" + sum[:2] + "/" + sum[2:4]
	equal(t, w.command(fmt.Sprintf(`mkdir -p "$GIT_DIR/%s"; echo large >"$GIT_DIR/%[1]s/%s"
		git commit -qm Pointer --allow-empty`, folder, sum)), "")
	equal(t, w.user("cat .git/"+folder+"/"+sum), "large")
}

func TestTheUsersLockDelaysACommit(t *testing.T) {
	w := newWorld(t)
	w.user("touch .git/index.lock")
	contains(t, w.command("echo 2 >a; git commit -qam Inside"), `"index.lock" exists in the user's repository`)
	w.user("rm .git/index.lock")
	w.restart()
	w.store.Sweep(t.Context())
	equal(t, w.user("git status -s; git log -1 --format=%s"), "Inside")
}

func TestOnlyAnUnusedMirrorWithNothingWaitingIsRemoved(t *testing.T) {
	w := newWorld(t)
	sweepLater := func() bool {
		w.store.Sweep(t.Context()) // a sweep that has something to deliver counts as a use
		long := time.Now().Add(-keepUnused - time.Hour)
		must(t, os.Chtimes(w.statePath(), long, long))
		w.store.Sweep(t.Context())
		return w.Exists()
	}
	w.command("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),nested")
	equal(t, sweepLater(), true)
	w.command("git reset -q")
	w.store.Sweep(t.Context())
	equal(t, w.Exists(), true)
	equal(t, sweepLater(), false)
	equal(t, w.command("git commit -qm Again --allow-empty"), "")
}

func TestARootRunnerLeavesTheOwnerInCharge(t *testing.T) {
	w := newWorld(t)
	owner := fmt.Sprint(os.Geteuid())
	if owner == "0" {
		owner = "1001"
		must(t, w.Remove())
		w.user("chown -R 1001 .")
		w.sync()
	}
	equal(t, w.user("find ../mirrors/*/git ! -user "+owner), "")
	equal(t, w.command("git switch -qc new/topic; echo 2 >a; git commit -qam Inside"), "")
	equal(t, w.user("find .git ! -user "+owner+" ! \\( -type f -path '.git/objects/*' \\)"), "")
}
