// Package edit changes the files of one Project atomically.
//
// A Plan says what each path holds before and after, and making one changes nothing. Once it is stored, a Transaction
// runs it. The Plan alone is enough to roll back, from any point and any number of times. Nothing is written outside
// the root or under .git. To avoid overwriting someone else's edit, each file is atomically exchanged with its
// replacement, and the old file is then checked.
package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"devspace/runner/checkpoint"
	"devspace/runner/files"
)

// The limits of one patch.
const (
	// MaxFileBytes is also the size past which a read gives no version.
	MaxFileBytes = 16 << 20
	// MaxTotalBytes bounds the old and new contents together.
	MaxTotalBytes = 128 << 20
	// MaxFiles bounds the file sections, and also the folders made or removed.
	MaxFiles = 5000
)

const planFormat = 1

type kind string

const (
	absent  kind = ""
	file    kind = "file"
	link    kind = "link"
	folder  kind = "folder"
	special kind = "special"
)

// node is what a path holds. A link's content is its target.
type node struct {
	Kind kind   `json:"kind,omitempty"`
	Hash string `json:"hash,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
	UID  int    `json:"uid,omitempty"`
	GID  int    `json:"gid,omitempty"`
	// Attrs are the extended attributes, access control lists among them.
	Attrs map[string][]byte `json:"attrs,omitempty"`
	// New is set for a file or folder that did not exist. The umask applies to its Mode, and it has no owner to keep.
	New bool `json:"new,omitempty"`
	// ExactMode keeps the umask from applying.
	ExactMode bool `json:"exactMode,omitempty"`
}

func (n node) hasContent() bool { return n.Kind == file || n.Kind == link }

func (n node) sameContent(other node) bool { return n.Kind == other.Kind && n.Hash == other.Hash }

// step changes one path by one rename, mkdir or rmdir.
type step struct {
	Path string `json:"path"`
	// TempDir holds the step's temporary files. It is the nearest folder above Path that the plan leaves in place.
	TempDir string `json:"home"`
	Before  node   `json:"before,omitzero"`
	After   node   `json:"after,omitzero"`
	// MovedFrom is the path that a moved file had.
	MovedFrom string `json:"movedFrom,omitempty"`
}

func (s step) onFolder() bool { return s.Before.Kind == folder || s.After.Kind == folder }

// matches reports whether found is side, which is s.Before or s.After. It compares modes only if the step changes
// nothing but the mode.
func (s step) matches(found, side node) bool {
	return found.sameContent(side) && (!s.Before.sameContent(s.After) || found.Mode == side.Mode)
}

// Plan is a checked change to a Project, with all the contents that it takes to make or reverse it.
type Plan struct {
	header
	contents map[string][]byte
}

type header struct {
	Format int `json:"format"`
	// Root is the host path of the Project.
	Root string `json:"root"`
	// RootInode lets recovery tell the Project's folder from the empty mount point that is left when its disk is gone.
	RootInode uint64 `json:"rootInode"`
	Steps     []step `json:"steps"`
	// Sizes are those of the contents that follow the header, in the order of their hashes.
	Sizes map[string]int `json:"sizes"`
	// RawNames has the Path and TempDir of each step whose path is not UTF-8, by its index.
	RawNames map[int][2][]byte `json:"rawNames,omitempty"`
	Step     StepNote          `json:"step,omitzero"`
}

// StepNote lets recovery record a committed plan as a chat's step. The first release stored none.
type StepNote struct {
	checkpoint.Origin
	// Unlisted and Shared are the paths whose checkpoint.Edit had that flag.
	Unlisted [][]byte `json:"unlisted,omitempty"`
	Shared   [][]byte `json:"shared,omitempty"`
}

// Encode writes one line of JSON, and then the contents.
func (p *Plan) Encode(w io.Writer) error {
	p.RawNames = rawNames(p.Steps)
	if err := json.NewEncoder(w).Encode(p.header); err != nil {
		return err
	}
	for _, hash := range slices.Sorted(maps.Keys(p.Sizes)) {
		if _, err := w.Write(p.contents[hash]); err != nil {
			return err
		}
	}
	return nil
}

// ErrIncomplete means that a Plan was not written to its end.
var ErrIncomplete = errors.New("the stored plan is incomplete")

// Decode reads what Encode wrote.
func Decode(data []byte) (*Plan, error) {
	line, rest, whole := bytes.Cut(data, []byte("\n"))
	if !whole || !json.Valid(line) {
		return nil, ErrIncomplete
	}
	p := &Plan{contents: map[string][]byte{}}
	if err := json.Unmarshal(line, &p.header); err != nil || p.Format != planFormat {
		return nil, fmt.Errorf("the stored plan has format %d, which only a newer DevSpace reads", p.Format)
	}
	for i := range p.Steps {
		if raw, ok := p.RawNames[i]; ok {
			p.Steps[i].Path, p.Steps[i].TempDir = string(raw[0]), string(raw[1])
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(p.Sizes)) {
		size := p.Sizes[hash]
		if size < 0 || size > len(rest) || files.Hash(rest[:size]) != hash {
			return nil, ErrIncomplete
		}
		p.contents[hash], rest = rest[:size], rest[size:]
	}
	return p, nil
}
