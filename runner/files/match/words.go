package match

import (
	"context"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// In the regexp package, \w and \b know only ASCII, so `\bcafé\b` would find nothing.
// This file gives them the letters, marks and digits of every script.

// wordMembers is what \w stands for inside a class.
const wordMembers = `_\pL\pM\p{Nd}`

// nonWordMembers is what \W stands for inside a class, where the syntax has no way to negate wordMembers.
var nonWordMembers = sync.OnceValue(func() string {
	class, _ := syntax.Parse("[^"+wordMembers+"]", syntax.Perl) // it is a constant
	var members strings.Builder
	for span := range slices.Chunk(class.Rune, 2) {
		fmt.Fprintf(&members, `\x{%x}-\x{%x}`, span[0], span[1])
	}
	return members.String()
})

var (
	// patternPart finds quoted text, a class or an escape, in a valid pattern.
	patternPart = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]|\\.`)
	escape      = regexp.MustCompile(`(?s)\\.`)
)

// widenWords rewrites the \w and \W of a valid pattern to cover every script.
func widenWords(pattern string) string {
	members := func(escape string) string {
		switch escape {
		case `\w`:
			return wordMembers
		case `\W`:
			return nonWordMembers()
		}
		return escape
	}
	return patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == `\w`:
			return "[" + wordMembers + "]"
		case part == `\W`:
			return "[^" + wordMembers + "]"
		case part[0] == '[':
			return escape.ReplaceAllStringFunc(part, members)
		}
		return part
	})
}

func isWord(r rune) bool {
	if r < utf8.RuneSelf {
		return syntax.IsWordChar(r)
	}
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd)
}

// unspaced are the scripts that put no space between words, or between a word and its particles.
var unspaced = []*unicode.RangeTable{
	unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
	unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar,
	// The long-vowel mark of Japanese belongs to no one script.
	{R16: []unicode.Range16{{Lo: 'ー', Hi: 'ー', Stride: 1}}},
}

func isUnspaced(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, unspaced...) }

// assertionsBetween returns the assertions that hold between two characters; -1 is an end of the line.
// Beside a letter of an unspaced script a word may or may not end, so both \b and \B hold there.
func assertionsBetween(before, after rune) syntax.EmptyOp {
	assertions := syntax.EmptyOpContext(before, after) &^ (syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary)
	switch inWord := isWord(before); {
	case inWord != isWord(after):
		return assertions | syntax.EmptyWordBoundary
	case inWord && (isUnspaced(before) || isUnspaced(after)):
		assertions |= syntax.EmptyWordBoundary
	}
	return assertions | syntax.EmptyNoWordBoundary
}

func hasWordBoundary(re *syntax.Regexp) bool {
	return re.Op == syntax.OpWordBoundary || re.Op == syntax.OpNoWordBoundary ||
		slices.ContainsFunc(re.Sub, hasWordBoundary)
}

// thread is a possible match: the instruction that it has reached, and the offset where it started.
type thread struct {
	pc    uint32
	start int
	// groups holds the offsets of the pattern's groups, if they are wanted. Threads share it, so it is never changed.
	groups []int
}

// findWithWords is regexp's FindSubmatchIndex with the word boundaries of assertionsBetween. It looks from an offset
// on, and gives the first few groups, of which the whole match is one.
// It steps all threads through the line together, so its time is linear in the line.
func findWithWords(ctx context.Context, program *syntax.Prog, line []byte, at, groups int) (found []int) {
	// Threads are in order of priority. reachedAt keeps two from running the same instruction at the same offset.
	var waiting, advanced []thread
	reachedAt := slices.Repeat([]int{-1}, len(program.Inst))
	noGroups := slices.Repeat([]int{-1}, 2*groups-2)
	var assertions syntax.EmptyOp
	var follow func(pc uint32, t thread)
	follow = func(pc uint32, t thread) {
		if reachedAt[pc] == at {
			return
		}
		reachedAt[pc] = at
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			follow(inst.Out, t)
			follow(inst.Arg, t)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^assertions == 0 {
				follow(inst.Out, t)
			}
		case syntax.InstCapture:
			if slot := int(inst.Arg) - 2; slot < len(t.groups) {
				t.groups = slices.Clone(t.groups)
				t.groups[slot] = at
			}
			follow(inst.Out, t)
		case syntax.InstNop:
			follow(inst.Out, t)
		case syntax.InstFail:
		default:
			waiting = append(waiting, thread{pc, t.start, t.groups})
		}
	}
	before := rune(-1)
	if at > 0 {
		before, _ = utf8.DecodeLastRune(line[:at])
	}
	for ctx.Err() == nil {
		next, size := utf8.DecodeRune(line[at:])
		if size == 0 {
			next = -1
		}
		assertions, waiting = assertionsBetween(before, next), waiting[:0]
		for _, t := range advanced {
			follow(t.pc, t)
		}
		if found == nil {
			follow(uint32(program.Start), thread{start: at, groups: noGroups})
		}
		advanced = advanced[:0]
		for _, t := range waiting {
			inst := &program.Inst[t.pc]
			if inst.Op == syntax.InstMatch {
				found = append([]int{t.start, at}, t.groups...)
				break
			}
			if inst.MatchRune(next) {
				advanced = append(advanced, thread{inst.Out, t.start, t.groups})
			}
		}
		if size == 0 || found != nil && len(advanced) == 0 {
			return found
		}
		before, at = next, at+size
	}
	return nil
}
