package review

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/git"
	"devspace/runner/textdiff"
)

const (
	devNull      = "/dev/null"
	sectionStart = "diff --git "
)

// diff collects the sections of a review, from several repositories at once and in any order.
type diff struct {
	scratch      string
	contextLines int
	stagedBytes  atomic.Int64

	mu       sync.Mutex
	text     spool
	sections []*section
	// These are paths in the root: of the repositories that were compared, and of those that Git listed as untracked.
	reviewedRepos, untrackedRepos []string
	bulkGroups                    []*group
	// bulkPaths holds the Path of each section that comes last.
	bulkPaths map[string]bool
}

func newDiff(scratch string) *diff {
	return &diff{scratch: scratch, contextLines: 3, text: spool{dir: scratch}, bulkPaths: map[string]bool{}}
}

// contextOption tells Git how many unchanged lines to show around a change.
func (d *diff) contextOption() string { return "--unified=" + strconv.Itoa(d.contextLines) }

func (d *diff) withLock(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

// section is one file's part of a diff. Its text, which is valid UTF-8, lies between start and end in the spool.
type section struct {
	api.FileChange
	start, end int64
	// header and oldID let compareUTF16 redo a file that Git took for binary.
	header, oldID string
	typeChanged   bool
	inHunks       bool
}

// addNote adds a file whose lines are not shown.
func (d *diff) addNote(name string, f git.Change, why string) {
	d.addWithHeader(name, f, "Not shown: "+why+".\n", "")
}

// addHunks adds a file with hunks that the caller made.
func (d *diff) addHunks(name string, f git.Change, hunks string) {
	oldName, newName := headerOf(name, f).Names()
	d.addWithHeader(name, f, "--- "+oldName+"\n+++ "+newName+"\n", hunks)
}

// addNewFile adds a file that has no old version.
func (d *diff) addNewFile(name string, f git.Change, content []byte) {
	text, isText := asText(content)
	switch {
	case !isText:
		oldName, newName := headerOf(name, f).Names()
		d.addWithHeader(name, f, "Binary files "+oldName+" and "+newName+" differ\n", "")
	case text == "":
		d.addWithHeader(name, f, "", "")
	default:
		text, ended := strings.CutSuffix(text, "\n")
		span, end := "1", "\n"
		if breaks := strings.Count(text, "\n"); breaks > 0 {
			span = "1," + strconv.Itoa(breaks+1)
		}
		if !ended {
			end += "\\ No newline at end of file\n"
		}
		d.addHunks(name, f, "@@ -0,0 +"+span+" @@\n+"+strings.ReplaceAll(text, "\n", "\n+")+end)
	}
}

// addWithHeader adds a section that Git did not write: a header like Git's, then moreHeader and hunks.
func (d *diff) addWithHeader(name string, f git.Change, moreHeader, hunks string) {
	d.addText(headerOf(name, f).String()+moreHeader, hunks)
}

func headerOf(name string, f git.Change) textdiff.Header {
	mode := func(mode string) string { return strings.TrimPrefix(mode, git.ModeAbsent) }
	return textdiff.Header{Path: name, OldMode: mode(f.OldMode), NewMode: mode(f.NewMode)}
}

func (d *diff) addText(header, hunks string) {
	patch := io.MultiReader(strings.NewReader(header), strings.NewReader(hunks))
	_, _ = d.addPatch(bufio.NewReader(patch)) // reading memory cannot fail
}

// addPatch adds the sections of a patch in Git's format, and returns those of binary files.
func (d *diff) addPatch(patch *bufio.Reader) (binaries []*section, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var current *section
	for {
		line, err := patch.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			var rest []byte
			line = bytes.Clone(line)
			rest, err = patch.ReadBytes('\n')
			line = append(line, rest...)
		}
		if errors.Is(err, io.EOF) {
			return binaries, nil
		} else if err != nil {
			return nil, err
		}
		if names, starts := bytes.CutPrefix(line, []byte(sectionStart)); starts {
			if current != nil && strings.HasPrefix(current.header, string(line)) {
				// Git shows a file that became a link, or the reverse, as deleted and added.
				current.Change, current.inHunks, current.typeChanged = api.Modified, false, true
			} else {
				// The two names are the same, so each is half of the line. For a rename, later lines correct this.
				name := strings.TrimPrefix(unquote(string(names[:len(names)/2-1])), "a/")
				current = &section{FileChange: api.FileChange{Path: name, Change: api.Modified}, start: d.text.size}
				d.sections = append(d.sections, current)
			}
		}
		if current == nil || !current.parseLine(line) {
			continue
		}
		if bytes.HasPrefix(line, []byte("Binary files ")) && !current.typeChanged {
			binaries = append(binaries, current)
		}
		if !utf8.Valid(line) {
			line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
		}
		d.text.add(line)
		current.end = d.text.size
	}
}

// parseLine updates the section's counts and names from one of its lines, and reports whether to show the line.
func (s *section) parseLine(line []byte) bool {
	if s.inHunks {
		switch line[0] {
		case '+':
			s.Additions++
		case '-':
			s.Removals++
		}
		return true
	}
	text := strings.TrimSuffix(string(line), "\n")
	if ids, ok := strings.CutPrefix(text, "index "); ok {
		s.oldID, _, _ = strings.Cut(ids, "..")
		return false
	}
	if name, ok := strings.CutPrefix(text, "rename from "); ok {
		s.Change, s.PreviousPath = api.Renamed, unquote(name)
	} else if name, ok := strings.CutPrefix(text, "rename to "); ok {
		s.Path = unquote(name)
	}
	switch {
	case strings.HasPrefix(text, "new file mode ") && !s.typeChanged:
		s.Change = api.Added
	case strings.HasPrefix(text, "deleted file mode "):
		s.Change = api.Deleted
	case strings.HasPrefix(text, "@@ "):
		s.inHunks = true
	case strings.HasPrefix(text, "Binary files "):
		return true
	}
	s.header += string(line)
	return true
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = plain
	}
	return validUTF8(name)
}

func validUTF8(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }

const (
	// maxDiffBytes bounds the text of one review. Files and lines past it are still counted.
	maxDiffBytes = 64 << 20
	spoolMemory  = 256 << 10
)

// spool holds text in memory while it is short, and then in a file of the folder dir.
type spool struct {
	dir     string
	pending []byte
	file    *os.File
	size    int64
	// cut is set once text has been dropped. Nothing more is added after that.
	cut bool
	err error
}

func (s *spool) add(text []byte) {
	if s.cut = s.cut || s.size+int64(len(text)) > maxDiffBytes; s.cut {
		return
	}
	s.pending = append(s.pending, text...)
	s.size += int64(len(text))
	if len(s.pending) > spoolMemory {
		s.flush()
	}
}

func (s *spool) flush() {
	if s.file == nil && s.err == nil {
		s.file, s.err = os.CreateTemp(s.dir, "spool")
	}
	if s.err == nil {
		_, s.err = s.file.Write(s.pending)
	}
	s.pending = s.pending[:0]
}

// finish returns all that was added, and the first error from writing it.
func (s *spool) finish() (io.ReaderAt, error) {
	if s.file == nil {
		return bytes.NewReader(s.pending), s.err
	}
	s.flush()
	return s.file, s.err
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
