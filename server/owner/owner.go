// Package owner is what the Owner sees and does, through the panel and the command line.
// It acts across all grants, so its callers must have checked that it is the Owner who asks.
package owner

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/audit"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/project"
)

// Service offers the Owner's views and actions.
type Service struct {
	*core.Env
	Projects *project.Service
	Config   *config.Live
	OAuth    func() oauth.Config
	Audit    func(audit.Entry)
	// Via says in the audit trail where an action came from.
	Via string
	// Refreshes keeps pages that are open at once from asking a runner the same thing.
	Refreshes *singleflight.Group
}

// lookupTimeout keeps a runner or a database that hangs from holding up a page or an action.
const lookupTimeout = 5 * time.Second

// From returns a Service whose actions are audited as coming from a place, such as "in the panel".
func (s *Service) From(place string) *Service {
	from := *s
	from.Via = place
	return &from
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
			offer := oauth.Offer{
				Runner: runner.Name, Path: folder.Path, Root: folder.Root, Git: folder.Git, Isolation: runner.Isolation,
			}
			if settings.Policy(runner.Name, folder.Path).Sandbox.Mode == api.ModeContainer {
				offer.Isolation = api.InContainer
			}
			offers = append(offers, offer)
		}
		return offers
	})
	return offers, ctx.Err()
}
