package undo

import (
	"crypto/sha256"
	"fmt"
	"unicode/utf8"

	"devspace/runner/checkpoint"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/files"
	"devspace/runner/files/charset"
)

// encodings finds the legacy encodings of a chat's files. Without them, a change from one such character to another
// would be no change at all.
type encodings struct {
	// root is nil if the checkout is gone.
	root     *files.Root
	recorded checkpoint.Encodings
}

func (s *Service) encodings(dir string, root *files.Root, chat string) encodings {
	return encodings{root, s.store.Encodings(dir, chat)}
}

// decoder turns the versions of one file into UTF-8. The zero value leaves them as they are.
type decoder struct {
	checkpoint.Encoding
	charset *charset.Charset
}

// of prefers the encoding that the chat read a file in, then that of its steps, then that of .gitattributes.
func (e encodings) of(path string) decoder {
	d := decoder{Encoding: e.recorded[path]}
	if e.root != nil {
		if last, _ := e.root.Seen.Get(path); last.Encoding != "" {
			d.Label, d.Hash = last.Encoding, last.Hash
		}
		d.charset, _ = e.root.Charset(path, d.Label) // the read or the patch checked the label
	} else if d.Label != "" {
		d.charset, _ = charset.Lookup(d.Label)
	}
	return d
}

func (d decoder) decode(raw []byte) []byte {
	if d.charset == nil {
		return raw
	}
	// A command may have converted the file to or from UTF-8.
	isUTF8 := utf8.Valid(raw) && utf8.RuneCount(raw) < len(raw)
	if isUTF8 && d.Label != "" && files.Hash(raw) != d.Hash {
		return raw
	}
	return d.charset.Decode(raw)
}

// applyTo makes each file load as UTF-8.
func (e encodings) applyTo(changed []changedFile) {
	for i := range changed {
		c := &changed[i]
		d, load := e.of(c.Path), c.load
		if d.charset == nil {
			continue
		}
		c.load = func() (before, after checkpoint.Version, err error) {
			before, after, err = load()
			before.Content, after.Content = d.decode(before.Content), d.decode(after.Content)
			return before, after, err
		}
		// The line counts depend on the encoding too.
		if c.key != [2]blob.Hash{} {
			c.key[0] = sha256.Sum256(fmt.Append(nil, c.key[0], d.charset.Name))
		}
	}
}
