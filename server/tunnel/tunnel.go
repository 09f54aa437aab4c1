// Package tunnel learns a quick tunnel's host name from cloudflared's metrics.
//
// It never starts a tunnel, and asks nothing while a public URL is set. Under
// compose cloudflared is usually absent, so its absence is no error.
package tunnel

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"devspace/server/config"
)

const (
	pollEvery = 2 * time.Second
	// patience is how many polls may fail before the tunnel counts as gone. They then slow down.
	patience = 30
	slowdown = 10
)

var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true}, // and no proxy
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	Timeout:       5 * time.Second,
}

// Follow keeps Settings.TunnelOrigin true until ctx ends. It calls found with the
// new settings for each host name that it learns, the first included.
func Follow(ctx context.Context, live *config.Live, found func(*config.Settings)) {
	follow(ctx, live, found, pollEvery)
}

func follow(ctx context.Context, live *config.Live, found func(*config.Settings), every time.Duration) {
	seen, failures := "", 0
	for {
		if s := live.Settings(); s.TunnelMetricsURL != "" && s.PublicBaseURL == "" {
			origin, err := ask(ctx, s.TunnelMetricsURL)
			if err == nil {
				failures = 0
			} else if failures++; failures == 1 {
				live.Logger().Debug("no tunnel answers", "error", err)
			}
			// A hiccup of the metrics must not cut off a tunnel that still works.
			if settled := err == nil || failures >= patience; settled && ctx.Err() == nil {
				adopt(live, origin, origin != seen, found)
				seen = origin
			}
		}
		wait := every
		if failures >= patience {
			wait *= slowdown
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func adopt(live *config.Live, origin string, isNew bool, found func(*config.Settings)) {
	if origin != live.Settings().TunnelOrigin {
		if err := live.SetTunnelOrigin(origin); err != nil {
			if isNew {
				live.Logger().Error("cannot use the tunnel's host name", "error", err)
			}
			return
		}
		if origin == "" {
			live.Logger().Warn("the quick tunnel is gone")
		}
	}
	if isNew && origin != "" {
		found(live.Settings())
	}
}

// ask gives "" for a named tunnel, and for a quick one that has no name yet.
func ask(ctx context.Context, metricsURL string) (origin string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, metricsURL+"/quicktunnel", nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the metrics listener answered %s", response.Status)
	}
	var answer struct {
		Hostname string `json:"hostname"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&answer); err != nil || answer.Hostname == "" {
		return "", err
	}
	return "https://" + answer.Hostname, nil
}
