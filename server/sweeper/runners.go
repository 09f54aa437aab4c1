package sweeper

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/hub"
)

// sweepRunners has each runner apply its retention, and drop what it holds for executions that are not live.
func (s *Sweeper) sweepRunners(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout/2) // if a runner hangs, this leaves time for expireRecords
	defer cancel()
	return s.Hub.ForEach(func(runner *hub.Runner) error {
		limits := s.Settings().Limits
		holdings, err := link.Call(ctx, runner.Link, api.Sweep, limits)
		if err != nil {
			return err
		}
		if err := s.Queries.TouchExecutions(ctx, holdings.Busy); err != nil {
			return err
		}
		// These are folder names on the runner's disk, and one that is no UUID would fail the whole query.
		held := slices.DeleteFunc(holdings.Executions, func(name string) bool {
			id, err := uuid.Parse(name)
			return err != nil || id.String() != name
		})
		notLive, err := s.Queries.ExecutionsNotLive(ctx, held)
		if err == nil && len(notLive) > 0 {
			_, err = link.Call(ctx, runner.Link, api.EndExecutions, api.EndRequest{Executions: notLive, Grace: limits.Grace})
		}
		return err
	})
}
