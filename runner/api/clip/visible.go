package clip

import (
	"fmt"
	"strings"
	"unicode"
)

// Visible spells out the characters that would hide or reorder the text around them.
// Joiners stay, since some scripts and emoji are written with them.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.Is(unicode.Bidi_Control, r) || unicode.IsControl(r) && r != '\t' || r == '\u200b' || r == '\ufeff' {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
