package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"devspace/runner/api"
	"devspace/server/patch"
	"devspace/server/project"
)

const (
	sourceRepository = "repository"
	sourceHistory    = "apply_patch_history"
)

// minHistoryRoom is the smallest page of the patch history that is worth a call.
const minHistoryRoom = 2_000

var showChanges = &tool{
	name: "show_changes", title: "Review changes", scopes: readScope, readOnly: true,
	description: "Review changes as a file list and a diff. Give source, or else cursor. " +
		"repository: all uncommitted work in Git, untracked files too. " +
		"apply_patch_history: the patches that this chat applied; it needs no Git.",
	input: object(properties{
		"source": oneOf("", sourceRepository, sourceHistory),
		"path":   name("Only this file or folder."),
		"cursor": cursorField,
	}),
	replies: []any{reviewReply{}},
	run:     typed(review),
}

// reviewPosition has a Snapshot when it is in the repository's diff, and a LastID when it is in the history.
type reviewPosition struct {
	Snapshot string `json:"s,omitempty"`
	LastID   int64  `json:"l,omitempty"`
	Path     string `json:"p,omitempty"`
	Offset   int64  `json:"o"`
}

// reviewReply is a page of a review. Only the first has the lists and FilesLeftOut.
type reviewReply struct {
	Summary            api.ChangeSummary `json:"summary"`
	Files              []api.FileChange  `json:"files,omitzero"`
	LargeFolders       []api.LargeFolder `json:"largeFolders,omitempty"`
	FilesLeftOut       int               `json:"filesLeftOut,omitempty"`
	NestedRepositories []string          `json:"nestedRepositories,omitempty"`
	Diff               reviewDiff        `json:"diff"`
}

type reviewDiff struct {
	Patch      string         `json:"patch"`
	Provenance api.Provenance `json:"provenance"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

func review(ctx context.Context, c *call, in struct{ Source, Path, Cursor string }) (reply, error) {
	c.setSubject(in.Source, cmp.Or(in.Path, "."))
	if in.Cursor != "" {
		if err := c.allowOnly("cursor", "cursor"); err != nil {
			return reply{}, err
		}
	} else if in.Source == "" {
		return reply{}, invalid("source is required: %s or %s.", sourceRepository, sourceHistory)
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	at := reviewPosition{Path: in.Path}
	if in.Cursor != "" {
		if err := c.parseCursor(ex.ID, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	read := repositoryPage
	if in.Source == sourceHistory || at.LastID != 0 {
		read = historyPage
	}
	page, next, err := read(ctx, c, at)
	if err != nil {
		return reply{}, err
	}
	data := reviewReply{
		Summary: page.Summary, LargeFolders: page.LargeFolders, FilesLeftOut: page.FilesLeftOut,
		NestedRepositories: page.NestedRepositories,
		Diff:               reviewDiff{Patch: page.Patch, Provenance: api.From(api.SourceRepository)},
	}
	if in.Cursor == "" {
		data.Files = append([]api.FileChange{}, page.Files...)
	}
	if next != nil {
		data.Diff.NextCursor = c.makeCursor(ex.ID, next)
	}
	return reply{sentence: data.sentence(), data: data}, nil
}

// sentence returns the totals, and says what the page does not show.
func (r reviewReply) sentence() string {
	text := fmt.Sprintf("%s changed, +%d -%d", plural(r.Summary.Files, "file"), r.Summary.Additions, r.Summary.Removals)
	if r.Files != nil && len(r.Files) < r.Summary.Files {
		text += fmt.Sprintf("; files lists the first %d", len(r.Files))
	}
	if r.Diff.NextCursor != "" {
		text += "; the diff goes on at nextCursor"
	}
	text += "."
	if r.FilesLeftOut > 0 {
		text += fmt.Sprintf(" Left out of the diff and of the line counts: %s, too many to show; the diff's last line "+
			"says where. Give that folder or a file in it as path to see some.", plural(r.FilesLeftOut, "new file"))
	}
	if len(r.LargeFolders) > 0 {
		text += " New files in largeFolders come last, if at all; generated ones may belong in .gitignore."
	}
	if len(r.NestedRepositories) > 0 {
		text += " Changes inside nestedRepositories are not included: give one as path to review it."
	}
	return text
}

func repositoryPage(ctx context.Context, c *call, at reviewPosition) (api.ReviewPage, *reviewPosition, error) {
	request := api.ReviewRequest{Workspace: c.execution.Workspace, Path: at.Path, Snapshot: at.Snapshot, Offset: at.Offset}
	page, err := project.Call(ctx, c.execution, api.Review, request)
	if page.Snapshot == "" {
		return page, nil, err
	}
	return page, &reviewPosition{Snapshot: page.Snapshot, Offset: page.NextOffset}, err
}

func historyPage(ctx context.Context, c *call, at reviewPosition) (api.ReviewPage, *reviewPosition, error) {
	// The history names files that may be gone, so the path is compared as text.
	under := path.Clean(at.Path)
	if inside, ok := strings.CutPrefix(under+"/", c.execution.Project.Path+"/"); ok {
		under = path.Clean(inside)
	}
	if path.IsAbs(under) || under == ".." || strings.HasPrefix(under, "../") {
		return api.ReviewPage{}, nil, api.Errorf(api.PathDenied, "The path is outside the Project.")
	}
	if under == "." {
		under = ""
	}
	// The cursor holds the path, which may be long.
	room := c.execution.Workspace.Room() - len(c.makeCursor(c.execution.ID, reviewPosition{Path: under}))
	if room < minHistoryRoom {
		return api.ReviewPage{}, nil, invalid("path is too long for a result to hold; name a folder above it.")
	}
	position := patch.HistoryPosition{LastID: at.LastID, Offset: at.Offset}
	page, next, err := patch.History(ctx, c.projects, c.execution, under, position, room)
	if next == nil {
		return page, nil, err
	}
	return page, &reviewPosition{LastID: next.LastID, Offset: next.Offset, Path: under}, err
}
