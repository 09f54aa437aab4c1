package project

import (
	"context"
	"slices"
	"time"

	"devspace/db/store"
	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/hub"
)

// The states of a Thread.
const (
	ThreadActive    = "active"
	ThreadPaused    = "paused"
	ThreadArchived  = "archived"
	ThreadCompleted = "completed"
	ThreadClosed    = "closed"
)

// Thread is an Actor's private record of work. The title is untrusted.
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

// ThreadChange is the receipt of a change of status.
type ThreadChange struct {
	ThreadRef string `json:"threadRef"`
	Status    string `json:"status"`
}

func threadOf(row store.Thread) Thread {
	return Thread{
		ThreadRef: row.Ref, ProjectRef: row.ProjectRef, Title: row.Title, Status: row.Status, Version: row.Version,
		CheckoutKind: checkoutKind(row.Worktree), UpdatedAt: shown(row.UpdatedAt),
	}
}

func createThread(ctx context.Context, q *store.Queries, caller Caller, ex *Execution, title string) error {
	ex.ThreadRef = newRef("thread")
	if err := q.CreateThread(ctx, store.CreateThreadParams{
		Ref: ex.ThreadRef, Actor: caller.Actor, ProjectRef: ex.ProjectRef, TaskRef: ex.TaskRef, Worktree: ex.Worktree, Title: title,
	}); err != nil {
		return err
	}
	return note(ctx, q, ex.ThreadRef, eventThreadCreated, map[string]string{"checkoutKind": checkoutKind(ex.Worktree)})
}

// resumeThread goes on with the Actor's own Thread for a Task, or starts one.
func resumeThread(ctx context.Context, q *store.Queries, caller Caller, ex *Execution, task store.Task) (err error) {
	ex.ThreadRef, err = q.ThreadOfTask(ctx, store.ThreadOfTaskParams{TaskRef: &task.Ref, Actor: caller.Actor, Worktree: ex.Worktree})
	if absent(err) {
		err = createThread(ctx, q, caller, ex, task.Title)
	} else if err == nil {
		err = q.SetThreadStatus(ctx, store.SetThreadStatusParams{Ref: ex.ThreadRef, Status: ThreadActive})
	}
	if err != nil {
		return err
	}
	return note(ctx, q, ex.ThreadRef, eventThreadResumed, SavedTask{TaskRef: task.Ref, Status: task.Status, Version: task.Version})
}

// ownThread finds a Thread. Another Actor's, or one outside the grant, is not told apart from none.
func (s *Service) ownThread(ctx context.Context, caller Caller, ref string) (store.Thread, store.Project, error) {
	thread, err := s.queries.ThreadByRef(ctx, ref)
	if absent(err) || (err == nil && (thread.Actor != caller.Actor || !caller.has(thread.ProjectRef))) {
		err = api.Errorf(api.ThreadNotFound, "You have no Thread with that threadRef in an approved Project.")
	}
	if err != nil {
		return thread, store.Project{}, err
	}
	project, err := s.queries.ProjectByRef(ctx, thread.ProjectRef)
	if err != nil {
		return thread, project, err
	}
	return thread, project, s.checkServed(ctx, project)
}

// Thread gives one of the Actor's Threads with its checkpoint.
func (s *Service) Thread(ctx context.Context, caller Caller, ref string) (Thread, error) {
	row, _, err := s.ownThread(ctx, caller, ref)
	if err != nil {
		return Thread{}, err
	}
	thread := threadOf(row)
	_, thread.Checkpoint, err = progressOf(ctx, s.queries, row)
	return thread, err
}

// Threads lists the Actor's Threads in one Project, or in all of the grant's: the newest first, the closed last.
func (s *Service) Threads(ctx context.Context, caller Caller, projectRef string, limit int) ([]Thread, error) {
	listings, err := s.list(ctx, caller, projectRef)
	if err != nil {
		return nil, err
	}
	refs := make([]string, len(listings))
	for i, listing := range listings {
		refs[i] = listing.ProjectRef
	}
	rows, err := s.queries.ThreadsOfActor(ctx, store.ThreadsOfActorParams{Actor: caller.Actor, ProjectRefs: refs, MaxRows: int32(limit)})
	threads := make([]Thread, len(rows))
	for i, row := range rows {
		threads[i] = threadOf(row)
	}
	return threads, err
}

// ChangeThread sets a Thread's status and ends its executions. Closing also removes a clean worktree.
func (s *Service) ChangeThread(ctx context.Context, caller Caller, intent Intent, change ThreadChange, ifMatch int32) (ThreadChange, bool, error) {
	thread, project, err := s.ownThread(ctx, caller, change.ThreadRef)
	if err != nil {
		return change, false, err
	}
	// A card's calls may not name their chat, so the ids are the Actor's.
	op, err := s.newOperation(caller.Grant.ID+caller.Actor, kindThread, project.Ref, intent)
	if err != nil {
		return change, false, err
	}
	return once(ctx, s, op, func() (ThreadChange, error) {
		// A resume into the worktree takes the same lock.
		key := thread.Ref
		if thread.Worktree != nil {
			key = *thread.Worktree
		}
		unlock, err := s.locks.lock(ctx, key)
		if err != nil {
			return change, err
		}
		defer unlock()
		if change.Status == ThreadClosed {
			current, err := admitThreadChange(ctx, s.queries, change, ifMatch)
			if err == nil && current.Status != ThreadClosed {
				err = s.vacate(ctx, caller, project, current)
			}
			if err != nil {
				return change, err
			}
		}
		defer s.Nudge()
		defer s.news.signal(thread.Ref)
		return change, s.transact(ctx, func(q *store.Queries) error {
			if err := q.LockProject(ctx, project.Ref); err != nil {
				return err
			}
			// A close was admitted before its worktree went, and cannot turn back.
			if change.Status != ThreadClosed {
				if _, err := admitThreadChange(ctx, q, change, ifMatch); err != nil {
					return err
				}
			}
			if err := setThreadStatus(ctx, q, change); err != nil {
				return err
			}
			return record(ctx, q, op, change)
		})
	})
}

// admitThreadChange gives the Thread as it is now, if it may be changed so.
func admitThreadChange(ctx context.Context, q *store.Queries, change ThreadChange, ifMatch int32) (store.Thread, error) {
	thread, err := q.ThreadByRef(ctx, change.ThreadRef)
	switch {
	case err != nil:
	case ifMatch != 0 && ifMatch != thread.Version:
		err = api.Errorf(api.ThreadRevisionConflict, "The Thread has changed since that version.").With("currentVersion", thread.Version)
	case thread.Status == ThreadClosed && change.Status != ThreadClosed:
		err = api.Errorf(api.ThreadRevisionConflict, "The Thread is closed.").
			With("currentVersion", thread.Version).Advise("Resume its Task to work on it again.")
	}
	return thread, err
}

// vacate readies a Thread for closing: no command may run, and its worktree goes unless another Thread works there now.
func (s *Service) vacate(ctx context.Context, caller Caller, project store.Project, thread store.Thread) error {
	executions, err := s.queries.LiveExecutionsOfThread(ctx, thread.Ref)
	if err != nil || (len(executions) == 0 && thread.Worktree == nil) {
		return err
	}
	if thread.Worktree != nil {
		if err := caller.Need(oauth.ScopeWrite); err != nil {
			return err
		}
	}
	commands, err := hub.Call(ctx, s.Hub, project.Runner, api.ListCommands, api.None{})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(commands, func(command api.LiveCommand) bool { return slices.Contains(executions, command.Execution) }) {
		return api.Errorf(api.ProjectBusy, "A command of this Thread is still running.")
	}
	if thread.Worktree == nil {
		return nil
	}
	holders, err := s.queries.LiveExecutionsInWorktree(ctx, thread.Worktree)
	if err != nil {
		return err
	}
	workspace := s.workspace(project, *thread.Worktree, *thread.Worktree)
	for _, holder := range holders {
		if holder.ThreadRef != thread.Ref {
			return nil
		}
		workspace.Execution = holder.ID
	}
	// An execution that has just ended may still be writing there.
	if err := s.release(ctx, project.Runner); err != nil {
		return err
	}
	_, err = hub.Call(ctx, s.Hub, project.Runner, api.RemoveWorktree, workspace)
	return err
}

func setThreadStatus(ctx context.Context, q *store.Queries, change ThreadChange) error {
	executions, err := q.LiveExecutionsOfThread(ctx, change.ThreadRef)
	if err != nil {
		return err
	}
	if _, err := q.EndExecutions(ctx, executions); err != nil {
		return err
	}
	if err := q.SetThreadStatus(ctx, store.SetThreadStatusParams{Ref: change.ThreadRef, Status: change.Status}); err != nil {
		return err
	}
	return note(ctx, q, change.ThreadRef, "thread_"+change.Status, api.None{})
}
