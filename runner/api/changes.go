package api

import (
	"bytes"
	"unicode/utf8"

	"devspace/runner/api/clip"
)

// ReviewFiles is the most entries that a list in a ReviewPage has, unless it is only a summary.
const ReviewFiles = 50

// The kinds of FileChange.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
	Renamed  = "renamed"
)

// FileChange is one file in a review.
type FileChange struct {
	Path         string `json:"path"`
	PreviousPath string `json:"previousPath,omitempty"`
	Change       string `json:"change"`
	Additions    int    `json:"additions"`
	Removals     int    `json:"removals"`
}

// ChangeSummary totals a review.
type ChangeSummary struct {
	Files     int `json:"files"`
	Additions int `json:"additions"`
	Removals  int `json:"removals"`
}

// ReviewRequest asks for the repository's changes, or with Snapshot for a later page of them.
type ReviewRequest struct {
	Workspace Workspace `json:"workspace"`
	// Path and Paths together name what to review. With neither, it is the whole Project.
	Path  string   `json:"path,omitempty"`
	Paths []string `json:"paths,omitempty"`
	// Base is a branch or commit. Its merge base with HEAD is compared with, in place of HEAD.
	Base string `json:"base,omitempty"`
	// Context is the number of unchanged lines around a change; 3 if nil.
	Context *int `json:"context,omitempty"`
	// SummaryOnly leaves out the diff, and lists more files in its place.
	SummaryOnly bool   `json:"summaryOnly,omitempty"`
	Snapshot    string `json:"snapshot,omitempty"`
	Offset      int64  `json:"offset,omitempty"`
}

// LargeFolder is a folder with over 500 new files. Its Path ends with a slash.
type LargeFolder struct {
	Path  string `json:"path"`
	Files int    `json:"files"`
}

// ReviewPage is one page of a diff. The lists and FilesLeftOut are on the first page only.
type ReviewPage struct {
	Summary      ChangeSummary `json:"summary"`
	Files        []FileChange  `json:"files,omitempty"`
	LargeFolders []LargeFolder `json:"largeFolders,omitempty"`
	// FilesLeftOut is how many of Summary.Files are new files that were only counted.
	FilesLeftOut int `json:"filesLeftOut,omitempty"`
	// NestedRepositories are folders with a repository of their own, whose changes are not in the diff.
	NestedRepositories []string `json:"nestedRepositories,omitempty"`
	// MissingPaths are the requested paths that name neither a file nor a change, as the request spelled them.
	MissingPaths []string `json:"missingPaths,omitempty"`
	// SharedFiles, MixedPaths and Notes are set only for a chat's net diff. See FileDiff.
	SharedFiles []FileChange `json:"sharedFiles,omitempty"`
	MixedPaths  []string     `json:"mixedPaths,omitempty"`
	Notes       []string     `json:"notes,omitempty"`
	Patch       string       `json:"patch"`
	// Snapshot and NextOffset are set when another page follows.
	Snapshot   string `json:"snapshot,omitempty"`
	NextOffset int64  `json:"nextOffset,omitempty"`
}

// positionBytes is the most that Snapshot and NextOffset add to a page's JSON.
const positionBytes = 64

// ReviewLookahead returns how many bytes of the diff Fill needs, to tell whether a page is the last.
func ReviewLookahead(room int) int { return room + utf8.UTFMax }

// Fill shortens the page's lists and sets Patch to the start of text, so that the page takes at most room
// bytes as JSON. Patch is cut at a line end unless that would halve it, and is empty only if text is.
func (p *ReviewPage) Fill(text []byte, room int) {
	p.Files = clip.Items(p.Files, room/2)
	p.LargeFolders = clip.Items(p.LargeFolders, room/8)
	p.NestedRepositories = clip.Items(p.NestedRepositories, room/8)
	p.MissingPaths = clip.Items(p.MissingPaths, room/16)
	p.SharedFiles, p.MixedPaths = clip.Items(p.SharedFiles, room/8), clip.Items(p.MixedPaths, room/16)
	const longestCharacter = len(`\u0000`)
	fits := clip.Fit(text, max(room-clip.JSONSize(p)-positionBytes, longestCharacter))
	if end := bytes.LastIndexByte(fits, '\n') + 1; len(fits) < len(text) && end > len(fits)/2 {
		fits = fits[:end]
	}
	p.Patch = string(fits)
}
