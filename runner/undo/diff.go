package undo

import (
	"errors"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/api/paths"
	"devspace/runner/checkpoint"
	"devspace/runner/checkpoint/blob"
	"devspace/runner/files"
	"devspace/runner/textdiff"
)

const (
	maxFileTextBytes = 256 << 10
	maxPageTextBytes = 2 << 20
	// The totals count the lines of this many files, or of this many bytes of them, and then only the files.
	maxCountedFiles = 5000
	maxCountedBytes = 256 << 20

	noCopyNote = "No copy of this file was kept, so its lines cannot be shown.\n"
)

// changedFile is one file of a diff, whose contents are read only when they are needed.
type changedFile struct {
	checkpoint.File
	mixed bool
	// key identifies the contents. It is zero if they are not worth remembering.
	key  [2]blob.Hash
	load func() (before, after checkpoint.Version, err error)
}

// netChanges returns the files that a chat, or one of its steps, changed under any of some paths, or anywhere.
func (s *Service) netChanges(dir, chat, step string, under []string) ([]changedFile, error) {
	diffs, err := s.store.Diff(dir, chat, step)
	var changed []changedFile
	for _, d := range diffs {
		if len(under) == 0 || slices.Contains(under, ".") || paths.WithinAny(d.Path, under) {
			changed = append(changed, changedFile{d.File, d.Mixed, d.Key(), d.Load})
		}
	}
	return changed, explain(err)
}

// Diff returns a page of the net diff of a chat's steps on the checkout dir. root is nil if that is gone.
func (s *Service) Diff(dir string, root *files.Root, request api.DiffRequest) (api.DiffPage, error) {
	var under []string
	if request.Path != "" {
		under = []string{request.Path}
	}
	changed, err := s.netChanges(dir, request.Workspace.Chat, request.Step, under)
	if err != nil {
		return api.DiffPage{}, err
	}
	s.encodings(dir, root, request.Workspace.Chat).applyTo(changed)
	return s.page(changed, request.FileRange)
}

func (s *Service) page(changed []changedFile, want api.FileRange) (api.DiffPage, error) {
	page, textBytes := api.DiffPage{Files: []api.FileDiff{}}, 0
	for i := max(want.Offset, 0); i < len(changed); i++ {
		if len(page.Files) == pageSize(want.Limit) || textBytes > maxPageTextBytes {
			page.NextOffset = i
			break
		}
		file, _, err := s.describe(changed[i], !want.NoText, textdiff.DefaultContext)
		if err != nil {
			return page, err
		}
		if len(file.Patch) > maxFileTextBytes {
			file.Patch, file.Truncated = cutAtLine(file.Patch, maxFileTextBytes), true
		}
		page.Files, textBytes = append(page.Files, file), textBytes+len(file.Patch)
	}
	return page, s.addTotals(&page, changed)
}

func cutAtLine(text string, limit int) string {
	text = clip.Head(text, limit)
	return text[:strings.LastIndexByte(text, '\n')+1]
}

func (s *Service) addTotals(page *api.DiffPage, changed []changedFile) error {
	total, read := &page.Summary, 0
	for _, c := range changed {
		if c.Shared {
			page.SharedFiles++
			continue
		}
		if total.Files++; total.Files > maxCountedFiles || read > maxCountedBytes {
			page.Uncounted++
			continue
		}
		file, size, err := s.describe(c, false, 0)
		if err != nil {
			return err
		}
		total.Additions, total.Removals, read = total.Additions+file.Additions, total.Removals+file.Removals, read+size
	}
	return nil
}

// describe compares one file. size is that of its two sides.
func (s *Service) describe(c changedFile, withText bool, context int) (file api.FileDiff, size int, err error) {
	file = api.FileDiff{FileChange: api.FileChange{Path: c.Path, Change: c.Change}, Shared: c.Shared, Mixed: c.mixed}
	known, ok := s.counts.Get(c.key)
	if !ok || withText || !c.Restorable {
		before, after, err := c.load()
		if errors.Is(err, checkpoint.ErrNoCopy) {
			if file.NoCopy = true; withText {
				file.Patch = textdiff.Header{Path: c.Path}.String() + noCopyNote
			}
			return file, 0, nil
		} else if err != nil {
			return file, 0, err
		}
		comparison := textdiff.Compare(before.Content, after.Content)
		if withText {
			file.Patch = comparison.Text(header(c.Path, before, after), context)
		}
		known = counted{comparison.Counts, len(before.Content) + len(after.Content)}
		if c.key != [2]blob.Hash{} {
			s.counts.Add(c.key, known)
		}
	}
	file.Additions, file.Removals, file.Binary, file.Truncated = known.Additions, known.Removals, known.Binary, known.TooLong
	return file, known.size, nil
}

// counted is what is remembered of a comparison.
type counted struct {
	textdiff.Counts
	size int
}

func header(path string, before, after checkpoint.Version) textdiff.Header {
	return textdiff.Header{Path: path, OldMode: gitMode(before), NewMode: gitMode(after)}
}

func gitMode(v checkpoint.Version) string {
	switch {
	case v.Kind == checkpoint.Link:
		return textdiff.Link
	case v.Kind != checkpoint.Regular:
		return ""
	case v.Mode&0o100 != 0:
		return textdiff.Executable
	}
	return textdiff.Plain
}
