package edit

import (
	"bytes"

	"devspace/runner/api"
	"devspace/runner/files/document"
	"devspace/runner/patch"
)

// RefuseDocument refuses to edit a PDF or Word file. A read shows its text, so a model may take it for a text file.
// resolved is the path that name leads to.
func RefuseDocument(resolved, name string, content []byte) error {
	kind := document.KindOf(resolved, content)
	if kind == "" {
		return nil
	}
	return api.Errorf(api.InvalidPatch, "%s is a %s document. A read shows text extracted from it, which a patch "+
		"cannot write back, so a patch can only move or delete it.", patch.Quote(name), kind).With("path", name).
		Advise("Change it with a command, change the source that it was made from, or put your text in a new file.")
}

// keepDocument refuses new content for a document, unless that is a whole new document.
func (pl *planner) keepDocument(e *entry, name string, content []byte) error {
	old := pl.contents[e.before.Hash]
	isNewDocument := e.origin == "" && document.KindOf(e.path, content) != ""
	if e.before.Kind != file || isNewDocument || bytes.Equal(old, content) {
		return nil
	}
	return RefuseDocument(e.path, name, old)
}

// keepEncodedData refuses to write a notebook's line back as a read showed it, with its encoded data cut out.
func (pl *planner) keepEncodedData(e *entry, name string, content []byte) error {
	if !document.IsNotebook(e.path) || document.CountCuts(content) <= document.CountCuts(pl.contents[e.before.Hash]) {
		return nil
	}
	return api.Errorf(api.InvalidPatch, "%s would hold %q, which a read shows in place of a notebook's encoded data, "+
		"so that data would be lost.", patch.Quote(name), document.CutMark).With("path", name).
		Advise("Change the other lines with hunks that leave the cut ones out, or leave the whole output out.")
}
