package checkpoint

import (
	"slices"

	"devspace/runner/checkpoint/merge"
)

// span is the net effect on one path of some consecutive changes.
type span struct{ before, after version }

// fold joins a path's changes into as few spans as it can, and drops those that come to nothing. What someone else
// did between two changes is merged into the span's before, so that it is on both sides. Only where it overlaps
// the earlier change does a new span start.
func (s *Store) fold(history []change) []span {
	var spans []span
	for _, c := range history {
		next := span{version{State: c.Before}, version{State: c.After}}
		for len(spans) > 0 && !next.before.Same(next.after.State) {
			last := spans[len(spans)-1]
			before, clean := s.merge(last.after, next.before, last.before)
			if !clean {
				break
			}
			next.before, spans = before, spans[:len(spans)-1]
		}
		if !next.before.Same(next.after.State) {
			spans = append(spans, next)
		}
	}
	return spans
}

// restorable reports whether there is a copy to go back to, and a way to tell that nobody has edited the path since.
func (s *Store) restorable(spans []span) bool {
	return !slices.ContainsFunc(spans, func(sp span) bool { return !s.available(sp.before) || !sp.after.Known() })
}

// merge applies to ours the change from base to theirs. Where they conflict, it keeps ours and clean is false.
func (s *Store) merge(base, ours, theirs version) (merged version, clean bool) {
	switch {
	case ours.Same(base.State):
		return theirs, true
	case ours.Same(theirs.State), base.Same(theirs.State):
		return ours, true
	case !base.Known() || !ours.Known() || !theirs.Known():
		return ours, false
	case base.Kind != Regular || ours.Kind != Regular:
		return ours, false
	case theirs.Kind != Regular:
		// A new mode is no reason to keep a file.
		if ours.Hash == base.Hash {
			return theirs, true
		}
		return ours, false
	}
	switch merged, clean = ours, true; {
	case ours.Hash == base.Hash:
		merged = theirs
	case theirs.Hash != base.Hash && theirs.Hash != ours.Hash:
		var contents [3][]byte
		for i, v := range []version{base, ours, theirs} {
			loaded, err := s.load(v)
			if err != nil {
				return ours, false
			}
			contents[i] = loaded.Content
		}
		var content []byte
		content, clean = merge.Lines(contents[0], contents[1], contents[2])
		merged = inMemory(ours.State, content)
	}
	changedBits := base.Mode ^ theirs.Mode
	merged.Mode = ours.Mode&^changedBits | theirs.Mode&changedBits
	return merged, clean
}
