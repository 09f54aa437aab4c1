package edit

import (
	"iter"

	"devspace/runner/api"
	"devspace/runner/textdiff"
)

// movedPaths returns the paths that files are moved away from.
func (p *Plan) movedPaths() map[string]bool {
	moved := map[string]bool{}
	for _, s := range p.Steps {
		moved[s.MovedFrom] = true
	}
	return moved
}

// fileSteps yields one step for each changed file, joining the two steps of a move.
func (p *Plan) fileSteps() iter.Seq[step] {
	return func(yield func(step) bool) {
		moved, before := p.movedPaths(), map[string]node{}
		// Removals come first, so a moved file's old state is known in time.
		for _, s := range p.Steps {
			if moved[s.Path] && s.Before.hasContent() {
				before[s.Path] = s.Before
				continue
			}
			if s.MovedFrom != "" {
				s.Before = before[s.MovedFrom]
			}
			if !s.onFolder() && !yield(s) {
				return
			}
		}
	}
}

func (p *Plan) changes() []api.FileChange {
	changes := []api.FileChange{}
	for s := range p.fileSteps() {
		change := api.FileChange{Path: s.Path, PreviousPath: s.MovedFrom, Change: api.Modified}
		switch {
		case s.MovedFrom != "":
			change.Change = api.Renamed
		case s.Before.Kind == absent:
			change.Change = api.Added
		case s.After.Kind == absent:
			change.Change = api.Deleted
		}
		if s.Before.Hash != s.After.Hash {
			c := textdiff.Compare(p.contents[s.Before.Hash], p.contents[s.After.Hash])
			change.Additions, change.Removals = c.Additions, c.Removals
		}
		changes = append(changes, change)
	}
	return changes
}
