package project

import (
	"context"
	"encoding/json"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/hub"
)

// touchAfter keeps reads from writing: idleness is measured in days.
const touchAfter = time.Hour

// ReplyReserve is the part of a result kept for what the server adds to a runner's answer:
// the sentence, the provenance, a cursor and the operation's id.
const ReplyReserve = 1500

// Execution is a chat's working context on one Project, as it stood when the call began.
type Execution struct {
	store.Execution
	Project   store.Project
	Workspace api.Workspace
}

func (s *Service) execution(row store.Execution, project store.Project) (*Execution, error) {
	ex := &Execution{Execution: row, Project: project, Workspace: s.workspace(project, row.ID, orEmpty(row.Worktree))}
	return ex, json.Unmarshal(row.Seen, &ex.Workspace.Seen)
}

func (s *Service) executionByID(ctx context.Context, id string) (*Execution, error) {
	row, err := s.queries.ExecutionByID(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.execution(row.Execution, row.Project)
}

func (s *Service) workspace(project store.Project, execution, worktree string) api.Workspace {
	settings := s.Settings()
	return api.Workspace{
		Execution: execution, Project: project.Path, Worktree: worktree,
		Policy: settings.Policy(project.Runner, project.Path), AnswerBytes: settings.ResultBytes - ReplyReserve,
	}
}

func executionEnded() *api.Error {
	return api.Errorf(api.ExecutionRequired, "This chat's work on its Project has ended, with its commands: it was paused, closed, left idle or taken over by another chat.")
}

// Selected gives the execution that the caller's chat selected. It never guesses one.
func (s *Service) Selected(ctx context.Context, caller Caller) (*Execution, error) {
	if err := caller.needChat(); err != nil {
		return nil, err
	}
	row, err := s.queries.ExecutionOfChat(ctx, caller.Chat)
	switch {
	case absent(err):
		return nil, api.Errorf(api.ExecutionRequired, "No Project is open in this chat.")
	case err != nil:
		return nil, err
	case row.Execution.EndedAt != nil:
		return nil, executionEnded()
	case !caller.has(row.Project.Ref):
		return nil, notAuthorized()
	}
	if time.Since(row.Execution.LastUsedAt) > touchAfter {
		if err := s.queries.TouchExecutions(ctx, []string{row.Execution.ID}); err != nil {
			return nil, err
		}
	}
	return s.execution(row.Execution, row.Project)
}

// Ask makes a call, safe to repeat, to the runner of an execution.
func Ask[In, Out any](ctx context.Context, s *Service, ex *Execution, method api.Method[In, Out], in In) (Out, error) {
	return hub.Call(ctx, s.Hub, ex.Project.Runner, method, in)
}

// LoadSkill gives a Skill's manifest, and lets the execution read its other files.
func (s *Service) LoadSkill(ctx context.Context, ex *Execution, skillID string) (api.Skill, error) {
	skill, err := Ask(ctx, s, ex, api.LoadSkill, api.SkillRequest{Workspace: ex.Workspace, SkillID: skillID})
	if err != nil {
		return skill, err
	}
	return skill, s.queries.AddLoadedSkill(ctx, store.AddLoadedSkillParams{ID: ex.ID, Skill: skill.SkillID})
}

// endExecutions ends executions in the record. The sweeper then has their runners release them.
func endExecutions(ctx context.Context, q *store.Queries, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	threads, err := q.EndExecutions(ctx, ids)
	if err != nil {
		return err
	}
	return q.PauseDesertedThreads(ctx, threads)
}
