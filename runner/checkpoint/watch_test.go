package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/checkpoint/blob"
)

const commit = "git init -q; git add -A; git commit -qm first; "

func TestACommandListsWhatItChanged(t *testing.T) {
	w := newWorld(t, "echo build/ > .gitignore; for f in edited gone touched mode; do echo 1 > $f; done; ln -s a link")
	before := w.snapshot()
	id := w.runs("echo 2 > edited; rm gone; mkdir new; echo x > new/made; touch touched; chmod 700 mode; ln -sf b link;"+
		"mkdir build; echo x > build/out; mkfifo pipe",
		"modified edited, deleted gone, modified link, modified mode, added new/made")
	w.runs("rm -r pipe build", "")
	w.did(w.end(chat, id), w.files(chat, id))
	w.undo(api.Selection{Step: id})
	w.holds(before)
}

func TestUncommittedWorkComesBackAfterGitClean(t *testing.T) {
	w := newWorld(t, `echo .env > .gitignore; echo '* text=auto' > .gitattributes; echo old > tracked; `+commit+
		`printf 'work\r\n' > tracked; mkdir -m 700 notes empty; printf '\0\1' > notes/draft; echo KEY=1 > .env`)
	before := w.snapshot()
	id := w.runs("git reset -q --hard; git clean -qfdx", "deleted notes/draft, modified tracked")
	undo, plan := w.undo(api.Selection{Step: id})
	w.holds(before)
	w.equal(plan.HeadMoved, false)
	w.equal(w.files(chat, undo), "added notes/draft, modified tracked")
}

func TestAnEditThatKeepsSizeAndMtimeIsSeen(t *testing.T) {
	w := newWorld(t, "echo 1 > f; touch -t 202001010000 f")
	for i := range 5 {
		w.runs(fmt.Sprintf("echo %d > f; touch -t 202001010000 f", i+2), "modified f")
	}
}

func TestTheIgnoreRulesFromBeforeTheCommandCount(t *testing.T) {
	for _, restart := range []bool{false, true} {
		w := newWorld(t, "echo deps/ > .gitignore; mkdir deps src; echo 1 > deps/lib; echo 1 > src/f")
		id := w.begin(chat)
		w.sh("echo src/ > .gitignore; echo 2 > src/f; echo 2 > deps/lib; echo 1 > deps/new")
		if restart {
			w.restart()
			w.equal(w.store.Running(), []RunningCommand{{w.dir, Origin{Chat: chat, ID: id}}})
		}
		w.did(w.end(chat, w.begin(chat)), "") // a nested command sees the new rules
		w.did(w.end(chat, id), "modified .gitignore, modified src/f")
		w.runs("echo 3 > src/f; echo 3 > deps/lib", "modified deps/lib")
	}
}

func TestTrackedFilesAreWatchedThoughIgnored(t *testing.T) {
	const files = "mkdir -p dist/deep; for f in dist/deep/kept dist/deep/junk dist/junk a.log b.log; do echo 1 > $f; done;"
	const change = "for f in dist/deep/kept dist/deep/junk dist/junk dist/new a.log b.log; do echo 2 > $f; done;"
	for name, setUp := range map[string]string{
		"top level": "git init -q;",
		"subfolder": "git init -q ..;",
		"worktree":  "git init -q ../main; git -C ../main commit -qm x --allow-empty; git -C ../main worktree add -q $PWD;",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setUp+files+`printf 'dist/\n*.log\n' > .gitignore; git add -f dist/deep/kept a.log`)
			w.runs(change+"git rm -qrf --cached .", "modified a.log, modified dist/deep/kept")
			w.undo(api.Selection{})
			w.equal(w.read("a.log")+w.read("b.log")+w.read("dist/deep/kept")+w.read("dist/junk"), "1\n1\n1\n2\n")
		})
	}
}

func TestANestedRepositoryHasItsOwnRules(t *testing.T) {
	w := newWorld(t, "echo '*.txt' > .gitignore; git init -q inner; mkdir -p inner/.git/info; echo out > inner/.git/info/exclude")
	w.runs("cd inner; echo 1 > a.txt; mkdir out; echo 1 > out/b; git add a.txt", "added inner/a.txt")
}

func TestHiddenFoldersAndTheStoreAreNeverWatched(t *testing.T) {
	w := newWorld(t, "mkdir secret data; echo key > secret/key; git init -q; mv .git data/git; ln -s data/git .git")
	w.state = w.dir + "/state"
	w.restart()
	w.hide("secret", "later")
	w.runs("echo new > secret/key; mkdir later; echo 1 > later/f; echo 1 > data/git/x; echo 1 > f", "added f")
	w.equal(len(w.plan(api.Selection{}).Edits), 1)
	w.hide("f")
	w.equal(*w.plan(api.Selection{}), Plan{NotRestored: []string{"f"}})
}

func TestLinksAreNotFollowed(t *testing.T) {
	w := newWorld(t, "mkdir ../outside d; echo theirs > ../outside/f; echo 1 > d/f; ln -s ../outside out")
	id := w.runs("echo changed > out/f; rm d/f", "deleted d/f")
	w.sh("rmdir d; rm ../outside/f; ln -s ../outside d")
	w.equal(*w.plan(api.Selection{Step: id}), Plan{Conflicts: []string{"d/f"}})
}

func TestANameThatIsNotUTF8(t *testing.T) {
	w := newWorld(t, "")
	name := "caf\xe9"
	if os.WriteFile(w.dir+"/"+name, []byte("1"), 0o644) != nil {
		name = "café" // macOS takes only UTF-8
		w.sh("printf 1 > café")
	}
	w.runs("rm caf*", "deleted "+name)
	w.restart()
	w.undo(api.Selection{})
	w.equal(w.read(name), "1")
}

func TestARemovedCheckoutComesBack(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.runs("cd ..; rm -r project", "deleted f")
	w.must(os.Mkdir(w.dir, 0o755))
	w.hide()
	w.undo(api.Selection{})
	w.equal(w.read("f"), "1\n")
}

func TestAStepInsideACommandKeepsItsOwnChanges(t *testing.T) {
	w := newWorld(t, "echo 0 > f")
	server := w.begin("other")
	w.sh("echo 1 > early; echo 1 > f")
	patch := w.patch(chat, "f", "2\n")
	w.patch(chat, "new", "1\n")
	w.restart()
	w.runs("echo 1 > inner", "added inner")
	w.sh("echo 1 > late")
	w.did(w.end("other", server), "added early, modified f, added late")
	w.equal(w.files(chat, patch), "modified f")
	w.undo(api.Selection{})
	w.equal(w.read("f")+w.read("early")+w.read("late")+w.read("inner")+w.read("new"), "1\n1\n1\n")
}

func TestAScanDuringAPatchDoesNotBlameTheCommand(t *testing.T) {
	w := newWorld(t, "echo 0 > f")
	first, second := w.begin("other"), w.begin("other")
	edits := w.editTo("f", "1\n")
	w.must(w.store.Record(w.root, Origin{Chat: chat, ID: "patch", Kind: api.PatchStep}, edits, func() error {
		w.must(w.write(edits))
		w.did(w.end("other", second), "")
		return nil
	}))
	w.did(w.end("other", first), "")
}

func TestPartlyOverlappingCommandsShare(t *testing.T) {
	w := newWorld(t, "")
	first := w.begin(chat)
	w.sh("echo 1 > a")
	second := w.begin(chat)
	w.sh("echo 1 > both")
	w.did(w.end(chat, first), "added a, added both (shared)")
	w.sh("echo 1 > z")
	w.did(w.end(chat, second), "added both (shared), added z")
	_, net := w.diff()
	w.equal(net, "added a, added z, added both (shared)")

	_, plan := w.undo(api.Selection{})
	w.equal(plan.Shared, []string{"both"})
	w.equal(w.read("a")+w.read("both")+w.read("z"), "1\n")
	w.undo(api.Selection{Step: second})
	w.equal(w.read("both"), "")
	w.equal(len(w.plan(api.Selection{}).Edits), 0)
}

func TestTheFilesOfALongCommandAreShared(t *testing.T) {
	w := newWorld(t, "")
	id := w.patch(chat, "patched", "1\n")
	w.store.Begin(t.Context(), w.root, Origin{Chat: chat, ID: id})
	_, err := w.store.PlanUndo(w.root, chat, api.Selection{Step: id})
	w.equal(err, ErrRunning)
	w.equal(w.plan(api.Selection{}).Running, []string{id})
	w.sh("echo 1 > f")
	w.pass(61 * time.Second)
	w.did(w.end(chat, id), "added f (shared)")
	w.equal(w.files(chat, id), "added f (shared), added patched")
}

func TestAPatchAndItsCommandAreOneStep(t *testing.T) {
	w := newWorld(t, "echo 0 > f")
	before := w.snapshot()
	id := w.patch(chat, "f", "1\n")
	w.store.Begin(t.Context(), w.root, Origin{Chat: chat, ID: id})
	w.did(w.end(chat, id), "") // it could not start, and is tried again
	w.store.Begin(t.Context(), w.root, Origin{Chat: chat, ID: id})
	w.sh("echo 2 > f; echo 1 > g")
	w.did(w.end(chat, id), "modified f, added g")
	steps := w.steps()
	w.equal(fmt.Sprint(len(steps), steps[0].Kind), "1command")
	w.undo(api.Selection{Step: id})
	w.holds(before)
}

func TestRecordAddsAStepOnceAndOnlyAfterAWrite(t *testing.T) {
	w := newWorld(t, "")
	edits, failure := w.editTo("f", "1\n"), errors.New("failed")
	w.equal(w.store.Record(w.root, Origin{Chat: chat, ID: "id", Kind: api.PatchStep}, edits, func() error { return failure }), failure)
	w.equal(len(w.steps()), 0)
	w.sh("echo 1 > f; chmod 600 f")
	for range 2 {
		w.must(w.store.RecordPast(w.dir, Origin{Chat: chat, ID: "id"}, edits, time.Now()))
	}
	w.equal(len(w.store.checkout(w.dir).steps[stepKey{chat, "id"}].Parts), 1)
	diffs, _ := w.diff()
	_, after, err := diffs[0].Load()
	w.must(err)
	w.equal(after, Version{Regular, 0o600, []byte("1\n")})
}

func TestASlowCheckpointDoesNotHoldACommandBack(t *testing.T) {
	w := newWorld(t, "")
	outer, c := w.begin(chat), w.store.checkout(w.dir)
	c.turn <- struct{}{} // a scan that does not finish
	w.store.beginWait, w.store.maxWait = time.Millisecond, time.Millisecond
	_, outcome := w.run("echo 1 > f")
	w.contains(outcome.Unwatched, "not ready in time")
	w.equal(w.end(chat, outer), Outcome{Unwatched: stillScanning})

	c.releaseTurn()
	w.store.maxWait = time.Hour
	w.did(w.end(chat, outer), "added f (shared)")
	w.equal(len(w.plan(api.Selection{}).Unwatched), 1)
	w.contains(w.end(chat, "never began").Unwatched, "no checkpoint from before")
}

func TestPrepareTakesTheFirstCheckpoint(t *testing.T) {
	w := newWorld(t, "for n in $(seq 300); do echo $n > $n; done")
	w.store.Prepare(w.root)
	w.store.background.Wait()
	w.equal(w.size() > 300*40, true)
	w.restart()
	w.store.Prepare(w.root)
	w.runs("rm 7", "deleted 7")
	w.undo(api.Selection{})
	w.equal(w.read("7"), "7\n")
}

func TestManyChatsAtOnce(t *testing.T) {
	w := newWorld(t, "")
	var chats sync.WaitGroup
	for n := range 4 {
		chats.Go(func() {
			name := fmt.Sprint("chat", n)
			for i := range 10 {
				id := fmt.Sprint(i)
				edits := w.editTo("patched-"+name, id)
				write := func() error { return os.WriteFile(w.dir+"/patched-"+name, []byte(id), 0o644) }
				err := w.store.Record(w.root, Origin{Chat: name, ID: "patch" + id, Kind: api.PatchStep}, edits, write)
				w.store.Begin(context.Background(), w.root, Origin{Chat: name, ID: id})
				err = errors.Join(err, os.WriteFile(w.dir+"/"+name, []byte(id), 0o644), w.store.collect())
				outcome := w.end(name, id)
				for _, f := range outcome.Files {
					if f.Path[0] == 'p' || outcome.Unwatched != "" {
						t.Errorf("a command was blamed for a patch: %+v", outcome)
					}
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	chats.Wait()
	w.must(w.store.collect())
	for n := range 4 {
		diffs, err := w.store.Diff(w.dir, fmt.Sprint("chat", n), "")
		w.must(err)
		for _, d := range diffs {
			if _, _, err := d.Load(); d.Path[0] == 'p' {
				w.must(err)
			}
		}
	}
}

func TestTheFirstCheckpointWaitsForCallsButNotForEver(t *testing.T) {
	w := newWorld(t, "echo 1 > a; echo 2 > b")
	w.store.maxYield = time.Hour
	defer w.store.Foreground()()
	w.store.Prepare(w.root)
	for w.store.blobs.Size() == 0 {
		time.Sleep(time.Millisecond)
	}
	time.Sleep(3 * quietAfter)
	w.equal(w.store.blobs.Has(blob.Sum([]byte("2\n"))), false)
	w.runs("rm b", "deleted b")

	w.sh("echo 3 > c; echo 4 > d")
	w.restart()
	w.store.maxYield = quietAfter
	defer w.store.Foreground()()
	w.store.Prepare(w.root)
	w.store.background.Wait()
	w.equal(w.store.blobs.Has(blob.Sum([]byte("4\n"))), true)
}
