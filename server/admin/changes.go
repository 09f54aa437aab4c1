package admin

import (
	"context"
	"net/http"
	"strconv"
	"strings"

	"devspace/runner/api"
	"devspace/server/owner"
)

// This page lists patches of all chats by time. It is the only place for those that the first release applied,
// which are no chat's steps.

const patchesPerPage = 20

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
	Shown  shownDiff
	Notice *notice
	// Problem is why the runner gave no diff.
	Problem string
}

func (p *Panel) patch(ctx context.Context, r *http.Request) (view, error) {
	return p.showPatch(ctx, r, nil)
}

func (p *Panel) showPatch(ctx context.Context, r *http.Request, result *notice) (view, error) {
	shown := shownPatch{ID: pathID(r), Notice: result}
	var err error
	if shown.PatchDetail, err = p.Owner.DescribePatch(ctx, shown.ID); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		shown.Problem = err.Error()
	}
	var page api.DiffPage
	const header = "\ndiff --git "
	sections, offset := strings.Split("\n"+shown.Diff, header)[1:], formNumber(r, "offset")
	for i := offset; i < len(shown.Changes); i++ {
		page.Files = append(page.Files, api.FileDiff{FileChange: shown.Changes[i]})
		if i < len(sections) {
			page.Files[i-offset].Patch = header[1:] + sections[i] + "\n"
		}
	}
	shown.Shown = showDiff(page, offset, "/parts/changes/"+strconv.FormatInt(shown.ID, 10), r.Form)
	if r.Form.Has("only") {
		return shown.Shown.onlyFile()
	}
	return view{"patch", shown}, nil
}

func (p *Panel) undoPatch(ctx context.Context, r *http.Request) (view, error) {
	result, redo := success("Undone. The chat is told with its next call."), r.Form.Has("redo")
	if redo {
		result = success("Redone. The chat is told with its next call.")
	}
	if err := p.Owner.UndoPatch(ctx, pathID(r), redo); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		result = failure(err.Error())
	}
	return p.showPatch(ctx, r, result)
}
