package files

import (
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
	// wanted lines, the matches and the names, are those that the limit counts.
	wanted role = iota
	before
	after
)

type line struct {
	text string
	role role
}

// result gathers what one search could show if it had the whole budget.
type result struct {
	// limit bounds the wanted lines, and room the bytes of all lines as JSON.
	limit, room  int
	lines        []line
	wanted, size int
	// full is set once a line was turned away, and incomplete when the search did not see everything.
	full, incomplete bool
}

// add reports whether the line was taken.
func (r *result) add(l line) bool {
	if l.role == wanted {
		r.wanted++
	}
	r.size += jsonSize(l.text)
	r.full = r.wanted > r.limit || r.size > r.room
	if !r.full {
		r.lines = append(r.lines, l)
	}
	return !r.full
}

// merge appends a later part of the same search.
func (r *result) merge(part *result) {
	for _, l := range part.lines {
		if !r.add(l) {
			return
		}
	}
	r.full = part.full
	r.incomplete = r.incomplete || part.incomplete
}

func (r *result) costs() []int {
	costs := make([]int, len(r.lines))
	for i, l := range r.lines {
		costs[i] = jsonSize(l.text)
	}
	return costs
}

// fill puts the first count lines into item, less any that lead up to a match which is left out.
func (r *result) fill(item *api.SearchItem, count int) {
	item.Truncated = r.full || r.incomplete || count < len(r.lines)
	for count > 0 && r.lines[count-1].role == before {
		count--
	}
	texts := make([]string, count)
	for i := range texts {
		texts[i] = r.lines[i].text
	}
	item.Result = new(strings.Join(texts, "\n"))
}

// jsonSize is what a line and its line break take in a JSON string.
func jsonSize(text string) int { return clip.Size(text) + len(`\n`) }

// shownName quotes a name that would break a result into false lines, or that JSON cannot carry.
func shownName(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
