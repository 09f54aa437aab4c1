package edit

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
)

var checkpointKinds = map[kind]checkpoint.FileKind{
	absent: checkpoint.Absent, file: checkpoint.Regular, link: checkpoint.Link, folder: checkpoint.Folder,
}

// Edits returns the net change to each path, as a step records it.
func (p *Plan) Edits() []checkpoint.Edit {
	var edits []checkpoint.Edit
	index := map[string]int{}
	for _, s := range p.Steps {
		i, known := index[s.Path]
		if !known {
			i, index[s.Path] = len(edits), len(edits)
			edits = append(edits, checkpoint.Edit{Path: s.Path, Before: p.version(s.Before)})
		}
		e := &edits[i]
		e.After = p.version(s.After)
		e.Unlisted = !e.Before.Kind.HasContent() && !e.After.Kind.HasContent()
	}
	return edits
}

func (p *Plan) version(n node) checkpoint.Version {
	if n.New && !n.ExactMode {
		n.Mode &^= 0o022 // the usual umask; the step takes the real mode from the disk if it can
	}
	return checkpoint.Version{Kind: checkpointKinds[n.Kind], Mode: n.Mode, Content: p.contents[n.Hash]}
}

// Restore plans the edits of an undo. It refuses if a path no longer holds what its edit expects.
func Restore(root *files.Root, edits []checkpoint.Edit) (*Plan, error) {
	pl := newPlanner(root)
	defer pl.tree.close()
	pl.maxBytes = math.MaxInt // the undo has a limit of its own
	var top unix.Stat_t
	if err := unix.Stat(root.Dir(), &top); err != nil {
		return nil, explain(".", err)
	}
	for _, wanted := range edits {
		e, err := pl.entryAt(wanted.Path)
		if err := cmp.Or(refuseGit(wanted.Path, wanted.Path), err); err != nil {
			return nil, err
		}
		if !pl.holds(e.before, wanted.Before) {
			return nil, explain(e.path, errChanged)
		}
		e.after, e.origin = restoredNode(e.before, wanted.After, &top), ""
		// The edit's own copy replaces the one just read, so that memory holds it once.
		pl.contents[e.before.Hash], pl.contents[e.after.Hash] = wanted.Before.Content, wanted.After.Content
		delete(pl.contents, "")
	}
	for _, wanted := range edits {
		if wanted.After.Kind == checkpoint.Folder {
			if err := pl.makeParents(wanted.Path); err != nil {
				return nil, asConflict(err)
			}
		}
	}
	plan, err := pl.plan()
	return plan, asConflict(err)
}

func (pl *planner) holds(n node, v checkpoint.Version) bool {
	kind, known := checkpointKinds[n.Kind]
	return known && kind == v.Kind && bytes.Equal(pl.contents[n.Hash], v.Content) &&
		(n.Kind != file || n.Mode == v.Mode && n.Hash != "")
}

// restoredNode returns what to put in place of now. top is the Project's folder.
func restoredNode(now node, v checkpoint.Version, top *unix.Stat_t) node {
	switch v.Kind {
	case checkpoint.Folder:
		// Its files could not be put back in a folder that its owner cannot write.
		return node{Kind: folder, Mode: v.Mode | 0o700, New: true, ExactMode: true}
	case checkpoint.Link:
		return node{Kind: link, Hash: files.Hash(v.Content), UID: int(top.Uid), GID: int(top.Gid)}
	case checkpoint.Regular:
		// A step does not know who owned the file, so these bits could hand a program another user's rights.
		mode := v.Mode &^ (unix.S_ISUID | unix.S_ISGID)
		if now.Kind != file {
			now = node{Kind: file, New: true, ExactMode: true}
		}
		now.Hash, now.Mode = files.Hash(v.Content), mode|v.Mode&now.Mode
		return now
	}
	return node{}
}

// asConflict rewords a planner's refusal, which in an undo means that something got in the way meanwhile.
func asConflict(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.InvalidPatch {
		if name, ok := refusal.Details["path"].(string); ok {
			return explain(name, errChanged)
		}
	}
	return err
}

// rawNames keeps the names that are not UTF-8, which JSON would change. Only an undo has such names.
func rawNames(steps []step) map[int][2][]byte {
	raw := map[int][2][]byte{}
	for i, s := range steps {
		if !utf8.ValidString(s.Path) {
			raw[i] = [2][]byte{[]byte(s.Path), []byte(s.TempDir)}
		}
	}
	return raw
}
