package sweeper

import (
	"context"
	"errors"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/project"
)

// refreshContainers sends the settings of this moment for every execution with a running command.
// That applies a change to the allowed hosts at once, and gives containers their network back after a runner's restart.
func (s *Sweeper) refreshContainers(ctx context.Context, runner string) error {
	commands, err := hub.Call(ctx, s.Hub, runner, api.ListCommands, api.None{})
	seen := map[string]bool{}
	for _, command := range commands {
		if seen[command.Execution] {
			continue
		}
		seen[command.Execution] = true
		ex, failure := s.Projects.ExecutionByID(ctx, command.Execution)
		if failure == nil && ex.EndedAt == nil && ex.Project.Runner == runner {
			_, failure = project.Call(ctx, ex, api.RefreshContainer, ex.Workspace)
		}
		if !core.NoRows(failure) && !errors.Is(failure, link.ErrUnknownMethod) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
