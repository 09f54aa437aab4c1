package patch

import (
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
)

// placement is where one hunk goes.
type placement struct {
	hunk
	// path and number name the hunk in messages.
	path   string
	number int
	// run is the hunk's old lines. It is empty for additions alone.
	run pattern
	// start is the first index at which the hunk fits and latest the last. breakTies then moves start to the final
	// place.
	start, latest int
	// anchorLimit is the index after the hunk's first new anchor. Earlier hunks must end by it.
	anchorLimit int
	// pinned hunks have only one place: an anchor or the file's end decides.
	pinned bool
	// anchorLines has the index at which each anchor was found.
	anchorLines []int
	doubt       *doubt
}

// growth is the number of lines that the hunk adds, less those that it removes.
func (p *placement) growth() int {
	removed, _ := p.side('-')
	added, _ := p.side('+')
	return len(added) - len(removed)
}

// refuse returns an error about the hunk. format completes the sentence "Hunk N of PATH".
func (p *placement) refuse(format string, args ...any) *api.Error {
	return invalid("Hunk %d of %s %s.", p.number, Quote(p.path), fmt.Sprintf(format, args...)).
		With("path", p.path).With("hunk", p.number)
}

func (p *placement) end() int { return p.start + len(p.run.ids) }

// changesEnd is the index after the hunk's last change. The next hunk may share the context beyond it.
func (p *placement) changesEnd() int {
	end := p.end()
	for i := len(p.lines) - 1; i >= 0 && p.lines[i][0] == ' '; i-- {
		end--
	}
	return end
}

// placer walks forward through a file, hunk by hunk.
type placer struct {
	*matcher
	previous *placement
	// scope maps the previous hunk's anchors to their lines, for a hunk that names them again.
	scope map[string]int
	// exhausted has the anchors that start no later line, so that repeating one in every hunk costs only one search.
	exhausted map[string]bool
	blocks    *blocks
	// headings caches the lines that start with each heading. lastUnder has the line at which each anchor last held a
	// hunk.
	headings        map[string][]int
	lastUnder       map[string]int
	earlierProblems int
	bad             BadHunks
}

// place finds the one place of each hunk, and gives them in the file's order.
func (f File) place(doc *document, options Options) ([]*placement, error) {
	m := newMatcher(doc, f.hunks)
	written := make([]int, len(f.hunks))
	for i := range written {
		written[i] = i
	}
	// The search only moves forward, so numbered hunks that are out of order could land on identical lines further
	// down. Try them sorted first.
	byLine := func(a, b int) int { return f.hunks[a].index - f.hunks[b].index }
	sorted := slices.SortedStableFunc(slices.Values(written), byLine)
	if !slices.ContainsFunc(f.hunks, func(h hunk) bool { return !h.numbered }) && !slices.Equal(sorted, written) {
		if placed, err := f.placeInOrder(m, sorted, options); err == nil {
			return placed, nil
		}
	}
	return f.placeInOrder(m, written, options)
}

// placeInOrder goes on past a bad hunk, so that one refusal names them all.
func (f File) placeInOrder(m *matcher, order []int, options Options) ([]*placement, error) {
	doc := m.doc
	pl := &placer{
		matcher: m, previous: &placement{}, exhausted: map[string]bool{}, blocks: newBlocks(doc, &m.budget),
		headings: map[string][]int{}, lastUnder: map[string]int{}, earlierProblems: options.EarlierProblems,
	}
	var placed, appended []*placement
	for _, i := range order {
		h := f.hunks[i]
		p := &placement{hunk: h, path: f.Path, number: i + 1, anchorLimit: doc.count()}
		if len(h.anchors) == 0 && (!h.numbered || h.atEnd) && len(h.old()) == 0 {
			p.start = doc.count()
			appended = append(appended, p)
			continue
		}
		if err := pl.placeEarliest(p); err != nil {
			if pl.reject(p, err); pl.budget <= 0 {
				return nil, pl.failure()
			}
			continue
		}
		placed, pl.previous = append(placed, p), p
	}
	limit := doc.count()
	for _, p := range slices.Backward(placed) {
		if p.latest = p.start; !p.pinned {
			p.latest = max(p.start, p.run.last(p.start+1, limit-len(p.run.ids)))
		}
		limit = min(p.anchorLimit, p.latest)
	}
	if pl.finalize(placed); options.RefuseDoubtful {
		for _, p := range placed {
			if p.doubt != nil {
				pl.reject(p, p.doubtRefusal())
			}
		}
	}
	return append(placed, appended...), pl.failure()
}

// finalize gives each hunk its final place, and then notes which are in doubt.
func (pl *placer) finalize(placed []*placement) {
	pl.previous = &placement{}
	for _, p := range placed {
		if err := pl.breakTies(p); err != nil || pl.budget <= 0 {
			pl.reject(p, err)
		}
		if pl.previous = p; pl.budget <= 0 {
			return
		}
	}
	pl.previous = &placement{}
	for i, p := range placed {
		next := pl.doc.count()
		if i+1 < len(placed) {
			next = placed[i+1].start
		}
		pl.checkAnchors(p, next)
		pl.previous = p
	}
}

func (pl *placer) placeEarliest(p *placement) *api.Error {
	anchor, err := pl.followAnchors(p)
	if err != nil {
		return err
	}
	p.pinned = anchor >= 0 || p.atEnd
	old := p.old()
	if len(old) == 0 {
		p.pinned = true
		switch {
		case p.atEnd:
			p.start = pl.doc.count()
		case anchor >= 0:
			p.start = anchor + 1
		default:
			// Authors often count the final newline as one more line, so being one past the end is not suspicious.
			if p.start = min(p.index, pl.doc.count()); p.index > p.start+1 {
				p.doubt = &doubt{reason: "it has no context, and its line number is past the end of the file"}
			}
		}
		if p.start < pl.previous.changesEnd() {
			return p.refuse("adds lines above a change by the hunk before it; put hunks in the file's order")
		}
		return nil
	}
	if pl.find(p, old, anchor) {
		return nil
	}
	// Authors often mistake the final newline for an empty last line, so try without it.
	if last := len(p.lines) - 1; p.lines[last] == " " && len(old) > 1 {
		shorter := *p
		shorter.lines, shorter.atEnd, shorter.pinned = p.lines[:last], true, true
		if pl.find(&shorter, old[:len(old)-1], anchor) {
			*p = shorter
			return nil
		}
	}
	if len(p.gaps) > 0 && len(p.gaps) < len(old) {
		added := *p
		added.hunk = p.gapsAdded()
		if pl.find(&added, added.old(), anchor) {
			*p = added
			return nil
		}
	}
	return pl.explainNoMatch(p, old, max(anchor, pl.previous.changesEnd()))
}

// find sets the first place of a hunk, at the strictest level that has one.
func (pl *placer) find(p *placement, old []string, anchor int) bool {
	last := pl.doc.count() - len(old)
	for l := range levels {
		p.run = pl.pattern(old, l)
		for _, from := range []int{pl.previous.end(), pl.previous.changesEnd()} {
			switch across := p.run.last(max(from, anchor+1-len(old)), anchor); {
			case p.atEnd:
				p.start = p.run.first(max(from, anchor, last), last)
			case across >= 0 && !p.run.fitsAt(anchor+1):
				p.start = across // the hunk repeats its anchor among its own lines
			default:
				p.start = p.run.first(max(from, anchor+1), last)
			}
			if p.start >= 0 {
				return true
			}
		}
	}
	return false
}

// followAnchors gives the index of a hunk's last anchor, or -1 if it has none.
func (pl *placer) followAnchors(p *placement) (int, *api.Error) {
	at, scope := -1, map[string]int{}
	for i, anchor := range p.anchors {
		from := max(at+1, pl.previous.changesEnd())
		found := pl.findAnchor(anchor, from, i > 0)
		if again, ok := pl.scope[anchor]; found < 0 && ok && again > at {
			found = again
		}
		if found < 0 {
			found = pl.lineStarting(anchor, from, pl.doc.count(), false)
		}
		if found < 0 {
			return 0, pl.missingAnchor(p, anchor, from)
		}
		if found >= from {
			p.anchorLimit = min(p.anchorLimit, found+1)
		}
		at, scope[anchor], p.anchorLines = found, found, append(p.anchorLines, found)
	}
	if at >= 0 {
		pl.scope = scope
	}
	return at, nil
}

func (pl *placer) findAnchor(anchor string, from int, nested bool) int {
	strictest := exact
	if nested && anchor == strings.TrimSpace(anchor) {
		// The author left the indentation out, so a later unindented line must not win over this one.
		strictest = noOuterSpace
	}
	for l := strictest; l < levels; l++ {
		if at := pl.pattern([]string{anchor}, l).first(from, pl.doc.count()); at >= 0 {
			return at
		}
	}
	if pl.exhausted[anchor] {
		return -1
	}
	at := pl.lineStarting(anchor, from, pl.doc.count(), true)
	pl.exhausted[anchor] = at < 0
	return at
}
