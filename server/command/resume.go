package command

import (
	"context"
	"fmt"
	"slices"
	"time"

	"devspace/db/store"
	"devspace/runner/api"
	"devspace/server/core"
	"devspace/server/project"
)

// LeftRunning is a command that an earlier chat started for a Task, and that still has a live process.
type LeftRunning struct {
	Command   string    `json:"command"`
	StartedAt time.Time `json:"startedAt"`
}

// Inherit lists what the same Actor and grant left running for the Task that ex has resumed, oldest first.
// From then on Interrupt ends those commands too, but none that the earlier chats start later.
func (s *Service) Inherit(ctx context.Context, ex *project.Execution) ([]LeftRunning, error) {
	earlier, err := s.Queries.OtherExecutionsOfTask(ctx, ex.ID)
	if err != nil || len(earlier) == 0 {
		return nil, err
	}
	live, err := project.Call(ctx, ex, api.ListCommands, api.None{})
	if err != nil {
		return nil, err
	}
	var left []LeftRunning
	inherited := store.InheritCommandsParams{ExecutionID: ex.ID}
	for _, c := range live {
		if slices.Contains(earlier, c.Execution) {
			left = append(left, LeftRunning{c.Label, core.ShortTime(c.StartedAt)})
			inherited.Sessions = append(inherited.Sessions, c.Session)
		}
	}
	if err := s.Queries.InheritCommands(ctx, inherited); err != nil {
		return nil, fmt.Errorf("recording the commands left running: %w", err)
	}
	return left, nil
}

func (s *Service) inherited(ctx context.Context, ex *project.Execution) ([]api.CommandID, error) {
	rows, err := s.Queries.InheritedCommands(ctx, ex.ID)
	if err != nil {
		return nil, fmt.Errorf("listing the commands left running: %w", err)
	}
	ids := make([]api.CommandID, len(rows))
	for i, row := range rows {
		ids[i] = api.CommandID{Execution: row.ExecutionID, Session: row.Session}
	}
	return ids, nil
}
