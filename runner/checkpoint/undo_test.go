package checkpoint

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

const ten = "seq 0 9 | sed 's/^/line /' > f; "

// replace is a script that edits f in place. The options of sed for that differ between systems.
func replace(old, with string) string {
	return "sed 's/" + old + "/" + with + "/' f > ../edited; cat ../edited > f; "
}

func (w *world) changedLines(d FileDiff) (changed []string) {
	before, after, err := d.Load()
	w.must(err)
	old := strings.Split(string(before.Content), "\n")
	for i, line := range strings.Split(string(after.Content), "\n") {
		if line != old[i] {
			changed = append(changed, old[i]+" > "+line)
		}
	}
	return changed
}

func TestTheNetDiffLeavesOutTheUsersEdits(t *testing.T) {
	w := newWorld(t, ten)
	w.runs(replace("line 1", "first try"), "modified f")
	w.sh(replace("line 8", "mine") + "echo 1 > mine")
	w.runs(replace("first try", "second try")+"echo 1 > out; echo 1 > temporary", "modified f, added out, added temporary")
	w.runs("rm temporary", "deleted temporary")
	diffs, net := w.diff()
	w.equal(net, "modified f, added out")
	w.equal(w.changedLines(diffs[0]), []string{"line 1 > second try"})

	w.sh(replace("second try", "improved"))
	w.runs(replace("line 5", "five"), "modified f")
	diffs, _ = w.diff()
	w.equal(w.changedLines(diffs[0]), []string{"line 1 > second try", "line 5 > five"})
	w.equal(diffs[0].Mixed, false)

	w.runs(replace("improved", "third try"), "modified f")
	diffs, _ = w.diff()
	w.equal(w.changedLines(diffs[0]), []string{"line 1 > third try", "line 5 > five"})
	w.equal(diffs[0].Mixed, true)
}

func TestAnOverlappingEditStopsTheWholeUndo(t *testing.T) {
	for name, c := range map[string]struct{ command, user, conflict string }{
		"the same line":            {replace("line 1", "changed"), replace("changed", "improved"), "f"},
		"a new file":               {"echo 1 > new", "echo 2 >> new", "new"},
		"a file that was removed":  {"rm f", "echo 1 > f", "f"},
		"a file removed since":     {"echo 1 >> f", "rm f", "f"},
		"a folder in use":          {"rm f; mkdir f; echo 1 > f/a", "echo 1 > f/b", "f"},
		"a link":                   {"ln -s a new", "ln -sf b new", "new"},
		"a file that is now large": {"echo 1 >> f", "dd if=/dev/null of=f bs=1024 seek=20000", "f"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, ten)
			w.run(c.command + "\necho 1 > other")
			w.sh(c.user)
			w.equal(*w.plan(api.Selection{}), Plan{Conflicts: []string{c.conflict}})
		})
	}
}

func TestUndoKeepsLaterModesAndFoldersInUse(t *testing.T) {
	w := newWorld(t, ten)
	original := w.read("f")
	w.run(replace("line 1", "changed") + "mkdir -p d/e; echo 1 > d/e/made")
	w.sh("chmod 700 f; echo 1 > d/mine")
	w.undo(api.Selection{})
	w.equal(readVersion(w.dir+"/f"), Version{Regular, 0o700, []byte(original)})
	w.equal(w.read("d/mine"), "1\n")
	w.equal(readVersion(w.dir+"/d/e").Kind, Absent)
}

func TestSelections(t *testing.T) {
	w := newWorld(t, ten)
	first := w.runs(replace("line 1", "one"), "modified f")
	second := w.runs(replace("line 2", "two")+"mkdir d; echo 1 > d/g", "added d/g, modified f")
	w.runs(replace("line 3", "three"), "modified f")
	theirs := w.patch("other", "theirs", "1\n")
	describe := func(which api.Selection) (edits []string) {
		for _, e := range w.plan(which).Edits {
			edits = append(edits, e.Path+":"+strings.Join(strings.Split(string(e.After.Content)+"\n\n\n\n", "\n")[1:4], ","))
		}
		return edits
	}
	w.equal(describe(api.Selection{Step: first}), []string{"f:line 1,two,three"})
	w.equal(describe(api.Selection{From: second}), []string{"d:,,", "d/g:,,", "f:one,line 2,line 3"})
	w.equal(describe(api.Selection{Path: "f"}), []string{"f:line 1,line 2,line 3"})
	w.equal(describe(api.Selection{Path: "d/g"}), []string{"d:,,", "d/g:,,"})
	_, err := w.store.PlanUndo(w.root, chat, api.Selection{Step: theirs})
	w.equal(err, ErrNoStep)
}

func TestHeadMoved(t *testing.T) {
	w := newWorld(t, "echo 1 > f; "+commit)
	first := w.runs("echo 2 > f", "modified f")
	w.equal(w.plan(api.Selection{}).HeadMoved, false)
	second := w.runs("git commit -qam second", "")
	third := w.runs("echo 3 > f", "modified f")
	for id, moved := range map[string]bool{first: true, second: true, third: false} {
		w.equal(w.plan(api.Selection{Step: id}).HeadMoved, moved)
	}
}

func TestIgnoredThingsThatCannotComeBackAreNamed(t *testing.T) {
	w := newWorld(t, `printf '*.log\ndeps/\n' > .gitignore; mkdir deps; echo 1 > deps/lib`)
	w.runs("rm -r deps; echo 1 > run.log; echo 1 > f", "added f")
	w.sh("echo 2 >> run.log")
	_, plan := w.undo(api.Selection{})
	w.equal(plan.NotRestored, []string{"deps", "run.log"})
	w.equal(w.read("f")+w.read("run.log"), "1\n2\n")
}

func TestAPatchToAnIgnoredFileIsListed(t *testing.T) {
	w := newWorld(t, `printf '.env\ndeps/\n' > .gitignore; mkdir deps; echo 1 > deps/lib; echo A=1 > .env`)
	before := w.snapshot()
	w.patch(chat, "deps/lib", "2\n")
	w.patch(chat, ".env", "A=2\n")
	w.runs("echo B=1 >> .env", "")
	_, net := w.diff()
	w.equal(net, "modified .env, modified deps/lib")
	w.undo(api.Selection{})
	w.holds(before)
	_, net = w.diff()
	w.equal(net, "")
}

func TestARenameThatOnlyChangesCaseLosesNothing(t *testing.T) {
	w := newWorld(t, "echo 1 > readme")
	w.runs("mv readme README", "added README, deleted readme")
	w.sh("[ -e readme ] || ln README readme") // as a file system that ignores case has it
	w.equal(*w.plan(api.Selection{}), Plan{NotRestored: []string{"README", "readme"}})
}

func TestUndoKeepsTheLastCopyOfWhatCannotComeBack(t *testing.T) {
	const start = `echo data/ > .gitignore; mkdir data .git; echo rows > data/a; echo ref > .git/HEAD; echo 1 > f
		touch -t 202001010000 data/a .git/HEAD f; `
	for name, c := range map[string]struct {
		first, second, notRestored string
	}{
		"an ignored folder moved":  {"mv data old", "", "data old/a"},
		"and made again":           {"mv data old; mkdir data", "", "old/a"},
		"and moved once more":      {"mv data old", "mv old older", "data older/a"},
		"a repository moved":       {"mv .git old", "", ".git old/HEAD"},
		"a repository made again":  {"mv .git old; mkdir .git", "", "old/HEAD"},
		"a large file packed":      {"gzip -c huge > huge.gz; rm huge", "", "huge huge.gz"},
		"a move beside a clean-up": {"rm -r data; mv f g; echo 2 > made", "", "data"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, start+"dd if=/dev/null of=huge bs=1024 seek=17000")
			w.run(c.first)
			w.run(c.second)
			_, plan := w.undo(api.Selection{})
			w.equal(strings.Join(plan.NotRestored, " "), c.notRestored)
			w.equal(w.read("f")+w.read("g")+w.read("made"), "1\n")
			if kept := plan.NotRestored[len(plan.NotRestored)-1]; kept != "data" {
				w.equal(readVersion(w.dir+"/"+kept).Kind, Regular)
			}
		})
	}
}

func TestAGitFolderThatDotGitNamesIsLeftAlone(t *testing.T) {
	w := newWorld(t, "git init -q --separate-git-dir .bare .; echo 1 > f")
	w.runs("echo 2 > f; git add f; git commit -qm first", "modified f")
	w.undo(api.Selection{})
	w.sh("git cat-file -e HEAD:f")
}

func TestALargeStepOutlivesLaterStepsThatChangedNothing(t *testing.T) {
	w := newWorld(t, random("f", 910))
	w.quota = 1 << 20
	w.restart()
	before := w.snapshot()
	w.runs("rm f", "deleted f")
	w.runs("true", "")
	w.equal(w.store.nearlyFull(), true)
	w.must(w.store.collect())
	w.undo(api.Selection{})
	w.holds(before)
}

func TestAnIgnoredFileThatMovesWithItsFolderStaysUnlisted(t *testing.T) {
	w := newWorld(t, "mkdir app; echo .env > app/.gitignore; echo KEY=1 > app/.env")
	before := w.snapshot()
	w.runs("mv app web", "deleted app/.gitignore, added web/.gitignore")
	w.undo(api.Selection{})
	w.holds(before)
}
