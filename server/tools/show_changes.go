package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/server/patch"
	"devspace/server/project"
)

const (
	sourceRepository = "repository"
	sourceChat       = "chat"
	sourceHistory    = "apply_patch_history"
)

// chatStartCursor is how the change card asks for the first page of source chat.
// A call with a cursor takes none of the notices that wait for the model.
const chatStartCursor = "chat"

const (
	// minHistoryRoom is the smallest page of the patch history that is worth a call.
	minHistoryRoom = 2_000
	maxReviewPaths = 50
	// positionBytes is the most that a history cursor takes beside its paths.
	positionBytes = 100
)

var showChanges = &tool{
	name: "show_changes", title: "Review changes", scopes: readScope, readOnly: true,
	description: "Review changes as a file list and a diff. " +
		"repository (the default): all uncommitted work in Git, untracked files too. " +
		"chat (the default without Git): the net effect of this chat's patches and commands. " +
		"apply_patch_history: its patches as sent.",
	input: object(properties{
		"source":      oneOf("", sourceRepository, sourceChat, sourceHistory),
		"path":        name("Only this file or folder."),
		"paths":       {Type: "array", Items: name(""), MaxItems: maxReviewPaths},
		"base":        name("A branch or commit: include the commits since the merge base."),
		"context":     number("Lines; 3 by default.", 0, 100),
		"summaryOnly": boolean("No diff."),
		"cursor":      cursorField,
	}),
	replies: []any{reviewReply{}},
	run:     typed(review),
}

// reviewPosition has a Snapshot when it is in the repository's diff, and a LastID when it is in the history.
type reviewPosition struct {
	Snapshot string   `json:"s,omitempty"`
	LastID   int64    `json:"l,omitempty"`
	Paths    []string `json:"ps,omitempty"`
	// Path is set only in the cursors of earlier releases.
	Path   string `json:"p,omitempty"`
	Offset int64  `json:"o"`
}

// reviewReply is a page of a review. Only the first has Source, the lists and FilesLeftOut.
type reviewReply struct {
	Source             string            `json:"source,omitempty"`
	Summary            api.ChangeSummary `json:"summary"`
	Files              []api.FileChange  `json:"files,omitzero"`
	LargeFolders       []api.LargeFolder `json:"largeFolders,omitempty"`
	FilesLeftOut       int               `json:"filesLeftOut,omitempty"`
	NestedRepositories []string          `json:"nestedRepositories,omitempty"`
	MissingPaths       []string          `json:"missingPaths,omitempty"`
	SharedFiles        []api.FileChange  `json:"sharedFiles,omitempty"`
	MixedPaths         []string          `json:"mixedPaths,omitempty"`
	Diff               reviewDiff        `json:"diff"`
}

type reviewDiff struct {
	Patch      string         `json:"patch"`
	Provenance api.Provenance `json:"provenance"`
	NextCursor string         `json:"nextCursor,omitempty"`
}

type reviewInput struct {
	Source, Path, Base, Cursor string
	Paths                      []string
	Context                    *int
	SummaryOnly                bool
}

func review(ctx context.Context, c *call, in reviewInput) (reply, error) {
	if in.Cursor == chatStartCursor && c.allowOnly("cursor", "cursor") == nil {
		in = reviewInput{Source: sourceChat}
	}
	if in.Path != "" {
		in.Paths = append(in.Paths, in.Path)
	}
	if in.Base != "" {
		in.Source = cmp.Or(in.Source, sourceRepository)
	}
	if len(in.Paths) == 0 {
		in.Paths = []string{"."}
	}
	c.setSubject(in.Source, in.Paths...)
	if in.Cursor != "" {
		if err := c.allowOnly("cursor", "cursor"); err != nil {
			return reply{}, err
		}
		in.Paths = nil
	} else if in.Base != "" && in.Source != sourceRepository {
		return reply{}, invalid("base goes only with source %s.", sourceRepository)
	}
	ex, err := c.requireInstructionsRead(ctx)
	if err != nil {
		return reply{}, err
	}
	var at reviewPosition
	if in.Cursor != "" {
		if err := c.parseCursor(ex.ID, in.Cursor, &at); err != nil {
			return reply{}, err
		}
	}
	read, source, note := runnerPage(api.Review), cmp.Or(in.Source, sourceRepository), ""
	if source == sourceHistory || at.LastID != 0 {
		read = historyPage
	} else if source == sourceChat {
		read = runnerPage(api.ReviewSteps)
	}
	page, next, err := read(ctx, c, in, at)
	refusal, refused := errors.AsType[*api.Error](err)
	if refused && refusal.Code == api.ReviewUnavailable && in.Source == "" && in.Cursor == "" {
		source = sourceChat
		note = strings.TrimRight(" This is only this chat's work. "+refusal.Message+" "+refusal.Advice, " ")
		if page, next, err = runnerPage(api.ReviewSteps)(ctx, c, in, at); err != nil { // as from an older runner
			source = sourceHistory
			page, next, err = historyPage(ctx, c, in, at)
		}
	}
	if err != nil {
		return reply{}, err
	}
	data := reviewReply{
		Summary: page.Summary, LargeFolders: page.LargeFolders, FilesLeftOut: page.FilesLeftOut,
		NestedRepositories: page.NestedRepositories, MissingPaths: page.MissingPaths,
		SharedFiles: page.SharedFiles, MixedPaths: page.MixedPaths,
		Diff: reviewDiff{Patch: page.Patch, Provenance: api.From(api.SourceRepository)},
	}
	if in.Cursor == "" {
		data.Source, data.Files = source, append([]api.FileChange{}, page.Files...)
	}
	if next != nil {
		data.Diff.NextCursor = c.makeCursor(ex.ID, next)
	}
	sentence := strings.Join(append([]string{data.sentence() + note}, page.Notes...), " ")
	return reply{sentence: sentence, data: data}, nil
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
	if len(r.MissingPaths) > 0 {
		text += " The Project has no file or folder at missingPaths; check their spelling, since they are not patterns."
	}
	if r.FilesLeftOut > 0 {
		where := "the diff's last line"
		if r.Diff.Patch == "" {
			where = "the end of the diff, without summaryOnly,"
		}
		text += fmt.Sprintf(" Left out of the diff and of the line counts: %s, too many to show; %s "+
			"says where. Give that folder or a file in it as path to see some.", plural(r.FilesLeftOut, "new file"), where)
	}
	if len(r.MixedPaths) > 0 {
		text += " In mixedPaths, someone else edited the same lines between two steps, and the diff may show that too."
	}
	if len(r.LargeFolders) > 0 {
		text += " New files in largeFolders come last, if at all; generated ones may belong in .gitignore."
	}
	if len(r.NestedRepositories) > 0 {
		text += " Changes inside nestedRepositories are not included: give one as path to review it."
	}
	return text
}

type pageReader = func(context.Context, *call, reviewInput, reviewPosition) (api.ReviewPage, *reviewPosition, error)

// runnerPage returns the reader of a diff that the runner makes.
func runnerPage(method api.Method[api.ReviewRequest, api.ReviewPage]) pageReader {
	return func(ctx context.Context, c *call, in reviewInput, at reviewPosition) (api.ReviewPage, *reviewPosition, error) {
		page, err := project.Call(ctx, c.execution, method, api.ReviewRequest{
			Workspace: c.execution.Workspace, Paths: in.Paths, Base: in.Base, Context: in.Context,
			SummaryOnly: in.SummaryOnly, Snapshot: at.Snapshot, Offset: at.Offset,
		})
		if page.Snapshot == "" {
			return page, nil, err
		}
		return page, &reviewPosition{Snapshot: page.Snapshot, Offset: page.NextOffset}, err
	}
}

func historyPage(
	ctx context.Context, c *call, in reviewInput, at reviewPosition,
) (api.ReviewPage, *reviewPosition, error) {
	under, err := relativePaths(c, slices.Concat(in.Paths, at.Paths))
	if err != nil {
		return api.ReviewPage{}, nil, err
	}
	if at.Path != "" {
		under = []string{at.Path}
	}
	// The cursor holds the paths, which may be long.
	cursorBytes := len(c.makeCursor(c.execution.ID, reviewPosition{Paths: under}))
	room := c.execution.Workspace.Room() - cursorBytes
	if room < minHistoryRoom || cursorBytes > maxNameBytes-positionBytes {
		return api.ReviewPage{}, nil, invalid("path is too long for a result to hold, or paths together; name a folder above.")
	}
	position := patch.HistoryPosition{LastID: at.LastID, Offset: at.Offset}
	page, next, err := patch.History(ctx, c.projects, c.execution, under, position, room)
	if in.SummaryOnly {
		page.Patch, next = "", nil
	}
	if next == nil {
		return page, nil, err
	}
	return page, &reviewPosition{LastID: next.LastID, Offset: next.Offset, Paths: under}, err
}

// relativePaths cleans a model's paths as text, since the history names files that may be gone.
// It returns none if one of them is the whole Project.
func relativePaths(c *call, names []string) ([]string, error) {
	var cleaned []string
	for _, name := range names {
		name = path.Clean(name)
		if inside, ok := paths.Cut(name, c.execution.Project.Path); ok {
			name = path.Clean(inside)
		}
		if path.IsAbs(name) || paths.Within(name, "..") {
			return nil, api.Errorf(api.PathDenied, "The path is outside the Project.")
		}
		cleaned = append(cleaned, name)
	}
	if slices.Contains(cleaned, ".") {
		return nil, nil
	}
	return cleaned, nil
}
