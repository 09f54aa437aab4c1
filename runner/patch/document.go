package patch

import (
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"devspace/runner/files/charset"
)

const byteOrderMark = "\uFEFF"

// document is a file as lines, in a form that gives back every byte.
type document struct {
	bom string
	// utf16 is the byte order of a UTF-16 file, and otherwise nil. tail is its odd last byte, if it has one.
	utf16 charset.ByteOrder
	tail  string
	// legacy is set for a file in a declared legacy encoding.
	legacy *legacyBytes
	// text is UTF-8, except that invalid bytes and lone surrogates are kept.
	text string
	// starts has the offset of each line, and then the end of the text.
	starts []int32
	// crOnly files end their lines with CR alone.
	crOnly bool
}

func decode(raw []byte, declared *charset.Charset) *document {
	d := &document{text: string(raw)}
	switch {
	case strings.HasPrefix(d.text, byteOrderMark):
		d.bom, d.text = byteOrderMark, d.text[len(byteOrderMark):]
	case strings.HasPrefix(d.text, "\xff\xfe"):
		d.bom, d.utf16 = d.text[:2], binary.LittleEndian
	case strings.HasPrefix(d.text, "\xfe\xff"):
		d.bom, d.utf16 = d.text[:2], binary.BigEndian
	case declared.Applies(raw) && declared.UTF16 == nil:
		return decodeLegacy(raw, declared)
	case declared.Applies(raw):
		d.utf16 = declared.UTF16
	case declared != nil && len(raw) == 0:
		d.bom, d.utf16 = string(declared.UTF16.AppendUint16(nil, 0xFEFF)), declared.UTF16
		return d.split()
	}
	if d.utf16 != nil {
		even := len(raw) &^ 1
		d.tail, d.text = string(raw[even:]), d.decodeUTF16(raw[len(d.bom):even])
	}
	return d.split()
}

// splitLines gives the document of a text that is already decoded.
func splitLines(text string) *document { return (&document{text: text}).split() }

func (d *document) split() *document {
	separator := "\n"
	if d.crOnly = !strings.Contains(d.text, "\n") && strings.Contains(d.text, "\r"); d.crOnly {
		separator = "\r"
	}
	d.starts = make([]int32, 1, strings.Count(d.text, separator)+2)
	for line := range strings.SplitAfterSeq(d.text, separator) {
		if line != "" {
			d.starts = append(d.starts, d.starts[len(d.starts)-1]+int32(len(line)))
		}
	}
	return d
}

// decodeUTF16 keeps lone surrogates, as WTF-8. The libraries replace them, which would change the file.
func (d *document) decodeUTF16(raw []byte) string {
	text := make([]byte, 0, len(raw)/2)
	for ; len(raw) > 0; raw = raw[2:] {
		r := rune(d.utf16.Uint16(raw))
		if len(raw) >= 4 {
			if pair := utf16.DecodeRune(r, rune(d.utf16.Uint16(raw[2:]))); pair != utf8.RuneError {
				r, raw = pair, raw[2:]
			}
		}
		if utf16.IsSurrogate(r) {
			text = append(text, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}

// encode gives the bytes of the file with text in place of its own.
func (d *document) encode(text string) []byte {
	raw := append(make([]byte, 0, len(d.bom)+len(text)), d.bom...)
	if d.utf16 == nil {
		return append(raw, text...)
	}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && text[0] == 0xED && len(text) >= 3 {
			r, size = 0xD000|rune(text[1]&0x3F)<<6|rune(text[2]&0x3F), 3
		}
		if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
			raw, r = d.utf16.AppendUint16(raw, uint16(high)), low
		}
		raw, text = d.utf16.AppendUint16(raw, uint16(r)), text[size:]
	}
	return append(raw, d.tail...)
}

func (d *document) binary() bool { return strings.Contains(d.text[:min(len(d.text), 8000)], "\x00") }

func (d *document) count() int { return len(d.starts) - 1 }

// span gives the lines from one index up to another, with their ends.
func (d *document) span(from, to int) string { return d.text[d.starts[from]:d.starts[to]] }

func (d *document) line(i int) string {
	whole := d.span(i, i+1)
	return whole[:len(whole)-len(d.end(i))]
}

// end gives what ends a line: nothing for a last line without a newline, or for no line.
func (d *document) end(i int) string {
	if i < 0 || i >= d.count() {
		return ""
	}
	switch text := d.span(i, i+1); {
	case d.crOnly && strings.HasSuffix(text, "\r"):
		return "\r"
	case strings.HasSuffix(text, "\r\n"):
		return "\r\n"
	case strings.HasSuffix(text, "\n"):
		return "\n"
	}
	return ""
}
