package checkpoint

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/checkpoint/manifest"
	"devspace/runner/files"
)

// checkout is what the store knows about one folder.
//
// Every Begin and End scans the folder. The changes between two scans go to all the commands that were running
// then, as one part of each, and are nobody's if none was. When a command ends, its parts are taken from the
// commands that enclose it, and are shared with those that it only partly overlapped.
type checkout struct {
	store *Store
	dir   string
	// turn is held for the length of a scan. It is a channel so that waiting for it can time out.
	turn chan struct{}

	mu sync.Mutex
	state
	steps map[stepKey]*step
	// lastNumbers has the highest step number of each chat.
	lastNumbers map[string]int
	// tree is state.Tree in memory, or nil until it is needed.
	tree     *manifest.Tree
	indexes  *gitdir.Cache
	scanning bool
	// hurry, while Prepare is at work, is closed by the first command that waits for it.
	hurry chan struct{}
	// writing counts the Record calls that are changing each path just now.
	writing map[string]int
	// tooManyAt is when a scan last met too many files.
	tooManyAt time.Time
	log       logState
}

// state is the stored part of a checkout, apart from its steps.
type state struct {
	Dir  string    `json:"dir"`
	Tree blob.Hash `json:"tree,omitzero"`
	// Used is the time of the last scan.
	Used time.Time `json:"used,omitzero"`
	// Seq is the latest of the numbers that put scans, steps and parts in order.
	Seq     uint64   `json:"seq"`
	Running []*watch `json:"running,omitempty"`
	// Written is what patches have put in paths since Tree was taken, so that no command is blamed for it.
	Written map[string]written `json:"written,omitempty"`
}

type written struct {
	State manifest.State `json:"state"`
	Seq   uint64         `json:"seq"`
}

func newCheckout(s *Store, dir string) *checkout {
	return &checkout{
		store: s, dir: dir, turn: make(chan struct{}, 1), state: state{Dir: dir},
		steps: map[stepKey]*step{}, lastNumbers: map[string]int{}, indexes: new(gitdir.Cache), writing: map[string]int{},
	}
}

func (c *checkout) tryTurn() bool {
	select {
	case c.turn <- struct{}{}:
		return true
	default:
		return false
	}
}

func (c *checkout) releaseTurn() { <-c.turn }

// next needs c.mu, as do all the methods below but scan.
func (c *checkout) next() uint64 {
	c.Seq++
	return c.Seq
}

func (c *checkout) watched() []*watch {
	return slices.DeleteFunc(slices.Clone(c.Running), func(w *watch) bool { return w.Unwatched != "" })
}

// load brings the tree and the running commands' rules back into memory.
func (c *checkout) load() {
	var err error
	if c.tree == nil && !c.Tree.IsZero() {
		if c.tree, err = manifest.Load(c.store.blobs, c.Tree); err != nil {
			c.store.log.Warn("could not read a checkpoint; taking a new one", "error", err)
			c.Tree = blob.Hash{}
		}
	}
	for _, w := range c.watched() {
		if w.rules == nil {
			w.rules, _ = manifest.LoadRules(c.store.blobs, w.Rules, c.dir, c.indexes)
		}
		if w.rules == nil || c.tree == nil {
			w.Unwatched = notWatched(blob.ErrMissing)
		}
	}
}

// scanRequest says how a scan differs from the plain one that ends a command.
type scanRequest struct {
	hidden []string
	// fresh scans are taken before anything happens. They learn today's ignore rules, and may be refused for
	// lack of room. The others only finish what was begun, and their listings are small.
	fresh bool
	hurry <-chan struct{}
}

type scanResult struct {
	manifest.Result
	rules     *manifest.Rules
	rulesHash blob.Hash
}

// scan takes a new tree, gives the changes since the last one to the running commands, and calls finish in the
// same critical section. The caller holds the turn.
func (c *checkout) scan(request scanRequest, finish func(scanResult, error)) {
	s := c.store
	defer s.releaseMemoryIfGrown(s.blobs.Size())
	defer s.blobs.Pin()()
	c.mu.Lock()
	c.load()
	c.scanning = true
	started := c.next()
	scan := manifest.Scan{
		Blobs: s.blobs, Previous: c.tree, AllowContent: s.allowContent, MaxEntries: s.maxEntries, Hurry: request.hurry,
		Yield: s.yielder(request.hurry),
	}
	for _, w := range c.watched() {
		scan.Rules = append(scan.Rules, w.rules)
	}
	if request.fresh {
		scan.Learn, scan.AllowListing = manifest.NewRules(c.dir, c.indexes), s.allow
	}
	c.mu.Unlock()

	result, err := c.run(scan, request)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.scanning = false
	if err == nil {
		c.attribute(c.changesTo(result.Tree, started))
		c.tree, c.Tree, c.Used = result.Tree, result.Tree.Hash(), s.now()
	} else if errors.Is(err, manifest.ErrTooManyFiles) {
		c.tooManyAt = s.now()
	}
	finish(result, err)
}

func (c *checkout) run(scan manifest.Scan, request scanRequest) (result scanResult, err error) {
	s := c.store
	scan.Root, err = files.Open(c.dir, append(slices.Clip(request.hidden), s.dir))
	if errors.Is(err, fs.ErrNotExist) && !request.fresh {
		result.Tree, err = manifest.Empty(s.blobs) // the command removed the whole checkout
		return result, err
	} else if err != nil {
		return result, err
	}
	defer scan.Root.Close()
	if result.Result, err = scan.Run(s.ctx); err != nil || !request.fresh {
		return result, err
	}
	result.rules = scan.Learn
	if result.rulesHash, err = s.blobs.Put(scan.Learn.Encode(), s.allow); err == nil && result.NewContent {
		err = s.blobs.Sync() // the command may be about to destroy the only other copy
	}
	return result, err
}

// changesTo returns what has changed up to tree that no patch accounts for. The scan of tree began at started.
func (c *checkout) changesTo(tree *manifest.Tree, started uint64) []manifest.Change {
	var changes []manifest.Change
	isWatched := len(c.watched()) > 0
	if isWatched {
		changes = slices.DeleteFunc(manifest.Compare(c.tree, tree), func(change manifest.Change) bool {
			_, wasWritten := c.Written[change.Path]
			return wasWritten || c.writing[change.Path] > 0
		})
	}
	for path, w := range c.Written {
		if w.Seq > started || c.writing[path] > 0 {
			continue // the scan may have seen either side of the patch, so the next one decides
		}
		delete(c.Written, path)
		if now := tree.Lookup(path); isWatched && now.Kind != manifest.Unknown && !w.State.Same(now) {
			changes = append(changes, manifest.Change{Path: path, Before: w.State, After: now})
		}
	}
	return changes
}

// attribute adds changes to every running command that watches them.
func (c *checkout) attribute(changes []manifest.Change) {
	if len(changes) == 0 {
		return
	}
	slices.SortFunc(changes, func(a, b manifest.Change) int { return strings.Compare(a.Path, b.Path) })
	seq := c.next()
	for _, w := range c.watched() {
		own := w.rules.Filter(changes)
		if len(own) == 0 {
			continue
		}
		if hash, err := c.store.blobs.Put(manifest.EncodeChanges(own), nil); err != nil {
			w.Unwatched = notWatched(err)
		} else {
			w.Parts = append(w.Parts, part{Seq: seq, Changes: hash})
			w.noteEncodings(own)
		}
	}
}

// hiddenPaths returns what root hides, in the form that opens it again.
func hiddenPaths(root *files.Root) []string {
	hidden := root.Hidden()
	for i, name := range hidden {
		hidden[i] = strings.TrimSuffix(root.Dir(), "/") + "/" + name
	}
	return hidden
}
