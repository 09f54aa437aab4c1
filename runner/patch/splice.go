package patch

import (
	"bytes"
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
		if legacy {
			if err := t.checkUndeclared(path, line+1, s); err != nil {
				return nil, err
			}
		}
		out.WriteString(strings.ReplaceAll(s.With, "\n", cmp.Or(doc.end(line), doc.end(line-1), "\n")))
		advance(s.End)
	}
	copyText(at, len(doc.text))
	return doc.encodeEdited(path, out.String(), copied)
}

// checkUndeclared refuses a splice that may damage a file in a legacy encoding that nobody has named.
func (t Text) checkUndeclared(path string, line int, s Splice) error {
	old := t.Bytes[s.Start:s.End]
	// What a regex group copies from the match is not new, though it may pass for UTF-8.
	isNew := func(r rune) bool { return beyondASCII(r) && !bytes.ContainsRune(old, r) }
	if strings.ContainsFunc(s.With, isNew) {
		return invalid("The replacement puts UTF-8 into %s, which is in another encoding, so it would hold two.",
			Quote(path)).With("path", path).Advise(legacyAdvice)
	}
	if t.maySplitCharacter(s.Start) || t.maySplitCharacter(s.End) {
		return invalid("%s is not UTF-8, and the match on line %d may start or end inside a character.",
			Quote(path), line).With("path", path).
			Advise("Read the file with its encoding, such as windows-1252 or shift_jis, and call again.")
	}
	return nil
}

// maySplitCharacter knows that in Shift-JIS, GBK and Big5 a character's second byte may be any from "@" upwards.
func (t Text) maySplitCharacter(at int) bool {
	return at > 0 && at < len(t.Bytes) && t.Bytes[at-1] >= utf8.RuneSelf && t.Bytes[at] >= '@'
}
