// Package manifest records what a checkout holds, and finds what has changed by reading as little as it can.
//
// A Tree is immutable. Each folder's listing is a blob that names the blobs of its files and subfolders, so
// storing a Tree writes only the folders that changed.
package manifest

import (
	"slices"
	"strings"

	"devspace/runner/checkpoint/blob"
)

// MaxFileBytes is the size of the largest file that is copied.
const MaxFileBytes = 16 << 20

// Kind says what is at a path. The values are stored.
type Kind uint8

// The kinds. Pipes, sockets and devices count as Absent.
const (
	Absent Kind = iota
	File
	Link
	Folder
	// Unknown is something that was not looked at.
	Unknown
)

// HasContent reports whether the kind has bytes. A link's bytes are its target.
func (k Kind) HasContent() bool { return k == File || k == Link }

// State is what a path holds.
type State struct {
	Kind Kind `json:"kind"`
	// Mode is the permission bits of a file or folder.
	Mode uint32 `json:"mode,omitempty"`
	// Hash is zero for a file that is too large, is unreadable, or kept changing while it was read.
	Hash blob.Hash `json:"hash,omitzero"`
}

// Known reports whether the state says all about the path.
func (s State) Known() bool { return s.Kind != Unknown && !(s.Kind.HasContent() && s.Hash.IsZero()) }

// Same reports whether two states are known to be equal. The modes of folders are not compared.
func (s State) Same(other State) bool {
	return s.Known() && s == other || s.Kind == Folder && other.Kind == Folder
}

// Change is a path's move from one state to another.
type Change struct {
	Path          string
	Before, After State
	// Unlisted changes can be undone, but are in no list or diff.
	Unlisted bool
	// Shared changes may be someone else's.
	Shared bool
}

// stamp is the part of a stat result that changes when the contents do.
type stamp struct {
	size, mtime, ctime int64
	inode              uint64
}

type entry struct {
	name string
	// State's Hash is that of the listing, for a folder.
	State
	stamp stamp
	// settled means that the stamp was old enough for any later write to change it.
	settled bool
	// stored means that the contents are in the blob store.
	stored bool
	// listing is nil for a folder that was not entered.
	listing *listing
}

// listing has every name in a folder, sorted.
type listing struct{ entries []entry }

func (l *listing) all() []entry {
	if l == nil {
		return nil
	}
	return l.entries
}

func (l *listing) find(name string) *entry {
	i, found := slices.BinarySearchFunc(l.all(), name, func(e entry, name string) int {
		return strings.Compare(e.name, name)
	})
	if !found {
		return nil
	}
	return &l.entries[i]
}

func (e *entry) state() State {
	if e.Kind == Folder {
		return State{Kind: Folder, Mode: e.Mode}
	}
	return e.State
}

func (e *entry) notEntered() bool { return e.Kind == Folder && e.listing == nil }

// Tree is a checkout at one moment.
type Tree struct{ root entry }

// Hash is the name that Load finds the tree under.
func (t *Tree) Hash() blob.Hash { return t.root.Hash }

// Lookup returns the state of a path.
func (t *Tree) Lookup(path string) State {
	e := &t.root
	for name := range strings.SplitSeq(path, "/") {
		if e.Kind == Unknown || e.notEntered() {
			return State{Kind: Unknown}
		}
		if e = e.listing.find(name); e == nil {
			return State{}
		}
	}
	return e.state()
}

// Compare returns the changes from one tree to another, leaving out what either did not look at.
// A .git or a folder that was not entered, and is now gone or replaced, is a change from Unknown.
func Compare(before, after *Tree) []Change {
	return compare(nil, "", before.root.listing, after.root.listing)
}

func compare(changes []Change, dir string, before, after *listing) []Change {
	if before == after {
		return changes
	}
	var absent entry
	for left, right := before.all(), after.all(); len(left)+len(right) > 0; {
		a, b, name := &absent, &absent, ""
		takeLeft := len(right) == 0 || len(left) > 0 && left[0].name <= right[0].name
		if len(left) == 0 || len(right) > 0 && right[0].name <= left[0].name {
			b, name, right = &right[0], right[0].name, right[1:]
		}
		if takeLeft {
			a, name, left = &left[0], left[0].name, left[1:]
		}
		replaced := a.stamp.inode != 0 && a.stamp.inode != b.stamp.inode
		if a.Kind == Unknown || b.Kind == Unknown {
			if name == ".git" && replaced {
				changes = append(changes, Change{Path: join(dir, name), Before: State{Kind: Unknown}})
			}
			continue
		}
		if differ(a, b) || a.notEntered() && replaced {
			change := Change{Path: join(dir, name), Before: a.state(), After: b.state()}
			if a.notEntered() {
				change.Before = State{Kind: Unknown}
			}
			changes = append(changes, change)
		}
		if a.listing != b.listing && !a.notEntered() && !b.notEntered() {
			changes = compare(changes, join(dir, name), a.listing, b.listing)
		}
	}
	return changes
}

func differ(a, b *entry) bool {
	if a.Kind == b.Kind && !(a.Known() && b.Known()) {
		return a.stamp != b.stamp || a.Mode != b.Mode
	}
	return !a.Same(b.State)
}

// join makes a path in the checkout, whose own path is "".
func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

func parent(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 0)] }
