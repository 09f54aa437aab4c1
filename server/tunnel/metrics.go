package tunnel

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"devspace/runner/api"
	"devspace/server/config"
)

// ConnectRemedy is what to do about a tunnel that does not connect. Backticks mark code.
const ConnectRemedy = "Allow outgoing TCP to port 7844, and run cloudflared with `--protocol http2`, as compose does. " +
	"Its log says more (under compose, `docker compose logs tunnel`)."

// direct reaches the metrics without the environment's proxy.
var direct = &http.Transport{DisableKeepAlives: true}

// state is what cloudflared says of its tunnel.
type state struct {
	// origin is "" for a named tunnel. A quick tunnel has one before it is connected.
	origin    string
	connected bool
}

// Diagnose returns a warning if cloudflared is running without a connection, and else nothing.
func Diagnose(ctx context.Context, settings *config.Settings) []api.Finding {
	if settings.TunnelMetricsURL == "" || !resolvesQuickly(ctx, settings.TunnelMetricsURL) {
		return nil
	}
	if state, err := readState(ctx, settings.TunnelMetricsURL); err != nil || state.connected {
		return nil
	}
	return []api.Finding{{
		Check: "tunnel", Health: api.Warning, Detail: "cloudflared is running, but is not connected to Cloudflare.",
		Remedy: "Connecting takes a few seconds. If this stays: " + ConnectRemedy,
	}}
}

// resolvesQuickly reports whether a URL's host is known. Where cloudflared is absent, looking up its name may be
// slow. Only the look-up has this short limit, since on a busy machine cloudflared's answer may be slow too.
func resolvesQuickly(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	parsed, err := url.Parse(address)
	if err == nil {
		_, err = net.DefaultResolver.LookupHost(ctx, parsed.Hostname())
	}
	return err == nil
}

func readState(ctx context.Context, metricsURL string) (state, error) {
	// /ready comes first. In the other order, a quick tunnel that connects in between would look like a named one.
	ready, _, err := get(ctx, direct, metricsURL+"/ready")
	if err != nil {
		return state{}, err
	}
	status, body, err := get(ctx, direct, metricsURL+"/quicktunnel")
	if err != nil {
		return state{}, err
	}
	if status != http.StatusOK {
		return state{}, fmt.Errorf("/quicktunnel answered with status %d", status)
	}
	var answer struct {
		Hostname string `json:"hostname"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return state{}, fmt.Errorf("read the answer of /quicktunnel: %w", err)
	}
	found := state{connected: ready == http.StatusOK}
	if answer.Hostname != "" {
		found.origin = "https://" + answer.Hostname
	}
	return found, nil
}

// Probe makes ChatGPT's first request through the public URL, and checks that this server answers it.
func Probe(ctx context.Context, settings *config.Settings) error {
	status, body, err := get(ctx, http.DefaultTransport, settings.Origin()+"/.well-known/oauth-protected-resource/mcp")
	var metadata struct{ Resource string }
	if err == nil && (json.Unmarshal(body, &metadata) != nil || metadata.Resource != settings.Resource()) {
		return fmt.Errorf("it answered %d %s, but not as this server", status, http.StatusText(status))
	}
	return err
}

// get follows no redirect.
func get(ctx context.Context, transport http.RoundTripper, address string) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, 4096))
	return response.StatusCode, body, err
}
