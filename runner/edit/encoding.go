package edit

import (
	"bytes"
	"cmp"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files/charset"
	"devspace/runner/patch"
)

// charsetOf returns a file's encoding: the patch's, else the one that the chat read it in, else its Git attribute.
func (pl *planner) charsetOf(e *entry) *charset.Charset {
	declared, _ := pl.tree.root.Charset(cmp.Or(e.origin, e.path), cmp.Or(pl.encoding, e.encoding)) // both were checked
	return declared
}

// knownCharset returns a file's encoding, leaving the patch's aside.
func (pl *planner) knownCharset(e *entry) *charset.Charset {
	known, _ := pl.tree.root.Charset(cmp.Or(e.origin, e.path), e.encoding) // the read checked the label
	return known
}

// checkNotUTF8 refuses an edit that puts the patch's encoding into a file that looks like UTF-8. A patch has one
// encoding for all its files, so this is an easy mistake. Text that is valid UTF-8 only by chance can be read in the
// encoding first.
func (pl *planner) checkNotUTF8(e *entry, name string, old, edited []byte) error {
	if pl.encoding == "" || utf8.Valid(edited) || !utf8.Valid(old) || utf8.RuneCount(old) == len(old) {
		return nil
	}
	used, known := pl.charsetOf(e), pl.knownCharset(e)
	if used == nil || known != nil && known.Name == used.Name {
		return nil
	}
	return api.Errorf(api.InvalidPatch, "%s is valid UTF-8, so text in %s would give it two encodings.",
		patch.Quote(name), used.Name).With("path", name).
		Advise("Change it in a patch without encoding. If it really is in that encoding, read it with that one first.")
}

// checkNotOtherLegacy refuses an edit in the patch's encoding if the file was read or declared in another one, in
// which the new lines would read as other text.
func (pl *planner) checkNotOtherLegacy(e *entry, name string, old, edited []byte) error {
	used, known := pl.charsetOf(e), pl.knownCharset(e)
	if !known.Applies(old) || used != nil && used.Name == known.Name {
		return nil
	}
	// A line that the file already had is not the patch's doing.
	differing := map[string]bool{}
	for line := range bytes.Lines(edited) {
		if line = bytes.TrimRight(line, "\r\n"); !bytes.Equal(known.Decode(line), used.Decode(line)) {
			differing[string(line)] = true
		}
	}
	for line := range bytes.Lines(old) {
		delete(differing, string(bytes.TrimRight(line, "\r\n")))
	}
	if len(differing) == 0 {
		return nil
	}
	return api.Errorf(api.InvalidPatch, "%s was read or declared as %s, so text in %s would give it two encodings.",
		patch.Quote(name), known.Name, pl.encoding).With("path", name).
		Advise("Change it in a patch without encoding. If it really is in that encoding, read it with that one first.")
}

// Encodings returns the labels that the patch or the chat's reads gave for its files. Call it before Remember.
func (p *Prepared) Encodings() checkpoint.Encodings {
	labels := checkpoint.Encodings{}
	for _, e := range p.planner.order {
		if e.encoding != "" {
			labels[e.path] = checkpoint.Encoding{Label: e.encoding, Hash: e.after.Hash}
		} else if last, _ := p.planner.tree.root.Seen.Get(e.path); last.Encoding != "" {
			labels[e.path] = checkpoint.Encoding{Label: last.Encoding, Hash: last.Hash}
		}
	}
	return labels
}
