package match

import (
	"bytes"
	"context"
	"iter"
	"regexp/syntax"
	"slices"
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

// WholeWords keeps a valid pattern from starting or ending inside a word. An end that is punctuation never does,
// and a \b there would demand a word beside it.
func WholeWords(pattern string) string {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	boundary := func(last bool) string {
		if err == nil && isPunctuationAt(tree, last) {
			return ""
		}
		return `\b`
	}
	return boundary(false) + "(?:" + pattern + ")" + boundary(true)
}

// isPunctuationAt reports whether the first or the last character of every match is plainly no part of a word.
func isPunctuationAt(re *syntax.Regexp, last bool) bool {
	end := func(length int) int {
		if last {
			return length - 1
		}
		return 0
	}
	switch re.Op {
	case syntax.OpLiteral:
		return !isWord(re.Rune[end(len(re.Rune))])
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return isPunctuationAt(re.Sub[end(len(re.Sub))], last)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !isPunctuationAt(sub, last) })
	}
	return false
}
