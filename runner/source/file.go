package source

import (
	"bytes"
	"slices"
	"strings"
)

// file is a text whose lines end in LF.
type file struct {
	name     string
	language Language
	text     string
	// starts has the offset of each line.
	starts []int32
}

// newFile counts lines as reads and patches do: LF or CRLF ends one, and CR does in a file without any LF.
func newFile(name string, text []byte) *file {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	f := &file{name: name, language: Detect(name, text), text: string(text)}
	if strings.Contains(f.text, "\n") {
		f.text = strings.ReplaceAll(f.text, "\r\n", "\n")
	} else {
		f.text = strings.ReplaceAll(f.text, "\r", "\n")
	}
	f.starts = make([]int32, 1, strings.Count(f.text, "\n")+1)
	for at := f.lineEnd(0) + 1; at < len(f.text); at = f.lineEnd(at) + 1 {
		f.starts = append(f.starts, int32(at))
	}
	return f
}

// lineAt returns the number of the line that holds an offset, counted from 1.
func (f *file) lineAt(offset int) int {
	line, _ := slices.BinarySearch(f.starts, int32(offset)+1)
	return max(line, 1)
}

// lineEnd returns the offset of the next LF, or the end of the text.
func (f *file) lineEnd(from int) int {
	if n := strings.IndexByte(f.text[from:], '\n'); n >= 0 {
		return from + n
	}
	return len(f.text)
}

// line returns a line without its end.
func (f *file) line(number int) string {
	if number < len(f.starts) {
		return f.text[f.starts[number-1] : f.starts[number]-1]
	}
	return strings.TrimSuffix(f.text[f.starts[number-1]:], "\n")
}

// maxIndent keeps the cost of measuring an indentation constant.
const maxIndent = 400

// indentAt returns the width of the indentation of the line that holds an offset.
func (f *file) indentAt(offset int) int {
	width := 0
	for at := int(f.starts[f.lineAt(offset)-1]); at < len(f.text) && width < maxIndent; at++ {
		switch f.text[at] {
		case ' ':
			width++
		case '\t':
			width += 8 - width%8
		default:
			return width
		}
	}
	return width
}

// maxLeadLines is the most lines of comment that count as part of a definition.
const maxLeadLines = 40

// leadOf returns the first line of the comment that stands directly above a line.
// The lines up to floor belong to something else.
func (f *file) leadOf(line, floor int, isComment func(string) bool) int {
	for floor = max(floor, line-maxLeadLines-1); line-1 > floor; line-- {
		if above := f.line(line - 1); len(above) > maxIndent || !isComment(strings.TrimSpace(above)) {
			break
		}
	}
	return line
}
