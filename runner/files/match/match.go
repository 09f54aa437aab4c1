// Package match finds the lines of a text that match a pattern.
//
// The regexp package decides what matches, except for word boundaries in a line that is not ASCII (words.go).
// It is slow, so a prefilter first looks for text that every match must contain (needles.go, probes.go).
// The prefilter may pass lines that do not match, but never drops one that does.
package match

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const (
	// maxSteps bounds a pattern once its counted repeats are written out.
	maxSteps = 50_000
	// maxWideBytes bounds the time to compile a pattern. It allows some 60 classes that hold \W.
	maxWideBytes = 1 << 20
	// maxUncancellableSteps is the most work that the regexp may do on a line without checking the context.
	maxUncancellableSteps = 1 << 22
)

// ErrMultiline is returned for a pattern that no single line could match.
var ErrMultiline = errors.New("the pattern needs a line break")

// Matcher is a compiled pattern. It is safe for concurrent use.
type Matcher struct {
	re     expression
	probes []probe
	// shortLineBytes is the longest line that stays within maxUncancellableSteps.
	shortLineBytes int
	// keepCR is for a pattern that asks for a carriage return, which is otherwise part of the line end.
	keepCR bool
	// forPieces returns re adapted to the first, the last and a middle piece of a long line.
	forPieces func() [3]expression
	// program is what All runs.
	program func() *syntax.Prog
}

// expression is a regexp. If it has a \b or \B, program is set, for findWithWords.
type expression struct {
	*regexp.Regexp
	program *syntax.Prog
}

func compile(pattern string) (expression, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return expression{}, err
	}
	var re expression
	if re.Regexp, err = regexp.Compile(pattern); err == nil && hasWordBoundary(tree) {
		re.program, err = syntax.Compile(tree.Simplify())
	}
	return re, err
}

// Line is a line that matches.
type Line struct {
	// Start and Next are the offsets of this line and the next in the text that was searched.
	Start, Next int
	// Text is the line as valid UTF-8, without its line end. Its first match is Text[From:To].
	Text     []byte
	From, To int
}

// Compile parses an RE2 pattern, or a literal one.
func Compile(pattern string, literal, ignoreCase bool) (*Matcher, error) {
	if literal {
		pattern = regexp.QuoteMeta(pattern)
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	// The pattern was parsed as it came, so that an error quotes what the model wrote.
	if wide := widenWords(pattern); len(wide) > maxWideBytes {
		return nil, &syntax.Error{Code: syntax.ErrLarge, Expr: pattern}
	} else if wide != pattern {
		if tree, err = syntax.Parse(wide, syntax.Perl); err != nil {
			return nil, err
		}
		pattern = wide
	}
	if needsNewline(tree) {
		return nil, ErrMultiline
	}
	simple := tree.Simplify()
	steps := size(simple)
	if steps > maxSteps {
		return nil, &syntax.Error{Code: syntax.ErrLarge, Expr: pattern}
	}
	probes := probesFor(analyze(simple).required)
	m := &Matcher{probes: probes, shortLineBytes: maxUncancellableSteps / steps, keepCR: mentionsCR(tree)}
	if m.re, err = compile(pattern); err != nil {
		return nil, err
	}
	m.program = sync.OnceValue(func() *syntax.Prog {
		program, _ := syntax.Compile(simple) // it never fails
		return program
	})
	m.forPieces = sync.OnceValue(func() (adapted [3]expression) {
		source := tree.String()
		// Requiring a character beyond the match keeps ^, $ and \b from matching where the line was cut.
		for i, wrapped := range []string{"(?:" + source + ").", ".(?:" + source + ")", ".(?:" + source + ")."} {
			var err error
			if adapted[i], err = compile(wrapped); err != nil {
				adapted[i] = m.re // it was already at regexp's limit of depth
			}
		}
		return adapted
	})
	return m, nil
}

// Lines yields the matching lines of text, in order. It stops early when ctx ends.
func (m *Matcher) Lines(ctx context.Context, text []byte) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		hits := newHits(m.probes, text)
		for at := 0; at < len(text) && ctx.Err() == nil; {
			hit := hits.next(at)
			if hit == len(text) {
				return
			}
			start, end := at+bytes.LastIndexByte(text[at:hit], '\n')+1, len(text)
			if n := bytes.IndexByte(text[hit:], '\n'); n >= 0 {
				end = hit + n
			}
			at = min(end+1, len(text))
			if line, ok := m.find(ctx, m.re, text[start:end]); ok {
				if line.Start, line.Next = start, at; !yield(line) {
					return
				}
			}
		}
	}
}

// Piece searches part of a line that is too long to hold in memory. Pieces must overlap,
// and must not split a UTF-8 character.
func (m *Matcher) Piece(ctx context.Context, piece []byte, first, last bool) (Line, bool) {
	if newHits(m.probes, piece).next(0) == len(piece) {
		return Line{}, false
	}
	switch {
	case first && last:
		return m.find(ctx, m.re, piece)
	case first:
		return m.find(ctx, m.forPieces()[0], piece)
	case last:
		return m.find(ctx, m.forPieces()[1], piece)
	}
	return m.find(ctx, m.forPieces()[2], piece)
}

func (m *Matcher) find(ctx context.Context, re expression, line []byte) (Line, bool) {
	if !utf8.Valid(line) {
		line, _ = unicode.UTF8.NewDecoder().Bytes(line) // it replaces what it cannot decode
	}
	bare := bytes.TrimSuffix(line, []byte{'\r'})
	if !m.keepCR {
		line = bare
	}
	var found []int
	if re.program != nil && slices.ContainsFunc(line, func(b byte) bool { return b >= utf8.RuneSelf }) {
		found = findWithWords(ctx, re.program, line, 0, 1)
	} else if _, literal := re.LiteralPrefix(); literal || len(line) <= m.shortLineBytes {
		found = re.FindIndex(line)
	} else if found = re.FindReaderIndex(&cancellableReader{ctx, line}); ctx.Err() != nil {
		found = nil
	}
	if found == nil {
		return Line{}, false
	}
	return Line{Text: bare, From: min(found[0], len(bare)), To: min(found[1], len(bare))}, true
}

// cancellableReader reports EOF once its context ends, which is the only way to stop a running regexp.
type cancellableReader struct {
	ctx  context.Context
	rest []byte
}

func (s *cancellableReader) ReadRune() (rune, int, error) {
	if len(s.rest) == 0 || s.ctx.Err() != nil {
		return 0, 0, io.EOF
	}
	r, n := utf8.DecodeRune(s.rest)
	s.rest = s.rest[n:]
	return r, n, nil
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

func mentionsCR(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && slices.Contains(re.Rune, '\r') || slices.ContainsFunc(re.Sub, mentionsCR)
}

// size estimates the most steps that a simplified pattern can take for one character.
func size(re *syntax.Regexp) int {
	n := 1
	if re.Op == syntax.OpLiteral {
		n = len(re.Rune)
	}
	for _, sub := range re.Sub {
		n += size(sub)
	}
	return max(n, 1)
}
