package project

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/operation"
)

// touchAfter is how old an execution's time of last use may get. Updating it on every read would slow reads down.
const touchAfter = time.Hour

// ReplyReserve is the part of a result kept for what the server adds to a runner's answer:
// the sentence, the provenance, a cursor and the operation's id.
const ReplyReserve = 1500

// Execution is a chat's working context on one Project, as it stood when the call began.
type Execution struct {
	store.Execution
	Project store.Project
	// Workspace is what its runner needs to know about it, and goes with each call.
	Workspace api.Workspace

	service *Service
}

func (s *Service) newExecution(row store.Execution, project store.Project) (*Execution, error) {
	ex := &Execution{Execution: row, Project: project, Workspace: workspace(s.Env, project, row.ID, ""), service: s}
	if row.Worktree != nil {
		ex.Workspace.Worktree = *row.Worktree
	}
	return ex, json.Unmarshal(row.Seen, &ex.Workspace.Seen)
}

// ExecutionByID returns an execution, ended or not, without checking who asks.
func (s *Service) ExecutionByID(ctx context.Context, id string) (*Execution, error) {
	row, err := s.Queries.ExecutionByID(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("loading an execution: %w", err)
	}
	return s.newExecution(row.Execution, row.Project)
}

func workspace(env *core.Env, project store.Project, execution, worktree string) api.Workspace {
	settings := env.Settings()
	return api.Workspace{
		Execution: execution, Project: project.Path, Worktree: worktree,
		Policy: settings.Policy(project.Runner, project.Path), AnswerBytes: settings.ResultBytes - ReplyReserve,
	}
}

// OwnerWorkspace returns the Workspace for a call that the Owner makes about a Project or one of its worktrees.
func (s *Service) OwnerWorkspace(project store.Project, worktree string) api.Workspace {
	const noExecution = "00000000-0000-0000-0000-000000000000"
	return workspace(s.Env, project, noExecution, worktree)
}

// EndedError tells a chat that its execution has ended.
func EndedError() error {
	return api.Errorf(api.ExecutionRequired, "This chat's work on its Project has ended, with its commands: "+
		"it was paused, closed, left idle or taken over by another chat.")
}

// Selected returns the execution that the caller's chat selected. It never guesses one.
func (s *Service) Selected(ctx context.Context, caller Caller) (*Execution, error) {
	if err := caller.requireChat(); err != nil {
		return nil, err
	}
	row, err := s.Queries.ExecutionOfChat(ctx, caller.Chat)
	switch {
	case core.NoRows(err):
		return nil, api.Errorf(api.ExecutionRequired, "No Project is open in this chat.")
	case err != nil:
		return nil, fmt.Errorf("finding the chat's execution: %w", err)
	case row.Execution.EndedAt != nil:
		return nil, EndedError()
	case !caller.hasProject(row.Project.Ref):
		return nil, notAuthorized()
	}
	if time.Since(row.Execution.LastUsedAt) > touchAfter {
		if err := s.Queries.TouchExecutions(ctx, []string{row.Execution.ID}); err != nil {
			return nil, fmt.Errorf("marking an execution as used: %w", err)
		}
	}
	ex, err := s.newExecution(row.Execution, row.Project)
	ex.Workspace.Chat, ex.Workspace.HideSecrets = caller.Chat, caller.Grant.HideSecrets
	return ex, err
}

// Call makes a call that is safe to repeat to an execution's runner.
func Call[In, Out any](ctx context.Context, ex *Execution, method api.Method[In, Out], in In) (Out, error) {
	if err := ex.checkRunnerHidesSecrets(); err != nil {
		return *new(Out), err
	}
	return hub.Call(ctx, ex.service.Hub, ex.Project.Runner, method, in)
}

// Perform has an execution's runner carry out an effect at most once.
func Perform[Out any](ctx context.Context, ex *Execution, effect operation.Effect[Out]) (operation.Done[Out], error) {
	if err := ex.checkRunnerHidesSecrets(); err != nil {
		return operation.Done[Out]{}, err
	}
	done, err := operation.Perform(ctx, ex.service.Ledger, ex.Execution, ex.Project, effect)
	if err == nil && done.Replayed {
		// A replay does not reach the runner, which would refuse a Project that it no longer serves.
		err = operation.AfterEffect(ex.service.CheckServed(ctx, ex.Project))
	}
	return done, err
}

// checkRunnerHidesSecrets refuses a runner that would show what the grant hides.
func (ex *Execution) checkRunnerHidesSecrets() error {
	if !ex.Workspace.HideSecrets {
		return nil
	}
	if runner, offline := ex.service.Hub.Runner(ex.Project.Runner); offline == nil && !runner.HidesSecrets {
		return api.Errorf(api.ProjectUnavailable, "This connection hides secrets, and the Project's runner is too old to.").
			Advise("Ask the user to upgrade that runner, or to connect DevSpace again without ticking \"Hide secrets\".")
	}
	return nil
}

// EndExecutions marks executions as ended. The sweeper then calls ReleaseEnded for their runners.
func EndExecutions(ctx context.Context, q *store.Queries, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	threads, err := q.EndExecutions(ctx, ids)
	if err != nil {
		return err
	}
	return q.PauseDesertedThreads(ctx, threads)
}

// ReleaseEnded has a runner stop and remove all that it still holds for ended executions.
func (s *Service) ReleaseEnded(ctx context.Context, runner string) error {
	for {
		ids, err := s.Queries.ExecutionsToRelease(ctx, runner)
		if err != nil || len(ids) == 0 {
			return err
		}
		request := api.EndRequest{Executions: ids, Grace: s.Settings().Limits.Grace}
		if _, err := hub.Call(ctx, s.Hub, runner, api.EndExecutions, request); err != nil {
			return err
		}
		if err := s.Queries.ReleaseExecutions(ctx, ids); err != nil {
			return err
		}
	}
}
