package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/owner"
)

const (
	patchesPerPage = 20
	// firstDiffLines is how many lines are shown until the Owner asks for all.
	firstDiffLines = 1500
)

func (p *Panel) changes(ctx context.Context, r *http.Request) (view, error) {
	before, _ := strconv.ParseInt(r.FormValue("before"), 10, 64)
	patches, err := p.Owner.RecentPatches(ctx, before, patchesPerPage+1)
	var older int64
	if len(patches) > patchesPerPage {
		patches = patches[:patchesPerPage]
		older = patches[patchesPerPage-1].ID
	}
	return view{"changes", map[string]any{"Patches": patches, "Older": older, "Paged": before != 0}}, err
}

type shownPatch struct {
	owner.PatchDetail
	ID     int64
	Files  []shownFile
	Notice *notice
	// Problem is why the runner gave no diff.
	Problem     string
	HiddenLines int
}

type shownFile struct {
	api.FileChange
	Lines  []diffLine
	Hidden int // lines past firstDiffLines
}

// diffLine is one line of a diff. Old is 0 for an added line, and New is 0 for a removed one.
type diffLine struct {
	Kind     string
	Old, New int
	Text     string
}

// patchID returns 0, which matches no patch, if the URL holds no number.
func patchID(r *http.Request) int64 {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64)
	return id
}

func (p *Panel) patch(ctx context.Context, r *http.Request) (view, error) {
	return p.showPatch(ctx, r, nil)
}

func (p *Panel) showPatch(ctx context.Context, r *http.Request, outcome *notice) (view, error) {
	shown := shownPatch{ID: patchID(r), Notice: outcome}
	var err error
	if shown.PatchDetail, err = p.Owner.DescribePatch(ctx, shown.ID); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		shown.Problem = err.Error()
	}
	diffs, room := parseDiff(shown.Diff), firstDiffLines
	for i, change := range shown.Changes {
		file := shownFile{FileChange: change}
		if i < len(diffs) {
			file.Lines = diffs[i]
		}
		if !r.Form.Has("all") {
			drawn := min(room, len(file.Lines))
			file.Lines, file.Hidden, room = file.Lines[:drawn], len(file.Lines)-drawn, room-drawn
			shown.HiddenLines += file.Hidden
		}
		shown.Files = append(shown.Files, file)
	}
	return view{"patch", shown}, nil
}

func (p *Panel) undo(ctx context.Context, r *http.Request) (view, error) {
	where, err := p.Owner.UndoPatch(ctx, patchID(r))
	entry := audit.Entry{Event: "patch_undone", Project: where.Path, Runner: where.Runner, Detail: "in the panel"}
	entry.Outcome = string(api.CodeOf(err))
	outcome := success("Undone. ChatGPT is not told, so say it in the chat.")
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		outcome = failure(strings.TrimSpace(refusal.Message + " " + refusal.Advice))
	}
	shown, showErr := p.showPatch(ctx, r, outcome)
	if patch, ok := shown.data.(shownPatch); ok {
		for _, change := range patch.Changes {
			entry.Paths = append(entry.Paths, change.Path)
		}
	}
	p.Audit(entry)
	if api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	}
	return shown, showErr
}

var shownHeader = regexp.MustCompile(`^(Binary|old mode|new mode) `)

// parseDiff gives the lines of each file of a Git diff, without the headers that only name the file.
func parseDiff(diff string) (files [][]diffLine) {
	var oldLine, newLine int
	inHunks := false
	for text := range strings.Lines(diff) {
		text = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
		line := diffLine{Kind: "note", Text: text}
		switch {
		case strings.HasPrefix(text, "diff --git "):
			files, inHunks = append(files, nil), false
			continue
		case files == nil || text == "":
			continue
		case strings.HasPrefix(text, "@@ "):
			oldRange, newRange, _ := strings.Cut(text, " +")
			_, _ = fmt.Sscanf(oldRange, "@@ -%d", &oldLine)
			_, _ = fmt.Sscanf(newRange, "%d", &newLine)
			inHunks = true
		case !inHunks:
			if !shownHeader.MatchString(text) {
				continue
			}
		case text[0] == '+':
			line = diffLine{"added", 0, newLine, text[1:]}
			newLine++
		case text[0] == '-':
			line = diffLine{"removed", oldLine, 0, text[1:]}
			oldLine++
		case text[0] == ' ':
			line = diffLine{"same", oldLine, newLine, text[1:]}
			oldLine, newLine = oldLine+1, newLine+1
		}
		files[len(files)-1] = append(files[len(files)-1], line)
	}
	return files
}
