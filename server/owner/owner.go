// Package owner is what the Owner sees and does, through the panel and the command line.
// It acts across all grants, so its callers must have checked that it is the Owner who asks.
package owner

import (
	"context"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/project"
)

// Service offers the Owner's views and actions.
type Service struct {
	*core.Env
	Projects *project.Service
}

// Offers lists the folders that the attached runners offer for approval now.
func (s *Service) Offers(ctx context.Context) ([]oauth.Offer, error) {
	settings := s.Settings()
	offers := hub.Gather(s.Hub, func(runner *hub.Runner) (offers []oauth.Offer) {
		folders, err := link.Call(ctx, runner.Link, api.ListFolders, settings.Policy(runner.Name, ""))
		if err != nil {
			s.Log.Warn("a runner did not list its folders", "runner", runner.Name, "error", err)
		}
		for _, folder := range folders {
			offer := oauth.Offer{Runner: runner.Name, Path: folder.Path, Root: folder.Root, Isolation: runner.Isolation}
			if settings.Policy(runner.Name, folder.Path).Sandbox.Mode == api.ModeContainer {
				offer.Isolation = api.InContainer
			}
			offers = append(offers, offer)
		}
		return offers
	})
	return offers, ctx.Err()
}

// StopAll ends every command on every attached runner.
func (s *Service) StopAll(ctx context.Context) error {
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
