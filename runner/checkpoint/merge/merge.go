// Package merge combines two edits of one text, line by line.
package merge

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/rogpeppe/go-internal/diff"
)

const (
	// maxLines bounds the memory that one merge takes.
	maxLines = 500_000
	// refinements is how often a changed region is compared again by itself. The diff matches only lines that are
	// unique, and more of them are unique in a smaller region.
	refinements = 3
)

// Lines applies to ours the changes that lead from base to theirs. Changes to neighbouring lines do not conflict.
// Where the two sides conflict, the result keeps ours and clean is false. Binary contents conflict as a whole.
func Lines(base, ours, theirs []byte) (result []byte, clean bool) {
	switch {
	case bytes.Equal(base, ours):
		return theirs, true
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return ours, true
	}
	t := table{newline: newlineOf(base), ids: map[string]int{}}
	var sides [3][]int
	for i, text := range [][]byte{base, ours, theirs} {
		isBinary := len(t.newline) == 1 && bytes.IndexByte(text, 0) >= 0
		if isBinary || !bytes.Equal(newlineOf(text), t.newline) || bytes.Count(text, t.newline) > maxLines {
			return ours, false
		}
		sides[i] = t.split(text)
	}
	merged, clean := combine(sides[0], sides[1], sides[2])
	for i, id := range merged {
		// One side dropped the final newline, and the other added lines after it.
		if i < len(merged)-1 && !bytes.HasSuffix(t.lines[id], t.newline) {
			return ours, false
		}
		result = append(result, t.lines[id]...)
	}
	return result, clean
}

func newlineOf(text []byte) []byte {
	switch {
	case bytes.HasPrefix(text, []byte{0xff, 0xfe}):
		return []byte{'\n', 0}
	case bytes.HasPrefix(text, []byte{0xfe, 0xff}):
		return []byte{0, '\n'}
	}
	return []byte{'\n'}
}

// table numbers distinct lines, so that the diff sees neither encodings nor line ends.
type table struct {
	newline []byte
	ids     map[string]int
	lines   [][]byte
}

func (t *table) split(text []byte) (ids []int) {
	for width := len(t.newline); len(text) > 0; {
		end := 0
		for end < len(text) && !bytes.HasPrefix(text[end:], t.newline) {
			end += width
		}
		end = min(end+width, len(text))
		id, known := t.ids[string(text[:end])]
		if !known {
			id = len(t.lines)
			t.ids[string(text[:end])], t.lines = id, append(t.lines, text[:end])
		}
		ids, text = append(ids, id), text[end:]
	}
	return ids
}

// hunk replaces the lines from start up to end of the base.
type hunk struct {
	start, end int
	lines      []int
}

// overlaps reports whether two hunks touch the same line, insert at the same place, or would double some lines.
func (h hunk) overlaps(other hunk) bool {
	return h.start < other.end && other.start < h.end || h.start == other.start && h.end == other.end ||
		h.repeats(other) || other.repeats(h)
}

// repeats reports whether h only inserts lines, which the hunk next to it already has on that side.
func (h hunk) repeats(other hunk) bool {
	spare := len(other.lines) - len(h.lines)
	if h.start != h.end || spare < 0 {
		return false
	}
	return h.start == other.start && slices.Equal(h.lines, other.lines[:len(h.lines)]) ||
		h.start == other.end && slices.Equal(h.lines, other.lines[spare:])
}

func combine(base, ours, theirs []int) (merged []int, clean bool) {
	mine, other := compare(base, ours, 0, refinements), compare(base, theirs, 0, refinements)
	clean, done := true, 0
	for len(mine)+len(other) > 0 {
		var next hunk
		switch {
		case len(mine) > 0 && len(other) > 0 && mine[0].overlaps(other[0]):
			a, b := mine[0], other[0]
			clean = clean && a.start == b.start && a.end == b.end && slices.Equal(a.lines, b.lines)
			other = other[1:]
			continue
		case len(other) == 0 || len(mine) > 0 && mine[0].end <= other[0].start:
			next, mine = mine[0], mine[1:]
		default:
			next, other = other[0], other[1:]
		}
		merged = append(append(merged, base[done:next.start]...), next.lines...)
		done = next.end
	}
	return append(merged, base[done:]...), clean
}

// compare returns the hunks that turn a into b. Their positions count from offset.
func compare(a, b []int, offset, depth int) (hunks []hunk) {
	if len(a) == 0 && len(b) == 0 {
		return nil
	}
	if len(a) == 0 || len(b) == 0 || depth == 0 {
		return []hunk{{offset, offset + len(a), b}}
	}
	var x, y, removed, added int
	flush := func() {
		hunks = append(hunks, compare(a[x:x+removed], b[y:y+added], offset+x, depth-1)...)
		x, y, removed, added = x+removed, y+added, 0, 0
	}
	_, body, _ := bytes.Cut(diff.Diff("a", render(a), "b", render(b)), []byte("+++ b\n"))
	for line := range bytes.Lines(body) {
		switch line[0] {
		case '-':
			removed++
		case '+':
			added++
		case ' ':
			flush()
			x, y = x+1, y+1
		case '@':
			flush()
			var count int
			_, _ = fmt.Sscanf(string(line), "@@ -%d,%d +%d", &x, &count, &y) // the format is fixed
			x, y = max(x-1, 0), max(y-1, 0)
		}
	}
	flush()
	return hunks
}

func render(ids []int) (text []byte) {
	for _, id := range ids {
		text = append(strconv.AppendInt(text, int64(id), 36), '\n')
	}
	return text
}
