package files

import (
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"devspace/runner/api/panics"
)

// minFoldersAhead is the fewest subfolders that are worth a goroutine.
const minFoldersAhead = 3

// listings holds, by name, a function that lists each subfolder once.
type listings map[string]func() ([]entry, error)

// listAhead has another goroutine list the subfolders that the walk will enter. It starts from the last one,
// so that it seldom meets the walk. stop ends that goroutine, and waits for it.
func (w *walker) listAhead(at walkedDir, entries []entry) (ahead listings, stop func()) {
	var names []string
	for _, e := range entries {
		name := strings.TrimSuffix(e.name, "/")
		if e.kind == fs.ModeDir && name != ".git" && w.filter.mayAcceptUnder(at.path, name) &&
			!w.ignores(at.rules, join(at.target, name), true) {
			names = append(names, name)
		}
	}
	if len(names) < minFoldersAhead {
		return nil, func() {}
	}
	ahead = listings{}
	for _, name := range names {
		ahead[name] = sync.OnceValues(func() ([]entry, error) { return w.root.entries(join(at.target, name)) })
	}
	var stopped atomic.Bool
	var lister sync.WaitGroup
	lister.Go(func() {
		for _, name := range slices.Backward(names) {
			if !stopped.Load() {
				// The walk gets the same error, or the same panic, when it calls the function.
				_ = panics.Catch(func() error { _, err := ahead[name](); return err })
			}
		}
	})
	return ahead, func() { stopped.Store(true); lister.Wait() }
}
