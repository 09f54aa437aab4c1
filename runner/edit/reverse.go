package edit

import (
	"errors"
	"slices"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/patch"
)

// Reverse plans the undoing of a committed Plan. It refuses, naming the file, if one has changed since.
func (p *Plan) Reverse(root *files.Root) (*Plan, error) {
	pl := newPlanner(root)
	defer pl.tree.close()
	for _, s := range slices.Backward(p.Steps) {
		e, err := pl.entryAt(s.Path)
		if err != nil {
			return nil, err
		}
		switch {
		case s.onFolder():
			if s.Before.Kind == folder && e.after.Kind == absent {
				e.after = s.Before
			}
			continue
		case s.After.Kind == absent && e.after.Kind == folder && p.makesFolder(s.Path):
		case !e.after.sameContent(s.After):
			return nil, changedSince(s.Path)
		}
		now := e.after
		if e.after = s.Before; now.Kind == file && s.Before.Kind == file && s.Before.Mode == s.After.Mode {
			// The patch left the mode alone, so a later change to it stays.
			e.after, e.after.Hash = now, s.Before.Hash
		}
		pl.contents[s.Before.Hash] = p.contents[s.Before.Hash]
	}
	// A folder that the patch made goes too, unless something else is in it by now.
	for _, s := range slices.Backward(p.Steps) {
		if e := pl.entries[s.Path]; s.After.Kind == folder && e.after.Kind == folder {
			if left, err := pl.remaining(s.Path); err != nil {
				return nil, err
			} else if len(left) == 0 {
				e.after = node{}
			}
		}
	}
	reversed, err := pl.plan()
	if inTheWay, ok := errors.AsType[*api.Error](err); ok && inTheWay.Code == api.InvalidPatch {
		if name, ok := inTheWay.Details["path"].(string); ok {
			return nil, changedSince(name)
		}
	}
	return reversed, err
}

func (p *Plan) makesFolder(name string) bool {
	return slices.ContainsFunc(p.Steps, func(s step) bool { return s.Path == name && s.After.Kind == folder })
}

func changedSince(name string) error {
	return api.Errorf(api.VersionConflict, "%s has changed since this patch, so nothing was undone.", patch.Quote(name)).
		Advise("Undo the later changes to it first.").With("path", name)
}
