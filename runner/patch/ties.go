package patch

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"devspace/runner/api"
)

// gitHeadingBytes is the length from which Git may have cut a hunk's heading, even within a word.
const gitHeadingBytes = 78

// breakTies picks among the places that leave room for all the other hunks, or refuses to.
func (pl *placer) breakTies(p *placement) *api.Error {
	if p.latest == p.start {
		return nil
	}
	// A line number may have moved the previous hunk down.
	p.start = p.run.first(max(p.start, min(pl.previous.end(), p.latest)), p.latest)
	if p.start == p.latest {
		return nil
	}
	if !p.numbered {
		return p.ambiguous(p.run.all(p.start, p.latest, maxCandidates))
	}
	expected := pl.expected(p)
	for _, want := range []int{p.index, expected} {
		if want >= p.start && want <= p.latest && p.run.fitsAt(want) {
			p.start = want
			return nil
		}
	}
	places := pl.underHeading(p)
	if len(places) == 1 {
		p.start = places[0]
		return nil
	}
	if len(places) == 0 {
		places = p.run.around(expected, p.start, p.latest, maxCandidates/2)
	}
	distance := func(at int) int { return max(at-expected, expected-at) }
	slices.SortStableFunc(places, func(a, b int) int { return distance(a) - distance(b) })
	places = places[:min(len(places), maxCandidates)]
	if len(places) < 2 || distance(places[0]) == distance(places[1]) {
		return p.ambiguous(places)
	}
	p.start = places[0]
	p.doubt = &doubt{reason: "its line numbers are not exact, and only they chose among its places",
		others: slices.Sorted(slices.Values(places[1:]))}
	return nil
}

// expected returns where a numbered hunk would start if its numbers were off by as much as the previous hunk's.
func (pl *placer) expected(p *placement) int {
	if pl.previous.numbered {
		return p.index + pl.previous.start - pl.previous.index
	}
	return p.index
}

// underHeading lists the tied places of a hunk that are under a line that starts with its heading.
func (pl *placer) underHeading(p *placement) []int {
	if p.heading == "" {
		return nil
	}
	lines, known := pl.headings[p.heading]
	if !known {
		if pl.budget < baseBudget/2 {
			return nil // the hunk is then in doubt, which beats refusing the file as too repetitive
		}
		lines = pl.linesStarting(p.heading, 0, pl.doc.count(), len(p.heading) < gitHeadingBytes)
		pl.headings[p.heading] = lines
	}
	var places []int
	from := p.start
	for _, line := range lines {
		if pl.budget--; line >= p.latest+len(p.run.ids) {
			break
		}
		last := min(pl.lastUnderHeading(line), p.latest)
		places = append(places, p.run.all(max(from, line+1-len(p.run.ids)), last, pl.doc.count())...)
		from = max(from, last+1)
	}
	return places
}

// lastUnderHeading gives the last index at which a hunk with this line as its heading can start. An author names
// the enclosing block. Git names the last line above the hunk that starts with a letter, even if its block has ended.
func (pl *placer) lastUnderHeading(line int) int {
	end := pl.blocks.end(line)
	if end >= 0 && indentOf(pl.doc.line(line)) != "" {
		return end - 1
	}
	next := max(end, line+1)
	for ; next < pl.doc.count() && pl.budget > 0; next++ {
		pl.budget--
		if first, _ := utf8.DecodeRuneInString(pl.doc.line(next)); unicode.IsLetter(first) || first == '_' || first == '$' {
			break
		}
	}
	return next
}
