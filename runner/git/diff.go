package git

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"devspace/runner/api"
)

const (
	devNull      = "/dev/null"
	sectionStart = "diff --git "
)

// diff collects the sections of a review, from several repositories at once and in any order.
type diff struct {
	scratch string
	staged  atomic.Int64

	mu       sync.Mutex
	text     spool
	sections []*section
	// reviewed are the folders of the repositories that were compared, and nested those of untracked ones.
	reviewed, nested []string
	// groups are the new files that came in bulk, and bulk the paths of those that have a section.
	groups []*group
	bulk   map[string]bool
}

// remember adds a name to one of the diff's lists.
func (d *diff) remember(list *[]string, name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	*list = append(*list, name)
}

// section is one file's part of a diff. Its text is valid UTF-8.
type section struct {
	api.FileChange
	start, end int64
	// header and oldID are for a second look at a file that Git did not compare.
	header, oldID string
	retyped       bool
	inHunks       bool
}

// addNote adds a file whose lines are not shown.
func (d *diff) addNote(name string, f candidate, why string) {
	d.addOwn(name, f, strings.NewReader("Not shown: "+why+".\n"))
}

// addLines adds a file with hunks that the caller made.
func (d *diff) addLines(name string, f candidate, hunks string) {
	oldName, newName := quote("a/"+name), quote("b/"+name)
	if f.oldMode == modeAbsent {
		oldName = devNull
	} else if f.newMode == modeAbsent {
		newName = devNull
	}
	d.addOwn(name, f, io.MultiReader(strings.NewReader("--- "+oldName+"\n+++ "+newName+"\n"), strings.NewReader(hunks)))
}

// addNew adds a file that has no old version.
func (d *diff) addNew(name string, f candidate, content []byte) {
	text, isText := asText(content)
	switch {
	case !isText:
		d.addOwn(name, f, strings.NewReader("Binary files "+devNull+" and "+quote("b/"+name)+" differ\n"))
	case text == "":
		d.addOwn(name, f, strings.NewReader(""))
	default:
		text, ended := strings.CutSuffix(text, "\n")
		span, end := "1", "\n"
		if breaks := strings.Count(text, "\n"); breaks > 0 {
			span = "1," + strconv.Itoa(breaks+1)
		}
		if !ended {
			end += "\\ No newline at end of file\n"
		}
		d.addLines(name, f, "@@ -0,0 +"+span+" @@\n+"+strings.ReplaceAll(text, "\n", "\n+")+end)
	}
}

func (d *diff) addOwn(name string, f candidate, body io.Reader) {
	header := sectionStart + quote("a/"+name) + " " + quote("b/"+name) + "\n"
	switch {
	case f.oldMode == modeAbsent:
		header += "new file mode " + f.newMode + "\n"
	case f.newMode == modeAbsent:
		header += "deleted file mode " + f.oldMode + "\n"
	case f.oldMode != f.newMode:
		header += "old mode " + f.oldMode + "\nnew mode " + f.newMode + "\n"
	}
	_, _ = d.addPatch(bufio.NewReader(io.MultiReader(strings.NewReader(header), body))) // reading memory cannot fail
}

// replace puts another text in the place of a section.
func (d *diff) replace(old *section, patch io.Reader) {
	_, _ = d.addPatch(bufio.NewReader(patch)) // reading memory cannot fail
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sections = slices.DeleteFunc(d.sections, func(s *section) bool { return s == old })
}

// addPatch adds the sections of a patch in Git's format, and gives those of binary files.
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
				current.Change, current.inHunks, current.retyped = api.Modified, false, true
			} else {
				// Both names are the same, but for a rename, whose own lines follow.
				name := strings.TrimPrefix(unquote(string(names[:len(names)/2-1])), "a/")
				current = &section{FileChange: api.FileChange{Path: name, Change: api.Modified}, start: d.text.size}
				d.sections = append(d.sections, current)
			}
		}
		if current == nil || !current.take(line) {
			continue
		}
		if bytes.HasPrefix(line, []byte("Binary files ")) && !current.retyped {
			binaries = append(binaries, current)
		}
		if !utf8.Valid(line) {
			line = bytes.ToValidUTF8(line, []byte("\uFFFD"))
		}
		d.text.add(line)
		current.end = d.text.size
	}
}

// take learns from one line of the section, and reports whether it is worth showing.
func (s *section) take(line []byte) bool {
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
	case strings.HasPrefix(text, "new file mode ") && !s.retyped:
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

// quote writes a name as Git does when it holds a character that could break a header.
func quote(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == 0x7F }) {
		return name
	}
	quoted := []byte{'"'}
	for _, b := range []byte(name) {
		if short := strings.IndexByte("\t\n\"\\", b); short >= 0 {
			quoted = append(quoted, '\\', `tn"\`[short])
		} else if b < ' ' || b == 0x7F {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = plain
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}
