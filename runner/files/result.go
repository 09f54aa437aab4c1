package files

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// role says why a line is in a result.
type role int

const (
	matched role = iota // a matching line or a file name; only these count towards the limit
	contextBefore
	contextAfter
)

type line struct {
	text string
	role role
	file *matchedFile // set for a line that a grep matched
}

type fileCount struct {
	path  string
	lines int
}

// result collects the lines that one search would show if it had all the room of the call.
type result struct {
	limit, matches int // the most matches allowed, and their number so far
	room, size     int // the most bytes of JSON allowed, and their number so far
	lines          []line
	sizes          []int // the JSON size of each line, with its line break
	full           bool  // a line did not fit the limit or the room
	incomplete     bool  // an error or the deadline kept the search from seeing everything
	asRead         bool  // a grep decodes each file as the chat last read it
	// counts has each file that a grep matched. Counting goes on after the result is full.
	counts []fileCount
}

// add reports whether the line fitted.
func (r *result) add(l line) bool {
	if r.full {
		return false
	}
	if l.role == matched {
		r.matches++
	}
	size := clip.Size(l.text) + len(`\n`)
	r.size += size
	r.full = r.matches > r.limit || r.size > r.room
	if !r.full {
		r.lines, r.sizes = append(r.lines, l), append(r.sizes, size)
	}
	return !r.full
}

// merge appends a later part of the same search.
func (r *result) merge(part *result) {
	for _, l := range part.lines {
		r.add(l)
	}
	r.full = r.full || part.full
	r.incomplete = r.incomplete || part.incomplete
	r.counts = append(r.counts, part.counts...)
}

func (r *result) total() *api.GrepTotal {
	total := &api.GrepTotal{Files: len(r.counts), AtLeast: r.incomplete}
	for _, file := range r.counts {
		total.Lines += file.lines
	}
	return total
}

// listCounts adds a line for each file that matched, the one with the most matching lines first.
func (r *result) listCounts() {
	slices.SortStableFunc(r.counts, func(a, b fileCount) int { return b.lines - a.lines })
	for _, file := range r.counts {
		if !r.add(line{text: shownName(file.path) + ": " + strconv.Itoa(file.lines)}) {
			return
		}
	}
}

// fill puts the first count lines into item, without the leading context of a match that is left out.
func (r *result) fill(item *api.SearchItem, count int) {
	if item.Truncated = r.full || r.incomplete || count < len(r.lines); !item.Truncated {
		item.Total = nil
	}
	for count > 0 && r.lines[count-1].role == contextBefore {
		count--
	}
	texts := make([]string, count)
	for i := range texts {
		texts[i] = r.lines[i].text
	}
	item.Result = new(strings.Join(texts, "\n"))
}

// shownName quotes a name that holds a line break or other control character, or that is not UTF-8.
func shownName(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
