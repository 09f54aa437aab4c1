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
	// maxProduct limits the needles that joining two parts of a pattern may produce.
	maxProduct = 16
	maxNeedles = 512
)

// class is the set of characters allowed at one position.
type class struct {
	// ranges are pairs of a lowest and a highest character.
	ranges []rune
	// rate is their frequency per byte of ordinary text. It is infinite if there are too many to look for.
	rate float64
}

// needle is a fixed-length sequence of classes to look for. A literal is the simplest kind.
type needle []class

// analysis describes the matches of a pattern. A nil list means that nothing is known.
type analysis struct {
	exact    []needle // every match is exactly one of these
	required []needle // every match contains one of these
}

// analyze finds the needles of a simplified pattern.
func analyze(re *syntax.Regexp) analysis {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return analysis{exact: []needle{nil}}
	case syntax.OpCharClass:
		return oneOf(re.Rune)
	case syntax.OpCapture:
		return analyze(re.Sub[0])
	case syntax.OpQuest:
		return analysis{exact: union(analyze(re.Sub[0]).exact, []needle{nil})}
	case syntax.OpAlternate:
		all := analyze(re.Sub[0])
		for _, sub := range re.Sub[1:] {
			next := analyze(sub)
			all = analysis{union(all.exact, next.exact), union(all.required, next.required)}
		}
		return all
	case syntax.OpLiteral, syntax.OpConcat, syntax.OpPlus:
		s := sequence{run: []needle{nil}, bestCost: math.Inf(1)}
		s.addPattern(re)
		if s.partial {
			return analysis{required: s.best}
		}
		return analysis{s.run, s.best}
	}
	return analysis{}
}

func oneOf(ranges []rune) analysis {
	// U+FFFD also matches bytes that are not UTF-8, so there are no fixed bytes to look for.
	if len(ranges) == 0 || len(ranges) > 16 || inRanges(ranges, utf8.RuneError) {
		return analysis{}
	}
	only := []needle{{{ranges, rateOf(ranges)}}}
	return analysis{only, only}
}

func union(a, b []needle) []needle {
	if a == nil || b == nil || len(a)+len(b) > maxNeedles {
		return nil
	}
	return slices.Concat(a, b)
}

// sequence joins consecutive parts of a pattern into longer needles (run), and keeps the cheapest set (best).
type sequence struct {
	run, best []needle
	bestCost  float64
	// partial is set once run no longer starts at the start of the pattern.
	partial bool
}

func (s *sequence) addPattern(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			ranges := []rune{r, r}
			foldCase := re.Flags&syntax.FoldCase != 0
			for other := unicode.SimpleFold(r); foldCase && other != r; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			s.add(oneOf(ranges))
		}
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			s.addPattern(sub)
		}
	case syntax.OpPlus:
		// The first repetition joins what came before, and the last joins what comes next.
		repetition := analyze(re.Sub[0])
		s.add(repetition)
		s.add(analysis{})
		s.add(repetition)
	default:
		s.add(analyze(re))
	}
}

func (s *sequence) add(part analysis) {
	s.consider(part.required)
	joined := product(s.run, part.exact)
	if joined == nil {
		s.partial = true
		if joined = part.exact; joined == nil {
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

// product returns each head followed by each tail, or nil if the needles would be too many or too long.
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
	const scanByte, checkNeedle, runRegexp = 0.02, 15, 1000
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
			// Letters come in words, so neighbouring characters match more often than their rates suggest.
			if i != rarest {
				fits *= min(0.3+c.rate, 1)
			}
		}
		total += scanByte + n[rarest].rate*(checkNeedle+fits*runRegexp)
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

func inRanges(ranges []rune, r rune) bool {
	for i := 1; i < len(ranges); i += 2 {
		if ranges[i-1] <= r && r <= ranges[i] {
			return true
		}
	}
	return false
}
