package patch

import (
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
)

// doubt says why a hunk's place may not be the one that its author meant.
type doubt struct {
	// reason completes "The hunk is in doubt because".
	reason string
	// others are the other indexes at which the hunk fits.
	others []int
}

// doubtRefusal is the error for a hunk in doubt, under Options.RefuseDoubtful.
func (p *placement) doubtRefusal() *api.Error {
	lines := lineNumbers(append([]int{p.start}, p.doubt.others...))
	return p.refuse("fits at %s, but its place is in doubt because %s", listLines(lines), p.doubt.reason).
		Advise(`Add context lines, or "@@ line" anchors that name the class and function around the right place, `+
			"and call again.").
		With("candidateLines", lines)
}

// doubtWarning says where a hunk in doubt went. shift is the net number of lines that earlier hunks added.
func (p *placement) doubtWarning(went api.HunkPlace, shift int) string {
	text := fmt.Sprintf("Hunk %d of %s went to line %d", p.number, Quote(p.path), went.Line)
	if went.Under != "" {
		text += fmt.Sprintf(", under %q", went.Under)
	}
	text += "; check that this is the right place, because " + p.doubt.reason
	var lines []int
	for _, at := range p.doubt.others {
		if at > p.start {
			at += p.growth()
		}
		lines = append(lines, at+shift+1)
	}
	if len(lines) > 0 {
		text += ". It also fits at " + listLines(lines)
	}
	return text + "."
}

// lineNumbers turns indexes into sorted line numbers.
func lineNumbers(indexes []int) (lines []int) {
	for _, at := range slices.Sorted(slices.Values(indexes)) {
		lines = append(lines, at+1)
	}
	return lines
}

func listLines(lines []int) string {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(lines), "[]"), " ", ", ")
	if len(lines) == 1 {
		return "line " + list
	}
	return "lines " + list
}

// anchorCheck looks for a hunk under every line that matches its anchors.
type anchorCheck struct {
	*placer
	p *placement
	// low and high bound the starts that keep the hunk between its neighbours.
	low, high int
	// inside is set once the hunk's place is found under its anchors.
	inside bool
	others []int
}

// checkAnchors marks a hunk as in doubt if it is outside its anchors' blocks, or also fits under another line that
// matches them. next is the index at which the following hunk starts.
func (pl *placer) checkAnchors(p *placement, next int) {
	if len(p.anchors) == 0 || p.numbered && (p.start == p.index || p.start == pl.expected(p)) {
		return
	}
	c := anchorCheck{placer: pl, p: p, low: pl.previous.changesEnd()}
	c.high = max(p.start, next-(p.changesEnd()-p.start))
	c.search(0, 0, pl.doc.count())
	last := len(p.anchors) - 1
	switch {
	case pl.budget <= 0:
		p.doubt = &doubt{reason: "the file is too repetitive to check every line that matches its anchor"}
	case !c.inside:
		passed := 0
		for passed < last && !c.startsAfterBlock(p.anchorLines[passed]) {
			passed++
		}
		p.doubt = &doubt{others: c.others,
			reason: fmt.Sprintf("it starts after the block that its anchor %s opens", excerpt(p.anchors[passed]))}
	case len(c.others) > 0:
		p.doubt = &doubt{others: c.others,
			reason: fmt.Sprintf("it fits under more than one line that matches its anchor %s", excerpt(p.anchors[last]))}
	}
}

func (c *anchorCheck) startsAfterBlock(opener int) bool {
	end := c.blocks.end(opener)
	return end >= 0 && c.p.start >= end
}

// search follows the n-th anchor to each line that matches it from one index up to another.
// It reports whether the hunk's place is under one of them.
func (c *anchorCheck) search(n, from, to int) (found bool) {
	anchor := c.p.anchors[n]
	lines := c.linesLike(anchor, c.p.anchorLines[n], max(from, c.low), min(to, c.high+len(c.p.run.ids)))
	// An earlier hunk may be under the same line.
	if earlier, ok := c.lastUnder[anchor]; ok && earlier >= from && earlier < min(to, c.low) {
		lines = slices.Insert(lines, 0, earlier)
	} else if first := c.p.anchorLines[n]; first >= from && first < min(to, c.low) {
		lines = slices.Insert(lines, 0, first)
	}
	for i, line := range lines {
		if c.budget--; c.budget <= 0 {
			break
		}
		end := c.blocks.end(line)
		if end < 0 {
			// A line that opens no block, such as a heading, covers all up to the next like it.
			if end = to; i+1 < len(lines) {
				end = lines[i+1]
			}
		}
		var holds bool
		if n+1 < len(c.p.anchors) {
			holds = c.search(n+1, line+1, end)
		} else {
			holds = c.lookUnder(line, end)
		}
		if holds {
			found, c.lastUnder[anchor] = true, line
		}
	}
	return found
}

// lookUnder reports whether the hunk's place is between an anchor's line and end. If not, it notes a place there.
func (c *anchorCheck) lookUnder(line, end int) bool {
	p, size := c.p, len(c.p.run.ids)
	// A hunk may repeat its anchor among its own lines.
	holds, other := p.start > line-size && p.start < end, -1
	switch {
	case size == 0 && p.atEnd:
		holds = end == c.doc.count()
	case size == 0:
		holds, other = p.start == line+1, line+1
	case !holds && !p.atEnd:
		other = p.run.first(max(c.low, line+1-size), min(c.high, end-1))
	}
	if holds {
		c.inside = true
	} else if other >= c.low && len(c.others) < maxCandidates-1 && !slices.Contains(c.others, other) {
		c.others = append(c.others, other)
	}
	return holds
}

// linesLike lists the lines from one index up to another that match an anchor as well as the line at sample does.
func (pl *placer) linesLike(anchor string, sample, from, to int) []int {
	var lines []int
	strictest := noOuterSpace
	if indentOf(anchor) != "" {
		strictest = noTrailingSpace // the author gave the indentation, so it must match
	}
	for l := strictest; l < levels; l++ {
		if run := pl.pattern([]string{anchor}, l); run.fitsAt(sample) {
			for _, at := range run.within(from, to-1) {
				lines = append(lines, int(at))
			}
			pl.budget -= len(lines)
			return lines
		}
	}
	return pl.linesStarting(anchor, from, to, pl.lineStarting(anchor, sample, sample+1, true) >= 0)
}

func (m *matcher) linesStarting(text string, from, to int, wholeWord bool) []int {
	var lines []int
	for at := m.lineStarting(text, from, to, wholeWord); at >= 0; at = m.lineStarting(text, at+1, to, wholeWord) {
		lines = append(lines, at)
	}
	return lines
}
