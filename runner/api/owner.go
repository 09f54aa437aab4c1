package api

import (
	"strconv"
	"time"
)

// Calls that only the Owner makes. Their answers and errors may name host paths.
var (
	DescribeProject  = Method[Workspace, ProjectInfo]{"describe-project"}
	ListWorktrees    = Method[None, []WorktreeFolder]{"list-worktrees"}
	MeasureWorktree  = Method[string, int64]{"measure-worktree"}
	DescribeWorktree = Method[Workspace, WorktreeInfo]{"describe-worktree"}
	CommitWorktree   = Method[CommitRequest, None]{"commit-worktree"}
	MergeWorktree    = Method[MergeRequest, Merged]{"merge-worktree"}
	DiscardWorktree  = Method[Workspace, Discarded]{"discard-worktree"}
	// CleanUpWorktree removes a worktree only if WorktreeInfo.Disposable holds, and reports whether it did.
	CleanUpWorktree = Method[Workspace, bool]{"clean-up-worktree"}
)

// ProjectInfo is what the Owner should know about a Project's folder.
type ProjectInfo struct {
	// Repository means that the folder is the top level of one, so that it can have worktrees.
	Repository bool   `json:"repository,omitempty"`
	Branch     string `json:"branch,omitempty"`
	// UnusedInstructions is a file such as CLAUDE.md that would be loaded if it were among the fallback names.
	UnusedInstructions string `json:"unusedInstructions,omitempty"`
}

// WorktreeFolder is a managed worktree on a runner's disk.
type WorktreeFolder struct {
	ID  string `json:"id"`
	Dir string `json:"dir"`
}

// WorktreeListLength is the most entries that a list in a WorktreeInfo has.
const WorktreeListLength = 50

// WorktreeInfo is a managed worktree and its branch. Either may outlive the other.
type WorktreeInfo struct {
	// Dir is empty if the folder is gone.
	Dir    string `json:"dir,omitempty"`
	Branch string `json:"branch"`
	// Tip is its newest commit, or empty if the branch is gone too.
	Tip string `json:"tip,omitempty"`
	// Target is the branch that the Project is on, which a merge would move. It is empty on a detached HEAD.
	Target string `json:"target,omitempty"`
	// Commits are the newest of those that Target lacks or, once it has all, of those made in the worktree.
	Commits []Commit `json:"commits,omitempty"`
	// Ahead counts the commits that Target lacks, and Unmerged those that none of the user's branches has.
	Ahead    int `json:"ahead,omitempty"`
	Unmerged int `json:"unmerged,omitempty"`
	// Uncommitted are the first changed or new files.
	Uncommitted      []string `json:"uncommitted,omitempty"`
	UncommittedCount int      `json:"uncommittedCount,omitempty"`
	// Ignored are the first ignored files and folders, other than caches and what DevSpace copied there.
	Ignored      []string `json:"ignored,omitempty"`
	IgnoredCount int      `json:"ignoredCount,omitempty"`
}

// Disposable reports whether removing the worktree would lose nothing.
func (w WorktreeInfo) Disposable() bool {
	return w.Unmerged == 0 && w.UncommittedCount == 0 && w.IgnoredCount == 0
}

// Commit is one commit of a worktree. Its texts are untrusted.
type Commit struct {
	ID      string    `json:"id"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
}

// CommitRequest commits all of a worktree's uncommitted files.
type CommitRequest struct {
	Workspace Workspace `json:"workspace"`
	Message   string    `json:"message"`
}

// MergeRequest merges a worktree's commits into the Project's branch.
type MergeRequest struct {
	Workspace Workspace `json:"workspace"`
	// Tip and Target are as the Owner saw them. If either has changed since, nothing is merged.
	Tip    string `json:"tip"`
	Target string `json:"target"`
}

// Merged is the result of a merge.
type Merged struct {
	Branch      string `json:"branch"`
	Commits     int    `json:"commits"`
	FastForward bool   `json:"fastForward,omitempty"`
}

// Discarded is what became of a discarded worktree's branch.
type Discarded struct {
	// Tip is the last commit, from which Git can make the branch again until it prunes.
	Tip string `json:"tip,omitempty"`
	// BranchKept means that the branch is checked out elsewhere, or that the repository was out of reach.
	BranchKept bool `json:"branchKept,omitempty"`
}

// Ended is false for the zero Ending of a command that still runs.
func (e Ending) Ended() bool { return e != Ending{} }

// Succeeded reports whether the command exited with 0.
func (e Ending) Succeeded() bool { return e.ExitCode != nil && *e.ExitCode == 0 }

// Describe says in a few words how the command ended.
func (e Ending) Describe() string {
	switch {
	case e.TimedOut:
		return "timed out"
	case e.OutOfMemory:
		return "out of memory"
	case e.Signal != "":
		return "stopped by " + e.Signal
	case e.ExitCode != nil:
		return "exit " + strconv.Itoa(*e.ExitCode)
	}
	return "outcome unknown"
}
