package match

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxNeedleLength = 24
	// maxProduct bounds the needles that joining neighbours may multiply into.
	maxProduct = 16
	maxNeedles = 512
)

// class is the characters that may stand at one place.
type class struct {
	// ranges are pairs of a lowest and a highest character.
	ranges []rune
	// rate is how often per byte of ordinary text one of them occurs; infinite for too many to look for.
	rate float64
}

// needle is a run of neighbouring characters. A literal is the simplest kind.
type needle []class

// facts are what is known of the matches of a pattern.
type facts struct {
	// whole, unless nil, has a needle that spells each match from end to end.
	whole []needle
	// needed, unless nil, has a needle inside each match.
	needed []needle
}

// analyze takes a simplified pattern.
func analyze(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{whole: []needle{nil}}
	case syntax.OpCharClass:
		return oneOf(re.Rune)
	case syntax.OpCapture:
		return analyze(re.Sub[0])
	case syntax.OpQuest:
		return facts{whole: union(analyze(re.Sub[0]).whole, []needle{nil})}
	case syntax.OpAlternate:
		all := analyze(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			next := analyze(sub)
			all = facts{union(all.whole, next.whole), union(all.needed, next.needed)}
		}
		return all
	case syntax.OpLiteral, syntax.OpConcat, syntax.OpPlus:
		s := sequence{run: []needle{nil}, bestCost: math.Inf(1)}
		s.addPattern(re)
		if s.broken {
			return facts{needed: s.best}
		}
		return facts{s.run, s.best}
	}
	return facts{}
}

func oneOf(ranges []rune) facts {
	// U+FFFD also stands for bytes that are not UTF-8, so it has no spelling to look for.
	if len(ranges) == 0 || len(ranges) > 16 || holds(ranges, utf8.RuneError) {
		return facts{}
	}
	only := []needle{{{ranges, rateOf(ranges)}}}
	return facts{only, only}
}

func union(a, b []needle) []needle {
	if a == nil || b == nil || len(a)+len(b) > maxNeedles {
		return nil
	}
	return slices.Concat(a, b)
}

// sequence joins the parts of a pattern into runs, and remembers the cheapest to look for.
type sequence struct {
	run, best []needle
	bestCost  float64
	// broken is set once run no longer reaches back to the start.
	broken bool
}

func (s *sequence) addPattern(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			s.add(oneOf(ranges))
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			s.addPattern(sub)
		}
	case syntax.OpPlus:
		// The first round follows what came before, and the last precedes what comes next.
		round := analyze(re.Sub[0])
		s.add(round)
		s.add(facts{})
		s.add(round)
	default:
		s.add(analyze(re))
	}
}

func (s *sequence) add(part facts) {
	s.consider(part.needed)
	joined := product(s.run, part.whole)
	if joined == nil {
		s.broken = true
		if joined = part.whole; joined == nil {
			joined = []needle{nil}
		}
	}
	s.run = joined
	s.consider(joined)
}

func (s *sequence) consider(needles []needle) {
	if c := cost(needles); c < s.bestCost {
		s.best, s.bestCost = needles, c
	}
}

// product gives each head followed by each tail, or nil if that is too much.
func product(heads, tails []needle) (all []needle) {
	if len(heads)*len(tails) > maxProduct {
		return nil
	}
	for _, head := range heads {
		for _, tail := range tails {
			if len(head)+len(tail) > maxNeedleLength {
				return nil
			}
			all = append(all, slices.Concat(head, tail))
		}
	}
	return all
}

// cost guesses the nanoseconds per byte of text that a search by these needles takes.
// A wrong guess makes a search slower, and changes no result.
func cost(needles []needle) float64 {
	const pass, stop, regexpRun = 0.02, 15, 1000
	if needles == nil {
		return math.Inf(1)
	}
	total := 0.0
	for _, n := range needles {
		if len(n) == 0 {
			return math.Inf(1)
		}
		rarest, fits := n.rarest(), 1.0
		for i, c := range n {
			// Letters come in words, so neighbours fit more often than their rates say.
			if i != rarest {
				fits *= min(0.3+c.rate, 1)
			}
		}
		total += pass + n[rarest].rate*(stop+fits*regexpRun)
	}
	return total
}

func (n needle) rarest() int {
	rarest := 0
	for i, c := range n {
		if c.rate < n[rarest].rate {
			rarest = i
		}
	}
	return rarest
}

func holds(ranges []rune, r rune) bool {
	for i := 1; i < len(ranges); i += 2 {
		if ranges[i-1] <= r && r <= ranges[i] {
			return true
		}
	}
	return false
}
