package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io/fs"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"devspace/runner/api"
)

// Text gives bytes as read_files shows them: a BOM selects UTF-8 or UTF-16 and is
// dropped, and bytes that are then not UTF-8 become U+FFFD, which valid reports.
func Text(raw []byte) (text string, valid bool) {
	shown, valid := replaceInvalid(decode(raw))
	return string(shown), valid && !brokenUTF16(raw, shown)
}

// Version identifies a file by its raw bytes.
func Version(raw []byte, info fs.FileInfo) *api.FileVersion {
	sum := sha256.Sum256(raw)
	// An embedded file has no time.
	var mtime int64
	if !info.ModTime().IsZero() {
		mtime = info.ModTime().UnixNano()
	}
	return &api.FileVersion{ContentHash: "sha256:" + hex.EncodeToString(sum[:]), MtimeNs: strconv.FormatInt(max(mtime, 0), 10)}
}

// bomDecoder obeys and drops a BOM, and passes any other input through.
func bomDecoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// mayHaveBOM spares most files a copy: every BOM starts with one of the highest bytes.
func mayHaveBOM(raw []byte) bool { return len(raw) > 0 && raw[0] >= 0xEF }

func decode(raw []byte) []byte {
	if !mayHaveBOM(raw) {
		return raw
	}
	text, _, _ := transform.Bytes(bomDecoder(), raw) // it replaces what it cannot decode
	return text
}

// brokenUTF16 reports whether raw is UTF-16 whose text has more U+FFFD than raw itself spells.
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

// isBinary is Git's test, on decoded text: a NUL near the start.
func isBinary(text []byte) bool { return bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0 }

const sniffBytes = 8000
