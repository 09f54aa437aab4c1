package git

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"devspace/runner/api"
	"devspace/runner/files"
)

// maxDeletedProbes bounds the deleted binaries that are fetched to see whether they were UTF-16.
const maxDeletedProbes = 20

func isUTF16(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte{0xFF, 0xFE}) || bytes.HasPrefix(raw, []byte{0xFE, 0xFF})
}

// asText gives content as read_files shows it, unless it is binary.
func asText(raw []byte) (string, bool) {
	hasNUL := func(b []byte) bool { return bytes.IndexByte(b[:min(len(b), 8000)], 0) >= 0 }
	if !isUTF16(raw) {
		// A UTF-8 BOM stays, as it does in the lines that Git compares.
		return string(raw), !hasNUL(raw)
	}
	text, _ := files.Text(raw)
	return text, !hasNUL([]byte(text[:min(len(text), 8000)]))
}

// compareUTF16 shows the lines of the files that Git took for binary only because they are UTF-16.
func (s *stage) compareUTF16(ctx context.Context, binaries []*section) error {
	probes := 0
	for _, section := range binaries {
		var before capped
		var after []byte
		oldName, newName := quote("a/"+cmp.Or(section.PreviousPath, section.Path)), quote("b/"+section.Path)
		if section.Change == api.Deleted {
			newName = devNull
			if probes++; probes > maxDeletedProbes {
				continue
			}
		} else if after, _ = s.tree.ReadFile(section.Path); !isUTF16(after) {
			continue
		}
		if section.Change == api.Added {
			oldName = devNull
		} else if err := s.run(ctx, call{args: []string{"cat-file", "blob", section.oldID}, stdout: &before}); before.full {
			continue
		} else if err != nil {
			return err
		}
		oldText, wasText := asText(before.content)
		newText, isText := asText(after)
		if wasText && isText && oldText != newText && (after != nil || isUTF16(before.content)) {
			s.diff.replace(section, strings.NewReader(section.header+udiff.Unified(oldName, newName, oldText, newText)))
		}
	}
	return nil
}

// capped holds up to maxFileBytes, and fails past that.
type capped struct {
	content []byte
	full    bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = len(c.content)+len(p) > maxFileBytes; c.full {
		return 0, bytes.ErrTooLarge
	}
	c.content = append(c.content, p...)
	return len(p), nil
}
