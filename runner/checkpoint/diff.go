package checkpoint

import (
	"fmt"
	"slices"

	"devspace/runner/api"
	"devspace/runner/checkpoint/blob"
)

// FileDiff is the net effect of a chat's steps on one path.
type FileDiff struct {
	File
	// Mixed means that someone else edited the same lines between two steps, so the diff may show their edit too.
	Mixed bool

	store *Store
	span  span
}

// Load returns both sides. If there is no copy of one, as of a file over 16 MiB, the error is ErrNoCopy.
// A folder counts as Absent.
func (d FileDiff) Load() (before, after Version, err error) {
	sides := [2]Version{}
	for i, v := range []version{d.span.before, d.span.after} {
		if v.Kind.HasContent() {
			if sides[i], err = d.store.load(v); err != nil {
				return Version{}, Version{}, fmt.Errorf("read a version of %q: %w", d.Path, err)
			}
		}
	}
	return sides[0], sides[1], nil
}

// ErrNoCopy means that some contents were never copied, have expired, or are damaged.
var ErrNoCopy = blob.ErrMissing

// Key is the same for two diffs that have the same contents on both sides.
func (d FileDiff) Key() [2]blob.Hash { return [2]blob.Hash{d.span.before.Hash, d.span.after.Hash} }

// Diff returns the net effect of a chat's steps, or of the one with the id only, in path order, followed by that of
// their shared changes.
// It reads contents only for files that someone else edited between two steps, so a caller can page through it.
func (s *Store) Diff(dir, chat, only string) ([]FileDiff, error) {
	steps, _ := s.checkout(dir).chatSteps(chat)
	steps, err := pick(api.Selection{Step: only}, steps, nil)
	if err != nil {
		return nil, err
	}
	changes, err := s.changes(partsOf(steps))
	if err != nil {
		return nil, err
	}
	var diffs []FileDiff
	for _, shared := range []bool{false, true} {
		for path, history := range byPath(without(changes, func(c change) bool { return c.Shared != shared })) {
			listed := without(history, isIgnored)
			// A patch to an ignored file is listed, but a command may have taken it back.
			if len(listed) == 0 || len(listed) < len(history) && len(s.fold(history)) == 0 {
				continue
			}
			spans := s.fold(listed)
			if len(spans) == 0 {
				continue
			}
			net, mixed := s.join(spans)
			if !net.before.Same(net.after.State) && (net.before.Kind.HasContent() || net.after.Kind.HasContent()) {
				file := File{path, changeName(net.before.Kind, net.after.Kind), s.restorable(spans), shared}
				diffs = append(diffs, FileDiff{file, mixed, s, net})
			}
		}
	}
	return diffs, nil
}

// PatchEdits returns by path what a step's patch wrote, without what its command then did.
func (s *Store) PatchEdits(dir, chat, id string) (map[string]Edit, error) {
	steps, _ := s.checkout(dir).chatSteps(chat)
	steps, err := pick(api.Selection{Step: id}, steps, nil)
	if err != nil {
		return nil, err
	}
	changes, err := s.changes(slices.DeleteFunc(partsOf(steps), func(p part) bool { return !p.Patch }))
	edits := map[string]Edit{}
	for _, c := range changes {
		d := FileDiff{File: File{Path: c.Path}, store: s, span: span{version{State: c.Before}, version{State: c.After}}}
		before, after, err := d.Load()
		if err != nil {
			return nil, err
		}
		edits[c.Path] = Edit{Path: c.Path, Before: before, After: after}
	}
	return edits, err
}

// join makes one span of several that others' edits lie between.
func (s *Store) join(spans []span) (net span, mixed bool) {
	net = spans[0]
	for _, next := range spans[1:] {
		// The later change may still apply to the chat's own version, without the edit in between.
		if after, clean := s.merge(next.before, net.after, next.after); clean {
			net.after = after
			continue
		}
		mixed = mixed || net.after.Known() && next.before.Known()
		net.before, _ = s.merge(net.after, net.before, next.before)
		net.after = next.after
	}
	return net, mixed
}
