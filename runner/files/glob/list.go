package glob

import (
	"regexp"
	"strings"
)

var (
	// choice is "(a|b)" or the shell's "@(a|b)" and "+(a|b)". Without a bar, parentheses are part of a name.
	choice  = regexp.MustCompile(`[@+]?\([^(){}|,\\]*(\|[^(){}|,\\]*)+\)`)
	braces  = strings.NewReplacer("@(", "{", "+(", "{", "(", "{", "|", ",", ")", "}")
	gap     = regexp.MustCompile(`^\s*[,;|]\s*|^\s+`)
	globEnd = regexp.MustCompile(`(\*\.[^/\s]+|\*\*)$`)
)

// separates reports whether gap lies between two globs, and is not a space in a name such as "Shot *.png".
func separates(before, gap, after string) bool {
	return strings.TrimSpace(gap) != "" || strings.HasPrefix(after, "!") ||
		(strings.HasPrefix(after, "*.") || strings.HasPrefix(after, "**/")) && globEnd.MatchString(before)
}

// Split cuts a list such as "*.ts, *.tsx" into patterns of the Search dialect. None is empty.
func Split(list string) []string {
	list = choice.ReplaceAllStringFunc(strings.TrimSpace(list), braces.Replace)
	var patterns []string
	var pattern strings.Builder
	finish := func() {
		if pattern.Len() > 0 {
			patterns = append(patterns, pattern.String())
			pattern.Reset()
		}
	}
	for depth, size := 0, 0; list != ""; list = list[size:] {
		if size = len(gap.FindString(list)); size > 0 && separates(pattern.String(), list[:size], list[size:]) {
			if depth > 0 {
				pattern.WriteByte(',')
			} else {
				finish()
			}
			continue
		}
		switch size = 1; list[0] {
		case '\\':
			size = min(2, len(list))
		case '[':
			_, classSize, _ := class(list) // Compile reports one that is never closed
			size = max(1, classSize)
		case '{':
			depth++
		case '}':
			depth = max(0, depth-1)
		}
		pattern.WriteString(list[:size])
	}
	finish()
	return patterns
}
