package undo

import (
	"crypto/sha256"
	"fmt"
	"unicode/utf8"

	"devspace/runner/checkpoint"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/files"
)

// decodeAsRead makes each file load in the legacy encoding that the chat read it in, or else that .gitattributes
// gives it. Otherwise a change from one such character to another would be no change at all.
func decodeAsRead(root *files.Root, changed []changedFile) {
	for i := range changed {
		c := &changed[i]
		last, _ := root.Seen.Get(c.Path)
		declared, _ := root.Charset(c.Path, last.Encoding) // the read checked the label
		if declared == nil {
			continue
		}
		decode := func(raw []byte) []byte {
			// A command may have converted the file to or from UTF-8.
			isUTF8 := utf8.Valid(raw) && utf8.RuneCount(raw) < len(raw)
			if isUTF8 && last.Encoding != "" && files.Hash(raw) != last.Hash {
				return raw
			}
			return declared.Decode(raw)
		}
		load := c.load
		c.load = func() (before, after checkpoint.Version, err error) {
			before, after, err = load()
			before.Content, after.Content = decode(before.Content), decode(after.Content)
			return before, after, err
		}
		// The line counts depend on the encoding too.
		if c.key != [2]blob.Hash{} {
			c.key[0] = sha256.Sum256(fmt.Append(nil, c.key[0], declared.Name))
		}
	}
}
