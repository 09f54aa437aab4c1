package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"devspace/runner/api"
)

func random(name string, kilobytes int) string {
	return fmt.Sprintf("dd if=/dev/urandom of=%s bs=1024 count=%d; ", name, kilobytes)
}

func TestAHugeFileIsListedAndNotCopied(t *testing.T) {
	w := newWorld(t, "echo 1 > small; touch huge")
	w.must(os.Truncate(w.dir+"/huge", 10<<30))
	w.runs("true", "")
	w.runs("echo x >> huge; echo 2 > small", "modified huge (no copy), modified small")
	w.equal(w.size() < 1<<20, true)
	diffs, _ := w.diff()
	_, _, err := diffs[0].Load()
	w.equal(errors.Is(err, ErrNoCopy), true)
	_, plan := w.undo(api.Selection{})
	w.equal(plan.NotRestored, []string{"huge"})
	w.equal(w.read("small"), "1\n")
}

func TestTheMostFilesThatAreWatched(t *testing.T) {
	w := newWorld(t, "mkdir d; touch a d/b")
	w.store.maxEntries = 4
	w.runs("touch c", "added c")
	_, outcome := w.run("touch e")
	w.contains(outcome.Unwatched, "files outside its ignored folders")
}

func TestAnUndoTakesAtMostTwoThirdsOfTheMemoryLimit(t *testing.T) {
	w := newWorld(t, random("a", 1024)+random("b", 1024)+"printf x > c")
	fits := w.runs("rm a b", "deleted a, deleted b")
	w.runs("rm c", "deleted c")
	before := debug.SetMemoryLimit(3 << 20)
	defer debug.SetMemoryLimit(before)
	w.equal(len(w.plan(api.Selection{Step: fits}).Edits), 2)
	_, err := w.store.PlanUndo(w.root, chat, api.Selection{})
	w.equal(errors.Is(err, ErrTooLarge), true)
	w.contains(err.Error(), "over 2 MiB")
	debug.SetMemoryLimit(math.MaxInt64)
	w.equal(maxPlanBytes(), 512<<20)
}

func TestALowDiskStopsWatchingButNotPatches(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	id := w.begin(chat)
	w.free.Store(reservedBytes - 1)
	w.sh("echo 2 > f; " + random("new", 500))
	w.did(w.end(chat, id), "modified f, added new")
	_, outcome := w.run("true")
	w.contains(outcome.Unwatched, "less than 1 GiB free")
	w.equal(w.size() < 20<<10, true)
	w.patch(chat, "patched", "1\n")
	w.undo(api.Selection{})
	w.equal(w.read("f")+w.read("new")+w.read("patched"), "1\n")
}

func TestWatchingCanBeTurnedOff(t *testing.T) {
	w := newWorld(t, "")
	w.quota = 0
	w.restart()
	w.store.Prepare(w.root)
	_, outcome := w.run("echo 1 > f")
	w.contains(outcome.Unwatched, "DEVSPACE_CHECKPOINT_BYTES is 0")
	w.patch(chat, "f", "2\n")
	w.must(w.store.collect())
	w.undo(api.Selection{})
	w.equal(w.read("f"), "1\n")
}

func TestAFullQuota(t *testing.T) {
	w := newWorld(t, random("big", 2000)+"echo 1 > small")
	w.quota = 1 << 20
	w.restart()
	_, outcome := w.run("rm big; echo 2 > small")
	w.equal(describe(outcome.Files), "deleted big (no copy), modified small")
	w.contains(outcome.Unwatched, "the checkpoint store is full")
	w.equal(w.size() < w.quota, true)
	_, plan := w.undo(api.Selection{})
	w.equal(plan.NotRestored, []string{"big"})
}

func TestAFileIsCopiedOnceThereIsRoom(t *testing.T) {
	w := newWorld(t, random("f", 10))
	w.free.Store(reservedBytes + 1<<20)
	w.runs("true", "")
	w.free.Store(100 << 30)
	w.runs("rm f", "deleted f")
}

func TestTheOldestStepsMakeRoom(t *testing.T) {
	w := newWorld(t, "")
	w.quota = 1 << 20
	w.restart()
	var ids []string
	for range 30 {
		id, outcome := w.run(random("f", 60))
		w.equal(outcome.Unwatched == "" && outcome.Files[0].Restorable, true)
		w.equal(w.size() <= w.quota, true)
		ids = append(ids, id)
		select {
		case <-w.store.wantCollect:
			w.must(w.store.collect())
		default:
		}
	}
	steps := w.steps()
	w.equal(len(steps) > 5 && len(steps) < 17, true)
	w.equal(steps[0].ID, ids[30-len(steps)])
	_, plan := w.undo(api.Selection{})
	w.equal(plan.Expired, true)
	w.equal(plan.NotRestored, []string(nil))
}

func TestEverythingExpires(t *testing.T) {
	w := newWorld(t, random("f", 100))
	w.runs(random("f", 100), "modified f")
	w.begin(chat) // its end never comes
	w.pass(keepSteps - time.Hour)
	w.must(w.store.collect())
	w.equal(len(w.plan(api.Selection{}).Edits), 1)
	w.pass(2 * time.Hour)
	w.must(w.store.collect())
	w.equal(w.size(), int64(0))
	w.restart()
	w.equal(len(w.steps())+len(w.store.Running()), 0)
	w.runs("rm f", "deleted f")
}

func TestTheStoreIsPrivateAndCollectsWhatACrashLeft(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	w.runs("echo 2 > f", "modified f")
	w.sh(random("junk", 300))
	_, err := w.store.blobs.Put([]byte(w.read("junk")), nil)
	w.must(err)
	w.sh("rm junk; cd ../state; chmod 755 .; for f in blobs/* logs/*; do printf '{\"torn' >> $f; done; echo > logs/x.new")
	w.must(w.store.Close())
	w.store = nil
	s, err := Open(w.state, slog.New(slog.DiscardHandler))
	w.must(err)
	w.store = s
	w.runs("echo 3 > f", "modified f")
	w.must(s.collect())
	w.equal(w.size() < 10<<10, true)
	w.must(filepath.WalkDir(w.state, func(path string, _ fs.DirEntry, err error) error {
		w.equal(readVersion(path).Mode&0o077 != 0 || strings.HasSuffix(path, ".new"), false)
		return err
	}))
	w.restart()
	w.undo(api.Selection{})
	w.equal(w.read("f"), "1\n")
}

func TestLostCopiesStartTheCheckpointAfresh(t *testing.T) {
	w := newWorld(t, "echo 1 > f")
	id := w.begin(chat)
	w.sh("rm ../state/blobs/*")
	w.restart()
	w.contains(w.end(chat, id).Unwatched, "missing or damaged")
	w.must(w.store.collect())
	w.runs("rm f", "deleted f")
}

func TestAHundredThousandFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("makes 100,000 files")
	}
	w := newWorld(t, "")
	for d := range 100 {
		// Hard links are much quicker to make than files.
		dir := fmt.Sprintf("%s/%d/", w.dir, d)
		w.must(errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"0", []byte(dir), 0o644)))
		for f := 1; f < 1000; f++ {
			w.must(os.Link(dir+"0", fmt.Sprint(dir, f)))
		}
	}
	w.store.maxEntries = 50_000
	_, outcome := w.run("true")
	w.contains(outcome.Unwatched, "files outside its ignored folders")
	w.equal(w.store.blobs.Size(), int64(0))
	w.restart()
	w.runs("rm 42/42", "deleted 42/42")
	w.equal(w.size() < 10<<20, true)
}

// inChild runs the test again in a process of its own, and reports whether this is that process.
// The child of root runs as nobody, since root can read anything.
func inChild(t *testing.T) bool {
	const variable = "CHECKPOINT_TEST_CHILD"
	if os.Getenv(variable) != "" {
		if os.Geteuid() == 0 {
			if err := errors.Join(syscall.Setgid(65534), syscall.Setuid(65534)); err != nil {
				t.Fatal(err)
			}
		}
		return true
	}
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1", "TMPDIR=/tmp")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

func TestUnreadableFoldersAndFiles(t *testing.T) {
	if !inChild(t) {
		return
	}
	w := newWorld(t, "mkdir locked open; echo 1 > locked/f; echo 1 > open/f; echo 1 > secret; chmod 0 locked secret")
	defer w.sh("chmod 755 locked open")
	_, outcome := w.run("echo 1 > f; chmod 0 open; rm -f secret")
	w.equal(describe(outcome.Files), "added f, deleted secret (no copy)")
	w.equal(outcome.Unwatched, `Folders that cannot be read were not watched: "locked", "open".`)
	_, outcome = w.run("chmod 755 locked open")
	w.equal(describe(outcome.Files), "")
	w.runs("rm locked/f", "deleted locked/f")
}

// TestADiskThatFillsUp makes every write to the store fail, though there seemed to be room.
func TestADiskThatFillsUp(t *testing.T) {
	if !inChild(t) {
		return
	}
	w := newWorld(t, "echo 1 > f")
	w.runs("echo 2 > f", "modified f")
	id := w.begin(chat)
	w.sh("echo 1 > during")
	var limit syscall.Rlimit
	w.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	w.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(w.store.blobs.Size()) + 10, Max: limit.Max}))
	ended := w.end(chat, id)
	_, refused := w.run("true")
	err := w.store.Record(w.root, Origin{Chat: chat, ID: "patch", Kind: api.PatchStep}, w.editTo("f", "3\n"), func() error { panic("written") })
	w.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	w.contains(ended.Unwatched, "file too large")
	w.contains(refused.Unwatched, "file too large")
	w.equal(errors.Is(err, syscall.EFBIG), true)

	w.runs("echo 1 > after", "added after")
	w.restart()
	_, plan := w.undo(api.Selection{})
	w.equal(len(plan.Unwatched), 2)
	w.equal(w.read("f")+w.read("after"), "1\n")
}
