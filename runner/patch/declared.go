package patch

import (
	"slices"
	"strings"
	"unicode/utf8"

	"devspace/runner/files/charset"
)

// legacyBytes is the original of a document in a declared legacy encoding. Some characters have two spellings in such
// an encoding, and invalid bytes have none, so a line that did not change is copied from here.
type legacyBytes struct {
	*charset.Charset
	lines *document
}

// copiedText is a run of bytes that an edit took over unchanged, with its offsets in the old and the new text.
type copiedText struct{ from, to, size int }

func decodeLegacy(raw []byte, declared *charset.Charset) *document {
	lines := splitLines(string(raw))
	var text strings.Builder
	for i := range lines.count() {
		text.WriteString(declared.DecodeLine(lines.line(i)))
		text.WriteString(lines.end(i))
	}
	return (&document{text: text.String(), legacy: &legacyBytes{declared, lines}}).split()
}

// encodeEdited is encode for a document that may be in a legacy encoding. path is for messages.
func (d *document) encodeEdited(path, text string, copied []copiedText) ([]byte, error) {
	if d.legacy == nil {
		return d.encode(text), nil
	}
	edited, raw := splitLines(text), make([]byte, 0, len(text))
	for i := range edited.count() {
		line, start := edited.line(i), int(edited.starts[i])
		for len(copied) > 0 && copied[0].to+copied[0].size < start+len(line) {
			copied = copied[1:]
		}
		if len(copied) > 0 && copied[0].to <= start {
			old, found := slices.BinarySearch(d.starts[:d.count()], int32(copied[0].from+start-copied[0].to))
			if found && d.line(old) == line {
				raw = append(append(raw, d.legacy.lines.line(old)...), edited.end(i)...)
				continue
			}
		}
		encoded, lacking, ok := d.legacy.EncodeLine(line)
		if !ok {
			return nil, d.legacy.refuseCharacter(path, i+1, lacking)
		}
		raw = append(append(raw, encoded...), edited.end(i)...)
	}
	return raw, nil
}

func (l *legacyBytes) refuseCharacter(path string, line int, r rune) error {
	if r == utf8.RuneError {
		return invalid("Line %d of %s would hold U+FFFD, which a read shows in place of bytes that are not valid %s, "+
			"so those bytes would be lost.", line, Quote(path), l.Name).With("path", path).
			Advise("Leave that line as it is, or check that the file is in this encoding.")
	}
	return invalid("Line %d of %s would hold %q (%U), which its encoding %s lacks.", line, Quote(path), r, r, l.Name).
		With("path", path).Advise("Use another character, or an escape sequence of the file's language.")
}
