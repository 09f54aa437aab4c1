// Package paths compares clean, slash-separated paths as text. It follows no links.
package paths

import (
	"slices"
	"strings"
	"unicode"
)

// Cut returns what follows folder in path, and whether path is within folder at all.
func Cut(path, folder string) (rest string, within bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return strings.TrimLeft(rest, "/"), ok && (rest == "" || rest[0] == '/')
}

// Within reports whether path is folder or lies under it. Both are absolute, or both are relative.
func Within(path, folder string) bool {
	_, within := Cut(path, folder)
	return within
}

// WithinAny reports whether path is within one of the folders.
func WithinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Within(path, folder) })
}

// InGit reports whether a path has a component that any file system might take for .git.
func InGit(path string) bool {
	for part := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		// HFS+ ignores some invisible characters; Windows drives ignore final dots and spaces, and have short names.
		part = strings.TrimRight(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, part), ". ")
		if strings.EqualFold(part, ".git") || strings.EqualFold(part, "git~1") {
			return true
		}
	}
	return false
}
