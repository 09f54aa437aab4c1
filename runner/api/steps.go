package api

import "time"

// Calls about a chat's steps on one checkout. Workspace.Chat names the chat, and Workspace.Execution may have ended.
var (
	ListSteps = Method[StepsRequest, StepList]{"list-steps"}
	DiffSteps = Method[DiffRequest, DiffPage]{"diff-steps"}
	// ReviewSteps gives the first page of the net diff for show_changes, and Review its later ones.
	ReviewSteps = Method[ReviewRequest, ReviewPage]{"review-steps"}
	PreviewUndo = Method[PreviewRequest, UndoPreview]{"preview-undo"}
	UndoSteps   = Method[UndoRequest, UndoResult]{"undo-steps"}
)

// StepKind says what made a step.
type StepKind string

// The kinds of a Step. A patch that a command followed under the same operationId is a CommandStep.
const (
	PatchStep   StepKind = "patch"
	CommandStep StepKind = "command"
	UndoStep    StepKind = "undo"
)

// StepID returns the id of the step that an execution makes under an operationId.
func StepID(execution, operationID string) string { return execution + "/" + operationID }

// ChangedFile is a file or link that a step changed.
type ChangedFile struct {
	Path string `json:"path"`
	// Change is Added, Modified or Deleted.
	Change string `json:"change"`
	// Restorable is set only to false, when there is no copy to go back to.
	Restorable *bool `json:"restorable,omitempty"`
	// Shared means that the change may be the user's or another command's. Only naming its step undoes it.
	Shared bool `json:"shared,omitempty"`
}

// StepChanges is what one step did.
type StepChanges struct {
	// ChangedFiles are the first ReviewFiles in path order. ChangedCount is set if there are more.
	ChangedFiles []ChangedFile `json:"changedFiles,omitempty"`
	ChangedCount int           `json:"changedCount,omitempty"`
	// Unwatched says in sentences what was not covered, and why.
	Unwatched string `json:"unwatched,omitempty"`
}

// Step is a patch, an undo, or a command that has ended.
type Step struct {
	ID string `json:"id"`
	// Number counts the chat's steps on the checkout from 1. It stays the same when earlier steps expire.
	Number  int       `json:"number"`
	Kind    StepKind  `json:"kind"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	// Command names a CommandStep's command, and Label is the start of its command line.
	Command CommandID `json:"command,omitzero"`
	Label   string    `json:"label,omitempty"`
	// Undid is what an UndoStep took back, and ByOwner that the chat did not ask for it.
	Undid   Selection `json:"undid,omitzero"`
	ByOwner bool      `json:"byOwner,omitempty"`
	// UndoneBy is the id of the undo that took all of this step back and still stands. Undoing that one is the redo.
	UndoneBy string `json:"undoneBy,omitempty"`
	StepChanges
}

// StepsRequest asks for the newest Limit steps (100 if zero) whose Number is below Before (any if zero).
type StepsRequest struct {
	Workspace Workspace `json:"workspace"`
	Before    int       `json:"before,omitempty"`
	Limit     int       `json:"limit,omitempty"`
}

// StepList is a page of steps, newest first.
type StepList struct {
	Steps []Step `json:"steps"`
	// More means that there are earlier steps, and Expired that some are no longer kept.
	More    bool `json:"more,omitempty"`
	Expired bool `json:"expired,omitempty"`
}

// FileRange picks Limit files (100 if zero) of a diff, from the one at Offset.
type FileRange struct {
	Offset int `json:"offset,omitempty"`
	Limit  int `json:"limit,omitempty"`
	// NoText leaves out each file's Patch.
	NoText bool `json:"noText,omitempty"`
}

// DiffRequest asks for the net diff of a chat's steps, or of one. It works after a worktree has been removed.
type DiffRequest struct {
	Workspace Workspace `json:"workspace"`
	Step      string    `json:"step,omitempty"`
	// Path limits the diff, and its Summary, to one file or folder.
	Path string `json:"path,omitempty"`
	FileRange
}

// FileDiff is one file of a diff. A move is two.
type FileDiff struct {
	FileChange
	// Patch is a Git diff with its header. Truncated means that it was cut at 256 KiB.
	Patch     string `json:"patch,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	Binary    bool   `json:"binary,omitempty"`
	// NoCopy means that a side was not kept, so there are no lines to show and it may not be restorable.
	NoCopy bool `json:"noCopy,omitempty"`
	// Shared is as in ChangedFile.
	Shared bool `json:"shared,omitempty"`
	// Mixed means that someone else edited the same lines between two steps, so Patch may show their edit too.
	Mixed bool `json:"mixed,omitempty"`
}

// DiffPage is some files of a diff, in path order with the shared ones last. It ends early at 2 MiB of text.
type DiffPage struct {
	// Summary totals all pages, without the shared files, which SharedFiles counts.
	Summary     ChangeSummary `json:"summary"`
	SharedFiles int           `json:"sharedFiles,omitempty"`
	// Uncounted is how many files of a very large diff are left out of the Summary's line counts.
	Uncounted int        `json:"uncounted,omitempty"`
	Files     []FileDiff `json:"files"`
	// NextOffset is set when another page follows.
	NextOffset int `json:"nextOffset,omitempty"`
}

// Selection says what to undo. The zero Selection is all of a chat's steps. To redo, name the undo as Step.
type Selection struct {
	// Step picks one step by its id. Only then are shared changes undone.
	Step string `json:"step,omitempty"`
	// From picks a step by its id and all later ones, which restores to before it.
	From string `json:"from,omitempty"`
	// Path limits any of these to one file or folder.
	Path string `json:"path,omitempty"`
}

// UndoLimits says what an undo leaves as it is. Each list of paths is sorted, and cut at 1,000.
type UndoLimits struct {
	// NotRestored are the paths with no copy, and ignored files that have been edited since.
	NotRestored []string `json:"notRestored,omitempty"`
	// Shared are the paths whose shared changes stay, because no single step was named.
	Shared []string `json:"shared,omitempty"`
	// Notes say all that stays in sentences, which also cover a HEAD that has moved, commands that were
	// not watched or still run, and steps that have expired.
	Notes []string `json:"notes,omitempty"`
	// HeadMoved means that commits were made or a branch was switched since. An undo restores only files.
	HeadMoved bool `json:"headMoved,omitempty"`
}

// PreviewRequest asks what an undo would do, and changes nothing. An unknown step is StepNotFound.
type PreviewRequest struct {
	Workspace Workspace `json:"workspace"`
	Selection Selection `json:"selection"`
	FileRange
}

// UndoPreview is the diff from the files as they are to what the undo would leave.
type UndoPreview struct {
	DiffPage
	UndoLimits
	// Conflicts are the paths where a later edit is in the way. With any, the diff is empty and the undo is refused.
	Conflicts []string `json:"conflicts,omitempty"`
	// Ignored are the ignored files, such as .env, that it would restore. No diff shows them.
	Ignored []string `json:"ignored,omitempty"`
	// Digest identifies what it would write.
	Digest string `json:"digest"`
}

// UndoRequest takes steps back, wholly or not at all, as a new step. A later edit in the way is RevertConflict.
type UndoRequest struct {
	Workspace Workspace `json:"workspace"`
	Attempt   Attempt   `json:"attempt"`
	Selection Selection `json:"selection"`
	// Operation picks one step by its operationId, in place of Selection.Step: the chat's latest with that id.
	Operation string `json:"operation,omitempty"`
	ByOwner   bool   `json:"byOwner,omitempty"`
	// Digest, if set, is a preview's. The undo is refused with VersionConflict if it would now do something else.
	Digest string `json:"digest,omitempty"`
}

// UndoResult is the receipt of an undo.
type UndoResult struct {
	// Step is the undo's own id.
	Step string `json:"step"`
	// Files are the first 1,000 that it changed. MoreFiles counts the rest, and IgnoredFiles the ignored ones.
	Files        []FileEffect `json:"files"`
	MoreFiles    int          `json:"moreFiles,omitempty"`
	IgnoredFiles int          `json:"ignoredFiles,omitempty"`
	UndoLimits
}
