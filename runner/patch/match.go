package patch

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// level is how loosely lines are compared.
type level int

const (
	exact level = iota
	noTrailingSpace
	noOuterSpace
	folded
	levels
)

// key is equal for lines that match at this level.
func (l level) key(line string) string {
	if !utf8.ValidString(line) || strings.Contains(line, replacement) {
		line = collapseInvalid(line)
	}
	// A diff made by Git shows the BOM, which a read does not.
	line = strings.TrimPrefix(line, byteOrderMark)
	switch l {
	case noTrailingSpace:
		return strings.TrimRightFunc(line, unicode.IsSpace)
	case noOuterSpace:
		return strings.TrimSpace(line)
	case folded:
		return strings.TrimSpace(strings.Map(foldPunctuation, line))
	}
	return line
}

func foldPunctuation(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case r >= '‐' && r <= '―', r == '−':
		return '-'
	case r >= '‘' && r <= '‛':
		return '\''
	case r >= '“' && r <= '‟':
		return '"'
	case unicode.Is(unicode.Zs, r):
		return ' '
	}
	return r
}

// index says where in the file the lines of the hunks are, at one level.
type index struct {
	ids map[string]int32
	// lines has the id of each line of the file, 0 if no hunk holds it.
	lines  []int32
	places [][]int32
}

// baseBudget is the comparisons that any file gets. A larger one gets more.
const baseBudget = 20_000_000

// matcher finds runs of lines in one file.
type matcher struct {
	doc     *document
	hunks   []hunk
	indexes [levels]*index
	// budget is the comparisons left. It bounds the time that a repetitive file can take.
	budget int
}

func newMatcher(doc *document, hunks []hunk) *matcher {
	m := &matcher{doc: doc, hunks: hunks, budget: baseBudget + 32*len(doc.text)}
	for _, h := range hunks {
		m.budget += 32 * len(h.lines)
	}
	return m
}

func (m *matcher) index(l level) *index {
	if m.indexes[l] != nil {
		return m.indexes[l]
	}
	x := &index{ids: map[string]int32{}, lines: make([]int32, m.doc.count())}
	for _, h := range m.hunks {
		for _, line := range append(h.old(), h.anchors...) {
			if key := l.key(line); x.ids[key] == 0 {
				x.ids[key] = int32(len(x.ids) + 1)
			}
		}
	}
	x.places = make([][]int32, len(x.ids)+1)
	for i := range x.lines {
		if id := x.ids[l.key(m.doc.line(i))]; id != 0 {
			x.lines[i], x.places[id] = id, append(x.places[id], int32(i))
		}
	}
	m.indexes[l] = x
	return x
}

// pattern is a sequence of lines, prepared for a search at one level.
type pattern struct {
	m     *matcher
	level level
	ids   []int32
	// places are those of the run's rarest line, which is at offset in it.
	places []int32
	offset int
}

func (m *matcher) pattern(lines []string, l level) pattern {
	x := m.index(l)
	p := pattern{m: m, level: l, ids: make([]int32, len(lines))}
	for i, line := range lines {
		p.ids[i] = x.ids[l.key(line)]
		if places := x.places[p.ids[i]]; i == 0 || len(places) < len(p.places) {
			p.places, p.offset = places, i
		}
	}
	return p
}

func (p pattern) fitsAt(start int) bool {
	lines := p.m.indexes[p.level].lines
	if start < 0 || start+len(p.ids) > len(lines) {
		return false
	}
	for i, id := range p.ids {
		if p.m.budget--; lines[start+i] != id {
			return false
		}
	}
	return true
}

// within returns the indexes of the rarest line that could belong to a match starting from low to high.
func (p pattern) within(low, high int) []int32 {
	from, _ := slices.BinarySearch(p.places, int32(low+p.offset))
	to, _ := slices.BinarySearch(p.places, int32(high+p.offset+1))
	return p.places[from:max(from, to)]
}

// first gives the first start from low to high at which the run fits, or -1.
func (p pattern) first(low, high int) int {
	for _, place := range p.within(low, high) {
		if start := int(place) - p.offset; p.m.budget > 0 && p.fitsAt(start) {
			return start
		}
	}
	return -1
}

// last is like first, but searches backward.
func (p pattern) last(low, high int) int {
	for _, place := range slices.Backward(p.within(low, high)) {
		if start := int(place) - p.offset; p.m.budget > 0 && p.fitsAt(start) {
			return start
		}
	}
	return -1
}

// all returns up to most starts from low to high at which the run fits, in order.
func (p pattern) all(low, high, most int) []int {
	var starts []int
	for at := p.first(low, high); at >= 0 && len(starts) < most; at = p.first(at+1, high) {
		starts = append(starts, at)
	}
	return starts
}

// around returns the starts from low to high that are closest to index, up to most on each side.
func (p pattern) around(index, low, high, most int) []int {
	var starts []int
	for at := p.last(low, min(index-1, high)); at >= 0 && len(starts) < most; at = p.last(low, at-1) {
		starts = append(starts, at)
	}
	return append(starts, p.all(max(index, low), high, most)...)
}

// lineStarting gives the first line from one index up to another that starts with text, or -1.
// With wholeWord, the text must not stop in the middle of a word.
func (m *matcher) lineStarting(text string, from, to int, wholeWord bool) int {
	text = folded.key(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	for i := from; i < min(to, m.doc.count()) && m.budget > 0; i++ {
		line := m.doc.line(i)
		m.budget -= 8 + len(line)
		if rest, ok := strings.CutPrefix(folded.key(line), text); ok {
			next, _ := utf8.DecodeRuneInString(rest)
			if !wholeWord || rest == "" || !inWord(last) || !inWord(next) {
				return i
			}
		}
	}
	return -1
}

func inWord(r rune) bool {
	return r == '_' || r == utf8.RuneError || unicode.IsLetter(r) || unicode.IsDigit(r)
}
