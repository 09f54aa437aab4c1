package ignore

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// repository knows which files Git tracks under one top level.
type repository struct {
	// base is the length of the top level's path, with its slash.
	base int
	// paths reads the index on its first call, so a search that meets nothing ignored never does.
	paths func() ([]string, error)
}

// Tracks reports whether Git tracks entry, or any file under it. It fails if the index cannot be read.
func (r *Rules) Tracks(entry string) (bool, error) {
	if r == nil || r.repository == nil {
		return false, nil
	}
	paths, err := r.repository.paths()
	holds := func(name string) bool {
		if _, found := slices.BinarySearch(paths, name); found {
			return true
		}
		next, _ := slices.BinarySearch(paths, name+"/")
		return next < len(paths) && strings.HasPrefix(paths[next], name+"/")
	}
	name := entry[r.repository.base:]
	// On macOS, Git composes the accents of a name that the disk holds decomposed.
	return holds(name) || !norm.NFC.IsNormalString(name) && holds(norm.NFC.String(name)), err
}

// InsideIgnored returns the rules for what is under an ignored folder: all of it is ignored, whatever
// its own ignore files say.
func (r *Rules) InsideIgnored() *Rules { return &Rules{repository: r.repository, all: true} }
