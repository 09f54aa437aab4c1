package files

import (
	"bytes"
	"context"
	"io"

	"golang.org/x/text/transform"
)

// lineSeparator returns the byte that ends the lines of a whole text. That is LF, unless the text
// has a CR and no LF at all, as classic Mac OS and some spreadsheets save it. Patches follow the same rule.
func lineSeparator(text []byte) byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') >= 0 {
		return '\r'
	}
	return '\n'
}

// findSeparator is lineSeparator for a file that is too large to hold. It reads up to the first LF.
func findSeparator(ctx context.Context, raw io.Reader) (byte, error) {
	text, separator := transform.NewReader(raw, bomDecoder()), byte('\n')
	block := make([]byte, 4096)
	for ctx.Err() == nil {
		n, err := text.Read(block)
		if bytes.IndexByte(block[:n], '\n') >= 0 {
			return '\n', nil
		}
		if bytes.IndexByte(block[:n], '\r') >= 0 {
			separator = '\r'
		}
		if err != nil {
			return separator, unlessEOF(err)
		}
	}
	return separator, ctx.Err()
}

// addLF puts an LF after each CR, so that a search needs to know only one separator and can still find a CR.
type addLF struct{ transform.NopResetter }

func (addLF) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for _, b := range src {
		if written+2 > len(dst) {
			return written, read, transform.ErrShortDst
		}
		dst[written], dst[written+1] = b, '\n'
		if written, read = written+1, read+1; b == '\r' {
			written++
		}
	}
	return written, read, nil
}

func countLines(text []byte, separator byte) int {
	n := bytes.Count(text, []byte{separator})
	if len(text) > 0 && text[len(text)-1] != separator {
		n++
	}
	return n
}

// lineEnd returns the LF, CRLF or CR that ends line, if any.
func lineEnd(line []byte, separator byte) []byte {
	body, ended := bytes.CutSuffix(line, []byte{separator})
	if ended && separator == '\n' {
		body = bytes.TrimSuffix(body, []byte{'\r'})
	}
	return line[len(body):]
}
