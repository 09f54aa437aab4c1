package edit

import (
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

// changes lists each changed file, joining the two steps of a move.
func (p *Plan) changes() []api.FileChange {
	changes, moved, before := []api.FileChange{}, p.movedPaths(), map[string]node{}
	for _, s := range p.Steps {
		// Removals come first, so a moved file's old state is known in time.
		if s.Before.hasContent() {
			before[s.Path] = s.Before
		}
		if s.onFolder() || moved[s.Path] && s.Before.hasContent() {
			continue
		}
		change := api.FileChange{Path: s.Path, PreviousPath: s.MovedFrom, Change: api.Modified}
		switch {
		case s.MovedFrom != "":
			change.Change, s.Before = api.Renamed, before[s.MovedFrom]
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
