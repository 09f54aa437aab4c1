// Package patch parses patches and places their hunks. It does no I/O.
//
// It accepts what an author plainly meant and refuses what could mean two
// things. Every byte outside the changed lines stays as it was. Time and memory
// grow with the sizes of the patch and the file, never with their product.
// Every failure is an *api.Error that says how to correct the patch.
package patch

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/files/charset"
)

// Operation is what a patch does to one file.
type Operation string

// The operations, named as a result names them.
const (
	Add    Operation = "add"
	Update Operation = "update"
	Delete Operation = "delete"
	Move   Operation = "move"
)

// Patch is a list of changes to files, to be made in order.
type Patch struct{ Files []File }

// File is the change to one file.
type File struct {
	Operation Operation
	Path      string
	// MoveTo is set for a Move.
	MoveTo string
	// Executable is set when a Git diff gives the file a mode.
	Executable *bool
	// Charset is the file's declared encoding, which the caller sets.
	Charset *charset.Charset

	content string
	hunks   []hunk
	// exact is set if content is the bytes that the file gets, whatever it held.
	exact bool
}

type hunk struct {
	anchors []string
	// lines each start with ' ', '-' or '+'.
	lines []string
	// crlf has the indexes in lines of those that the patch ends with CRLF.
	crlf map[int]bool
	// gaps are the indexes in lines of empty lines between two additions. Each is context, or an addition that lost its
	// "+".
	gaps []int
	// numbered is set if the "@@" line has line numbers. index is then the hunk's first line, counted from 0.
	numbered bool
	index    int
	// heading is the text after a numbered hunk's second "@@".
	heading string
	atEnd   bool
	// oldNoNewline and newNoNewline record "\ No newline at end of file" for each side.
	oldNoNewline, newNoNewline bool
}

// Paths lists the touched paths as the patch spells them, each once, both ends of a move included.
func (p Patch) Paths() []string {
	var paths []string
	seen := map[string]bool{"": true}
	for _, f := range p.Files {
		for _, name := range []string{f.Path, f.MoveTo} {
			if !seen[name] {
				seen[name] = true
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// HasHunks reports whether Edit has anything to do.
func (f File) HasHunks() bool { return len(f.hunks) > 0 || f.exact }

// Parse reads a "*** Begin Patch" envelope, or a unified or Git diff.
func Parse(text string) (Patch, error) {
	if len(text) > api.MaxPatchBytes {
		return Patch{}, invalid("The patch is larger than 4 MiB; split it into several patches.")
	}
	in := unwrap(text)
	parse := parseUnified
	if in.more() && strings.HasPrefix(strings.TrimSpace(in.peek(0)), "*** ") {
		parse = parseEnvelope
	}
	files, err := parse(in)
	if err != nil {
		return Patch{}, err
	}
	if len(files) == 0 {
		return Patch{}, invalid(`The patch names no file; it needs "*** Begin Patch", then "*** Add File: path", ` +
			`"*** Update File: path" or "*** Delete File: path" sections, then "*** End Patch".`)
	}
	for _, f := range files {
		if err := f.validate(); err != nil {
			return Patch{}, err
		}
	}
	return Patch{Files: files}, nil
}

func (f File) validate() error {
	if f.Path == "" || f.Operation == Move && f.MoveTo == "" {
		return invalid("A file header of the patch has no path.")
	}
	for _, name := range []string{f.Path, f.MoveTo} {
		if strings.HasSuffix(name, "/") {
			return invalid("%s ends in a slash, but a patch changes files, not folders.", Quote(name))
		}
	}
	if f.Operation == Update && f.Executable == nil && !slices.ContainsFunc(f.hunks, hunk.changes) {
		return invalid(`The update of %s changes nothing; give it a hunk with lines that start with "-" or "+".`,
			Quote(f.Path)).With("path", f.Path)
	}
	return nil
}

func (h hunk) changes() bool {
	return slices.ContainsFunc(h.lines, func(line string) bool { return line[0] != ' ' })
}

// old gives the lines that the hunk expects in the file.
func (h hunk) old() []string {
	var old []string
	for _, line := range h.lines {
		if line[0] != '+' {
			old = append(old, line[1:])
		}
	}
	return old
}

// gapsAdded gives the hunk with its gaps read as additions.
func (h hunk) gapsAdded() hunk {
	h.lines = slices.Clone(h.lines)
	for _, i := range h.gaps {
		h.lines[i] = "+"
	}
	h.gaps = nil
	return h
}

// Quote formats a path for a message. It hides the folders of a host path, and shortens a very long one.
func Quote(name string) string {
	if path.IsAbs(name) {
		name = "…/" + path.Base(name)
	}
	return excerpt(name)
}

func excerpt(text string) string { return strconv.Quote(clip.Characters(text, 200)) }

func invalid(format string, args ...any) *api.Error {
	return api.Errorf(api.InvalidPatch, format, args...)
}
