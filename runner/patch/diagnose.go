package patch

import (
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

// MaxProblems is the most bad hunks that the refusal of one patch explains.
const MaxProblems = 20

const (
	maxCandidates  = 20
	nearestLines   = 12
	nearestColumns = 300
	maxDrift       = 3
	// maxVotes bounds the work of bestStart, in which each matching line votes for a start, the rarest first.
	maxVotes = 2_000_000
)

// Nearest is the part of a file that is most like a hunk that fits nowhere.
type Nearest struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// BadHunks is the refusal of the hunks of one file. It unwraps to the first.
type BadHunks struct {
	// Explained are in the order of the patch, each with the details path and hunk.
	Explained []*api.Error
	// More counts the bad hunks past MaxProblems.
	More int
}

func (b *BadHunks) Error() string { return fmt.Sprint(b.Unwrap()) }

func (b *BadHunks) Unwrap() error {
	if len(b.Explained) == 0 {
		return errUnexplained
	}
	return b.Explained[0]
}

// errUnexplained stands for a fault past MaxProblems. It is shared, so it never gets details.
var errUnexplained = invalid("A hunk cannot be placed.")

// explaining reports whether a further bad hunk gets an explanation, which takes a pass over the file.
func (pl *placer) explaining() bool { return pl.earlierProblems+len(pl.bad.Explained) < MaxProblems }

func (pl *placer) reject(p *placement, err *api.Error) {
	if !pl.explaining() {
		pl.bad.More++
		return
	}
	if pl.budget <= 0 {
		err = invalid("%s is too repetitive for hunk %d to be placed quickly; "+
			"send fewer hunks at a time, each with a distinctive line.", Quote(p.path), p.number)
	}
	pl.bad.Explained = append(pl.bad.Explained, err.With("path", p.path).With("hunk", p.number))
}

// failure gives the bad hunks so far, or nil.
func (pl *placer) failure() error {
	if len(pl.bad.Explained) == 0 && pl.bad.More == 0 {
		return nil
	}
	slices.SortStableFunc(pl.bad.Explained, func(a, b *api.Error) int {
		return a.Details["hunk"].(int) - b.Details["hunk"].(int)
	})
	return &pl.bad
}

func (p *placement) ambiguous(starts []int) *api.Error {
	lines := lineNumbers(starts)
	return p.refuse("fits in more than one place, at %s", listLines(lines)).
		Advise(`Add context lines, or an "@@ line" anchor that names a line above the right place, and call again.`).
		With("candidateLines", lines)
}

func (pl *placer) missingAnchor(p *placement, anchor string, from int) *api.Error {
	if !pl.explaining() {
		return errUnexplained
	}
	if at := pl.lineStarting(anchor, 0, pl.doc.count(), false); at >= 0 {
		return invalid("The anchor %s of hunk %d of %s is at line %d, above an earlier anchor or hunk; "+
			"put them in the file's order.", excerpt(anchor), p.number, Quote(p.path), at+1).
			With("nearest", pl.doc.nearest(at, 1))
	}
	return invalid("The anchor %s of hunk %d is not a line of %s, nor the start of one; "+
		"copy it from the file or leave it out.", excerpt(anchor), p.number, Quote(p.path)).
		With("nearest", pl.doc.nearest(pl.closestToAnchor(anchor, from), 1))
}

// closestToAnchor returns the line that contains the longest prefix of an anchor, if that is over half of it, and
// otherwise the most similar line. Authors tend to get a declaration's name right and what follows wrong.
func (pl *placer) closestToAnchor(anchor string, from int) int {
	anchor = clip.Characters(strings.TrimSpace(anchor), nearestColumns)
	best, held, count := -1, len(anchor)/2, pl.doc.count()
	for n := range count {
		at := (from + n) % count
		for held < len(anchor) && strings.Contains(pl.doc.line(at), anchor[:held+1]) {
			best, held = at, held+1
		}
	}
	if best < 0 {
		return pl.mostSimilarLine(anchor, from)
	}
	return best
}

// explainNoMatch explains a hunk that fits nowhere from an index on.
func (pl *placer) explainNoMatch(p *placement, old []string, from int) *api.Error {
	if !pl.explaining() {
		return errUnexplained
	}
	count := pl.doc.count()
	if count == 0 {
		return p.refuse(`expects lines, but the file is empty; give it only "+" lines`).With("nearest", Nearest{Line: 1})
	}
	run := pl.pattern(old, folded)
	if at := run.last(0, count); at >= 0 {
		why := "above its anchor or the hunk before it; hunks go in the file's order and must not overlap"
		if at >= from && p.atEnd {
			why = "but is marked as the end of the file, which that is not"
		}
		return p.refuse("fits at line %d, %s", at+1, why).With("nearest", pl.doc.nearest(at, len(old)))
	}
	start := pl.bestStart(run, from)
	if start < 0 {
		longest := slices.MaxFunc(old, func(a, b string) int { return len(a) - len(b) })
		start = max(0, pl.mostSimilarLine(longest, from)-slices.Index(old, longest))
	}
	// If the hunk has a line too many or too few, the start found is a little off. Prefer a nearby match of its first
	// line.
	if opening := pl.pattern(old[:1], folded); strings.TrimSpace(old[0]) != "" && !opening.fitsAt(start) {
		if at := opening.last(start-maxDrift, start+maxDrift); at >= 0 {
			start = at
		}
	}
	same, lines := 0, pl.index(folded).lines
	for same < len(old)-1 && start+same < count && lines[start+same] == run.ids[same] {
		same++
	}
	has := "the file ends"
	if start+same < count {
		has = fmt.Sprintf("line %d is %s", start+same+1, excerpt(pl.doc.line(start+same)))
	}
	skipped := max(0, same-nearestLines/2)
	return p.refuse("fits nowhere: at the closest place it expects %s, but %s", excerpt(old[same]), has).
		Advise("Copy the context and removed lines exactly from nearest.text or a fresh read, and call again.").
		With("nearest", pl.doc.nearest(start+skipped, len(old)-skipped+1))
}

// bestStart gives the start at which the most lines of a run are in place, or -1 if none is.
func (pl *placer) bestStart(run pattern, from int) int {
	x := pl.index(folded)
	var voters []int
	for i, id := range run.ids {
		if id != x.ids[""] {
			voters = append(voters, i)
		}
	}
	slices.SortStableFunc(voters, func(a, b int) int { return len(x.places[run.ids[a]]) - len(x.places[run.ids[b]]) })
	votes, left := make([]int32, len(x.lines)), maxVotes
	for _, i := range voters {
		places := x.places[run.ids[i]]
		places = places[:min(len(places), left)]
		left -= len(places)
		for _, place := range places {
			votes[max(0, int(place)-i)]++
		}
	}
	most := slices.Max(votes)
	if most == 0 {
		return -1
	}
	if ahead := slices.Index(votes[from:], most); ahead >= 0 {
		return from + ahead
	}
	return slices.Index(votes, most)
}

// mostSimilarLine gives the line that shares the most pairs of bytes with text, preferring those from an index on.
func (pl *placer) mostSimilarLine(text string, from int) int {
	text = strings.TrimSpace(text)
	var pairs [256][256]bool
	for i := 1; i < len(text); i++ {
		pairs[text[i-1]][text[i]] = true
	}
	best, bestScore, count := 0, -1.0, pl.doc.count()
	for n := range count {
		at := (from + n) % count
		line, shared := strings.TrimSpace(pl.doc.line(at)), 0
		for i := 1; i < len(line); i++ {
			if pairs[line[i-1]][line[i]] {
				shared++
			}
		}
		if score := float64(min(shared, len(text))) / float64(len(line)+len(text)+1); score > bestScore {
			best, bestScore = at, score
		}
	}
	return best
}

func (d *document) nearest(start, length int) Nearest {
	var lines []string
	for i := start; i < min(start+min(length, nearestLines), d.count()); i++ {
		lines = append(lines, collapseInvalid(clip.Characters(d.line(i), nearestColumns)))
	}
	return Nearest{Line: start + 1, Text: strings.Join(lines, "\n")}
}
