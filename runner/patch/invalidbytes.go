package patch

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// replacement is what a read shows for bytes that are not text.
const replacement = "\uFFFD"

// collapseInvalid replaces each run of invalid bytes or U+FFFD with one U+FFFD, so that a comparison does not depend on
// how many a read showed.
func collapseInvalid(text string) string {
	return string(slices.CompactFunc([]rune(text), func(a, b rune) bool { return a == utf8.RuneError && b == a }))
}

// invalidWords maps each word that a read shows with U+FFFD to its real bytes, or to "" if there is more than one
// answer.
type invalidWords map[string]string

func (s invalidWords) addLine(line string) {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
		if !strings.ContainsRune(word, utf8.RuneError) {
			continue
		}
		key := collapseInvalid(word)
		if known, seen := s[key]; seen && known != word {
			word = ""
		}
		s[key] = word
	}
}

// restore puts the real bytes back into a new line whose author copied U+FFFD from a read.
func (s invalidWords) restore(line string) (restored string, ok bool) {
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
		if !strings.Contains(word, replacement) {
			continue
		}
		raw := s[collapseInvalid(word)]
		if raw == "" {
			return "", false
		}
		before, after, _ := strings.Cut(line, word)
		out.WriteString(before + raw)
		line = after
	}
	return out.String() + line, true
}
