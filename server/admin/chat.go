package admin

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/server/owner"
)

// chatPage is one chat, with the tab that is open. Offset and Before say which page of that tab.
type chatPage struct {
	owner.Chat
	Summary, Tab   string
	Offset, Before int
	Offline        bool
}

func (p *Panel) chat(ctx context.Context, r *http.Request) (_ view, err error) {
	shown := chatPage{Tab: r.FormValue("tab"), Offset: formNumber(r, "offset"), Before: formNumber(r, "before")}
	if shown.Chat, err = p.Owner.Chat(ctx, pathID(r)); err != nil {
		return view{}, err
	}
	if shown.Tab != "timeline" && (shown.Tab != "worktree" || shown.Worktree == "") {
		shown.Tab = "files"
	}
	_, offline := p.Owner.Hub.Runner(shown.Runner)
	shown.Offline = offline != nil
	shown.Summary, err = p.Owner.Summary(ctx, shown.Chat)
	return view{"chat", shown}, err
}

func (p *Panel) pauseChat(ctx context.Context, r *http.Request) (view, error) {
	err := p.Owner.Pause(ctx, pathID(r), true)
	return outcome(err, "Paused. The chat can still read, and commands that already run go on.")
}

func (p *Panel) unpauseChat(ctx context.Context, r *http.Request) (view, error) {
	return outcome(p.Owner.Pause(ctx, pathID(r), false), "Unpaused. Tell the chat to go on.")
}

// chatFiles is a page of a chat's net diff, or of one step's.
type chatFiles struct {
	shownDiff
	Chat owner.Chat
	Step string
	owner.Gaps
}

func (p *Panel) chatFiles(ctx context.Context, r *http.Request) (view, error) {
	id, offset := pathID(r), formNumber(r, "offset")
	request := api.DiffRequest{Step: r.FormValue("step"), FileRange: fileRange(r.Form, offset)}
	page, err := p.Owner.Diff(ctx, id, request)
	if err != nil {
		return view{}, err
	}
	shown := chatFiles{shownDiff: showDiff(page, offset, r.URL.Path, r.Form), Step: request.Step}
	if r.Form.Has("only") {
		return shown.onlyFile()
	}
	if shown.Chat, err = p.Owner.StoredChat(ctx, id); err != nil || shown.Step != "" {
		return view{"step-files", shown}, err
	}
	shown.Gaps, err = p.Owner.Gaps(ctx, shown.Chat)
	return view{"files", shown}, err
}

func commandOf(r *http.Request) (id api.CommandID, err error) {
	id.Execution = r.FormValue("execution")
	id.Session, err = strconv.ParseInt(r.FormValue("session"), 10, 64)
	if err != nil || uuid.Validate(id.Execution) != nil {
		return id, api.Errorf(api.InvalidInput, "That names no command.")
	}
	return id, nil
}

// shownOutput is a command's output: its end, or a page from the start.
type shownOutput struct {
	api.OutputPage
	api.CommandID
	Chat            int64
	Live, FromStart bool
	Problem         string
}

func (p *Panel) commandOutput(ctx context.Context, r *http.Request) (_ view, err error) {
	shown := shownOutput{Chat: pathID(r), Live: r.Form.Has("live"), FromStart: r.Form.Has("from")}
	if shown.CommandID, err = commandOf(r); err != nil {
		return view{}, err
	}
	from, _ := strconv.ParseInt(r.FormValue("from"), 10, 64)
	shown.OutputPage, err = p.Owner.Output(ctx, shown.Chat, shown.CommandID, shown.FromStart, from)
	if slices.Contains([]api.Code{api.OutputNotFound, api.UnknownSession}, api.CodeOf(err)) {
		shown.Problem, err = "Its output is no longer kept.", nil
	}
	return view{"output", shown}, err
}

func (p *Panel) stopCommand(ctx context.Context, r *http.Request) (view, error) {
	id, err := commandOf(r)
	if err == nil {
		err = p.Owner.StopCommand(ctx, r.FormValue("runner"), id)
	}
	return view{"notice", (*notice)(nil)}, err
}
