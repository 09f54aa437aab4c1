package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"devspace/runner/api"
)

func TestAnEditDuringThePatchWins(t *testing.T) {
	for name, c := range map[string]struct {
		event, path string
		change      func(w *world)
		want        contents
	}{
		"written in place": {"readied", "u", func(w *world) { w.write(contents{"u": "mine\n"}) }, with(oldTree, contents{"u": "mine\n"})},
		"saved by rename": {"readied", "u", func(w *world) {
			w.write(contents{"u~": "mine\n"})
			w.must(os.Rename(w.at("u~"), w.at("u")))
		}, with(oldTree, contents{"u": "mine\n"})},
		"deleted":             {"readied", "u", func(w *world) { w.must(os.Remove(w.at("u"))) }, with(oldTree, nil, "u")},
		"deleted before us":   {"planned", "", func(w *world) { w.must(os.Remove(w.at("m"))) }, with(oldTree, nil, "m")},
		"made private":        {"readied", "u", func(w *world) { w.must(os.Chmod(w.at("u"), 0o400)) }, oldTree},
		"about to be deleted": {"planned", "", func(w *world) { w.write(contents{"m": "mine\n"}) }, with(oldTree, contents{"m": "mine\n"})},
		"added to a folder":   {"planned", "", func(w *world) { w.write(contents{"x/z": "mine\n"}) }, with(oldTree, contents{"x/z": "mine\n"})},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, oldTree)
			w.when(c.event, c.path, func() { c.change(w) })
			_, err := w.try(w.attempt(), everyStep)
			w.refused(err, api.VersionConflict, "during this call")
			w.holds(c.want)
		})
	}
}

func TestAFileCreatedDuringThePatchWins(t *testing.T) {
	w := newWorld(t, nil)
	w.when("readied", "d/n", func() { w.write(contents{"d/n": "mine\n"}) })
	_, err := w.try(w.attempt(), "*** Add File: e/f/g\n*** Add File: d/n")
	w.refused(err, api.VersionConflict, `"d/n"`)
	w.holds(contents{"d/n": "mine\n"})
}

// TestContainmentWhileAFolderIsSwappedForALink swaps at each chosen moment, and then at random ones.
func TestContainmentWhileAFolderIsSwappedForALink(t *testing.T) {
	const body = "*** Update File: d/f\n a\n+b\n*** Add File: d/hooks/new\n*** Delete File: d/g"
	bait := contents{"f": "a\n", "g": ""}
	for _, target := range []string{"../outside", ".git"} {
		setUp := func(t *testing.T) (w, forbidden *world, swap func() error) {
			w = newWorld(t, contents{"d/f": "a\n", "d/g": "", "link": "-> " + target})
			forbidden = &world{TB: t, Journal: w.Journal, project: w.at(target)}
			forbidden.write(bait)
			return w, forbidden, func() error { return exchangePaths(w.at("d"), w.at("link")) }
		}
		for _, point := range [][2]string{{"planned", ""}, {"drafted", "d/f"}, {"swapped", "d/g"}, {"made", "d/hooks"}, {"readied", "d/f"}, {"committed", ""}} {
			t.Run(point[0], func(t *testing.T) {
				w, forbidden, swap := setUp(t)
				w.when(point[0], point[1], func() { w.must(swap()) })
				_, _ = w.try(w.attempt(), body)
				forbidden.holds(bait)
			})
		}
		w, forbidden, swap := setUp(t)
		p, ifMatch := w.parse("*** Add File: d/f\n+a\n+b\n*** Delete File: d/g")
		// The patch replaces d/f and removes d/g, so whatever got through would show.
		stop := make(chan struct{})
		var swapper sync.WaitGroup
		swapper.Go(func() {
			for {
				select {
				case <-stop:
					return
				default:
					_ = swap()
				}
			}
		})
		for range 300 {
			a := w.attempt()
			if _, err := w.Apply(w.root, a, p, given(ifMatch)); err == nil {
				for range 1000 {
					if w.undo(a.ID) == nil {
						break
					}
				}
			}
		}
		close(stop)
		swapper.Wait()
		forbidden.holds(bait)
	}
}

// handOver lets an unprivileged child use the world.
func (w *world) handOver() {
	if os.Geteuid() != 0 {
		return
	}
	w.must(filepath.WalkDir(filepath.Dir(filepath.Dir(w.project)), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	}))
}

func (w *world) childSays(todo job, words string) {
	w.Helper()
	if got := w.child(todo); !strings.Contains(got, words) || words == "" && got != "" {
		w.Fatalf("got %q, want %q", got, words)
	}
}

func TestAReadOnlyFolderHalfWay(t *testing.T) {
	before := contents{"a": "a\n", "locked/b": "b\n", "c": "c\n"}
	for _, body := range []string{
		"*** Delete File: a\n*** Delete File: locked/b\n*** Update File: c\n-c",
		"*** Update File: a\n-a\n*** Add File: new/n\n*** Update File: locked/b\n-b",
	} {
		w := newWorld(t, before)
		w.handOver()
		w.must(os.Chmod(w.at("locked"), 0o555))
		w.childSays(job{Attempt: w.attempt(), Patch: body, Unprivileged: true}, `path_denied: "locked/b" cannot be changed: permission denied`)
		w.must(os.Chmod(w.at("locked"), 0o755))
		w.holds(before)
	}
}

func TestRecoveryWaitsForAReadOnlyFolder(t *testing.T) {
	w := newWorld(t, oldTree)
	w.handOver()
	w.crash(job{Attempt: w.attempt(), Patch: everyStep, KillOn: "ran ", Unprivileged: true})
	w.must(os.Chmod(w.at("d"), 0o555))
	w.childSays(job{Unprivileged: true}, `project_unavailable: The Project is closed until an interrupted patch can be cleared up. "d/gone"`)
	w.must(os.Chmod(w.at("d"), 0o755))
	w.childSays(job{Unprivileged: true}, "")
	w.holds(oldTree)
}

func TestManyFoldersNeedFewDescriptors(t *testing.T) {
	before, body := manyFiles(700, "a", "b")
	after, _ := manyFiles(700, "b", "")
	w := newWorld(t, before)
	w.childSays(job{Attempt: w.attempt(), Patch: body, OpenFiles: 128}, "")
	w.holds(after)
}
