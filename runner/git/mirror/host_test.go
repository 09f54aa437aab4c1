package mirror

import "testing"

// A command can make a repository in a Project that had none, so its links and settings are not the user's.

func TestARepositoryBringsNoHostFileIntoTheContainer(t *testing.T) {
	w := newWorld(t)
	w.user(`echo PRIVATE >../host; git config core.excludesFile "$PWD/../host"
		for name in exclude attributes sparse-checkout; do ln -sf "$PWD/../host" .git/info/$name; done
		git config -f ../other remote.other.url https://me:PRIVATE@example.test/x; git config include.path "$PWD/../other"`)
	w.sync()
	equal(t, w.inside(`grep -rl PRIVATE "$GIT_DIR" || git remote get-url other`), "https://example.test/x")

	w.user("echo '*.tmp' >rules; git config core.excludesFile rules")
	w.sync()
	equal(t, w.inside("git check-ignore x.tmp"), "x.tmp")
}

func TestNothingIsWrittenThroughALinkInTheRepository(t *testing.T) {
	w := newWorld(t)
	w.user(`echo mine >../host; ln -s "$PWD/../host" .git/logs/refs/stash`)
	notes := w.command("echo 2 >a; git stash push -qm Text")
	equal(t, w.user("cat ../host"), "mine")
	contains(t, notes, `"logs/refs/stash" in the user's .git is a link`)
	w.user("rm .git/logs/refs/stash")
	equal(t, w.finish(), "")
	equal(t, w.user("git show stash:a"), "2")
}

func TestAbortingARebaseLeavesTheUsersLaterCommit(t *testing.T) {
	w := newWorld(t)
	w.user("git branch topic; echo main >a; git commit -qam Main; git switch -q topic; echo topic >a; git commit -qam Topic")
	w.command("! git rebase -q main")
	w.user("git switch -qf topic; echo 2 >b; git commit -qam Later")
	notes := w.finish()
	w.restart()
	w.command("git rebase --abort")
	equal(t, w.user("git log -1 --format=%s topic; git show :b"), "Later\n2")
	contains(t, notes, "git rebase --quit")
	w.wantInStep()
	equal(t, w.command("git commit -q --allow-empty -m Next"), "")
	equal(t, w.user("git log -2 --format=%s topic"), "Next\nLater")
}

func TestAnEntryThatIsNoCommitStaysOutOfTheUsersStash(t *testing.T) {
	w := newWorld(t)
	w.user("echo theirs >b; git stash push -qm Theirs")
	w.command("git update-ref --create-reflog refs/stash HEAD:a")
	equal(t, w.user("git stash pop -q; cat b"), "theirs")
}

func TestNoBranchOrTagHidesARemotes(t *testing.T) {
	w := newWorld(t)
	w.user("git update-ref refs/remotes/origin/main HEAD; git update-ref refs/remotes/origin/next HEAD")
	contains(t, w.command("git commit -qm Inside --allow-empty; git tag origin/main; git branch origin/next"), "clashes")
	equal(t, w.user("git log --format=%s origin/main origin/next"), "Start")
}
