// Package charset converts text from and to an encoding that someone declared. It never guesses one.
//
// A nil *Charset is the default: UTF-8, or what a BOM says. A BOM also wins over any declaration.
package charset

import (
	"cmp"
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"devspace/runner/api"
)

// ByteOrder reads and writes UTF-16 code units.
type ByteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Charset is an encoding other than UTF-8.
type Charset struct {
	Name string
	// UTF16 is nil for a legacy encoding, in which the bytes of CR and LF are never part of another character.
	UTF16 ByteOrder
	// NeedsBOM is set for UTF-16 whose files start with a BOM. A file without one is not in this encoding.
	NeedsBOM bool
	codec    encoding.Encoding
}

// aliases are common names of Windows and iconv that are not WHATWG labels.
var aliases = map[string]string{
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874",
	"eucjp": "euc-jp", "euckr": "euc-kr", "latin-1": "latin1",
}

// Lookup returns the encoding with a WHATWG label. It is nil for UTF-8.
func Lookup(label string) (*Charset, error) {
	codec, _ := htmlindex.Get(cmp.Or(aliases[strings.ToLower(label)], label))
	name, _ := htmlindex.Name(codec) // it is empty for an unknown label
	c := &Charset{Name: name, codec: codec}
	switch name {
	case "", "replacement", "x-user-defined":
		return nil, api.Errorf(api.InvalidInput, "The encoding %.80q is not supported; give a WHATWG label such as "+
			"windows-1252, gbk, shift_jis, euc-kr, big5 or utf-16le.", label)
	case "utf-8":
		return nil, nil
	case "utf-16le":
		c.UTF16 = binary.LittleEndian
	case "utf-16be":
		c.UTF16 = binary.BigEndian
	}
	return c, nil
}

// FromGit returns the encoding that a working-tree-encoding attribute names, or nil if that is not supported.
func FromGit(name string) *Charset {
	name, withBOM := strings.CutSuffix(strings.ToLower(name), "-bom")
	switch name {
	case "":
		return nil
	case "iso-8859-1", "iso8859-1", "latin1", "latin-1":
		// As a WHATWG label this means windows-1252, whose extra characters Git would read as control codes.
		return &Charset{Name: "iso-8859-1", codec: charmap.ISO8859_1}
	}
	c, _ := Lookup(name)
	if c != nil && c.UTF16 != nil {
		c.NeedsBOM = withBOM || name == "utf-16"
	}
	return c
}

// HasBOM reports whether raw starts with the BOM of UTF-8 or UTF-16.
func HasBOM(raw []byte) bool {
	start := string(raw[:min(len(raw), 3)])
	return start == "\uFEFF" || strings.HasPrefix(start, "\xFF\xFE") || strings.HasPrefix(start, "\xFE\xFF")
}

// Applies reports whether a file that starts with raw is read in this encoding.
func (c *Charset) Applies(raw []byte) bool { return c != nil && !c.NeedsBOM && !HasBOM(raw) }

// NewDecoder returns a decoder for a whole file. It drops a BOM, and gives U+FFFD for what it cannot decode.
// UTF-8 without a BOM passes unchecked.
func (c *Charset) NewDecoder() transform.Transformer {
	if c.Applies(nil) {
		return unicode.BOMOverride(c.codec.NewDecoder())
	}
	return unicode.BOMOverride(transform.Nop)
}

// Decode returns what NewDecoder makes of a whole file.
func (c *Charset) Decode(raw []byte) []byte {
	if !c.Applies(raw) && !HasBOM(raw) {
		return raw
	}
	text, _, _ := transform.Bytes(c.NewDecoder(), raw) // it replaces what it cannot decode
	return text
}

// DecodeLine decodes a part of a file, in which no bytes are a BOM.
func (c *Charset) DecodeLine(raw string) string {
	text, _ := c.codec.NewDecoder().String(raw) // it replaces what it cannot decode
	return text
}

// EncodeLine returns the bytes of a line, or the first character that would not read back as it is.
// U+FFFD counts as one, because it stands for bytes that are not known.
func (c *Charset) EncodeLine(text string) (raw string, lacking rune, ok bool) {
	encode := func(text string) (string, bool) {
		raw, err := c.codec.NewEncoder().String(text)
		return raw, err == nil && c.DecodeLine(raw) == text && !strings.ContainsRune(text, utf8.RuneError)
	}
	if raw, ok = encode(text); ok {
		return raw, 0, true
	}
	for _, lacking = range text {
		if _, ok := encode(string(lacking)); !ok {
			break
		}
	}
	return "", lacking, false
}
