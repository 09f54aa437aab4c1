package api

// Sizes of reviews.
const (
	ReviewPageBytes = 32_000
	ReviewFiles     = 50
)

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
	Path      string    `json:"path,omitempty"`
	Snapshot  string    `json:"snapshot,omitempty"`
	Offset    int64     `json:"offset,omitempty"`
}

// ReviewPage is one page of a diff. Files is on the first page only.
type ReviewPage struct {
	Summary ChangeSummary `json:"summary"`
	Files   []FileChange  `json:"files,omitempty"`
	Patch   string        `json:"patch"`
	// Snapshot and NextOffset are set when another page follows.
	Snapshot   string `json:"snapshot,omitempty"`
	NextOffset int64  `json:"nextOffset,omitempty"`
}
