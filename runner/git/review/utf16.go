package review

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/git"
	"devspace/runner/git/internal/fsutil"
	"devspace/runner/textdiff"
)

// maxDeletedProbes is how many deleted binary files are read from Git to see whether they were UTF-16.
const maxDeletedProbes = 20

func isUTF16(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte{0xFF, 0xFE}) || bytes.HasPrefix(raw, []byte{0xFE, 0xFF})
}

// asText returns content as read_files shows it, unless it is binary.
func asText(raw []byte) (string, bool) {
	hasNUL := func(b []byte) bool { return bytes.IndexByte(b[:min(len(b), 8000)], 0) >= 0 }
	if !isUTF16(raw) {
		// A UTF-8 BOM stays, as it does in the lines that Git compares.
		return string(raw), !hasNUL(raw)
	}
	text, _ := files.Text(raw)
	return text, !hasNUL([]byte(text[:min(len(text), 8000)]))
}

// compareUTF16 replaces the sections of files that Git took for binary only because they are UTF-16.
func (s *stage) compareUTF16(ctx context.Context, binaries []*section) error {
	probes := 0
	for _, section := range binaries {
		var before limitedBuffer
		var after []byte
		oldName, newName := textdiff.Header{
			Path: section.Path, PreviousPath: section.PreviousPath, OldMode: textdiff.Plain, NewMode: textdiff.Plain,
		}.Names()
		if section.Change == api.Deleted {
			newName = devNull
			if probes++; probes > maxDeletedProbes {
				continue
			}
		} else if after, _ = s.tree.ReadFile(s.stagePath(section.Path)); !isUTF16(after) {
			continue
		}
		readOld := git.Command{Args: []string{"cat-file", "blob", section.oldID}, Stdout: &before}
		if section.Change == api.Added {
			oldName = devNull
		} else if err := s.repo.Run(ctx, readOld); before.full {
			continue
		} else if err != nil {
			return err
		}
		oldText, wasText := asText(before.content)
		newText, isText := asText(after)
		if wasText && isText && oldText != newText && (after != nil || isUTF16(before.content)) {
			hunks, err := s.diffTexts(ctx, oldText, newText)
			if err != nil {
				return err
			}
			s.diff.addText(section.header+"--- "+oldName+"\n+++ "+newName+"\n", hunks)
			s.diff.withLock(func() {
				i := slices.Index(s.diff.sections, section)
				s.diff.sections = slices.Delete(s.diff.sections, i, i+1)
			})
		}
	}
	return nil
}

// diffTexts has Git compare two texts, and returns the hunks.
func (s *stage) diffTexts(ctx context.Context, oldText, newText string) (string, error) {
	before, after := s.tree.Name()+".old", s.tree.Name()+".new"
	err := errors.Join(os.WriteFile(before, []byte(oldText), 0o600), os.WriteFile(after, []byte(newText), 0o600))
	if err != nil {
		return "", err
	}
	patch, err := s.repo.Output(ctx, "diff", "--no-index", "--text", "--no-ext-diff", "--no-textconv",
		s.diff.contextOption(), "--", before, after)
	if err != nil && !git.ExitedWithOne(err) {
		return "", err
	}
	if _, hunks, differ := strings.Cut(patch, "\n@@ "); differ {
		return "@@ " + hunks + "\n", nil
	}
	return "", nil
}

// limitedBuffer holds up to fsutil.MaxFileBytes, and fails past that.
type limitedBuffer struct {
	content []byte
	full    bool
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.full = len(b.content)+len(p) > fsutil.MaxFileBytes; b.full {
		return 0, bytes.ErrTooLarge
	}
	b.content = append(b.content, p...)
	return len(p), nil
}
