package output

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"devspace/runner/process/wire"
)

const escape = 0x1b

// The escape sequences of ECMA-48: controls, strings such as titles and links, and short ones.
var (
	completeSequence   = regexp.MustCompile(`^\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\a\x1b\n]*(?:\a|\x1b\\)|[ -/]*[0-~])`)
	incompleteSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\a\x1b\n]*\x1b?|[ -/]*)$`)
)

// Sequences are looked for within this many bytes, which bounds the cost of one that never ends.
const longestSequence = 2048

// render gives the text that a terminal would show for raw, scrollback included.
// Lines never wrap, and clearing the screen loses nothing.
func render(raw []byte) []byte {
	if isPlain(raw) {
		return raw
	}
	s := screen{rows: make([][]rune, 1)}
	for len(raw) > 0 {
		char, size := utf8.DecodeRune(raw)
		switch {
		case char == escape:
			if match := completeSequence.Find(raw[:min(len(raw), longestSequence)]); match != nil {
				s.control(match)
				size = len(match)
			}
		case char == '\n':
			s.lineFeed()
		case char == '\r':
			s.column = 0
		case char == '\b':
			s.column = max(s.column-1, 0)
		case char == '\t' || !unicode.IsControl(char):
			s.put(char)
		case char == 0:
			s.put(utf8.RuneError) // keeps the names from `find -print0` apart
		}
		raw = raw[size:]
	}
	for len(s.rows) > s.row+1 && len(s.rows[len(s.rows)-1]) == 0 {
		s.rows = s.rows[:len(s.rows)-1]
	}
	for len(s.rows) > 0 {
		s.scroll()
	}
	return s.scrolled[:len(s.scrolled)-1]
}

func isPlain(raw []byte) bool {
	isControl := func(b byte) bool { return b < ' ' && b != '\n' && b != '\t' || b == 0x7f }
	return !slices.ContainsFunc(raw, isControl) && utf8.Valid(raw)
}

// completeLen gives the length of raw without a last character or escape sequence that is still incomplete.
func completeLen(raw []byte) int {
	from := max(len(raw)-longestSequence, 0)
	if bytes.IndexByte(raw[from:], escape) >= 0 {
		if at := incompleteSequence.FindIndex(raw[from:]); at != nil {
			return from + at[0]
		}
	}
	for start := len(raw) - 1; start >= max(len(raw)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(raw[start]) {
			if !utf8.FullRune(raw[start:]) {
				return start
			}
			break
		}
	}
	return len(raw)
}

// A screen is a minimal terminal. The cursor can still change rows; scrolled is the finished text above them.
type screen struct {
	scrolled    []byte
	rows        [][]rune
	row, column int
}

func (s *screen) put(char rune) {
	row := s.rows[s.row]
	for len(row) <= s.column {
		row = append(row, ' ')
	}
	row[s.column] = char
	s.rows[s.row] = row
	s.column++
}

func (s *screen) lineFeed() {
	s.row, s.column = s.row+1, 0
	if s.row == len(s.rows) {
		s.rows = append(s.rows, nil)
	}
	if len(s.rows) > wire.Rows {
		s.scroll()
	}
}

func (s *screen) scroll() {
	s.scrolled = append(append(s.scrolled, string(s.rows[0])...), '\n')
	s.rows, s.row = s.rows[1:], s.row-1
}

// control applies the sequences that progress displays redraw with, and ignores the rest.
func (s *screen) control(sequence []byte) {
	final := sequence[len(sequence)-1]
	if sequence[1] != '[' || len(sequence) < 3 || final == 'm' {
		return
	}
	parameter, _ := strconv.Atoi(string(sequence[2 : len(sequence)-1]))
	count := min(max(parameter, 1), wire.Columns)
	switch final {
	case 'A', 'F':
		s.row = max(s.row-count, 0)
	case 'B', 'E':
		s.row = min(s.row+count, len(s.rows)-1)
	case 'C':
		s.column = max(s.column, min(s.column+count, wire.Columns))
	case 'D':
		s.column = max(s.column-max(parameter, 1), 0)
	case 'G':
		s.column = count - 1
	case 'H', 'f':
		if len(s.rows[s.row]) > 0 {
			s.lineFeed() // start a new line, or a full-screen program's pieces of text would run together
		}
	case 'J':
		if parameter == 0 {
			s.rows = s.rows[:s.row+1]
			s.eraseLine(0)
		}
	case 'K':
		s.eraseLine(parameter)
	}
	if final == 'E' || final == 'F' {
		s.column = 0
	}
}

func (s *screen) eraseLine(part int) {
	row := s.rows[s.row]
	switch {
	case part == 0:
		s.rows[s.row] = row[:min(s.column, len(row))]
	case part == 1 && s.column+1 < len(row):
		for i := range min(s.column+1, wire.Columns) {
			row[i] = ' '
		}
	default:
		s.rows[s.row] = row[:0]
		s.column = min(s.column, wire.Columns)
	}
}
