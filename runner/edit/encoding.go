package edit

import (
	"cmp"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/files/charset"
	"devspace/runner/patch"
)

// charsetOf returns a file's encoding: the patch's, else the one that the chat read it in, else its Git attribute.
func (pl *planner) charsetOf(e *entry) *charset.Charset {
	declared, _ := pl.tree.root.Charset(cmp.Or(e.origin, e.path), cmp.Or(pl.encoding, e.encoding)) // both were checked
	return declared
}

// checkNotUTF8 refuses an edit that puts the patch's encoding into a file that looks like UTF-8. A patch has one
// encoding for all its files, so this is an easy mistake. Text that is valid UTF-8 only by chance can be read in the
// encoding first.
func (pl *planner) checkNotUTF8(e *entry, name string, old, edited []byte) error {
	if pl.encoding == "" || utf8.Valid(edited) || !utf8.Valid(old) || utf8.RuneCount(old) == len(old) {
		return nil
	}
	used := pl.charsetOf(e)
	known, _ := pl.tree.root.Charset(cmp.Or(e.origin, e.path), e.encoding)
	if used == nil || known != nil && known.Name == used.Name {
		return nil
	}
	return api.Errorf(api.InvalidPatch, "%s is valid UTF-8, so text in %s would give it two encodings.",
		patch.Quote(name), used.Name).With("path", name).
		Advise("Change it in a patch without encoding. If it really is in that encoding, read it with that one first.")
}
