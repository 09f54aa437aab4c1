package files

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"

	"devspace/runner/api"
)

// Lookalike returns, for a missing path, the existing one that differs from it only by Unicode normal form
// or by a kind of space. That is the file itself, or else the first such folder on the way to it.
func (r *Root) Lookalike(path string) (existing string, found bool) {
	wanted, err := r.resolve(path, false)
	if err != nil || wanted.kind != 0 {
		return "", false
	}
	at, first := ".", ""
	for part := range strings.SplitSeq(wanted.path, "/") {
		folder, err := r.resolve(at, true)
		if err != nil || folder.kind != unix.S_IFDIR {
			return first, first != ""
		}
		name, exists := r.existingName(folder.path, part)
		if !exists {
			return first, first != ""
		}
		if at = join(at, name); name != part {
			first = cmp.Or(first, at)
		}
	}
	return at, first != ""
}

// existingName returns name if dir has it, or else the first name there that looks the same.
func (r *Root) existingName(dir, name string) (string, bool) {
	var stat unix.Stat_t
	if LstatAt(r.fd, join(dir, name), &stat) == nil {
		return name, !r.hides(join(dir, name), &stat)
	}
	if !mayHaveLookalike(name) {
		return "", false
	}
	entries, _ := r.entries(dir) // a folder that cannot be listed has nothing to point to
	folded := foldName(name)
	for _, e := range entries {
		if other := strings.TrimSuffix(e.name, "/"); foldName(other) == folded {
			return other, true
		}
	}
	return "", false
}

func mayHaveLookalike(name string) bool { return !isASCII(name) || strings.Contains(name, " ") }

// foldName gives names that look the same one spelling: accents composed (NFC), and every space the ordinary one.
func foldName(name string) string {
	if isASCII(name) || !utf8.ValidString(name) {
		return name
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, norm.NFC.String(name))
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// explain is Explain, except that for a missing path it names an existing one that looks the same.
func (r *Root) explain(name string, err error) *api.Error {
	if !errors.Is(err, fs.ErrNotExist) {
		return Explain(name, err)
	}
	existing, found := r.Lookalike(name)
	if !found {
		return Explain(name, err)
	}
	// A model cannot see the difference, so the escapes tell it what to send.
	return api.Errorf(api.NotFound,
		`%s does not exist, but "%s" does, which differs only by Unicode form or a kind of space. Use that spelling: %s.`,
		subject(name), shownName(existing), strconv.QuoteToASCII(existing))
}
