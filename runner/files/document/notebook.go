package document

import (
	"bytes"
	"io"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/transform"
)

// CutMark stands where a notebook's encoded data was cut.
const CutMark = "…" + cutWords

const cutWords = "[encoded data cut]"

const (
	// A run of base64 is cut to keptBytes if it is at least encodedBytes long.
	encodedBytes = 1000
	keptBytes    = 32
	// maxEscapes is the most backslashes in encodedBytes of base64, which JSON may give as \n and \/.
	maxEscapes = 50
)

// IsNotebook reports whether a name is that of a Jupyter notebook.
func IsNotebook(name string) bool { return strings.EqualFold(path.Ext(name), ".ipynb") }

// CountCuts returns how many CutMarks a text has, however its JSON spells their first character.
func CountCuts(text []byte) int { return bytes.Count(text, []byte(cutWords)) }

// CutEncoded returns a notebook's text with long runs of base64 cut short. The rest stays as it is,
// on the same lines, so that a patch can be written from it.
func CutEncoded(notebook io.Reader) io.Reader { return transform.NewReader(notebook, new(cutter)) }

type cutter struct{ cutting bool }

func (c *cutter) Reset() { c.cutting = false }

func (c *cutter) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		rest := src[read:]
		run := rest[:encodedLength(rest)]
		if c.cutting {
			read, c.cutting = read+len(run), len(run) == len(rest) || len(run) == encodedBytes
			continue
		}
		if len(run) == len(rest) && len(run) < encodedBytes && !atEOF {
			return written, read, transform.ErrShortSrc
		}
		if len(dst)-written < encodedBytes {
			return written, read, transform.ErrShortDst
		}
		// A long number, a line of dashes or a list of words is not base64.
		c.cutting = len(run) == encodedBytes && bytes.ContainsFunc(run, unicode.IsUpper) &&
			bytes.Count(run, []byte{'\\'}) <= maxEscapes
		used := max(len(run), 1)
		if c.cutting {
			written += copy(dst[written:], string(run[:keptBytes])+CutMark)
		} else {
			written += copy(dst[written:], rest[:used])
		}
		read += used
	}
	return written, read, nil
}

// encodedLength returns how many bytes at the start of text, up to encodedBytes, may be base64 in a JSON string.
func encodedLength(text []byte) int {
	text = text[:min(len(text), encodedBytes)]
	for i, b := range text {
		isLetter := 'a' <= b|0x20 && b|0x20 <= 'z'
		if !isLetter && (b < '/' || b > '9') && b != '+' && b != '=' && b != '\\' {
			return i
		}
	}
	return len(text)
}
