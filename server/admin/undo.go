package admin

import (
	"context"
	"fmt"
	"net/http"

	"devspace/runner/api"
	"devspace/server/owner"
)

// undoDialog is the preview of an undo, or its result.
type undoDialog struct {
	owner.Undo
	Title   string
	Preview owner.Preview
	Shown   shownDiff
	Result  owner.Undone
	// Problem is why the undo was refused.
	Problem string
}

func undoOf(r *http.Request) owner.Undo {
	return owner.Undo{
		Chat: pathID(r), Step: formNumber(r, "step"), From: formNumber(r, "from"), Path: r.FormValue("path"),
		Digest: r.FormValue("digest"), Files: fileRange(r.Form, formNumber(r, "offset")),
	}
}

func (p *Panel) previewUndo(ctx context.Context, r *http.Request) (view, error) {
	return p.showPreview(ctx, r, "")
}

func (p *Panel) showPreview(ctx context.Context, r *http.Request, problem string) (_ view, err error) {
	shown := undoDialog{Undo: undoOf(r), Problem: problem}
	if shown.Preview, err = p.Owner.PreviewUndo(ctx, shown.Undo); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		return view{"undo-refused", err.Error()}, nil
	}
	shown.Shown = showDiff(shown.Preview.DiffPage, shown.Files.Offset, r.URL.Path, r.Form)
	if r.Form.Has("only") {
		return shown.Shown.onlyFile()
	}
	switch {
	case shown.Preview.Redo:
		shown.Title = "Redo what was taken back"
	case shown.Path != "":
		shown.Title = "Take back one file"
	case shown.Step > 0:
		shown.Title = fmt.Sprint("Take back step ", shown.Step)
	case shown.From > 0:
		shown.Title = fmt.Sprint("Restore to before step ", shown.From)
	default:
		shown.Title = "Take back all of this chat's changes"
	}
	return view{"undo-preview", shown}, nil
}

// undo answers a refusal with a new preview, since the files have usually changed.
func (p *Panel) undo(ctx context.Context, r *http.Request) (_ view, err error) {
	shown := undoDialog{Undo: undoOf(r)}
	if shown.Result, err = p.Owner.TakeBack(ctx, shown.Undo); api.CodeOf(err) == api.ToolFailed {
		return view{}, err
	} else if err != nil {
		return p.showPreview(ctx, r, err.Error())
	}
	return view{"undo-done", shown}, nil
}
