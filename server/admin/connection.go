package admin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"devspace/oauth"
	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/doctor"
	"devspace/server/tunnel"
)

// probeTimeout keeps a tunnel, a runner or a database that hangs from holding up a page.
const probeTimeout = 5 * time.Second

func (p *Panel) connection(ctx context.Context, _ *http.Request) (view, error) {
	return view{"connection", map[string]any{
		"Release": p.Release, "Serving": p.serving(ctx), "Original": p.originalFile(), "CanStop": p.canStop(),
	}}, nil
}

// serving is false under `devspace admin` alone, which leaves the public port closed.
func (p *Panel) serving(ctx context.Context) bool {
	settings, dialer := p.Config.Settings(), net.Dialer{Timeout: probeTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(settings.Host, strconv.Itoa(settings.Port)))
	return err == nil && conn.Close() == nil
}

// setup is the checklist for connecting ChatGPT.
type setup struct {
	Settings *config.Settings
	Folders  int
	Public   bool
	// TunnelProblem is why the public URL did not answer as this server.
	TunnelProblem            string
	Tunnel, Approved, Called bool
	// Connecting has a finding while a tunnel runs but does not work.
	Connecting []api.Finding
	Refusals   []oauth.Refusal
}

func (s setup) Complete() bool { return s.Folders > 0 && s.Tunnel && s.Approved && s.Called }

// Working also holds for a client on this machine, which needs no tunnel.
func (s setup) Working() bool {
	return s.Folders > 0 && s.Approved && s.Called && (s.Tunnel || !s.Public && len(s.Connecting) == 0)
}

func (p *Panel) setup(ctx context.Context, r *http.Request) (view, error) {
	settings := p.Config.Settings()
	grants, err := oauth.ListGrants(ctx, p.Pool)
	if err != nil {
		return view{}, err
	}
	opened, err := p.queries.AnyExecution(ctx)
	if err != nil {
		return view{}, fmt.Errorf("look for an opened Project: %w", err)
	}
	grants = slices.DeleteFunc(grants, func(g oauth.GrantInfo) bool { return g.Resource != settings.Resource() })
	calls, _, _ := p.Feed.Since(0)
	s := setup{Settings: settings, Folders: len(p.offers(ctx)), Approved: len(grants) > 0, Called: opened || len(calls) > 0}
	s.Connecting, s.Refusals = tunnel.Diagnose(ctx, settings), p.currentRefusals()
	if problem := tunnel.FunnelProblem(settings); problem != nil {
		s.Connecting = append(s.Connecting, *problem)
	}
	switch {
	case settings.OAuth.ResourceURL != "":
		// Only ChatGPT can reach such a tunnel, so only its requests show that it works.
		s.Public, s.Tunnel = true, slices.ContainsFunc(grants, func(g oauth.GrantInfo) bool { return g.LastUsedAt != nil })
	case strings.HasPrefix(settings.Origin(), "https://"):
		err := tunnel.Probe(ctx, settings)
		if s.Public, s.Tunnel = true, err == nil; err != nil {
			s.TunnelProblem = err.Error()
		}
	}
	if r.Form.Has("todo") {
		return view{"setup-to-do", s}, nil
	}
	return view{"setup", s}, nil
}

// offers are the folders of the runners that answer in time.
func (p *Panel) offers(ctx context.Context) []oauth.Offer {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	offers, _ := p.Owner.Offers(ctx)
	return offers
}

// health gives doctor's findings on Postgres, the runners and their engines.
func (p *Panel) health(ctx context.Context, _ *http.Request) (view, error) {
	ping, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := p.Pool.Ping(ping); err != nil {
		return view{"health", []api.Finding{{Check: doctor.Postgres, Health: api.Failing, Detail: err.Error(),
			Remedy: "Start it. DevSpace then connects again by itself."}}}, nil
	}
	findings, engine := []api.Finding{{Check: doctor.Postgres, Health: api.Healthy, Detail: "Answering."}}, false
	for _, finding := range p.Owner.Diagnose(ctx) {
		ofEngine := strings.HasSuffix(finding.Check, ": container engine")
		ofRunner := strings.HasPrefix(finding.Check, "runner") && !strings.Contains(finding.Check, ":")
		if engine = engine || ofEngine; ofEngine || ofRunner || finding.Health == api.Failing {
			findings = append(findings, finding)
		}
	}
	if !engine {
		findings = append(findings, api.Finding{Check: "container engine",
			Detail: "No approved Project on an attached runner is in container mode."})
	}
	return view{"health", findings}, nil
}
