package undo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files"
	"devspace/runner/textdiff"
)

const maxReviewBytes = 16 << 20

// Review returns a chat's net diff for show_changes: the lists of its first page, and all of its text.
func (s *Service) Review(root *files.Root, request api.ReviewRequest) (page api.ReviewPage, text string, err error) {
	under := make([]string, len(request.Paths))
	for i, name := range request.Paths {
		if under[i], err = root.ResolveParent(name); err != nil {
			return page, "", err
		}
	}
	changed, err := s.netChanges(root.Dir(), request.Workspace.Chat, "", under)
	if err != nil {
		return page, "", err
	}
	hidden := root.Hidden()
	changed = slices.DeleteFunc(changed, func(c changedFile) bool { return paths.WithinAny(c.Path, hidden) })
	for i, name := range under {
		if !root.Exists(name) && !slices.ContainsFunc(changed, func(c changedFile) bool { return paths.Within(c.Path, name) }) {
			page.MissingPaths = append(page.MissingPaths, request.Paths[i])
		}
	}
	s.encodings(root.Dir(), root, request.Workspace.Chat).applyTo(changed)
	context := *cmp.Or(request.Context, new(textdiff.DefaultContext))
	var out strings.Builder
	notShown := 0
	for i, c := range changed {
		show := !request.SummaryOnly && !c.Shared && i < maxCountedFiles && out.Len() < maxReviewBytes
		list, most := &page.Files, api.ReviewFiles
		if c.Shared {
			list = &page.SharedFiles
		} else if request.SummaryOnly {
			most = maxListed
		} else if !show {
			notShown++
		}
		if !show && len(*list) == most {
			continue
		}
		file, _, err := s.describe(c, show, context)
		if err != nil {
			return page, "", err
		}
		if out.Write(root.Secrets.MaskDiff(file.Path, []byte(file.Patch))); len(*list) < most {
			*list = append(*list, file.FileChange)
		}
		if file.Mixed && len(page.MixedPaths) < api.ReviewFiles {
			page.MixedPaths = append(page.MixedPaths, file.Path)
		}
	}
	if notShown > 0 {
		fmt.Fprintf(&out, "\n[This diff is too large, so its last %d files are not shown. Review them by path.]\n", notShown)
	}
	var totals api.DiffPage
	err = s.addTotals(&totals, changed)
	page.Summary, page.Notes = totals.Summary, s.reviewNotes(root.Dir(), request.Workspace.Chat, totals)
	return page, out.String(), err
}

// reviewNotes says what a net diff lacks.
func (s *Service) reviewNotes(dir, chat string, totals api.DiffPage) (said notes) {
	steps, expired := s.store.Steps(dir, chat)
	unwatched := slices.DeleteFunc(steps, func(st api.Step) bool { return st.Unwatched == "" })
	running := 0
	for _, command := range s.store.Running() {
		if command.Dir == dir && command.Chat == chat {
			running++
		}
	}
	said.count(totals.Uncounted, "file", "The line counts leave out the last %s.")
	said.count(totals.SharedFiles, "file", "Left out: %s in sharedFiles, whose changes may be someone else's.")
	said.count(len(unwatched), "command", "Changes by %s may be missing, because not all of them were watched.")
	said.count(running, "running command", "Changes by %s are not included yet.")
	if expired {
		said = append(said, "The chat's earliest steps have expired, and are not included.")
	}
	return said
}
