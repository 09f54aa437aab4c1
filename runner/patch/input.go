package patch

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"devspace/runner/api"
)

// input is a cursor over the lines of a patch.
type input struct {
	lines []string
	next  int
}

var heredoc = regexp.MustCompile(`^(?:[\w./-]+\s*)?<<-?\s*['"]?(\w+)['"]?$`)

// unwrap splits a patch into lines, and removes any code fence, heredoc and indentation around it.
func unwrap(text string) *input {
	text = strings.TrimPrefix(text, byteOrderMark)
	if strings.Count(text, "\r\n") == strings.Count(text, "\n") {
		// Every line has a CR, so the transport added them. If only some do, they are the file's own.
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	in := &input{lines: strings.Split(text, "\n")}
	for in.trimBlankEnds(); in.more(); in.trimBlankEnds() {
		first, last := strings.TrimSpace(in.peek(0)), strings.TrimSpace(in.lines[len(in.lines)-1])
		var closed bool
		if word := heredoc.FindStringSubmatch(first); word != nil {
			closed = last == word[1]
		} else if strings.HasPrefix(first, "```") || strings.HasPrefix(first, "~~~") {
			closed = len(last) >= 3 && strings.Trim(last, first[:1]) == ""
		} else {
			break
		}
		if in.next++; closed && in.more() {
			in.lines = in.lines[:len(in.lines)-1]
		} else {
			break
		}
	}
	in.dedent()
	return in
}

func (in *input) trimBlankEnds() {
	for in.more() && strings.TrimSpace(in.peek(0)) == "" {
		in.next++
	}
	// A last line of one space is context.
	for in.more() && strings.TrimSpace(in.lines[len(in.lines)-1]) == "" && in.lines[len(in.lines)-1] != " " {
		in.lines = in.lines[:len(in.lines)-1]
	}
}

// dedent removes the first line's indentation if every line has it.
func (in *input) dedent() {
	indent, lines := indentOf(in.peek(0)), in.lines[in.next:]
	for _, line := range lines {
		if !strings.HasPrefix(line, indent) && strings.TrimSpace(line) != "" {
			return
		}
	}
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, indent)
	}
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

func (in *input) more() bool { return in.next < len(in.lines) }

// peek gives a coming line without its CR, or "" past the end.
func (in *input) peek(ahead int) string {
	if in.next+ahead >= len(in.lines) {
		return ""
	}
	return strings.TrimSuffix(in.lines[in.next+ahead], "\r")
}

// fail refuses the coming line.
func (in *input) fail(format string, args ...any) *api.Error {
	return invalid("Line %d of the patch %s.", in.next+1, fmt.Sprintf(format, args...)).With("line", in.next+1)
}

var numberedHeader = regexp.MustCompile(`^@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d{1,9}(?:,(\d{1,9}))? *(?:@@|$)`)

// hunkReader gathers one hunk.
type hunkReader struct {
	hunk
	// blanks counts pending empty lines. They are context if the hunk goes on, and only spacing if it ends.
	blanks int
	// oldLeft and newLeft are the lines still to come according to the header's counts, which may be wrong.
	oldLeft, newLeft int
	// hasHeader is set after an "@@" line. bareContext is set if the hunk's first context line lacks its space.
	hasHeader, bareContext bool
}

// header takes a line that starts with "@@".
func (r *hunkReader) header(line string) {
	r.hasHeader = true
	if m := numberedHeader.FindStringSubmatch(line); m != nil {
		number := func(digits string) int {
			n, _ := strconv.Atoi(cmp.Or(digits, "1")) // the pattern allows only digits
			return n
		}
		r.numbered, r.index, r.oldLeft, r.newLeft = true, number(m[1]), number(m[2]), number(m[3])
		r.heading = strings.TrimSpace(line[len(m[0]):])
		if r.oldLeft > 0 {
			r.index-- // an empty range names the line before it
		}
		return
	}
	anchor := strings.TrimSuffix(strings.TrimRight(line[2:], " \t"), " @@")
	if anchor = strings.TrimPrefix(anchor, " "); strings.Trim(anchor, "@.… ") != "" {
		r.anchors = append(r.anchors, anchor)
	}
}

// take consumes the coming line as a line of the hunk.
func (r *hunkReader) take(in *input) error {
	switch line := in.peek(0); {
	case line == "":
		r.blanks++
	case strings.HasPrefix(line, `\ `) && len(r.lines) > 0:
		r.keepBlanks()
		side := r.lines[len(r.lines)-1][0]
		r.oldNoNewline = r.oldNoNewline || side != '+'
		r.newNoNewline = r.newNoNewline || side != '-'
		r.atEnd = true
	case line[0] == ' ' || line[0] == '-' || line[0] == '+':
		if last := len(r.lines) - 1; line[0] == '+' && last >= 0 && r.lines[last][0] == '+' {
			for i := range r.blanks {
				r.gaps = append(r.gaps, last+1+i)
			}
		}
		if r.keepBlanks(); line != in.lines[in.next] {
			if r.crlf == nil {
				r.crlf = map[int]bool{}
			}
			r.crlf[len(r.lines)] = true
		}
		r.add(line)
	case r.bareContext || r.hasHeader && len(r.lines) == 0:
		// Only in such a hunk is this context. In any other, the line may have lost a "+" or a "-".
		r.bareContext = true
		r.keepBlanks()
		r.add(" " + line)
	default:
		return in.fail(`is %s, but each line of a hunk starts with a space (context), "-" or "+"`, excerpt(line))
	}
	in.next++
	return nil
}

func (r *hunkReader) keepBlanks() {
	for ; r.blanks > 0; r.blanks-- {
		r.add(" ")
	}
}

func (r *hunkReader) add(line string) {
	r.lines = append(r.lines, line)
	if line[0] != '+' {
		r.oldLeft--
	}
	if line[0] != '-' {
		r.newLeft--
	}
}

// finish adds the hunk to f. If it has no lines yet, its anchors stay and apply to the next one.
func (r *hunkReader) finish(f *File) {
	if r.numbered && r.oldLeft > 0 && r.oldLeft == r.newLeft && r.oldLeft <= r.blanks {
		r.blanks = r.oldLeft // the header's counts show that these are context
		r.keepBlanks()
	}
	if !r.numbered && len(r.gaps) == len(r.old()) {
		r.hunk = r.gapsAdded() // context of only empty lines could not locate the hunk
	}
	if r.blanks = 0; len(r.lines) > 0 {
		f.hunks = append(f.hunks, r.hunk)
		*r = hunkReader{}
	}
}
