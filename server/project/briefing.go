package project

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
)

// The kinds of checkout.
const (
	Checkout = "checkout"
	Worktree = "worktree"
)

// Page is one page of what the model is told when it selects a Project. Later pages hold only instructions.
type Page struct {
	Project      *Overview             `json:"project,omitempty"`
	Task         *TaskSummary          `json:"task,omitempty"`
	Checkpoint   *Checkpoint           `json:"checkpoint,omitempty"`
	Instructions []api.InstructionText `json:"instructions"`
	// Next is nil on the last page.
	Next *PagePosition `json:"-"`
}

// Overview is where the model is working, and with what authority.
type Overview struct {
	Ref          string        `json:"ref"`
	WriteAccess  string        `json:"writeAccess"`
	CheckoutKind string        `json:"checkoutKind"`
	Isolation    api.Isolation `json:"isolation"`
	Network      string        `json:"network,omitempty"`
	OS           string        `json:"os"`
	Branch       string        `json:"branch,omitempty"`
}

// PagePosition names a page of one state of the root instructions. Its zero value is the first.
type PagePosition struct {
	Page  int    `json:"p"`
	State []byte `json:"s"`
}

// Hydrate delivers a page again, or the next one. Asking for the first starts the briefing over.
func (s *Service) Hydrate(ctx context.Context, caller Caller, ex *Execution, at PagePosition) (Page, error) {
	opened, err := Ask(ctx, s, ex, api.OpenProject, ex.Workspace)
	if err != nil {
		return Page{}, err
	}
	return brief(ctx, s.queries, caller, ex, opened, at)
}

// brief builds a page, and opens the Project's tools if it is the last.
func brief(ctx context.Context, q *store.Queries, caller Caller, ex *Execution, opened api.OpenedProject, at PagePosition) (Page, error) {
	seen := hashes(opened.Instructions)
	digest := sha256.Sum256(seen)
	state, pages := digest[:8], paginate(opened.Instructions)
	if at.Page > 0 && (string(at.State) != string(state) || at.Page >= len(pages)) {
		return Page{}, api.Errorf(api.InvalidCursor, "The instructions changed while they were being read.").
			Advise("Call project_control with action hydrate and no cursor.")
	}
	page := Page{Instructions: pages[at.Page]}
	if at.Page+1 < len(pages) {
		page.Next = &PagePosition{Page: at.Page + 1, State: state}
	}
	if at.Page == 0 {
		page.Project = &Overview{
			Ref: ex.ProjectRef, WriteAccess: "read_only", CheckoutKind: checkoutKind(ex.Worktree),
			Isolation: opened.Isolation, Network: opened.Network, OS: opened.OS, Branch: opened.Branch,
		}
		if caller.Can(oauth.ScopeWrite) {
			page.Project.WriteAccess = "read_write"
		}
		if err := addProgress(ctx, q, ex, &page); err != nil {
			return Page{}, err
		}
	} else if page.Next != nil {
		return page, nil
	}
	return page, q.SetBriefing(ctx, store.SetBriefingParams{ID: ex.ID, Briefed: page.Next == nil, Seen: seen})
}

// addProgress adds the Thread's latest checkpoint, and beside it the Task's saved summary.
func addProgress(ctx context.Context, q *store.Queries, ex *Execution, page *Page) error {
	thread, err := q.ThreadByRef(ctx, ex.ThreadRef)
	if err != nil {
		return err
	}
	page.Task, page.Checkpoint, err = progressOf(ctx, q, thread)
	return err
}

func checkoutKind(worktree *string) string {
	if worktree != nil {
		return Worktree
	}
	return Checkout
}

// paginate fills pages with instruction text, cutting files at a line's end where it can. There is always one.
func paginate(instructions []api.Instruction) [][]api.InstructionText {
	pages, room := [][]api.InstructionText{{}}, api.InstructionPageBytes
	for _, instruction := range instructions {
		piece, rest := instruction.Text, instruction.Text.Content
		for rest != "" {
			piece.Content = wholeLines(rest, room)
			if piece.Content == "" && room == api.InstructionPageBytes {
				piece.Content = wholeCharacters(rest, room)
			}
			rest, room = rest[len(piece.Content):], room-len(piece.Content)
			if piece.Content != "" {
				if rest != "" {
					piece.Fragment = &api.Fragment{Partial: true}
				}
				pages[len(pages)-1] = append(pages[len(pages)-1], piece)
			}
			if rest != "" {
				pages, room = append(pages, nil), api.InstructionPageBytes
			}
		}
	}
	return pages
}

// wholeLines gives all of text if it fits, else the lines that do.
func wholeLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:strings.LastIndexByte(text[:limit], '\n')+1]
}

// wholeCharacters gives the start of text, up to limit bytes and with no character cut in two.
func wholeCharacters(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Deliver gives the model instructions that it has not seen, and notes that it now has.
func (s *Service) Deliver(ctx context.Context, ex *Execution, delta []api.Instruction) ([]api.InstructionText, error) {
	if len(delta) == 0 {
		return nil, nil
	}
	texts := make([]api.InstructionText, len(delta))
	for i, instruction := range delta {
		texts[i] = instruction.Text
	}
	return texts, s.queries.AddSeen(ctx, store.AddSeenParams{ID: ex.ID, Seen: hashes(delta)})
}

// hashes encodes instructions in the form of Workspace.Seen.
func hashes(instructions []api.Instruction) []byte {
	seen := map[string]string{}
	for _, instruction := range instructions {
		seen[instruction.Key] = instruction.Hash
	}
	return encode(seen)
}

// encode is for values made of strings, numbers and their containers, which always encode.
func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
