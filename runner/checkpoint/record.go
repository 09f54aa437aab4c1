package checkpoint

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"devspace/runner/checkpoint/blob"
	"devspace/runner/checkpoint/gitdir"
	"devspace/runner/checkpoint/manifest"
	"devspace/runner/files"
)

// FileKind says what is at a path.
type FileKind = manifest.Kind

// The kinds of a Version.
const (
	Absent  = manifest.Absent
	Regular = manifest.File
	Link    = manifest.Link
	Folder  = manifest.Folder
)

// Version is what a path holds. The zero Version is nothing.
type Version struct {
	Kind FileKind
	// Mode is the permission bits of a file or folder.
	Mode uint32
	// Content is a file's bytes, or a link's target.
	Content []byte
}

// Edit changes one path, which is clean, link-free and relative to the checkout. A move is two edits.
type Edit struct {
	Path          string
	Before, After Version
	// PlanUndo sets these, so that an undo is listed in the same way as what it takes back.
	Unlisted, Shared bool
}

// Change returns api.Added, api.Modified or api.Deleted, or "" for an edit of a folder alone.
func (e Edit) Change() string {
	if !e.Before.Kind.HasContent() && !e.After.Kind.HasContent() {
		return ""
	}
	return changeName(e.Before.Kind, e.After.Kind)
}

// Record makes a patch or an undo a step. It copies the contents, calls write to change the files, and adds the
// step if write returns nil. Commands that are running meanwhile are not blamed for the edits. The mode of a path
// that an edit creates is read from the disk afterwards.
//
// A patch can always be undone, so the copies are made even when the store is at its quota. If they fail, write is
// not called.
func (s *Store) Record(root *files.Root, origin Origin, edits []Edit, write func() error) error {
	return s.record(root.Dir(), origin, edits, s.now(), write)
}

// RecordPast adds the step of a transaction that was committed at a given time, unless it is there already.
// It is for a crash in the middle of Record, and for the patches of the first release.
func (s *Store) RecordPast(dir string, origin Origin, edits []Edit, at time.Time) error {
	return s.record(dir, origin, edits, at, nil)
}

func (s *Store) record(dir string, origin Origin, edits []Edit, started time.Time, write func() error) error {
	defer s.blobs.Pin()()
	changes, err := s.copyEdits(edits)
	if err != nil {
		return fmt.Errorf("keep a copy for undo: %w", err)
	}
	c, key, head, ended := s.checkout(dir), origin.key(), gitdir.Head(dir), started
	c.startWriting(changes, write != nil)
	if write != nil {
		err = write()
		ended = s.now()
	}
	for i, change := range changes {
		if err == nil && change.After.Kind != change.Before.Kind && change.After.Kind != Absent {
			if now := manifest.Lstat(filepath.Join(dir, change.Path)); now.Kind == change.After.Kind {
				changes[i].After.Mode = now.Mode
			}
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		if c.writing[change.Path]--; c.writing[change.Path] == 0 {
			delete(c.writing, change.Path)
		}
	}
	old := c.steps[key]
	recorded := old != nil && slices.ContainsFunc(old.Parts, func(p part) bool { return p.Patch })
	if err != nil || write == nil && recorded {
		return err
	}
	seq := c.next()
	st := c.extend(step{Origin: origin, Number: c.number(key), Seq: seq, Started: started, Head: head})
	st.Ended = ended
	if hash, err := s.blobs.Put(manifest.EncodeChanges(changes), nil); err != nil {
		st.Unwatched = "These changes cannot be undone, because " + cause(err) + "."
	} else {
		st.Parts = append(st.Parts, part{Seq: seq, Changes: hash, Patch: true})
	}
	if len(c.watched()) > 0 || c.scanning {
		for _, change := range changes {
			c.setWritten(change.Path, change.After, seq)
		}
	}
	c.save(st)
	return nil
}

func (s *Store) copyEdits(edits []Edit) ([]manifest.Change, error) {
	changes := make([]manifest.Change, len(edits))
	for i, e := range edits {
		before, err := s.copyVersion(e.Before)
		if err != nil {
			return nil, err
		}
		after, err := s.copyVersion(e.After)
		if err != nil {
			return nil, err
		}
		changes[i] = manifest.Change{Path: e.Path, Before: before, After: after, Unlisted: e.Unlisted, Shared: e.Shared}
	}
	return changes, nil
}

func (s *Store) copyVersion(v Version) (state manifest.State, err error) {
	state.Kind = v.Kind
	if v.Kind == Regular || v.Kind == Folder {
		state.Mode = v.Mode & 0o7777
	}
	if v.Kind.HasContent() {
		state.Hash, err = s.blobs.Put(v.Content, nil)
	}
	return state, err
}

// startWriting keeps scans from judging the paths of a patch. If the patch is yet to be written, what has changed
// in them since the last scan goes to the running commands now.
func (c *checkout) startWriting(changes []manifest.Change, toBeWritten bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		c.writing[change.Path]++
	}
	if len(c.watched()) == 0 || !toBeWritten {
		return
	}
	if c.load(); c.tree == nil {
		return
	}
	var earlier []manifest.Change
	for _, change := range changes {
		known := c.tree.Lookup(change.Path)
		if w, ok := c.Written[change.Path]; ok {
			known = w.State
		}
		if known.Kind != manifest.Unknown && !known.Same(change.Before) {
			earlier = append(earlier, manifest.Change{Path: change.Path, Before: known, After: change.Before})
			c.setWritten(change.Path, change.Before, c.next())
		}
	}
	c.attribute(earlier)
}

func (c *checkout) setWritten(path string, state manifest.State, seq uint64) {
	if c.Written == nil {
		c.Written = map[string]written{}
	}
	c.Written[path] = written{state, seq}
}

// version is a state whose contents are in the blob store, or in memory if they came from a merge or from the disk.
type version struct {
	manifest.State
	content  []byte
	inMemory bool
}

func inMemory(state manifest.State, content []byte) version {
	state.Hash = blob.Sum(content)
	return version{state, content, true}
}

// available reports whether load can return the version.
func (s *Store) available(v version) bool {
	return v.Known() && (!v.Kind.HasContent() || v.inMemory || s.blobs.Has(v.Hash))
}

func (s *Store) load(v version) (Version, error) {
	loaded := Version{v.Kind, v.Mode, v.content}
	var err error
	if v.Kind.HasContent() && !v.inMemory {
		loaded.Content, err = s.blobs.Get(v.Hash)
	}
	return loaded, err
}
