// Package thread stores Threads, their events, and Tasks. Its callers decide who may see them.
//
// A Thread is one user's private record of what the server saw happen in a piece of work.
// A Task is progress that a model saved, which any later chat on that Project can resume.
package thread

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/operation"
)

// The states of a Thread.
const (
	Active    = "active"
	Paused    = "paused"
	Archived  = "archived"
	Completed = "completed"
	Closed    = "closed"
)

// The values of checkoutKind: where a Thread's work is done.
const (
	InCheckout = "checkout"
	InWorktree = "worktree"
)

// Store reads and writes Threads and Tasks.
type Store struct {
	*core.Env
	Ledger *operation.Ledger
	// Changed is told a Thread's ref after a transaction that added an event to it.
	Changed core.Broadcasts
}

// Thread is a Thread as a client sees it. The title is untrusted.
type Thread struct {
	ThreadRef    string      `json:"threadRef"`
	ProjectRef   string      `json:"projectRef"`
	Title        string      `json:"title"`
	Status       string      `json:"status"`
	Version      int32       `json:"version"`
	CheckoutKind string      `json:"checkoutKind"`
	UpdatedAt    time.Time   `json:"updatedAt"`
	Checkpoint   *Checkpoint `json:"checkpoint,omitempty"`
}

// Change is a change of a Thread's status. It is also that operation's stored result.
type Change struct {
	ThreadRef string `json:"threadRef"`
	Status    string `json:"status"`
}

// FromRow returns a stored Thread without its checkpoint.
func FromRow(row store.Thread) Thread {
	return Thread{
		ThreadRef: row.Ref, ProjectRef: row.ProjectRef, Title: row.Title, Status: row.Status, Version: row.Version,
		CheckoutKind: CheckoutKind(row.Worktree), UpdatedAt: core.ShortTime(row.UpdatedAt),
	}
}

// CheckoutKind names where work is done, given its worktree or nil.
func CheckoutKind(worktree *string) string {
	if worktree != nil {
		return InWorktree
	}
	return InCheckout
}

// Create starts a Thread for an execution that is about to be stored, and sets its ThreadRef.
func Create(ctx context.Context, q *store.Queries, actor string, ex *store.Execution, title string) error {
	ex.ThreadRef = newRef("thread")
	if err := q.CreateThread(ctx, store.CreateThreadParams{
		Ref: ex.ThreadRef, Actor: actor, ProjectRef: ex.ProjectRef, TaskRef: ex.TaskRef, Worktree: ex.Worktree,
		Title: title,
	}); err != nil {
		return err
	}
	return AddEvent(ctx, q, ex.ThreadRef, "thread_created", map[string]string{"checkoutKind": CheckoutKind(ex.Worktree)})
}

// Resume is Create for a saved Task. It reuses the Actor's own Thread for that Task, if there is one.
func Resume(ctx context.Context, q *store.Queries, actor string, ex *store.Execution, task store.Task) (err error) {
	own := store.ThreadOfTaskParams{TaskRef: &task.Ref, Actor: actor, Worktree: ex.Worktree}
	if ex.ThreadRef, err = q.ThreadOfTask(ctx, own); core.NoRows(err) {
		err = Create(ctx, q, actor, ex, task.Title)
	} else if err == nil {
		err = q.SetThreadStatus(ctx, store.SetThreadStatusParams{Ref: ex.ThreadRef, Status: Active})
	}
	if err != nil {
		return err
	}
	return AddEvent(ctx, q, ex.ThreadRef, "thread_resumed", savedTask(task))
}

// Check returns the Thread as it is now, if the change is allowed. ifMatch is the version expected, or zero.
func (c Change) Check(ctx context.Context, q *store.Queries, ifMatch int32) (store.Thread, error) {
	thread, err := q.ThreadByRef(ctx, c.ThreadRef)
	switch {
	case err != nil:
	case ifMatch != 0 && ifMatch != thread.Version:
		err = api.Errorf(api.ThreadRevisionConflict, "The Thread has changed since that version.").
			With("currentVersion", thread.Version)
	case thread.Status == Closed && c.Status != Closed:
		err = api.Errorf(api.ThreadRevisionConflict, "The Thread is closed.").
			With("currentVersion", thread.Version).Advise("Resume its Task to work on it again.")
	}
	return thread, err
}

// Apply sets the Thread's status and ends its executions.
func (c Change) Apply(ctx context.Context, q *store.Queries) error {
	executions, err := q.LiveExecutionsOfThread(ctx, c.ThreadRef)
	if err != nil {
		return err
	}
	if _, err := q.EndExecutions(ctx, executions); err != nil {
		return err
	}
	if err := q.SetThreadStatus(ctx, store.SetThreadStatusParams{Ref: c.ThreadRef, Status: c.Status}); err != nil {
		return err
	}
	return AddEvent(ctx, q, c.ThreadRef, "thread_"+c.Status, api.None{})
}

func newRef(prefix string) string {
	var id [12]byte
	rand.Read(id[:])
	return prefix + "_" + hex.EncodeToString(id[:])
}
