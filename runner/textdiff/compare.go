// Package textdiff compares two versions of a file, and writes the result as Git would.
package textdiff

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"devspace/runner/files"
)

const (
	// DefaultContext is the usual number of unchanged lines around a change.
	DefaultContext = 3
	// maxLines bounds the memory that comparing one file takes.
	maxLines = 500_000
)

// Counts is the size of a change.
type Counts struct {
	Additions, Removals int
	// TooLong means that the changed part has too many lines to compare, and is counted as replaced whole.
	Binary, TooLong bool
}

// Comparison is the difference between two contents.
type Comparison struct {
	Counts
	before, after string
	runs          []run
}

// run replaces the lines [from, to) of the old text with the lines [newFrom, newTo) of the new one, counted from 0.
type run struct{ from, to, newFrom, newTo int }

// Compare compares the texts that read_files would show.
func Compare(rawBefore, rawAfter []byte) Comparison {
	var c Comparison
	c.before, _ = files.Text(rawBefore)
	c.after, _ = files.Text(rawAfter)
	if isBinary(c.before) || isBinary(c.after) {
		return Comparison{Counts: Counts{Binary: string(rawBefore) != string(rawAfter)}}
	}
	head, tail := commonEnds(c.before, c.after)
	before, after := c.before[head:len(c.before)-tail], c.after[head:len(c.after)-tail]
	skipped, removals, additions := strings.Count(c.before[:head], "\n"), countLines(before), countLines(after)
	switch {
	case before == after:
	case removals+additions > maxLines:
		return Comparison{Counts: Counts{Additions: additions, Removals: removals, TooLong: true}}
	case before == "" || after == "":
		c.runs = []run{{skipped, skipped + removals, skipped, skipped + additions}}
	default:
		_, hunks, _ := strings.Cut(string(diff.Diff("a", []byte(before), "b", []byte(after))), "\n+++ b\n")
		c.runs = parseRuns(hunks, skipped)
	}
	for _, r := range c.runs {
		c.Additions, c.Removals = c.Additions+r.newTo-r.newFrom, c.Removals+r.to-r.from
	}
	return c
}

func isBinary(text string) bool { return strings.Contains(text[:min(len(text), 8000)], "\x00") }

func countLines(text string) int {
	if text == "" {
		return 0
	}
	return strings.Count(text[:len(text)-1], "\n") + 1
}

// commonEnds returns how many bytes of whole lines two texts share at their start and at their end.
// Leaving those out makes comparing cheap, since most changes are a few lines.
func commonEnds(before, after string) (head, tail int) {
	shorter := min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	head = strings.LastIndexByte(before[:head], '\n') + 1
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	startsLine := func(text string) bool { return tail == len(text) || text[len(text)-tail-1] == '\n' }
	if !startsLine(before) || !startsLine(after) {
		_, rest, _ := strings.Cut(before[len(before)-tail:], "\n")
		tail = len(rest)
	}
	return head, tail
}

// parseRuns reads the hunks of two texts that are not empty, and that follow skipped lines.
func parseRuns(hunks string, skipped int) (runs []run) {
	var old, now int
	for line := range strings.Lines(hunks) {
		switch line[0] {
		case '@':
			var removed int
			_, _ = fmt.Sscanf(line, "@@ -%d,%d +%d", &old, &removed, &now) // the library always writes this form
			old, now = old-1+skipped, now-1+skipped
		case ' ':
			old, now = old+1, now+1
		case '-', '+':
			if len(runs) == 0 || runs[len(runs)-1].to != old {
				runs = append(runs, run{old, old, now, now})
			}
			if line[0] == '-' {
				old++
			} else {
				now++
			}
			runs[len(runs)-1].to, runs[len(runs)-1].newTo = old, now
		}
	}
	return runs
}
