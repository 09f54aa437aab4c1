// Package server puts the server's half together, and guards its two ports.
//
// The public port serves MCP, OAuth and health, and nothing else. The control
// port serves the Owner and the runners, and refuses whatever came through a
// proxy. Being on loopback is never a credential on either.
package server

import (
	"context"
	"net/http"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/singleflight"

	"devspace/db"
	"devspace/oauth"
	"devspace/runner/link"
	"devspace/server/admin"
	"devspace/server/audit"
	"devspace/server/command"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/live"
	"devspace/server/owner"
	"devspace/server/preview"
	"devspace/server/project"
	"devspace/server/sweeper"
	"devspace/server/theme"
	"devspace/server/tools"
	"devspace/server/tunnel"
)

// App holds the parts of the server that need the database.
type App struct {
	Hub *hub.Hub

	env     *core.Env
	owner   *owner.Service
	sweeper *sweeper.Sweeper
	config  *config.Live
	pool    *pgxpool.Pool
	trail   *audit.Trail
	feed    *live.Feed
	oauth   *oauth.Server
	tools   *tools.Server
	panel   *admin.Panel
	metrics *prometheus.Registry
	// requestStop is set by the Edge that serves the App.
	requestStop func()

	previews http.Handler
}

// NewApp wires the parts together. It has no runner until one attaches to its Hub.
func NewApp(cfg *config.Live, pool *pgxpool.Pool, release string) *App {
	log := cfg.Logger()
	a := &App{config: cfg, pool: pool, Hub: hub.New(pool, log), feed: new(live.Feed), metrics: prometheus.NewRegistry()}
	a.trail = audit.New(pool, func() bool { return cfg.Settings().Log.Audit }, log)
	a.env = core.New(pool, a.Hub, cfg.Settings, cfg.Secrets().Key("projects"), log)
	projects := project.New(a.env)
	commands := &command.Service{Env: a.env, Projects: projects}
	a.owner = &owner.Service{
		Env: a.env, Projects: projects, Config: cfg, OAuth: a.oauthConfig, Audit: a.trail.Record,
		Refreshes: new(singleflight.Group),
	}
	a.previews = preview.Handler(a.env, projects)
	a.sweeper = &sweeper.Sweeper{Env: a.env, Projects: projects, Commands: commands}
	a.oauth = oauth.New(oauth.Options{
		Pool: pool, Config: a.oauthConfig, CSS: theme.CSS, Offers: a.owner.Offers, Log: log,
		ApprovalWaits: a.env.Notify.ApprovalWaits,
		Audit: func(event, grantID, detail string) {
			entry := audit.Entry{Event: event, GrantID: grantID, Detail: detail}
			if event == oauth.EventWrongPassword || event == oauth.EventDenied {
				entry.Outcome = "refused"
			}
			a.trail.Record(entry)
		},
	})
	a.tools = tools.New(tools.Options{
		Projects: projects, Commands: commands, Settings: cfg.Settings, Challenge: a.oauth.Challenge,
		Audit: a.trail.Record, Feed: a.feed, Metrics: a.metrics, Log: log, Release: release,
	})
	a.panel = admin.New(admin.Options{
		Config: cfg, Pool: pool, Owner: a.owner.From("in the panel"), Feed: a.feed, Audit: a.trail.Record,
		Refusals: a.oauth.Refusals, StopServer: func() { a.requestStop() }, Release: release,
	})
	gauge := func(name, help string, value func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	a.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("devspace_runners_attached", "Runners that are attached now.", func() int { return len(a.Hub.Runners()) }),
		gauge("devspace_database_connections", "Open connections in the pool.",
			func() int { return int(pool.Stat().TotalConns()) }))
	return a
}

// RestoreFeed gives the panel the calls from before this start. Call it before the ports open.
func (a *App) RestoreFeed(ctx context.Context) {
	if err := a.feed.Restore(ctx, a.pool, tools.Names()); err != nil {
		a.config.Logger().Warn("the panel lacks the calls from before this start", "error", err)
	}
}

func (a *App) oauthConfig() oauth.Config {
	settings, secrets := a.config.Settings(), a.config.Secrets()
	cfg := oauth.Config{
		Origin: settings.Origin(), Resource: settings.Resource(), TrustProxy: settings.TrustProxy,
		AccessTokenTTL: settings.OAuth.AccessTokenTTL, RefreshTokenTTL: settings.OAuth.RefreshTokenTTL,
		RefreshGrace: settings.OAuth.RefreshGrace, RedirectHosts: settings.OAuth.RedirectHosts,
		CheckPassword: secrets.CheckPassword, Key: secrets.Key,
	}
	if secrets.HasPassword() {
		cfg.Epoch = secrets.Epoch
	}
	return cfg
}

// Run does the background work until ctx ends.
// Without the public port it ends no grant: that process may not have been given the server's password.
func (a *App) Run(ctx context.Context, public bool) {
	if !public {
		a.sweeper.Run(ctx, a.trail.Sweep)
		return
	}
	var group sync.WaitGroup
	group.Go(func() {
		a.sweeper.Run(ctx, a.oauth.Sweep, a.trail.Sweep, a.removePartialBackups,
			a.owner.CountChats, a.owner.From("by the clean-up").CleanUpWorktrees)
	})
	// A new password must end the old grants' commands now, not at the next sweep.
	a.config.Watch(ctx, func() {
		a.env.RequestReconcile()
		if err := a.oauth.Sweep(ctx); err != nil && ctx.Err() == nil {
			a.config.Logger().Warn("could not end the grants of an earlier password", "error", err)
		}
	})
	group.Wait()
}

func (a *App) removePartialBackups(context.Context) error {
	db.RemovePartialBackups(db.BackupFolder(a.config.Settings().StateDir))
	return nil
}

// Close drops the runners' links and writes what is left of the audit trail.
func (a *App) Close() {
	a.env.Stop()
	a.Hub.Close()
	a.trail.Close()
}

// PublicRoutes returns the public port's handlers by ServeMux pattern, without the health checks.
func (a *App) PublicRoutes() map[string]http.Handler {
	routes := a.oauth.Routes()
	routes["/mcp"] = ownOriginOnly(a.config.Settings, a.oauth.Require(a.tools))
	return routes
}

// ControlRoutes returns the control port's handlers by ServeMux pattern, without the health checks.
func (a *App) ControlRoutes() map[string]http.Handler {
	routes := a.panel.Routes()
	routes["GET "+link.Path] = a.Hub
	// Counts and times only: no name, path or id is a label.
	routes["GET /metrics"] = promhttp.HandlerFor(a.metrics, promhttp.HandlerOpts{})
	routes["GET /diagnostics"] = a.commandLineOnly(http.HandlerFunc(a.diagnostics))
	routes["POST "+owner.APIPath] = a.commandLineOnly(a.owner.From("on the command line").API(a.panel.EndSessions))
	return routes
}

// commandLineOnly lets through the requests of a `devspace` command, which proves that it can read auth.json.
func (a *App) commandLineOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !a.config.Secrets().IsControlBearer(r.Header.Get("Authorization")) {
			http.Error(w, "This needs the key that the `devspace` command sends.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// diagnostics answers `devspace doctor`.
func (a *App) diagnostics(w http.ResponseWriter, r *http.Request) {
	findings := append(tunnel.Diagnose(r.Context(), a.config.Settings()), a.owner.Diagnose(r.Context())...)
	oauth.WriteJSON(w, http.StatusOK, findings)
}
