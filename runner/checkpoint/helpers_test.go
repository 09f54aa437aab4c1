package checkpoint

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/api/disk"
	"devspace/runner/files"
)

const chat, defaultQuota = "chat", 2 << 30

// world is a checkout and a store, used as a runner would.
type world struct {
	testing.TB
	dir, state string
	root       *files.Root
	store      *Store
	quota      int64
	ids        int
	// skew moves the store's clock, and free is what its disk has left.
	skew, free atomic.Int64
}

func newWorld(t testing.TB, script string) *world {
	base, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{TB: t, dir: base + "/project", state: base + "/state", quota: defaultQuota}
	w.must(err)
	w.must(os.Mkdir(w.dir, 0o755))
	w.free.Store(100 << 30)
	w.sh(script)
	w.hide()
	w.restart()
	t.Cleanup(func() { w.must(w.store.Close()) })
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func (w *world) contains(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Fatalf("%q lacks %q", text, part)
	}
}

// hide opens the checkout again, with some of its paths hidden.
func (w *world) hide(names ...string) {
	for i, name := range names {
		names[i] = filepath.Join(w.dir, name)
	}
	root, err := files.Open(w.dir, names)
	w.must(err)
	w.root = root
	w.Cleanup(func() { _ = root.Close() })
}

// restart opens the store anew, with no background loops. Close adds nothing to the files, so this is also a crash.
func (w *world) restart() {
	if w.store != nil {
		w.must(w.store.Close())
	}
	s, err := open(w.state, slog.New(slog.DiscardHandler))
	w.must(err)
	s.SetQuota(w.quota)
	s.now = func() time.Time { return time.Now().Add(time.Duration(w.skew.Load())) }
	s.measure = func(string) (disk.Space, error) {
		return disk.Space{Bytes: 1 << 40, FreeBytes: uint64(w.free.Load())}, nil
	}
	s.beginWait, s.maxWait = time.Hour, 2*time.Hour
	w.store = s
}

func (w *world) pass(d time.Duration) { w.skew.Add(int64(d)) }

func (w *world) sh(script string) {
	w.Helper()
	if script == "" {
		return
	}
	cmd := exec.Command("sh", "-ec", "umask 022; "+script)
	cmd.Dir = w.dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a",
		"GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (w *world) newID() string {
	w.ids++
	return fmt.Sprint("step-", w.ids)
}

func (w *world) begin(chat string) string {
	id := w.newID()
	w.store.Begin(w.Context(), w.root, Origin{Chat: chat, ID: id})
	return id
}

func (w *world) end(chat, id string) Outcome { return w.store.End(w.Context(), w.dir, chat, id) }

func (w *world) run(script string) (string, Outcome) {
	w.Helper()
	id := w.begin(chat)
	w.sh(script)
	return id, w.end(chat, id)
}

func describe(files []File) string {
	var parts []string
	for _, f := range files {
		part := f.Change + " " + f.Path
		if !f.Restorable {
			part += " (no copy)"
		}
		if f.Shared {
			part += " (shared)"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

// did checks that a command was fully watched, and what it changed.
func (w *world) did(outcome Outcome, files string) {
	w.Helper()
	w.equal(outcome.Unwatched, "")
	w.equal(describe(outcome.Files), files)
}

func (w *world) runs(script, files string) string {
	w.Helper()
	id, outcome := w.run(script)
	w.did(outcome, files)
	return id
}

func readVersion(path string) (v Version) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.IsDir():
		v = Version{Kind: Folder, Mode: uint32(info.Mode().Perm())}
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		v = Version{Kind: Link, Content: []byte(target)}
	case info.Mode().IsRegular():
		v = Version{Kind: Regular, Mode: uint32(info.Mode().Perm())}
		v.Content, _ = os.ReadFile(path)
	}
	return v
}

func (v Version) describe() string { return fmt.Sprintf("%d %o %q", v.Kind, v.Mode, v.Content) }

func (w *world) read(name string) string {
	return string(readVersion(filepath.Join(w.dir, name)).Content)
}

func (w *world) snapshot() map[string]string { return w.snapshotOf(w.dir) }

func (w *world) snapshotOf(dir string) map[string]string {
	all := map[string]string{}
	w.must(filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Name() == ".git" {
			return fs.SkipDir
		}
		all[path[len(dir):]] = readVersion(path).describe()
		return err
	}))
	return all
}

func (w *world) holds(want map[string]string) {
	w.Helper()
	got := w.snapshot()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		if got[name] != want[name] {
			w.Fatalf("%s is\n%.2000s\nwant\n%.2000s", name, got[name], want[name])
		}
	}
}

// WriteEdits is set by transaction_test.go.
var WriteEdits func(*files.Root, []Edit) error

func (w *world) write(edits []Edit) error { return WriteEdits(w.root, edits) }

func (w *world) editTo(name, content string) []Edit {
	before := readVersion(filepath.Join(w.dir, name))
	after := Version{Regular, 0o644, []byte(content)}
	if before.Kind == Regular {
		after.Mode = before.Mode
	}
	return []Edit{{Path: name, Before: before, After: after}}
}

func (w *world) record(chat, id string, kind api.StepKind, edits []Edit) string {
	w.Helper()
	w.must(w.store.Record(w.root, Origin{Chat: chat, ID: id, Kind: kind}, edits, func() error { return w.write(edits) }))
	return id
}

func (w *world) patch(chat, name, content string) string {
	return w.record(chat, w.newID(), api.PatchStep, w.editTo(name, content))
}

func (w *world) plan(which api.Selection) *Plan {
	w.Helper()
	plan, err := w.store.PlanUndo(w.root, chat, which)
	w.must(err)
	return plan
}

func (w *world) undo(which api.Selection) (string, *Plan) {
	w.Helper()
	plan := w.plan(which)
	w.equal(plan.Conflicts, []string(nil))
	return w.record(chat, w.newID(), api.UndoStep, plan.Edits), plan
}

func (w *world) files(chat, id string) string {
	w.Helper()
	files, err := w.store.Files(w.dir, chat, id)
	w.must(err)
	return describe(files)
}

func (w *world) diff() ([]FileDiff, string) {
	w.Helper()
	diffs, err := w.store.Diff(w.dir, chat, "")
	w.must(err)
	var files []File
	for _, d := range diffs {
		files = append(files, d.File)
	}
	return diffs, describe(files)
}

func (w *world) steps() []api.Step {
	steps, _ := w.store.Steps(w.dir, chat)
	return steps
}

func (w *world) size() int64 { return SizeOf(w.state) }
