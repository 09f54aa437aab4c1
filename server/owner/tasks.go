package owner

import (
	"context"
	"fmt"
	"strings"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/audit"
	"devspace/server/core"
	"devspace/server/thread"
)

// EndTask completes a Task, or deletes it. Either frees its place among the Project's resumable ones.
func (s *Service) EndTask(ctx context.Context, ref string, remove bool) error {
	task, err := s.Queries.TaskByRef(ctx, storable(ref))
	if core.NoRows(err) {
		return api.Errorf(api.NotFound, "That Task is no longer on record.")
	} else if err != nil {
		return fmt.Errorf("reading a Task: %w", err)
	}
	event, verb, end := "task_finished", "finished", (*store.Queries).CompleteTask
	if remove {
		event, verb, end = "task_deleted", "deleted", (*store.Queries).DeleteTask
	}
	var chats []string
	err = s.changeInProject(ctx, task.ProjectRef, audit.Entry{Event: event, Detail: ref}, func(q *store.Queries) error {
		if chats, err = q.ChatsOfTask(ctx, ref); err != nil {
			return err
		}
		return end(q, ctx, ref)
	})
	if err == nil && task.Status == thread.TaskResumable {
		s.tell(ctx, "The user has "+verb+" this chat's Task. To save progress again, open the Project anew.", chats...)
	}
	return err
}

// EndThread completes a Thread, which stops its commands, or deletes it with its events. Files and worktrees stay.
func (s *Service) EndThread(ctx context.Context, ref string, remove bool) error {
	row, err := s.Queries.ThreadByRef(ctx, storable(ref))
	if core.NoRows(err) {
		return api.Errorf(api.NotFound, "That Thread is no longer on record.")
	} else if err != nil {
		return fmt.Errorf("reading a Thread: %w", err)
	}
	defer s.RequestReconcile()
	defer s.Projects.Threads.Changed.Broadcast(ref)
	if remove {
		entry := audit.Entry{Event: "thread_deleted", Detail: ref}
		return s.changeInProject(ctx, row.ProjectRef, entry, func(q *store.Queries) error {
			return deleteThread(ctx, q, ref)
		})
	}
	var chats []string
	entry := audit.Entry{Event: "thread_finished", Detail: ref}
	err = s.changeInProject(ctx, row.ProjectRef, entry, func(q *store.Queries) error {
		change := thread.Change{ThreadRef: ref, Status: thread.Completed}
		if _, err := change.Check(ctx, q, 0); err != nil {
			return err
		}
		if chats, err = q.ChatsOfThread(ctx, ref); err != nil {
			return err
		}
		return change.Apply(ctx, q)
	})
	if err == nil {
		s.tell(ctx, "The user has finished this chat's Thread, which stopped its commands.", chats...)
	}
	return err
}

func deleteThread(ctx context.Context, q *store.Queries, ref string) error {
	if live, err := q.LiveExecutionsOfThread(ctx, ref); err != nil {
		return err
	} else if len(live) > 0 {
		return api.Errorf(api.ProjectBusy, "A chat still works in that Thread. Finish it first.")
	}
	if err := q.DeleteExecutionsOfThread(ctx, ref); err != nil {
		return err
	}
	return q.DeleteThread(ctx, ref)
}

// changeInProject runs change under the lock that saves and resumes take, and audits it.
func (s *Service) changeInProject(
	ctx context.Context, ref string, entry audit.Entry, change func(*store.Queries) error,
) error {
	var project store.Project
	err := s.Transact(ctx, func(q *store.Queries) (err error) {
		if project, err = q.ProjectByRef(ctx, ref); err != nil {
			return err
		}
		if err := q.LockProject(ctx, ref); err != nil {
			return err
		}
		return change(q)
	})
	if err == nil {
		entry.Project, entry.Runner = project.Path, project.Runner
		s.record(entry)
	}
	return err
}

// storable replaces what Postgres refuses in text, so that such a name is not found instead of failing the query.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
