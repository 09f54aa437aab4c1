package checkpoint

import (
	"context"
	"slices"
	"time"

	"devspace/runner/api"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/checkpoint/manifest"
	"devspace/runner/files"
	"devspace/runner/seen"
)

const (
	// sharedAfter is how long a command can run before the user is likely to have edited files beside it.
	sharedAfter = time.Minute
	// tooManyPause is how long a checkout with too many files is left alone before they are counted again.
	tooManyPause = time.Minute
)

// watch is a command that is running.
type watch struct {
	Origin
	Number  int       `json:"number"`
	Seq     uint64    `json:"seq"`
	Started time.Time `json:"started"`
	Head    string    `json:"head,omitempty"`
	Hidden  []string  `json:"hidden,omitempty"`
	Rules   blob.Hash `json:"rules,omitzero"`
	Parts   []part    `json:"parts,omitempty"`
	// Unwatched is why the command is not watched at all.
	Unwatched string `json:"unwatched,omitempty"`
	// AllShared is set when a command that is not watched starts or ends beside this one.
	AllShared  bool     `json:"allShared,omitempty"`
	Unreadable []string `json:"unreadable,omitempty"`

	rules *manifest.Rules
	seen  seen.Files
	// waited is how long Begin held the command back.
	waited time.Duration
	// notStored is why Begin could not copy some file.
	notStored error
	// ended is made by the first End, and closed when its scan is over.
	ended chan struct{}
}

// Prepare takes a checkout's first checkpoint in the background, on one core until a command waits for it.
func (s *Store) Prepare(root *files.Root) {
	c := s.checkout(root.Dir())
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tree != nil || c.refusal() != nil || !c.tryTurn() {
		return
	}
	c.hurry = make(chan struct{})
	request := scanRequest{hidden: hiddenPaths(root), fresh: true, hurry: c.hurry}
	prepare := func() {
		defer c.releaseTurn()
		c.scan(request, func(scanResult, error) { c.save(nil) })
	}
	if !s.goBackground(prepare) {
		c.releaseTurn()
	}
}

// refusal returns why a scan is not worth starting. It needs c.mu.
func (c *checkout) refusal() error {
	s := c.store
	switch {
	case s.quota.Load() == 0:
		return errOff
	case s.now().Sub(c.tooManyAt) < tooManyPause:
		return manifest.ErrTooManyFiles
	}
	return s.allow(s.blobs.Size(), 0)
}

func (c *checkout) running(key stepKey) *watch {
	if i := slices.IndexFunc(c.Running, func(w *watch) bool { return w.key() == key }); i >= 0 {
		return c.Running[i]
	}
	return nil
}

// Begin takes the checkpoint before a command. If that fails, or takes over 3.5 s, the command is not watched and
// End says why. It does nothing for a command that has begun and not ended. It does not use root once it returns.
func (s *Store) Begin(ctx context.Context, root *files.Root, origin Origin) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, s.beginWait)
	defer cancel()
	c := s.checkout(root.Dir())
	w := &watch{Origin: origin, Hidden: hiddenPaths(root), Head: gitdir.Head(c.dir), seen: root.Seen}
	// start is called, with c.mu, by the scan and on giving up. The first call decides.
	decided := false
	start := func(result scanResult, err error) {
		if !decided && c.running(w.key()) == nil {
			w.Seq, w.Started, w.waited = c.next(), s.now(), time.Since(began)
			w.Number = c.number(w.key())
			w.rules, w.Rules = result.rules, result.rulesHash
			w.Unreadable, w.notStored = result.Unreadable, result.NotStored
			if err != nil {
				w.Unwatched = notWatched(err)
				c.shareRunning()
			}
			c.Running = append(c.Running, w)
		}
		decided = true
		c.save(nil)
	}

	c.mu.Lock()
	if c.hurry != nil {
		close(c.hurry)
		c.hurry = nil
	}
	err, isRunning := c.refusal(), c.running(w.key()) != nil
	c.mu.Unlock()
	if isRunning {
		return
	}
	if err == nil {
		err = c.scanWithin(ctx, scanRequest{hidden: w.Hidden, fresh: true}, start)
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		start(scanResult{}, err)
	}
}

// scanWithin waits for a scan until ctx ends. One that has started goes on, which makes the next one quick.
func (c *checkout) scanWithin(ctx context.Context, request scanRequest, finish func(scanResult, error)) error {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return errSlow
	}
	done := make(chan struct{})
	scan := func() {
		defer close(done)
		defer c.releaseTurn()
		c.scan(request, finish)
	}
	if !c.store.goBackground(scan) {
		c.releaseTurn()
		return context.Canceled
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return errSlow
	}
}

func (c *checkout) shareRunning() {
	for _, w := range c.Running {
		w.AllShared = true
	}
}

// Cancel forgets a command that did not start after all, so that it is no step.
func (s *Store) Cancel(dir, chat, id string) {
	c := s.checkout(dir)
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.running(stepKey{chat, id}); w != nil && w.ended == nil {
		c.Running = slices.DeleteFunc(c.Running, func(other *watch) bool { return other == w })
		c.findLastNumbers()
		c.save(nil)
	}
}

// Outcome is what a command did to its checkout.
type Outcome struct {
	// Files are in path order. They leave out what a patch under the same id did.
	Files []File
	// Unwatched says what was not covered and why, in sentences for the user. Files may still hold the rest.
	Unwatched string
}

// End takes the checkpoint after a command, which makes it a step. Together with Begin it waits less than 5 s.
// A checkpoint that takes longer is finished in the background. Calling End again gives the outcome again.
func (s *Store) End(ctx context.Context, dir, chat, id string) Outcome {
	c, key := s.checkout(dir), stepKey{chat, id}
	if ended, limit := c.startEnd(key); ended != nil {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	st, isRunning := c.steps[key], c.running(key) != nil
	c.mu.Unlock()
	if isRunning {
		return Outcome{Unwatched: stillScanning}
	} else if st == nil || !st.Ran {
		return Outcome{Unwatched: notWatched(errNoBegin)}
	}
	changes, err := s.changes(slices.DeleteFunc(slices.Clone(st.Parts), func(p part) bool { return p.Patch }))
	if err != nil {
		return Outcome{Unwatched: notWatched(err)}
	}
	return Outcome{Files: s.list(changes), Unwatched: st.Unwatched}
}

// startEnd starts the scan that ends a command, and returns what to wait for and how long, if there is anything.
func (c *checkout) startEnd(key stepKey) (ended <-chan struct{}, limit time.Duration) {
	s := c.store
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.running(key)
	switch {
	case w == nil:
		return nil, 0
	case w.ended != nil:
	case w.Unwatched != "":
		c.end(w, scanResult{}, nil)
		return nil, 0
	default:
		w.ended = make(chan struct{})
		scan := func() {
			defer close(w.ended)
			c.turn <- struct{}{}
			defer c.releaseTurn()
			c.scan(scanRequest{hidden: w.Hidden}, func(result scanResult, err error) {
				if s.ctx.Err() == nil { // or else the next runner ends it
					c.end(w, result, err)
				}
			})
		}
		if !s.goBackground(scan) {
			close(w.ended)
		}
	}
	return w.ended, s.maxWait - w.waited
}

// end turns a running command into a step. It needs c.mu.
func (c *checkout) end(w *watch, result scanResult, err error) {
	c.Running = slices.DeleteFunc(c.Running, func(other *watch) bool { return other == w })
	if err != nil {
		w.Unwatched = notWatched(err)
	}
	if w.Unwatched != "" {
		c.shareRunning()
	}
	for _, other := range c.Running {
		for i, own := range w.Parts {
			j := slices.IndexFunc(other.Parts, func(p part) bool { return p.Seq == own.Seq })
			if j >= 0 && other.Seq < w.Seq {
				other.Parts = slices.Delete(other.Parts, j, j+1)
			} else if j >= 0 {
				w.Parts[i].Shared, other.Parts[j].Shared = true, true
			}
		}
	}
	now := c.store.now()
	st := c.extend(step{Origin: w.Origin, Number: w.Number, Seq: w.Seq, Started: w.Started, Head: w.Head})
	for _, p := range w.Parts {
		p.Shared = p.Shared || w.AllShared || now.Sub(w.Started) > sharedAfter
		st.Parts = append(st.Parts, p)
	}
	st.Kind, st.Command, st.Label = api.CommandStep, w.Command, w.Label
	st.Encodings = st.Encodings.with(w.Encodings)
	st.Ran, st.Ended, st.Unwatched = true, now, w.Unwatched
	if w.Unwatched == "" {
		st.Unwatched = c.store.gaps(w, result)
	}
	c.save(st)
}

// RunningCommand names a command that has begun and not ended.
type RunningCommand struct {
	Dir string
	Origin
}

// Running lists the commands that still need their End, including those of an earlier runner.
func (s *Store) Running() []RunningCommand {
	var running []RunningCommand
	for _, c := range s.allCheckouts() {
		c.mu.Lock()
		for _, w := range c.Running {
			running = append(running, RunningCommand{c.dir, w.Origin})
		}
		c.mu.Unlock()
	}
	return running
}
