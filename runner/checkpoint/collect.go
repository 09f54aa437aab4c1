package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/checkpoint/manifest"
)

const (
	keepSteps    = 8 * 24 * time.Hour
	collectEvery = time.Hour
	// idleAfter is when a checkout's tree leaves memory, and leaves the store too if that is nearly full.
	idleAfter = time.Hour
	// stepOverhead is about what a step's line in a log takes.
	stepOverhead = 400
)

func (s *Store) nearlyFull() bool { return s.size() > s.capacity()/8*7 }

// collectIfFull asks for a collection, unless the store has hardly grown since one that could free no more.
func (s *Store) collectIfFull() {
	if s.nearlyFull() && s.size()-s.collectedSize.Load() > s.capacity()/64 {
		signal(s.wantCollect)
	}
}

func (s *Store) collectLoop() {
	for wait := time.Minute; ; wait = collectEvery {
		select {
		case <-s.ctx.Done():
			return
		case <-s.wantCollect:
		case <-time.After(wait):
		}
		if err := s.collect(); err != nil && s.ctx.Err() == nil {
			s.log.Warn("could not clean up the checkpoint store", "error", err)
		}
	}
}

// collect removes expired steps, the oldest steps if the store is nearly full, and every copy that nothing needs.
func (s *Store) collect() error {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	defer func() { s.collectedSize.Store(s.size()) }()
	m, waste := &marker{store: s, live: map[blob.Hash]bool{}, nearlyFull: s.nearlyFull()}, 1.0/8
	if m.nearlyFull {
		waste = 1.0 / 64
	}
	return s.blobs.Sweep(s.ctx, waste, m.mark)
}

// marker finds the blobs that are still needed.
type marker struct {
	store      *Store
	nearlyFull bool
	live       map[blob.Hash]bool
	// bytes is the size of what is live.
	bytes int64
}

type ownedStep struct {
	*step
	checkout *checkout
}

func (m *marker) mark() (map[blob.Hash]bool, error) {
	s := m.store
	var steps []ownedStep
	checkouts := s.allCheckouts()
	for _, c := range checkouts {
		own, err := m.markCheckout(c)
		if err != nil {
			return nil, err
		}
		for _, st := range own {
			steps = append(steps, ownedStep{st, c})
		}
	}
	// Steps get most of what the checkpoints leave, and never so little that a large checkout evicts them all.
	limit := m.bytes + max((s.capacity()-m.bytes)/4*3, s.capacity()/8)
	limit = min(limit, s.capacity()/32*31)
	slices.SortFunc(steps, func(a, b ownedStep) int { return b.Ended.Compare(a.Ended) })
	expired := map[*checkout][]*step{}
	newest := slices.IndexFunc(steps, func(st ownedStep) bool { return len(st.Parts) > 0 })
	for i, st := range steps {
		if m.nearlyFull && m.bytes > limit || s.now().Sub(st.Ended) > keepSteps {
			expired[st.checkout] = append(expired[st.checkout], st.step)
			continue
		}
		added, err := m.markParts(st.Parts)
		if err != nil {
			return nil, err
		}
		// The step that goes over the limit goes too, unless it is the newest that changed anything.
		if m.bytes += stepOverhead; m.nearlyFull && m.bytes > limit && i != newest {
			expired[st.checkout] = append(expired[st.checkout], st.step)
			for _, hash := range added {
				delete(m.live, hash)
			}
		}
	}
	for _, c := range checkouts {
		// A step that has grown meanwhile stays, and still needs its earlier parts.
		if _, err := m.markParts(partsOf(c.expire(expired[c]))); err != nil {
			return nil, err
		}
	}
	return m.live, s.Flush()
}

func (m *marker) add(hash blob.Hash) bool {
	if m.live[hash] || hash.IsZero() {
		return false
	}
	m.live[hash] = true
	m.bytes += m.store.blobs.SizeOf(hash)
	return true
}

// markParts returns the blobs that were not marked before.
func (m *marker) markParts(parts []part) (added []blob.Hash, err error) {
	for _, p := range parts {
		changes, err := manifest.LoadChanges(m.store.blobs, p.Changes)
		if err != nil && !errors.Is(err, blob.ErrMissing) {
			return nil, fmt.Errorf("read a step's changes: %w", err)
		}
		hashes := []blob.Hash{p.Changes}
		for _, c := range changes {
			hashes = append(hashes, c.Before.Hash, c.After.Hash)
		}
		added = append(added, slices.DeleteFunc(hashes, func(hash blob.Hash) bool { return !m.add(hash) })...)
	}
	return added, m.store.ctx.Err()
}

// markCheckout marks what a checkout's tree and running commands need, and returns its steps as of the same moment.
func (m *marker) markCheckout(c *checkout) ([]*step, error) {
	_, err := os.Lstat(c.dir)
	c.mu.Lock()
	c.dropUnused(m.nearlyFull, errors.Is(err, fs.ErrNotExist))
	tree, steps := c.Tree, slices.Collect(maps.Values(c.steps))
	var parts []part
	for _, w := range c.Running {
		m.add(w.Rules)
		parts = append(parts, w.Parts...)
	}
	for _, w := range c.Written {
		m.add(w.State.Hash)
	}
	c.mu.Unlock()
	if !tree.IsZero() {
		err := manifest.Blobs(m.store.blobs, tree, func(hash blob.Hash) { m.add(hash) })
		if err != nil && !(errors.Is(err, blob.ErrMissing) && c.dropDamagedTree()) {
			return nil, fmt.Errorf("read a checkpoint: %w", err)
		}
	}
	_, err = m.markParts(parts)
	return steps, err
}

// dropUnused forgets commands whose end never came, and a tree that is not in use. It needs c.mu.
func (c *checkout) dropUnused(nearlyFull, folderGone bool) {
	now, count := c.store.now(), len(c.Running)
	c.Running = slices.DeleteFunc(c.Running, func(w *watch) bool {
		return w.ended == nil && now.Sub(w.Started) > keepSteps
	})
	c.log.stale = c.log.stale || len(c.Running) < count
	idle := now.Sub(c.Used)
	if len(c.Running) > 0 || c.scanning || c.Tree.IsZero() || idle < idleAfter && !folderGone {
		return
	}
	c.tree, c.indexes = nil, new(gitdir.Cache)
	if nearlyFull || folderGone || idle > keepSteps {
		c.Tree, c.Written, c.log.stale = blob.Hash{}, nil, true
	}
}

// dropDamagedTree makes the next scan start afresh. It reports false if a scan is using the tree.
func (c *checkout) dropDamagedTree() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.scanning {
		c.tree, c.Tree, c.log.stale = nil, blob.Hash{}, true
	}
	return !c.scanning
}

// expire removes steps and brings the log up to date. It returns those that have been replaced, which it leaves.
func (c *checkout) expire(steps []*step) (replaced []*step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	chats := map[string]bool{}
	for _, st := range steps {
		if c.steps[st.key()] != st {
			replaced = append(replaced, st)
			continue
		}
		delete(c.steps, st.key())
		chats[st.Chat], c.log.stale = chats[st.Chat] || len(st.Parts) > 0, true
	}
	c.findLastNumbers()
	for key, st := range c.steps {
		if chats[key.Chat] && !st.EarlierExpired {
			marked := *st
			marked.EarlierExpired = true
			c.steps[key] = &marked
		}
	}
	if c.log.stale || c.log.size > c.log.compactedSize {
		if err := c.rewriteLog(); err != nil {
			c.store.log.Warn("could not shorten a checkout's list of steps", "error", err)
		}
	}
	return replaced
}
