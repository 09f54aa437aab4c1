package patch

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"devspace/runner/files/charset"
)

// Exact returns a section that adds or updates a file with exactly these bytes.
func Exact(operation Operation, path string, content []byte) File {
	return File{Operation: operation, Path: path, content: string(content), exact: true}
}

// Text is a file's decoded text, with every line ended by LF alone.
type Text struct {
	Bytes []byte
	doc   *document
}

// NewText decodes a file. Bytes that are not text stay as they are.
func NewText(raw []byte, declared *charset.Charset) Text {
	doc := decode(raw, declared)
	if doc.crOnly {
		return Text{[]byte(strings.ReplaceAll(doc.text, "\r", "\n")), doc}
	}
	return Text{[]byte(strings.ReplaceAll(doc.text, "\r\n", "\n")), doc}
}

// Splice replaces Text.Bytes[Start:End].
type Splice struct {
	Start, End int
	With       string
}

// Apply returns the file's bytes after splices that are in order and do not overlap. The encoding and the line ends
// stay, and a new line ends as the line that it is put into. path is for messages.
func (t Text) Apply(path string, splices []Splice) ([]byte, error) {
	doc, legacy := t.doc, t.doc.isLegacy()
	// at is the offset in the document that matches offset in Bytes, and line is the index of its line.
	var at, offset, line int
	advance := func(to int) {
		for ; offset < to; offset++ {
			if strings.HasPrefix(doc.text[at:], "\r\n") {
				at++
			}
			if at++; t.Bytes[offset] == '\n' {
				line++
			}
		}
	}
	var out strings.Builder
	var copied []copiedText
	copyText := func(from, to int) {
		copied = append(copied, copiedText{from, out.Len(), to - from})
		out.WriteString(doc.text[from:to])
	}
	for _, s := range splices {
		from := at
		advance(s.Start)
		copyText(from, at)
		if legacy && utf8.ValidString(s.With) && strings.ContainsFunc(s.With, beyondASCII) {
			return nil, invalid("The replacement puts UTF-8 into %s, which is in another encoding, so it would hold two.",
				Quote(path)).With("path", path).Advise(legacyAdvice)
		}
		out.WriteString(strings.ReplaceAll(s.With, "\n", cmp.Or(doc.end(line), doc.end(line-1), "\n")))
		advance(s.End)
	}
	copyText(at, len(doc.text))
	return doc.encodeEdited(path, out.String(), copied)
}
