package owner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/hub"
)

// stopTimeout leaves time to revoke the runners even if one of them hangs while its commands are stopped.
const stopTimeout = 30 * time.Second

// StopEverything revokes every grant, stops every command and revokes the paired runners, and says what it did.
// It takes each step even if an earlier one fails. Grants go first, so that nothing new starts.
// The built-in and compose runners stay paired: without a grant nobody can use them.
func (s *Service) StopEverything(ctx context.Context) (summary string, err error) {
	revoking, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	grants, grantsErr := oauth.RevokeAll(revoking, s.Pool)
	stopErr := s.stopAllCommands(ctx)
	runners, err := s.Queries.ListRunners(ctx)
	revoked, away := 0, false
	for _, runner := range runners {
		if _, offline := s.Hub.Runner(runner.Name); offline != nil {
			away = true
		}
		if !s.IsComposeRunner(runner.Name) {
			err = errors.Join(err, s.RevokeRunner(ctx, runner.Name))
			revoked++
		}
	}
	if err := errors.Join(grantsErr, stopErr, err); err != nil {
		s.record(audit.Entry{Event: "stop_everything", Outcome: "incomplete", Detail: err.Error()})
		return "", fmt.Errorf("not everything was stopped or revoked, so try again: %w", plain(err))
	}
	summary = fmt.Sprintf("Revoked %s and %s, and stopped every command", Count(grants, "grant"), Count(revoked, "runner"))
	if away {
		summary += ". A runner that is away stops its commands when it next reaches the server"
	}
	s.record(audit.Entry{Event: "stop_everything", Detail: summary})
	return summary + ".", nil
}

// plain drops an error's chain. A runner's refusal in it would be shown instead of the whole message.
func plain(err error) error { return errors.New(err.Error()) }

func (s *Service) stopAllCommands(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	return s.Hub.ForEach(func(runner *hub.Runner) error {
		commands, err := link.Call(ctx, runner.Link, api.ListCommands, api.None{})
		for _, command := range commands {
			_, failure := link.Call(ctx, runner.Link, api.StopCommand, command.CommandID)
			if api.CodeOf(failure) == api.ToolFailed {
				err = failure
			}
		}
		return err
	})
}

// IsComposeRunner reports whether the runner of that name is the one that the compose stack starts.
func (s *Service) IsComposeRunner(name string) bool {
	return name == config.ComposeRunner && s.Settings().Runner.TokenFile != ""
}

// RevokeRunner ends a runner's token, which stops that runner and its commands.
func (s *Service) RevokeRunner(ctx context.Context, name string) error {
	err := hub.Revoke(ctx, s.Pool, name)
	if err == nil {
		s.record(audit.Entry{Event: "runner_revoked", Runner: name})
	}
	return err
}
