package journal

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/edit"
	"devspace/runner/files"
	"devspace/runner/patch"
)

var noLog = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	if job := os.Getenv(childJob); job != "" {
		runChild(job)
		return
	}
	m.Run()
}

// contents is a tree: a name that ends in "/" is an empty folder, and a content that starts with "-> " a link.
type contents map[string]string

// world is a Project and a journal.
type world struct {
	testing.TB
	*Journal
	project string
	root    *files.Root
}

func newWorld(t testing.TB, tree contents) *world {
	base, err := filepath.EvalSymlinks(t.TempDir())
	w := &world{TB: t, project: filepath.Join(base, "project")}
	w.must(err)
	w.must(os.Mkdir(w.project, 0o755))
	w.write(tree)
	w.openAt(filepath.Join(base, "journal"))
	t.Cleanup(func() { _ = w.steps.Close() })
	w.root, err = files.Open(w.project, nil)
	w.must(err)
	t.Cleanup(func() { _ = w.root.Close() })
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) restart() {
	w.Helper()
	w.must(w.steps.Close())
	w.openAt(w.dir)
}

func (w *world) openAt(dir string) {
	w.Helper()
	steps, err := checkpoint.Open(stepsDir(dir), noLog)
	w.must(err)
	w.Journal, err = Open(dir, steps, noLog)
	w.must(err)
}

func stepsDir(journal string) string { return filepath.Join(journal, "steps") }

func (w *world) at(name string) string { return filepath.Join(w.project, name) }

func (w *world) write(tree contents) {
	w.Helper()
	for name, content := range tree {
		w.must(os.MkdirAll(w.at(filepath.Dir(name)), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			w.must(os.Symlink(target, w.at(name)))
		} else if !strings.HasSuffix(name, "/") {
			w.must(os.WriteFile(w.at(name), []byte(content), 0o644))
		}
	}
}

func (w *world) tree() contents {
	w.Helper()
	tree := contents{}
	w.must(filepath.WalkDir(w.project, func(path string, entry fs.DirEntry, err error) error {
		name, below := strings.CutPrefix(path, w.project+"/")
		if err != nil || !below {
			return err
		}
		delete(tree, filepath.Dir(name)+"/")
		switch {
		case entry.IsDir():
			tree[name+"/"] = ""
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			tree[name] = "-> " + target
			return err
		default:
			content, err := os.ReadFile(path)
			tree[name] = string(content)
			return err
		}
		return nil
	}))
	return tree
}

// holds also checks that the journal has nothing left to do.
func (w *world) holds(want contents) {
	w.Helper()
	if got := w.tree(); !maps.Equal(got, want) {
		w.Fatalf("the Project holds\n%.200q, want\n%.200q", got, want)
	}
	if pending, err := os.ReadDir(w.path(pendingDir)); err != nil || len(pending) > 0 {
		w.Fatalf("still pending: %v, %v", pending, err)
	}
}

func (w *world) attempt() api.Attempt {
	return api.Attempt{ID: uuid.NewString(), Store: w.Store(), IssuedAt: time.Now()}
}

// parse gives a patch with the versions that its paths have now.
func (w *world) parse(body string) (patch.Patch, api.Expected) {
	w.Helper()
	if strings.HasPrefix(body, "***") {
		body = "*** Begin Patch\n" + body + "\n*** End Patch"
	}
	p, err := patch.Parse(body)
	w.must(err)
	ifMatch := api.Expected{ByPath: map[string]string{}}
	for _, name := range p.Paths() {
		ifMatch.ByPath[name] = ""
		if content, err := os.ReadFile(w.at(strings.TrimPrefix(name, w.project))); err == nil {
			ifMatch.ByPath[name] = hash(string(content))
		}
	}
	return p, ifMatch
}

func given(ifMatch api.Expected) edit.Options {
	return edit.Options{IfMatch: ifMatch, Room: api.Workspace{}.Room()}
}

func hash(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func (w *world) try(a api.Attempt, body string) (api.PatchResult, error) {
	w.Helper()
	p, ifMatch := w.parse(body)
	return w.Apply(w.root, a, p, given(ifMatch))
}

// patched applies a patch and gives its attempt's id.
func (w *world) patched(body string) string {
	w.Helper()
	a := w.attempt()
	_, err := w.try(a, body)
	w.must(err)
	return a.ID
}

func (w *world) refused(err error, code api.Code, words string) {
	w.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), w.project) {
		w.Fatalf("got %s: %v; want %s with %q", api.CodeOf(err), err, code, words)
	}
}

func (w *world) phase(a api.Attempt) api.Phase {
	w.Helper()
	outcome, err := w.Resolve(w.Context(), a)
	w.must(err)
	return outcome.Phase
}

// when runs act once, at a crash point.
func (w *world) when(event, path string, act func()) {
	previous, done := w.crashHook, false
	w.crashHook = func(e, p string) {
		if previous(e, p); !done && e == event && p == path {
			done = true
			act()
		}
	}
}

func with(tree, more contents, less ...string) contents {
	tree = maps.Clone(tree)
	maps.Copy(tree, more)
	maps.DeleteFunc(tree, func(name, _ string) bool { return slices.Contains(less, name) })
	return tree
}
