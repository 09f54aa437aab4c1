package project

import (
	"context"
	"crypto/sha256"
	"strings"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/server/core"
	"devspace/server/thread"
)

// Whether a grant may run commands.
const (
	CommandsAllowed     = "allowed"
	CommandsNotApproved = "not_approved"
)

// Page is one page of what the model is told when it selects a Project. Later pages hold only instructions.
type Page struct {
	Project      *Overview             `json:"project,omitempty"`
	Overview     *api.Overview         `json:"overview,omitempty"`
	Task         *thread.TaskSummary   `json:"task,omitempty"`
	Checkpoint   *thread.Checkpoint    `json:"checkpoint,omitempty"`
	Instructions []api.InstructionText `json:"instructions"`
	// Next is nil on the last page.
	Next *PagePosition `json:"-"`
}

// Overview is where the model is working, and with what authority.
type Overview struct {
	Ref           string        `json:"ref"`
	WriteAccess   string        `json:"writeAccess"`
	Commands      string        `json:"commands"`
	CheckoutKind  string        `json:"checkoutKind"`
	Isolation     api.Isolation `json:"isolation"`
	Network       string        `json:"network,omitempty"`
	Git           string        `json:"git,omitempty"`
	OS            string        `json:"os"`
	Branch        string        `json:"branch,omitempty"`
	SecretsHidden bool          `json:"secretsHidden,omitempty"`
}

// PagePosition says where a later page starts. Its zero value is the first page.
type PagePosition struct {
	// Offset counts the bytes of the root instructions that earlier pages held.
	Offset int `json:"o"`
	// State is a digest of the root instructions, so that a change between pages is noticed.
	State []byte `json:"s"`
}

// Hydrate returns the page at a position. After the first, the tools wait again until the last has been read.
func (s *Service) Hydrate(ctx context.Context, caller Caller, ex *Execution, at PagePosition) (Page, error) {
	opened, err := Call(ctx, ex, api.OpenProject, api.OpenRequest{Workspace: ex.Workspace, WithOverview: at.State == nil})
	if err != nil {
		return Page{}, err
	}
	return deliverPage(ctx, s.Queries, caller, ex, opened, at)
}

// deliverPage builds a page. With the last one it sets Briefed, which lets the chat use the Project's tools.
func deliverPage(
	ctx context.Context, q *store.Queries, caller Caller, ex *Execution, opened api.OpenedProject, at PagePosition,
) (Page, error) {
	seen := hashes(opened.Instructions)
	digest := sha256.Sum256(seen)
	state, first := digest[:8], at.State == nil
	if !first && string(at.State) != string(state) {
		return Page{}, api.Errorf(api.InvalidCursor, "The instructions changed while they were being read.").
			Advise("Call project_control with action hydrate and no cursor.")
	}
	var page Page
	briefing := store.SetBriefingParams{ID: ex.ID, Seen: seen}
	if first {
		page.Project, page.Overview = overview(caller, ex, opened), opened.Overview
		row, err := q.ThreadByRef(ctx, ex.ThreadRef)
		if err != nil {
			return Page{}, err
		}
		if page.Task, page.Checkpoint, err = thread.ProgressOf(ctx, q, row); err != nil {
			return Page{}, err
		}
		if page.Task != nil {
			briefing.TaskVersionSeen = &page.Task.Version
		}
	}
	texts, end, more := instructionPage(opened.Instructions, at.Offset, ex.Workspace.Room()-clip.JSONSize(page))
	if page.Instructions = texts; more {
		page.Next = &PagePosition{Offset: end, State: state}
	}
	if !first && more {
		return page, nil
	}
	briefing.Briefed = !more
	return page, q.SetBriefing(ctx, briefing)
}

func overview(caller Caller, ex *Execution, opened api.OpenedProject) *Overview {
	o := &Overview{
		Ref: ex.ProjectRef, WriteAccess: "read_only", Commands: CommandsNotApproved, CheckoutKind: thread.CheckoutKind(ex.Worktree),
		Isolation: opened.Isolation, Network: opened.Network, Git: opened.Git, OS: opened.OS, Branch: opened.Branch,
		SecretsHidden: ex.Workspace.HideSecrets,
	}
	if caller.HasScope(oauth.ScopeWrite) {
		o.WriteAccess = "read_write"
		if caller.HasScope(oauth.ScopeExecute) {
			o.Commands = CommandsAllowed
		}
	}
	return o
}

// instructionPage returns the instruction text from offset on that fits one page and, as JSON, room.
// It cuts a file at a line's end where it can. end is the next page's offset, if there is more.
func instructionPage(files []api.Instruction, offset, room int) (page []api.InstructionText, end int, more bool) {
	page, end = []api.InstructionText{}, offset
	start := offset
	for _, file := range files {
		piece, used := file.Text, end-start
		rest := piece.Content[min(offset, len(piece.Content)):]
		if offset = max(0, offset-len(piece.Content)); rest == "" {
			continue
		}
		if len(rest) < len(piece.Content) {
			piece.Fragment = &api.Fragment{Partial: true}
		}
		room -= clip.JSONSize(api.InstructionText{
			TrustClass: piece.TrustClass, Path: piece.Path, Fragment: &api.Fragment{Partial: true},
		}) + len("[],")
		piece.Content = clip.Fit(clip.Head(rest, api.InstructionPageBytes-used), max(0, room))
		if more = len(piece.Content) < len(rest); more {
			piece.Fragment = &api.Fragment{Partial: true}
			if lineEnd := strings.LastIndexByte(piece.Content, '\n') + 1; lineEnd > 0 || used > 0 {
				piece.Content = piece.Content[:lineEnd]
			}
		}
		if piece.Content != "" {
			page, end, room = append(page, piece), end+len(piece.Content), room-clip.Size(piece.Content)
		}
		if more {
			break
		}
	}
	return page, end, more
}

// Deliver records that the model is being shown these instructions, and returns their texts.
func (s *Service) Deliver(ctx context.Context, ex *Execution, delta []api.Instruction) ([]api.InstructionText, error) {
	if len(delta) == 0 {
		return nil, nil
	}
	texts := make([]api.InstructionText, len(delta))
	for i, instruction := range delta {
		texts[i] = instruction.Text
	}
	return texts, s.Queries.AddSeen(ctx, store.AddSeenParams{ID: ex.ID, Seen: hashes(delta)})
}

// hashes encodes instructions in the form of Workspace.Seen.
func hashes(instructions []api.Instruction) []byte {
	seen := map[string]string{}
	for _, instruction := range instructions {
		seen[instruction.Key] = instruction.Hash
	}
	return core.MustJSON(seen)
}
