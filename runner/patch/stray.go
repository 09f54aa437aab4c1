package patch

import (
	"strings"
	"unicode/utf8"
)

// replacement is what a read shows for bytes that are not text.
const replacement = "\uFFFD"

// shown gives text with one U+FFFD for each run of stray bytes or of U+FFFD,
// so that it does not matter how many a read showed.
func shown(text string) string {
	var out strings.Builder
	previous := rune(0)
	for _, r := range text {
		if r != utf8.RuneError || previous != r {
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

// strayWords maps each word that a read shows with U+FFFD to its real bytes, or to "" if they differ from place to place.
type strayWords map[string]string

func (s strayWords) learn(line string) {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
		if !strings.ContainsRune(word, utf8.RuneError) {
			continue
		}
		key := shown(word)
		if known, seen := s[key]; seen && known != word {
			word = ""
		}
		s[key] = word
	}
}

// restore puts the real bytes back into a new line whose author copied U+FFFD from a read.
func (s strayWords) restore(line string) (restored string, ok bool) {
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !inWord(r) }) {
		if !strings.Contains(word, replacement) {
			continue
		}
		raw := s[shown(word)]
		if raw == "" {
			return "", false
		}
		before, after, _ := strings.Cut(line, word)
		out.WriteString(before + raw)
		line = after
	}
	return out.String() + line, true
}
