package files

import (
	"bytes"
	"path"

	"devspace/runner/api"
	"devspace/runner/files/charset"
)

// Charset returns the encoding that label names. Without a label, it is the one that .gitattributes declares for a
// path that Resolve returned. Only a bad label is an error.
func (r *Root) Charset(resolved, label string) (*charset.Charset, error) {
	if label != "" {
		return charset.Lookup(label)
	}
	return r.declaredCharset(resolved), nil
}

func (r *Root) declaredCharset(resolved string) *charset.Charset {
	return charset.FromGit(r.encodings.Of(path.Join(r.dir, resolved)))
}

// nameEncoding tells the reader which declared encoding gave text, and whether some bytes were not valid in it.
func nameEncoding(item *api.FileItem, declared *charset.Charset, text []byte) {
	if item.Encoding = declared.Name; bytes.Contains(text, []byte("\uFFFD")) {
		item.Encoding = "invalid-" + declared.Name
	}
}
