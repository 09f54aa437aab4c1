package patch

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const legacyAdvice = "Read the file with its encoding, such as windows-1252 or gbk, and call again; or add only ASCII."

func beyondASCII(r rune) bool { return r >= utf8.RuneSelf }

// isLegacy reports whether the file is in an encoding other than UTF-8 or UTF-16, such as Latin-1 or Shift-JIS.
// Some bytes of such a file pass for UTF-8 by chance, and a UTF-8 file may have a damaged character, so the majority
// decides.
func (d *document) isLegacy() bool {
	if d.bom != "" || d.utf16 != nil || d.legacy != nil {
		return false
	}
	valid, invalidBytes := 0, 0
	for i, r := range d.text {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(d.text[i:], replacement):
			invalidBytes++
		case r >= utf8.RuneSelf:
			valid++
		}
	}
	// ISO-2022-JP has only ASCII bytes, and switches to Japanese with this escape.
	return invalidBytes > 0 && invalidBytes >= valid || valid == 0 && strings.Contains(d.text, "\x1b$B")
}

// newCharacter gives the first character outside ASCII that a hunk adds, and did not copy from its old lines.
func (h hunk) newCharacter() (rune, bool) {
	copied := map[rune]bool{utf8.RuneError: true}
	for _, r := range strings.Join(h.old(), "") {
		copied[r] = true
	}
	for _, r := range strings.Join(h.lines, "") {
		if beyondASCII(r) && !copied[r] {
			return r, true
		}
	}
	return 0, false
}

// checkOneEncoding refuses hunks that put UTF-8 beside text in a legacy encoding.
func checkOneEncoding(doc *document, placements []*placement, edited string) error {
	if !doc.isLegacy() || utf8.ValidString(edited) && !strings.Contains(edited, "\x1b$B") {
		return nil
	}
	for _, p := range placements {
		if r, found := p.newCharacter(); found {
			return p.refuse("adds %q (%U) as UTF-8, but the file is in another encoding, so it would hold two", r, r).
				Advise(legacyAdvice)
		}
	}
	return nil
}

// conversionWarning warns if the added file replaces one in a legacy encoding with UTF-8.
func (f File) conversionWarning(replaced *document) []string {
	if !replaced.isLegacy() || !strings.ContainsFunc(f.content, beyondASCII) {
		return nil
	}
	warning := fmt.Sprintf("%s was in another encoding and is now UTF-8; check that what reads it expects that.",
		Quote(f.Path))
	if strings.Contains(f.content, replacement) {
		warning += " It now holds U+FFFD, which a read shows in place of the old characters."
	}
	return []string{warning}
}
