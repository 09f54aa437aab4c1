package glob

import "strings"

// maxExpansions limits how many patterns the braces of one pattern expand to.
const maxExpansions = 64

// Named returns patterns for the folders and the files whose names a pattern of the Search dialect
// spells out. For "*/dist/js/*.js" those are the folders "*/dist" and "*/dist/js".
func Named(pattern string) (folders, files []string) {
	for _, expanded := range expand(pattern) {
		end := 0
		for name := range strings.SplitSeq(expanded, "/") {
			switch end += len(name); {
			case strings.ContainsAny(name, "*?"):
			case end < len(expanded):
				folders = append(folders, expanded[:end])
			default:
				files = append(files, expanded)
			}
			end += len("/")
		}
	}
	return folders, files
}

// expand expands the braces of pattern, into at most maxExpansions patterns.
func expand(pattern string) []string {
	var done []string
	for todo := []string{pattern}; len(todo) > 0 && len(done) < maxExpansions; {
		next, rest := todo[0], todo[1:]
		if todo = append(expandFirst(next), rest...); len(todo) == len(rest) {
			done = append(done, next)
		}
	}
	return done
}

// expandFirst returns pattern with each alternative of its first braces in their place, or nil if it has none.
func expandFirst(pattern string) []string {
	// marks are the offsets of the opening brace and of the commas directly inside it.
	var marks []int
	for i, depth := 0, 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '[':
			_, size, _ := class(pattern[i:]) // Compile reports one that is never closed
			i += max(size-1, 0)
		case c == '{':
			if depth++; depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			var patterns []string
			for n, end := range append(marks[1:], i) {
				patterns = append(patterns, pattern[:marks[0]]+pattern[marks[n]+1:end]+pattern[i+1:])
			}
			return patterns
		}
	}
	return nil
}
