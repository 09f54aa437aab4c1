package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"devspace/runner/checkpoint/blob"
)

// clockLag is how far the time that a new file gets can be behind the clock.
const clockLag = 20 * time.Millisecond

// lastCopies returns the contents of new files that may be all that is left of something with no copy, as after
// "mv .git .git.bak" or "gzip huge.log". An undo cannot bring the original back, so it must not remove them.
func (s *Store) lastCopies(dir string, steps []*step, changes []change) map[blob.Hash]bool {
	byPart := map[uint64][]change{}
	for _, c := range changes {
		byPart[c.seq] = append(byPart[c.seq], c)
	}
	last := map[blob.Hash]bool{}
	for _, st := range steps {
		var own []change
		for _, p := range st.Parts {
			if !p.Patch {
				own = append(own, byPart[p.Seq]...)
			}
		}
		var lostSomething, deletedFile bool
		comesBack := map[blob.Hash]bool{}
		for _, c := range own {
			if s.available(version{State: c.Before}) {
				comesBack[c.Before.Hash] = true
			} else {
				lostSomething = true
				deletedFile = deletedFile || !c.Unlisted && c.After.Kind == Absent
			}
		}
		if !lostSomething {
			continue
		}
		// Builds replace ignored folders all the time, so there only the files that look moved are kept.
		for _, c := range own {
			if isNewFile(c) && !comesBack[c.After.Hash] && (deletedFile || !writtenSince(dir, c.Path, st.Started)) {
				last[c.After.Hash] = true
			}
		}
	}
	return last
}

func isNewFile(c change) bool {
	return c.Before.Kind == Absent && c.After.Kind.HasContent() && c.After.Known()
}

func writtenSince(dir, name string, since time.Time) bool {
	info, err := os.Lstat(filepath.Join(dir, name))
	return err == nil && info.ModTime().After(since.Add(-clockLag))
}

// isLastCopy reports whether a path was made with contents that lastCopies returned.
func (p *planner) isLastCopy(history []change) bool {
	return slices.ContainsFunc(history, func(c change) bool { return isNewFile(c) && p.lastCopies[c.After.Hash] })
}
