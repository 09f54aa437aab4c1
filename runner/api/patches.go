package api

// MaxPatchBytes is the size of the largest patch.
const MaxPatchBytes = 4 << 20

// Expected is the state that a patch's author saw: a content hash, or "" for a file that must not exist.
type Expected struct {
	ByPath map[string]string `json:"byPath,omitempty"`
	// Bare was given without a path, which suits only a patch of one path.
	Bare *string `json:"bare,omitempty"`
}

// PatchRequest applies a patch wholly or not at all.
type PatchRequest struct {
	Workspace Workspace `json:"workspace"`
	Attempt   Attempt   `json:"attempt"`
	Patch     string    `json:"patch"`
	IfMatch   Expected  `json:"ifMatch"`
	// RefuseDoubtful refuses a hunk whose place is in doubt, which is otherwise applied with a warning.
	RefuseDoubtful bool `json:"refuseDoubtful,omitempty"`
	// Encoding is a WHATWG label for all files of Patch that have no BOM.
	Encoding string `json:"encoding,omitempty"`
	// Replace takes the place of Patch and IfMatch.
	Replace []Replacement `json:"replace,omitempty"`
	// NewFile takes the place of Patch.
	NewFile *NewFile `json:"newFile,omitempty"`
}

// NewFile adds a file with exactly these bytes.
type NewFile struct {
	Path    string `json:"path"`
	Content []byte `json:"content"`
}

// Replacement changes every match of Find in the files that a grep with Path and Include would search.
type Replacement struct {
	Find string `json:"find"`
	With string `json:"with"`
	// Count is the number of matches expected. Any other number refuses the whole request.
	Count   int    `json:"count"`
	Word    bool   `json:"word,omitempty"`
	Regex   bool   `json:"regex,omitempty"`
	Path    string `json:"path,omitempty"`
	Include string `json:"include,omitempty"`
}

// PatchResult is the receipt of a patch.
type PatchResult struct {
	Files []FileEffect `json:"files"`
	// Changes are the same files as a review lists them.
	Changes []FileChange `json:"changes"`
	// Warnings say where the patch may have done something other than was meant.
	Warnings    []string     `json:"warnings,omitempty"`
	Diagnostics []Diagnostic `json:"diagnostics,omitempty"`
}

// Diagnostic is the first syntax error in a file that parsed before a patch, or that the patch added.
type Diagnostic struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// FileEffect is what a patch did to one file.
type FileEffect struct {
	Path         string `json:"path"`
	PreviousPath string `json:"previousPath,omitempty"`
	// Operation is add, update, delete or move.
	Operation  string       `json:"operation"`
	Version    *FileVersion `json:"version"`
	FuzzyMatch bool         `json:"fuzzyMatch,omitempty"`
	// Hunks are in the file's order. MoreHunks counts those that there was no room to list.
	Hunks     []HunkPlace `json:"hunks,omitempty"`
	MoreHunks int         `json:"moreHunks,omitempty"`
}

// HunkPlace is where a hunk went.
type HunkPlace struct {
	// Line is the first changed line, counted in the new file.
	Line int `json:"line"`
	// Under is the first line of the enclosing definition.
	Under string `json:"under,omitempty"`
}

// PatchLookup names an applied patch by the id of its Attempt.
type PatchLookup struct {
	Workspace Workspace `json:"workspace"`
	Attempt   string    `json:"attempt"`
	// Redo makes UndoPatch take back the patch's undo.
	Redo bool `json:"redo,omitempty"`
}

// AppliedPatch is a patch as the Owner sees it.
type AppliedPatch struct {
	// Kept is false once the data for the diff and for Undo has been dropped.
	Kept   bool `json:"kept"`
	Undone bool `json:"undone"`
	// Diff is a unified diff of what really changed.
	Diff      string `json:"diff"`
	Truncated bool   `json:"truncated,omitempty"`
}
