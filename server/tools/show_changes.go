package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"devspace/runner/api"
	"devspace/server/project"
)

const (
	sourceRepository = "repository"
	sourceHistory    = "apply_patch_history"
)

var showChanges = &tool{
	name: "show_changes", title: "Review changes", scopes: readScope, readOnly: true,
	description: "Review changes as a file list and a diff. Give source, or else cursor. " +
		"repository: all uncommitted work in Git, untracked files too. apply_patch_history: the patches that this chat applied; it needs no Git.",
	input: object(properties{
		"source": oneOf("", sourceRepository, sourceHistory),
		"path":   name("Only this file or folder."),
		"cursor": cursorField,
	}),
	run: typed(review),
}

// reviewPosition has a Snapshot when it is in the repository's diff, and a LastID when it is in the history.
type reviewPosition struct {
	Snapshot string `json:"s,omitempty"`
	LastID   int64  `json:"l,omitempty"`
	Path     string `json:"p,omitempty"`
	Offset   int64  `json:"o"`
}

func review(ctx context.Context, c *call, in struct{ Source, Path, Cursor string }) (reply, error) {
	c.about(in.Source, cmp.Or(in.Path, "."))
	if in.Cursor != "" {
		if err := c.only("cursor", "cursor"); err != nil {
			return reply{}, err
		}
	} else if in.Source == "" {
		return reply{}, invalid("source is required: %s or %s.", sourceRepository, sourceHistory)
	}
	ex, err := c.briefed(ctx)
	if err != nil {
		return reply{}, err
	}
	at := reviewPosition{Path: in.Path}
	if in.Cursor != "" {
		if err := c.openCursor(ex.ID, in.Cursor, &at); err != nil {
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
	diff := map[string]any{"patch": page.Patch, "provenance": api.From(api.SourceRepository)}
	data := map[string]any{"summary": page.Summary, "diff": diff}
	if in.Cursor == "" {
		data["files"] = append([]api.FileChange{}, page.Files...)
	}
	sentence := fmt.Sprintf("%s changed, +%d -%d", plural(page.Summary.Files, "file"), page.Summary.Additions, page.Summary.Removals)
	if next != nil {
		diff["nextCursor"] = c.sealCursor(ex.ID, next)
		sentence += "; the diff goes on at nextCursor"
	}
	return reply{sentence: sentence + ".", data: data}, nil
}

func repositoryPage(ctx context.Context, c *call, at reviewPosition) (api.ReviewPage, *reviewPosition, error) {
	request := api.ReviewRequest{Workspace: c.execution.Workspace, Path: at.Path, Snapshot: at.Snapshot, Offset: at.Offset}
	page, err := project.Ask(ctx, c.projects, c.execution, api.Review, request)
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
	page, next, err := c.projects.History(ctx, c.execution, under, project.HistoryPosition{LastID: at.LastID, Offset: at.Offset})
	if next == nil {
		return page, nil, err
	}
	return page, &reviewPosition{LastID: next.LastID, Offset: next.Offset, Path: under}, err
}
