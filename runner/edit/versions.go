package edit

import (
	"cmp"
	"slices"

	"devspace/runner/api"
	"devspace/runner/patch"
	"devspace/runner/seen"
)

// maxListedPaths bounds the paths that one refusal lists.
const maxListedPaths = 50

// checkVersions refuses the patch unless every target is as its author saw it. For a path that ifMatch leaves out,
// that is the version which the execution last read or wrote.
func (pl *planner) checkVersions(paths []string, targets map[string]*target, ifMatch api.Expected) error {
	// The patch and ifMatch may spell the same path differently.
	byFile := map[string]string{}
	if slices.ContainsFunc(paths, func(given string) bool { _, ok := ifMatch.ByPath[given]; return !ok }) {
		for name, hash := range ifMatch.ByPath {
			if resolved, err := pl.tree.root.ResolveParent(name); err == nil {
				byFile[resolved] = hash
			}
		}
	}
	var unseen, conflicting []string
	var conflict *api.Error
	for _, given := range paths {
		t := targets[given]
		want, explicit := ifMatch.ByPath[given]
		if !explicit {
			want, explicit = byFile[t.self.path]
		}
		if ifMatch.Bare != nil {
			if want, explicit = *ifMatch.Bare, true; t.self != targets[paths[0]].self {
				return api.Errorf(api.IfMatchAmbiguous,
					"ifMatch is one bare version, but the patch touches %d paths.", len(paths))
			}
		}
		current := cmp.Or(t.followed, t.self)
		last, known := pl.tree.root.Seen.Get(current.path)
		if last.Hash == t.hash() {
			current.partlySeen, current.encoding = last.Partial, last.Encoding
		}
		var err *api.Error
		switch {
		case explicit:
			current.inIfMatch = true
			if t.denied != nil && want != "" {
				return t.denied
			}
			err = t.checkGivenVersion(want)
		case known && last.Hash != t.hash():
			err = pl.changedSinceSeen(t, current)
		case !known && t.hash() != "":
			unseen = append(unseen, t.name)
		}
		if err != nil {
			conflict, conflicting = cmp.Or(conflict, err), append(conflicting, t.name)
		}
	}
	switch {
	case len(unseen) > 0:
		return mustRead(unseen, "%s exists, but this chat has not read it (or the runner has restarted since).")
	case len(conflicting) > 1:
		return conflict.With("paths", conflicting[:min(len(conflicting), maxListedPaths)])
	case conflict != nil:
		return conflict
	}
	return nil
}

// hash is the version that a read of the path gives, or "" if there is none.
func (t *target) hash() string {
	if t.followed != nil && t.followed.before.Kind == file {
		return t.followed.before.Hash
	}
	return ""
}

func (t *target) conflict(why string) *api.Error {
	return api.Errorf(api.VersionConflict, "%s %s.", patch.Quote(t.name), why).With("path", t.name)
}

func (t *target) checkGivenVersion(want string) *api.Error {
	switch {
	case t.hash() == want:
		return nil
	case want == "":
		return t.conflict("already exists, but ifMatch is null for it").
			Advise("To change or replace it, read it and leave out ifMatch; otherwise use another path.")
	case t.followed.before.Kind == folder || t.followed.before.Kind == special:
		return refuse(t.name, "is not a regular file")
	case t.hash() == "":
		return t.conflict("does not exist, but ifMatch gives a version for it").
			Advise("Check the path, or give null for a new file.")
	}
	return t.conflict("has changed since the version in ifMatch")
}

func (pl *planner) changedSinceSeen(t *target, current *entry) *api.Error {
	if t.hash() != "" {
		return t.conflict("has changed since this chat last saw it")
	}
	// This answer tells the chat all that a read would.
	pl.tree.root.Seen.Forget(current.path)
	return t.conflict("was deleted or moved since this chat last saw it").
		Advise(`Leave it out of the patch, or call again with "*** Add File:" if it should exist.`)
}

func mustRead(names []string, format string) *api.Error {
	return api.Errorf(api.IfMatchRequired, format, patch.Quote(names[0])).
		With("paths", names[:min(len(names), maxListedPaths)])
}

// checkNothingUnreadIsLost refuses to delete or replace a file of which the chat has seen only a search's lines.
// It runs after the sections, so that it also catches a file that is moved and then deleted.
func (pl *planner) checkNothingUnreadIsLost() error {
	survives := map[string]bool{}
	for _, e := range pl.order {
		survives[e.origin] = true
	}
	var lost []string
	for _, e := range pl.order {
		if e.partlySeen && !e.inIfMatch && !survives[e.path] {
			lost = append(lost, e.path)
		}
	}
	if len(lost) > 0 {
		return mustRead(lost, "The patch deletes or replaces %s, of which this chat has seen only the lines of a search "+
			"or a later page.").Advise("Read each of these paths from its first line, then repeat the same call.")
	}
	return nil
}

// Remember records the committed patch as seen by its execution. A file that was seen only in part stays so.
func (p *Prepared) Remember() {
	files := p.planner.tree.root.Seen
	for _, e := range p.planner.order {
		origin := p.planner.entries[e.origin]
		switch {
		case e.after.Kind != file:
			files.Forget(e.path)
		case p.unread:
			files.Rewrote(e.path, e.before.Hash, e.after.Hash)
		case e.written:
			partial := origin != nil && origin.partlySeen
			files.Set(e.path, seen.Version{Hash: e.after.Hash, Partial: partial, Encoding: e.encoding})
		}
	}
}
