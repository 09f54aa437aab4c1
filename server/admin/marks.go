package admin

import "regexp"

// longestMarkedLine keeps minified code from being split into words.
const longestMarkedLine = 500

var word = regexp.MustCompile(`(?s)[\pL\pN\pM_]+|.`)

// markedLine is a line in three parts. Marked is what differs from the line that it replaces or is replaced by.
type markedLine struct {
	diffLine
	Before, Marked, After string
}

// markChanges pairs the lines of each run of removed lines that as many added ones follow.
func markChanges(lines []diffLine) []markedLine {
	marked := make([]markedLine, len(lines))
	for i, line := range lines {
		marked[i] = markedLine{diffLine: line, Before: line.Text}
	}
	run := func(from int, kind string) (n int) {
		for from+n < len(lines) && lines[from+n].Kind == kind {
			n++
		}
		return n
	}
	for i := 0; i < len(lines); {
		removed := run(i, "removed")
		if run(i+removed, "added") == removed {
			for j := i; j < i+removed; j++ {
				markPair(&marked[j], &marked[j+removed])
			}
		}
		if added := run(i+removed, "added"); removed+added > 0 {
			i += removed + added
		} else {
			i++
		}
	}
	return marked
}

// markPair marks what lies between the words that two lines start and end with, if those are a third of the longer.
func markPair(a, b *markedLine) {
	longer := max(len(a.Text), len(b.Text))
	if longer > longestMarkedLine {
		return
	}
	x, y := word.FindAllString(a.Text, -1), word.FindAllString(b.Text, -1)
	var start, end int
	for ; len(x) > 0 && len(y) > 0 && x[0] == y[0]; x, y = x[1:], y[1:] {
		start += len(x[0])
	}
	for ; len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1]; x, y = x[:len(x)-1], y[:len(y)-1] {
		end += len(x[len(x)-1])
	}
	if 3*(start+end) < longer {
		return
	}
	for _, line := range []*markedLine{a, b} {
		stop := len(line.Text) - end
		line.Before, line.Marked, line.After = line.Text[:start], line.Text[start:stop], line.Text[stop:]
	}
}
