package match

import (
	"bytes"
	"context"
	"iter"
	"regexp/syntax"
	"unicode/utf8"
)

// GroupNames returns the names of the pattern's groups, as regexp's SubexpNames does.
func (m *Matcher) GroupNames() []string { return m.re.SubexpNames() }

// All yields every match in text, line by line, as regexp's FindAllSubmatchIndex gives them.
// Unlike that, it knows the words of every script, and stops early when ctx ends.
func (m *Matcher) All(ctx context.Context, text []byte) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		program := m.program()
		for line := range m.Lines(ctx, text) {
			body := bytes.TrimSuffix(text[line.Start:line.Next], []byte{'\n'})
			for from, previousEnd := 0, -1; from <= len(body); {
				found := findWithWords(ctx, program, body, from, len(m.GroupNames()))
				if found == nil {
					break
				}
				start, end := found[0], found[1]
				if from = end; start == end {
					_, size := utf8.DecodeRune(body[end:])
					from += max(size, 1)
				}
				if end == previousEnd {
					continue // an empty match does not count right after another match
				}
				previousEnd = end
				for i := range found {
					if found[i] >= 0 {
						found[i] += line.Start
					}
				}
				if !yield(found) {
					return
				}
			}
		}
	}
}

// SplitsWord reports whether an offset in text is inside a word.
func SplitsWord(text []byte, at int) bool {
	before, _ := utf8.DecodeLastRune(text[:at])
	after, _ := utf8.DecodeRune(text[at:])
	return isWord(before) && assertionsBetween(before, after)&syntax.EmptyWordBoundary == 0
}
