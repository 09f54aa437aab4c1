// Package paths compares clean, slash-separated paths as text. It follows no links.
package paths

import (
	"slices"
	"strings"
)

// Within reports whether path is folder or lies under it. Both are absolute, or both are relative.
func Within(path, folder string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return ok && (rest == "" || rest[0] == '/')
}

// WithinAny reports whether path is within one of the folders.
func WithinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return Within(path, folder) })
}
