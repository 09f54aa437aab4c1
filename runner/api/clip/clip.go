// Package clip prepares text to be shown: it cuts between characters, measures JSON and spells out invisible marks.
package clip

import (
	"encoding/json"
	"unicode/utf8"
)

// Text is a string or its bytes.
type Text interface{ ~string | ~[]byte }

// Head returns the longest start of text that has at most limit bytes.
func Head[T Text](text T, limit int) T {
	if len(text) <= limit {
		return text
	}
	end := max(limit, 0)
	for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(text[end]); back++ {
		end--
	}
	return text[:end]
}

// Tail returns the longest end of text that has at most limit bytes.
func Tail[T Text](text T, limit int) T {
	if len(text) <= limit {
		return text
	}
	return TrimPartial(text[len(text)-max(limit, 0):])
}

// TrimPartial drops the rest of a character that text starts in.
func TrimPartial[T Text](text T) T {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}

// Label is Head for text that is only shown: it adds "…" when it has cut something.
func Label(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + "…"
}

// Characters is Label with a limit in characters.
func Characters(text string, limit int) string {
	for end := range text {
		if limit--; limit < 0 {
			return text[:end] + "…"
		}
	}
	return text
}

// Size returns the bytes that text takes inside a JSON string, without the quotes.
func Size[T Text](text T) int {
	size := 0
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			size, i = size+int(asciiSizes[c]), i+1
			continue
		}
		length, encoded := firstCharacter(text[i:])
		size, i = size+encoded, i+length
	}
	return size
}

// Fit returns the longest start of text whose Size is at most room.
func Fit[T Text](text T, room int) T {
	for i := 0; i < len(text); {
		length, encoded := firstCharacter(text[i:])
		if room -= encoded; room < 0 {
			return text[:i]
		}
		i += length
	}
	return text
}

// FitTail returns the longest end of text whose Size is at most room.
func FitTail[T Text](text T, room int) T {
	text = Tail(text, room)
	for excess := Size(text) - room; excess > 0 && len(text) > 0; {
		length, encoded := firstCharacter(text)
		text, excess = text[length:], excess-encoded
	}
	return text
}

// JSONSize returns the length of value's compact JSON, or 0 if it has none.
// It counts <, > and & as one byte each, because that is how a client shows them to the model.
func JSONSize(value any) int {
	var written counter
	encoder := json.NewEncoder(&written)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil {
		return 0
	}
	return int(written) - len("\n")
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

const escapeSize = len(`\u0000`)

var asciiSizes = func() (sizes [utf8.RuneSelf]uint8) {
	for c := range sizes {
		sizes[c] = uint8(JSONSize(string(rune(c))) - len(`""`))
	}
	return sizes
}()

// firstCharacter returns the bytes that text's first character takes in text, and in JSON.
func firstCharacter[T Text](text T) (length, encoded int) {
	if c := text[0]; c < utf8.RuneSelf {
		return 1, int(asciiSizes[c])
	}
	r, length := utf8.DecodeRuneInString(string(text[:min(len(text), utf8.UTFMax)]))
	if length == 1 || r == '\u2028' || r == '\u2029' {
		return length, escapeSize
	}
	return length, length
}

// Items returns the longest start of items whose JSON fits in room.
func Items[T any](items []T, room int) []T {
	for i, item := range items {
		if room -= JSONSize(item) + len(","); room < 0 {
			return items[:i]
		}
	}
	return items
}
