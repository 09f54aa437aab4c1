package files

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"devspace/runner/api"
	"devspace/runner/files/charset"
)

// sniffBytes is how much of a file decides whether it is binary, as in Git.
const sniffBytes = 8000

// Text decodes a file as read_files shows it. A BOM selects UTF-8 or UTF-16 and is dropped.
// Bytes that do not decode become U+FFFD, and then valid is false.
func Text(raw []byte) (text string, valid bool) { return TextIn(nil, raw) }

// TextIn is Text for a file that may have a declared encoding.
func TextIn(declared *charset.Charset, raw []byte) (text string, valid bool) {
	shown, valid := replaceInvalid(declared.Decode(raw))
	if declared.Applies(raw) {
		return string(shown), !bytes.Contains(shown, []byte("\uFFFD"))
	}
	return string(shown), valid && !brokenUTF16(raw, shown)
}

// Hash returns the ContentHash of a file with these bytes.
func Hash(raw []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(raw)) }

// Version identifies a file by its raw bytes.
func Version(raw []byte, info fs.FileInfo) *api.FileVersion {
	// An embedded file has no time.
	var mtime int64
	if !info.ModTime().IsZero() {
		mtime = info.ModTime().UnixNano()
	}
	return &api.FileVersion{ContentHash: Hash(raw), MtimeNs: strconv.FormatInt(max(mtime, 0), 10)}
}

// brokenUTF16 reports whether raw is UTF-16 and decoding it to text added a U+FFFD.
func brokenUTF16(raw, text []byte) bool {
	for bom, replacement := range map[string]string{"\xFF\xFE": "\xFD\xFF", "\xFE\xFF": "\xFF\xFD"} {
		if bytes.HasPrefix(raw, []byte(bom)) {
			return bytes.Count(text, []byte("\uFFFD")) > bytes.Count(raw, []byte(replacement))
		}
	}
	return false
}

func replaceInvalid(text []byte) (shown []byte, valid bool) {
	if utf8.Valid(text) {
		return text, true
	}
	shown, _ = unicode.UTF8.NewDecoder().Bytes(text) // it replaces what it cannot decode
	return shown, false
}

// isBinary reports whether decoded text has a NUL near its start.
func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0 }

// findSeparator returns the byte that ends a file's lines. That is LF, unless the file has a CR and no LF at all,
// as classic Mac OS and some spreadsheets save it. Patches follow the same rule. It reads up to the first LF.
func findSeparator(ctx context.Context, raw io.Reader) (byte, error) {
	text, separator := transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), byte('\n')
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

// Charset returns the encoding that label names. Without a label, it is the one that .gitattributes declares for a
// path that Resolve returned. Only a bad label is an error.
func (r *Root) Charset(resolved, label string) (*charset.Charset, error) {
	if label != "" {
		return charset.Lookup(label)
	}
	return r.declaredCharset(resolved), nil
}

func (r *Root) declaredCharset(resolved string) *charset.Charset {
	return charset.FromGit(r.encodings.Of(path.Join(r.dir, resolved)))
}

// nameEncoding tells the reader which declared encoding gave text, and whether some bytes were not valid in it.
func nameEncoding(item *api.FileItem, declared *charset.Charset, text []byte) {
	if item.Encoding = declared.Name; bytes.Contains(text, []byte("\uFFFD")) {
		item.Encoding = "invalid-" + declared.Name
	}
}
