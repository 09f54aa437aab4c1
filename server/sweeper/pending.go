package sweeper

import (
	"context"
	"errors"
)

// recoverPending records how a runner's pending operations ended, and waits in the background for its commands.
func (s *Sweeper) recoverPending(ctx context.Context, runner string) error {
	busy, err := s.Projects.Ledger.RecoverAll(ctx, runner)
	if err = errors.Join(err, s.Commands.WatchRunning(ctx, runner)); err == nil && busy {
		return errTryLater // the call that holds an operation may leave it pending too
	}
	return err
}
