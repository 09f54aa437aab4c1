package patch

import (
	"slices"
	"strings"
)

// maxHeaderBytes is room for two of the longest paths.
const maxHeaderBytes = 2*4096 + 100

// gitNames splits what follows "diff --git ". The names may hold spaces, but they differ only in their prefixes
// unless later lines give them again.
func gitNames(names string) (from, to string) {
	from, to = fileName(names[:len(names)/2]), fileName(names[len(names)/2:])
	if from == to || sameBelowPrefix(from, to) || len(names) > maxHeaderBytes {
		return from, to
	}
	for i, c := range names {
		if c == ' ' && sameBelowPrefix(fileName(names[:i]), fileName(names[i:])) {
			return fileName(names[:i]), fileName(names[i:])
		}
	}
	return from, to
}

func cutPrefix(name string) (prefix, rest string) {
	at := strings.IndexByte(name, '/') + 1
	return name[:at], name[at:]
}

func sameBelowPrefix(from, to string) bool {
	fromPrefix, fromRest := cutPrefix(from)
	toPrefix, toRest := cutPrefix(to)
	return fromPrefix != "" && toPrefix != "" && fromRest == toRest
}

// prefixes gives what stands before the old and the new path of a section.
func (s section) prefixes() (from, to string) {
	// A header that agrees with the names shows the prefixes, also for an added or deleted file:
	// none under diff.noprefix, or any under diff.srcPrefix and diff.dstPrefix.
	if s.git && (s.old == s.gitOld || s.old == noFile) && (s.new == s.gitNew || s.new == noFile) {
		if s.gitOld == s.gitNew {
			return "", ""
		}
		if sameBelowPrefix(s.gitOld, s.gitNew) {
			from, _ = cutPrefix(s.gitOld)
			to, _ = cutPrefix(s.gitNew)
			return from, to
		}
	}
	// Git writes these under diff.mnemonicPrefix, and swaps any pair under -R.
	from, _ = cutPrefix(s.old)
	to, _ = cutPrefix(s.new)
	families := [][]string{{"a/", "b/"}, {"c/", "i/", "o/", "w/"}}
	if s.git {
		families = append(families, []string{"1/", "2/"})
	}
	for _, family := range families {
		if from != to && slices.Contains(family, from) && slices.Contains(family, to) &&
			(s.git || sameBelowPrefix(s.old, s.new)) {
			return from, to
		}
	}
	return "a/", "b/"
}
