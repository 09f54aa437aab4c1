package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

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
		} else if after, _ = s.tree.ReadFile(s.place(section.Path)); !isUTF16(after) {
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
			hunks, err := s.hunks(ctx, oldText, newText)
			if err != nil {
				return err
			}
			s.diff.replace(section, strings.NewReader(section.header+"--- "+oldName+"\n+++ "+newName+"\n"+hunks))
		}
	}
	return nil
}

// hunks has Git compare two texts that differ.
func (s *stage) hunks(ctx context.Context, oldText, newText string) (string, error) {
	before, after := s.tree.Name()+".old", s.tree.Name()+".new"
	if err := errors.Join(os.WriteFile(before, []byte(oldText), 0o600), os.WriteFile(after, []byte(newText), 0o600)); err != nil {
		return "", err
	}
	patch, err := s.git(ctx, "diff", "--no-index", "--text", "--no-ext-diff", "--no-textconv", "--", before, after)
	if err != nil && !answeredNo(err) {
		return "", err
	}
	if _, hunks, differ := strings.Cut(patch, "\n@@ "); differ {
		return "@@ " + hunks + "\n", nil
	}
	return "", nil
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
