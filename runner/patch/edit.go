package patch

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"devspace/runner/secret"
)

// Content returns the bytes of an added file. When it replaces a text file, it keeps that file's encoding and line
// ends, which the patch's author may not have seen. An undeclared legacy encoding is lost, with a warning.
func (f File) Content(replaced []byte) ([]byte, Report, error) {
	if f.exact {
		return []byte(f.content), Report{}, nil
	}
	doc := decode(replaced, f.Charset)
	if doc.binary() {
		doc = decode(nil, f.Charset)
	}
	text := f.content
	if doc.bom != "" {
		text, doc.tail = strings.TrimPrefix(text, byteOrderMark), ""
	}
	if end := doc.end(0); end != "" && !strings.Contains(text, "\r\n") {
		text = strings.ReplaceAll(text, "\n", end)
	}
	raw, err := doc.encodeEdited(f.Path, text, nil)
	return raw, Report{Warnings: f.conversionWarning(doc)}, err
}

// Options say how Edit treats a patch's faults.
type Options struct {
	// RefuseDoubtful refuses a hunk whose place is in doubt, which is otherwise applied with a warning.
	RefuseDoubtful bool
	// EarlierProblems is the number of faults already found in the patch. They count toward MaxProblems.
	EarlierProblems int
	// Secrets is what hid secrets from the patch's author, or nil.
	Secrets *secret.Masker
}

// Edit applies the hunks to a file's bytes. Hunks that cannot be placed are refused together, as *BadHunks.
func (f File) Edit(old []byte, options Options) ([]byte, Report, error) {
	if f.exact {
		return []byte(f.content), Report{}, nil
	}
	doc := decode(old, f.Charset)
	if doc.binary() {
		return nil, Report{}, invalid("%s holds NUL bytes, so it is binary or in an encoding that has no BOM; "+
			"a patch can only move, replace or delete it.", Quote(f.Path)).With("path", f.Path)
	}
	restore, err := f.hideSecrets(doc, options.Secrets)
	if err != nil {
		return nil, Report{}, err
	}
	placements, err := f.place(doc, options)
	if err != nil {
		return nil, Report{}, err
	}
	w := writer{doc: doc, lastEnd: cmp.Or(doc.end(0), "\n"), hasInvalidBytes: !utf8.ValidString(doc.text)}
	w.converts = !doc.crOnly && f.convertsLineEnds()
	w.out.Grow(len(doc.text) + len(doc.text)/16)
	noFinalNewline := doc.count() > 0 && doc.end(doc.count()-1) == ""
	for _, p := range placements {
		var ok bool
		if p.lines, ok = p.inFileIndentation(doc); !ok {
			return nil, Report{}, p.refuse("is not indented as the file is, and its new lines would mix tabs and spaces").
				With("nearest", doc.nearest(p.start, len(p.run.ids))).
				Advise("Indent every line of the hunk as nearest.text is, with the same tabs or spaces, and call again.")
		}
		if !w.apply(p) {
			return nil, Report{}, p.refuse("adds U+FFFD, which a read shows in place of bytes that are not valid text, " +
				"so those bytes would be lost").
				Advise("Leave the words that hold U+FFFD as they are, or read the file again with its encoding.")
		}
		if p.oldNoNewline != p.newNoNewline {
			noFinalNewline = p.newNoNewline
		}
	}
	w.copyTo(doc.count())
	if !noFinalNewline {
		w.endLine()
	}
	text := w.out.String()
	warning, err := f.checkLineEnds(doc, placements, text, w.converts)
	if err = cmp.Or(err, checkOneEncoding(doc, placements, text)); err != nil {
		return nil, Report{}, err
	}
	report := newReport(placements, splitLines(text))
	if warning != "" {
		report.Warnings = append(report.Warnings, warning)
	}
	if doc.legacy == nil { // otherwise the lines that hold a secret are copied from the old bytes
		text = restore(text)
	}
	raw, err := doc.encodeEdited(f.Path, text, w.copied)
	return raw, report, err
}

// writer builds the edited text. It writes a line's end only when the next line comes, since the last may have none.
type writer struct {
	doc *document
	out strings.Builder
	// next is the first line of the file not yet copied or removed.
	next            int
	lastEnd         string
	pendingEnd      bool
	hasInvalidBytes bool
	// converts is set if new lines end as they do in the patch.
	converts bool
	copied   []copiedText
}

func (w *writer) endLine() {
	if w.pendingEnd {
		w.out.WriteString(w.lastEnd)
	}
}

// write adds a line. Without an end of its own, it ends as the line before.
func (w *writer) write(line, end string) {
	w.endLine()
	w.out.WriteString(line)
	w.lastEnd, w.pendingEnd = cmp.Or(end, w.lastEnd), true
}

func (w *writer) copyTo(index int) {
	if index <= w.next {
		return
	}
	lines, end := w.doc.span(w.next, index), w.doc.end(index-1)
	before := "" // for a last line without an end
	if index-2 >= w.next {
		before = w.doc.end(index - 2)
	}
	size := len(lines) - len(end)
	w.write(lines[:size], cmp.Or(end, before))
	w.copied = append(w.copied, copiedText{int(w.doc.starts[w.next]), w.out.Len() - size, size})
	w.next = index
}

// apply writes one hunk. It fails if a new line has a U+FFFD whose original bytes are unknown.
func (w *writer) apply(p *placement) bool {
	var words invalidWords
	if w.hasInvalidBytes {
		words = invalidWords{}
		for i := p.start; i < p.end(); i++ {
			words.addLine(w.doc.line(i))
		}
	}
	// The lines from replaced up to at were removed, and no new line stands for them yet.
	at, replaced := p.start, p.start
	for i, line := range p.lines {
		kind, text := line[0], line[1:]
		if kind == ' ' {
			at++
			replaced = at
			continue
		}
		w.copyTo(at)
		if kind == '-' {
			at++
			w.next = at
			continue
		}
		if w.hasInvalidBytes {
			var ok bool
			if text, ok = words.restore(text); !ok {
				return false
			}
		}
		if !w.pendingEnd && w.doc.bom != "" {
			text = strings.TrimPrefix(text, byteOrderMark)
		}
		end := ""
		if replaced < at {
			end = w.doc.end(replaced)
			replaced++
		}
		if w.converts {
			if end = "\n"; p.crlf[i] {
				end = "\r\n"
			}
		}
		w.write(text, end)
	}
	return true
}
