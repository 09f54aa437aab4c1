package secret

import (
	"bytes"
	"io"
	"regexp"
)

var (
	// Git repeats a nearby line after a hunk's numbers. It may be a line of a key, or a secret that Git has cut.
	hunkHeading = regexp.MustCompile(`(?m)^(@@ [-+0-9, ]+ @@) .*`)
	// The lines of a key have 64 characters, or 70 in OpenSSH's format.
	hunkInBase64 = regexp.MustCompile(`(?m)^@@ .*\n( (?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})\r?\n)`)
	hexLine      = regexp.MustCompile(`^ [0-9a-fA-F]+\s*$`)
)

// DiffReader is MaskDiff for a diff that is not in memory yet.
func (m *Masker) DiffReader(name string, diff io.Reader) (io.Reader, error) {
	if m == nil {
		return diff, nil
	}
	whole, err := io.ReadAll(diff)
	return bytes.NewReader(m.MaskDiff(name, whole)), err
}

// MaskDiff masks the named file's unified diff, and drops the headings of its hunks.
func (m *Masker) MaskDiff(name string, diff []byte) []byte {
	if m == nil {
		return diff
	}
	diff = hunkHeading.ReplaceAll(diff, []byte("$1"))
	// Secrets are looked for in a copy without the signs, since "+" would be taken for base64.
	plain := bytes.Clone(diff)
	for line := range bytes.Lines(plain) {
		if line[0] == '+' || line[0] == '-' {
			line[0] = ' '
		}
	}
	m = m.ForFile(name, plain)
	spans := m.find(plain)
	// A hunk may start below a key's BEGIN line. If it also shows an END line, that has settled what it is.
	for _, hunk := range hunkInBase64.FindAllSubmatchIndex(plain, -1) {
		end := len(plain)
		if next := bytes.Index(plain[hunk[2]:], []byte("\n@@ ")); next >= 0 {
			end = hunk[2] + next
		}
		if !hexLine.Match(plain[hunk[2]:hunk[3]]) && !bytes.Contains(plain[hunk[2]:end], []byte("-----END")) {
			spans = append(spans, bodyAfter(plain[:end], hunk[2])...)
		}
	}
	return m.replace(diff, join(spans), 0, len(diff))
}
