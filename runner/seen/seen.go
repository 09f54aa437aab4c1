// Package seen remembers which version of each file an execution last read or wrote, so that a patch can leave out
// ifMatch. Forgetting is always safe: the patch is then refused until the file is read again.
package seen

import (
	"crypto/sha256"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Capacity is how many files a runner remembers, for all executions together. The least recently used go first.
const Capacity = 50_000

// Version is what an execution knows of one file.
type Version struct {
	Hash string
	// Partial is set if only a search or a later page showed this version.
	// That is enough for hunks, but not to delete or replace it.
	Partial bool
	// Encoding is the label that the read gave, if any. A patch that gives none uses it.
	Encoding string
}

// key is a digest, so that an entry's size does not depend on its path.
type key [sha256.Size]byte

// Memory is safe for concurrent use.
type Memory struct{ versions *lru.Cache[key, Version] }

// NewMemory returns a Memory that holds up to capacity files.
func NewMemory(capacity int) Memory {
	versions, _ := lru.New[key, Version](max(capacity, 1)) // fails only for a size below 1
	return Memory{versions}
}

// Of returns one execution's part of the memory.
func (m Memory) Of(execution string) Files { return Files{m.versions, execution} }

// Files is what one execution has seen. Paths are relative to its Project, with links resolved.
// The zero value remembers nothing.
type Files struct {
	versions  *lru.Cache[key, Version]
	execution string
}

func (f Files) key(path string) key { return sha256.Sum256([]byte(f.execution + "/" + path)) }

// Get returns the version last seen at path.
func (f Files) Get(path string) (Version, bool) {
	if f.versions == nil {
		return Version{}, false
	}
	return f.versions.Get(f.key(path))
}

// Set records a read or a write.
func (f Files) Set(path string, version Version) {
	if f.versions != nil {
		f.versions.Add(f.key(path), version)
	}
}

// Forget records that nothing is at path.
func (f Files) Forget(path string) {
	if f.versions != nil {
		f.versions.Remove(f.key(path))
	}
}

// SawLines records that a search showed some lines of a file. A full read of the same version still counts.
func (f Files) SawLines(path, hash string) {
	if known, _ := f.Get(path); known.Hash != hash {
		f.Set(path, Version{Hash: hash, Partial: true})
	}
}

// Rewrote records a write that needed no version. It counts only if the execution had seen the old contents.
func (f Files) Rewrote(path, oldHash, newHash string) {
	if known, ok := f.Get(path); ok && known.Hash == oldHash {
		known.Hash = newHash
		f.Set(path, known)
	}
}
