package journal

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"devspace/runner/api"
)

func TestUndoIsRefusedIfAFileHasChanged(t *testing.T) {
	for name, change := range map[string]contents{
		"u": {"u": "mine\n"}, "gone": {"gone": "mine\n"}, "new/n": {"new/n": "mine\n"}, "x/mine": {"x/mine": ""},
	} {
		w := newWorld(t, contents{"u": "a\n", "gone": "", "x": ""})
		id := w.patched("*** Update File: u\n-a\n*** Delete File: gone\n*** Add File: new/n\n*** Update File: x\n*** Move to: x/y")
		w.write(change)
		changed := w.tree()
		w.refused(w.Undo(w.root, id), api.VersionConflict, `"`+name+`" has changed since`)
		w.holds(changed)
	}
}

func TestUndoLeavesLaterWork(t *testing.T) {
	w := newWorld(t, contents{"u": "a\n", "d/gone": "g\n"})
	id := w.patched("*** Update File: u\n-a\n*** Add File: new/n\n*** Delete File: d/gone")
	w.write(contents{"new/mine": ""})
	w.must(os.Chmod(w.at("u"), 0o700))
	w.must(os.Remove(w.at("d")))
	w.must(w.Undo(w.root, id))
	w.holds(contents{"u": "a\n", "new/mine": "", "d/gone": "g\n"})
	if info, err := os.Stat(w.at("u")); err != nil || info.Mode() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}

	w.patched("*** Update File: u\n-a\n*** Add File: new/n\n*** Delete File: d/gone")
	w.restart()
	w.must(w.Undo(w.root, id))
	w.holds(contents{"u": "", "new/mine": "", "new/n": "", "d/": ""})
	if described, err := w.Describe(id); err != nil || !described.Undone || !described.Kept {
		t.Errorf("got %+v, %v", described, err)
	}
}

func TestUndoDataIsBounded(t *testing.T) {
	w := newWorld(t, nil)
	w.undoLimit = 10 * minUndoBytes
	var ids []string
	for i := range 25 {
		ids = append(ids, w.patched(fmt.Sprint("*** Add File: ", i)))
		then := time.Now().Add(time.Duration(i-25) * time.Minute)
		w.must(os.Chtimes(w.path(undoDir, ids[i]), then, then))
		if kept, err := os.ReadDir(w.path(undoDir)); err != nil || len(kept) > 10 || len(kept) < min(i+1, 9) || i == 9 && len(kept) != 10 {
			t.Fatalf("%d of %d patches kept, %v", len(kept), i+1, err)
		}
	}
	w.refused(w.Undo(w.root, ids[0]), api.NotFound, "no longer")
	w.must(w.Undo(w.root, ids[24]))
}

func TestUndoDataMayFill256MiB(t *testing.T) {
	w := newWorld(t, nil)
	older, newer := w.patched("*** Add File: a"), w.patched("*** Add File: b")
	for over, want := range []int{2, 1} {
		w.must(os.Truncate(w.path(undoDir, older), 256<<20-16<<10+int64(over))) // sparse, and the newer counts as 16 KiB
		w.must(os.Chtimes(w.path(undoDir, older), time.Now(), time.Now().Add(-time.Hour)))
		w.restart()
		if kept, err := os.ReadDir(w.path(undoDir)); err != nil || len(kept) != want {
			t.Fatalf("%d bytes over: %d patches kept, %v", over, len(kept), err)
		}
	}
	w.must(w.Undo(w.root, newer))
}

func TestDiff(t *testing.T) {
	w := newWorld(t, contents{"f": "1\n2\n3\n4\n5\n6\n7\n8\n9\n", "bin": "\x00", "wide": "\xff\xfea\x00\n\x00"})
	described, err := w.Describe(w.patched("*** Update File: f\n*** Move to: g\n-5\n+five\n*** Delete File: bin\n*** Update File: wide\n-a\n+é"))
	want := `diff --git a/bin b/bin
deleted file mode 100644
Binary files a/bin and /dev/null differ
diff --git a/f b/g
rename from f
rename to g
--- a/f
+++ b/g
@@ -2,7 +2,7 @@
 2
 3
 4
-5
+five
 6
 7
 8
diff --git a/wide b/wide
--- a/wide
+++ b/wide
@@ -1,1 +1,1 @@
-a
+é
`
	if err != nil || described != (api.AppliedPatch{Kept: true, Diff: want}) {
		t.Errorf("got %+v, %v", described, err)
	}
}

func TestADiffIsCutPastOneMiB(t *testing.T) {
	w := newWorld(t, nil)
	shown := func(filler int) api.AppliedPatch {
		id := w.patched("*** Add File: long\n+" + strings.Repeat("x", filler) + "\n+last")
		described, err := w.Describe(id)
		w.must(err)
		w.must(w.Undo(w.root, id))
		w.holds(contents{})
		return described
	}
	room := 1<<20 - len(shown(0).Diff)
	if at := shown(room); at.Truncated || len(at.Diff) != 1<<20 {
		t.Errorf("at the limit: %d bytes, truncated %v", len(at.Diff), at.Truncated)
	}
	if past := shown(room + 1); !past.Truncated || !strings.HasSuffix(past.Diff, "x\n") {
		t.Errorf("past it, only the last line should go: %d bytes, truncated %v", len(past.Diff), past.Truncated)
	}
}

// TestDiffsAgreeWithGit has Git reverse our diff of a random change, and then applies Git's diff of it.
func TestDiffsAgreeWithGit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	before, after := contents{}, contents{}
	for i := range 60 {
		var old, edited string
		for range r.IntN(40) {
			line := []string{"}\n", "\n", "-- x\n", fmt.Sprintln(r.IntN(20)), fmt.Sprintln(r.Int())}[r.IntN(5)]
			if r.IntN(12) > 0 {
				old += line
			}
			if r.IntN(12) > 0 {
				edited += line
			}
		}
		name := fmt.Sprint("dir/é ", i)
		before[name], after[name] = old+[]string{"", "end"}[r.IntN(2)], edited+[]string{"", "end"}[r.IntN(2)]
	}
	before["deleted"], after["added"] = "gone\n", "x\r\nnew"
	w := newWorld(t, before)
	git := func(input string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Stdin = w.project, strings.NewReader(input)
		cmd.Env = []string{"GIT_DIR=" + w.project + ".git", "GIT_WORK_TREE=" + w.project, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	git("", "init")
	git("", "add", "-A")
	start := strings.TrimSpace(git("", "write-tree"))
	w.write(after)
	w.must(os.Remove(w.at("deleted")))
	git("", "add", "-A")
	for _, context := range []string{"-U3", "-U0"} {
		theirs := git("", "diff", "--cached", context, start)
		w.must(os.Remove(w.at("added")))
		w.write(before)
		described, err := w.Describe(w.patched(theirs))
		w.must(err)
		w.holds(after)
		git(described.Diff, "apply", "--reverse")
		w.holds(before)
		git(described.Diff, "apply")
		w.holds(after)
	}
}
