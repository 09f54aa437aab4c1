package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/manifest"
)

var (
	// ErrNoStep means that the chat has no such step on the checkout, or that it has expired.
	ErrNoStep = errors.New("there is no such step, or it has expired")
	// ErrRunning means that the step's command has not ended.
	ErrRunning = errors.New("the step's command is still running")
)

// Origin says who made a step, and how.
type Origin struct {
	// Chat is empty for a patch of the first release, which knew no chats.
	Chat string       `json:"chat"`
	ID   string       `json:"id"`
	Kind api.StepKind `json:"kind"`
	// Attempt names the transaction of a patch or an undo.
	Attempt string `json:"attempt,omitempty"`
	// These are as in api.Step.
	Command api.CommandID `json:"command,omitzero"`
	Label   string        `json:"label,omitempty"`
	Undid   api.Selection `json:"undid,omitzero"`
	ByOwner bool          `json:"byOwner,omitempty"`
	// Encodings are those of the changed files. Diffs need them after the execution and its memory of reads are gone.
	Encodings Encodings `json:"encodings,omitempty"`
}

type stepKey struct{ Chat, ID string }

func (o Origin) key() stepKey { return stepKey{o.Chat, o.ID} }

// step is never changed once it is in a checkout's map. A longer copy may replace it.
type step struct {
	Origin
	Number  int       `json:"number"`
	Seq     uint64    `json:"seq"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Head is gitdir.Head from before the step.
	Head      string `json:"head,omitempty"`
	Parts     []part `json:"parts,omitempty"`
	Unwatched string `json:"unwatched,omitempty"`
	// Ran is set once a command of the step has ended.
	Ran bool `json:"ran,omitempty"`
	// EarlierExpired is set when a step of the same chat has expired.
	EarlierExpired bool `json:"earlierExpired,omitempty"`
}

// part is the changes that were found, or written, at one moment. Other steps' parts can lie between a step's.
type part struct {
	Seq     uint64    `json:"seq"`
	Changes blob.Hash `json:"changes"`
	Shared  bool      `json:"shared,omitempty"`
	// Patch is set for a part from Record.
	Patch bool `json:"patch,omitempty"`
}

// extend returns a copy of a step that can be added to, or else fresh. It needs c.mu.
func (c *checkout) extend(fresh step) *step {
	if old := c.steps[fresh.key()]; old != nil {
		fresh = *old
		fresh.Parts = slices.Clone(old.Parts)
	}
	return &fresh
}

// number returns the number of a step, which is the chat's next if the step is new. It needs c.mu.
func (c *checkout) number(key stepKey) int {
	if old := c.steps[key]; old != nil {
		return old.Number
	}
	c.lastNumbers[key.Chat]++
	return c.lastNumbers[key.Chat]
}

// findLastNumbers fills lastNumbers from the steps and commands that there are. It needs c.mu.
func (c *checkout) findLastNumbers() {
	c.lastNumbers = map[string]int{}
	for _, st := range c.steps {
		c.lastNumbers[st.Chat] = max(c.lastNumbers[st.Chat], st.Number)
	}
	for _, w := range c.Running {
		c.lastNumbers[w.Chat] = max(c.lastNumbers[w.Chat], w.Number)
	}
}

// chatSteps returns a chat's steps in the order in which they started, and the ids of its running commands.
func (c *checkout) chatSteps(chat string) (steps []*step, running []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, st := range c.steps {
		if key.Chat == chat {
			steps = append(steps, st)
		}
	}
	for _, w := range c.Running {
		if w.Chat == chat {
			running = append(running, w.ID)
		}
	}
	slices.SortFunc(steps, func(a, b *step) int { return cmp.Compare(a.Seq, b.Seq) })
	return steps, running
}

// File is a file or link that was changed.
type File struct {
	Path string
	// Change is api.Added, api.Modified or api.Deleted.
	Change     string
	Restorable bool
	// Shared means that the change may be the user's or another command's.
	Shared bool
}

// Files lists what one step changed, in path order.
func (s *Store) Files(dir, chat, id string) ([]File, error) {
	c := s.checkout(dir)
	c.mu.Lock()
	st := c.steps[stepKey{chat, id}]
	c.mu.Unlock()
	if st == nil {
		return nil, ErrNoStep
	}
	changes, err := s.changes(st.Parts)
	return s.list(changes), err
}

type change struct {
	manifest.Change
	seq uint64
}

// changes returns the changes of some parts by path, and for each path oldest first.
func (s *Store) changes(parts []part) ([]change, error) {
	var changes []change
	for _, p := range parts {
		loaded, err := manifest.LoadChanges(s.blobs, p.Changes)
		if err != nil {
			return nil, fmt.Errorf("read a step's changes: %w", err)
		}
		for _, c := range loaded {
			c.Shared = c.Shared || p.Shared
			changes = append(changes, change{c, p.Seq})
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.seq, b.seq))
	})
	return changes, nil
}

func partsOf(steps []*step) (parts []part) {
	for _, st := range steps {
		parts = append(parts, st.Parts...)
	}
	return parts
}

// byPath yields each path of sorted changes with its history.
func byPath(changes []change) iter.Seq2[string, []change] {
	return func(yield func(string, []change) bool) {
		for len(changes) > 0 {
			n := 1
			for n < len(changes) && changes[n].Path == changes[0].Path {
				n++
			}
			if !yield(changes[0].Path, changes[:n:n]) {
				return
			}
			changes = changes[n:]
		}
	}
}

func without(changes []change, drop func(change) bool) []change {
	return slices.DeleteFunc(slices.Clone(changes), drop)
}

func isShared(c change) bool   { return c.Shared }
func isUnlisted(c change) bool { return c.Unlisted }

// isOfFolder reports whether a change only makes or removes a folder.
func isOfFolder(c change) bool {
	return !c.Before.Kind.HasContent() && !c.After.Kind.HasContent() && c.Before.Known()
}

// isIgnored picks out what no list or diff may show. A folder's change is not shown either, but it has to stay in
// a path's history, which would otherwise seem to have someone else's edit in it.
func isIgnored(c change) bool { return c.Unlisted && !isOfFolder(c) }

func (s *Store) list(changes []change) []File {
	var listed []File
	for path, history := range byPath(without(changes, isIgnored)) {
		spans := s.fold(history)
		if len(spans) == 0 {
			continue
		}
		before, after := spans[0].before, spans[len(spans)-1].after
		if before.Kind.HasContent() || after.Kind.HasContent() {
			shared := slices.ContainsFunc(history, isShared)
			listed = append(listed, File{path, changeName(before.Kind, after.Kind), s.restorable(spans), shared})
		}
	}
	return listed
}

func changeName(before, after FileKind) string {
	switch {
	case !before.HasContent():
		return api.Added
	case !after.HasContent():
		return api.Deleted
	}
	return api.Modified
}
