// Package tunnel learns whether a tunnel is connected, and its host name, from cloudflared or from Tailscale.
//
// It never starts a tunnel. Under compose both may be absent, so their absence is no error.
package tunnel

import (
	"cmp"
	"context"
	"time"

	"devspace/runner/api/backoff"
	"devspace/server/config"
)

const (
	pollEvery = 2 * time.Second
	// pollsBeforeWarning is how many polls in a row may find no working tunnel before the Owner is told.
	pollsBeforeWarning = 30
	// slowdown stretches the time between polls while cloudflared is absent.
	slowdown = 10
)

// Status is what the Owner should know about the tunnel.
type Status int

const (
	// Up means that the tunnel is connected, so Settings.Resource can be given to ChatGPT.
	Up Status = iota + 1
	// NotConnected means that the tunnel runs, but has not worked for a minute.
	NotConnected
	// Absent means that no tunnel has answered for a minute, and no public URL is set.
	Absent
	// NeedsPublicURL means that a named tunnel is connected. Only the Owner knows its host name.
	NeedsPublicURL
)

// Follow keeps Settings.TunnelOrigin current until ctx ends, and sets it only once the tunnel is connected.
// It calls report whenever the status or the MCP URL has changed.
func Follow(ctx context.Context, live *config.Live, report func(Status, *config.Settings)) {
	follow(ctx, live, report, pollEvery)
}

func follow(ctx context.Context, live *config.Live, report func(Status, *config.Settings), every time.Duration) {
	f := follower{live: live}
	var lastStatus Status
	var lastResource string
	for {
		if settings := live.Settings(); settings.TunnelMetricsURL != "" || settings.FunnelStatusFile != "" {
			state, err := currentState(ctx, settings)
			if ctx.Err() != nil {
				return
			}
			status := f.update(state, err)
			if s := live.Settings(); status != 0 && (status != lastStatus || s.Resource() != lastResource) {
				lastStatus, lastResource = status, s.Resource()
				report(status, s)
			}
		}
		wait := every
		if f.unanswered >= pollsBeforeWarning {
			wait *= slowdown
		}
		if !backoff.Sleep(ctx, wait) {
			return
		}
	}
}

// currentState prefers Funnel, whose name stays, to cloudflared.
func currentState(ctx context.Context, settings *config.Settings) (state, error) {
	if n, running := funnelService(settings); running {
		// A node that is starting has no name yet, but will get its old one back.
		return state{origin: cmp.Or(n.origin(), settings.TunnelOrigin), connected: n.problem("") == nil}, nil
	}
	return readState(ctx, settings.TunnelMetricsURL)
}

type follower struct {
	live *config.Live
	// unanswered and unconnected count polls in a row. An unanswered poll counts in both.
	unanswered, unconnected int
	// unusable is the last origin that could not be saved, so that it is logged once.
	unusable string
}

// update acts on one poll. It returns 0 when there is nothing to tell the Owner.
func (f *follower) update(state state, err error) Status {
	settings := f.live.Settings()
	needed := settings.PublicBaseURL == "" && settings.OAuth.ResourceURL == ""
	if err != nil {
		f.unconnected++
		if f.unanswered++; f.unanswered == 1 {
			f.live.Logger().Debug("no tunnel answers", "error", err)
		}
		// A brief failure of the metrics must not cut off a tunnel that still works.
		if f.unanswered >= pollsBeforeWarning && f.setOrigin("") && needed {
			return Absent
		}
		return 0
	}
	f.unanswered = 0
	if !state.connected {
		// A tunnel that reconnects keeps its name, and so its grants. An earlier tunnel's name never works again.
		if state.origin != settings.TunnelOrigin {
			f.setOrigin("")
		}
		if f.unconnected++; f.unconnected >= pollsBeforeWarning {
			return NotConnected
		}
		return 0
	}
	f.unconnected = 0
	named := state.origin == ""
	switch {
	case settings.PublicBaseURL != "" && (named || state.origin == settings.PublicBaseURL):
		return Up
	case settings.PublicBaseURL != "" || !f.setOrigin(state.origin):
		return 0
	case !named:
		return Up
	case needed:
		return NeedsPublicURL
	}
	return 0
}

// setOrigin saves the tunnel's origin, or with "" that there is none, and reports whether that worked.
func (f *follower) setOrigin(origin string) bool {
	if origin == f.live.Settings().TunnelOrigin {
		return true
	}
	if err := f.live.SetTunnelOrigin(origin); err != nil {
		if origin != f.unusable {
			f.live.Logger().Error("cannot use the tunnel's host name", "error", err)
		}
		f.unusable = origin
		return false
	}
	if origin == "" {
		f.live.Logger().Warn("the tunnel is gone")
	}
	return true
}
