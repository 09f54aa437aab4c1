package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/server/config"
	"devspace/server/tunnel"
)

// DiagnosticsPath is where the control port gives a running server's findings about its runners.
const DiagnosticsPath = "/diagnostics"

const sameSettings = "Run doctor with the same environment as the server"

var (
	noRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	// publicClient honours the proxy variables, as any client on the internet might.
	publicClient = &http.Client{CheckRedirect: noRedirect, Timeout: 8 * time.Second}
	localClient  = &http.Client{CheckRedirect: noRedirect, Transport: &http.Transport{DisableKeepAlives: true}}
)

type reply struct {
	*http.Response
	body []byte
}

func send(client *http.Client, request *http.Request) (reply, error) {
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return reply{response, body}, err
}

// getLocal asks one of the server's own listeners.
func getLocal(ctx context.Context, host string, port int, path string, header http.Header) (reply, error) {
	if address, _ := netip.ParseAddr(host); address.IsUnspecified() {
		host = "127.0.0.1"
	}
	target := "http://" + net.JoinHostPort(host, strconv.Itoa(port)) + path
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return reply{}, err
	}
	request.Host, request.Header = "127.0.0.1:"+strconv.Itoa(port), header
	return send(localClient, request)
}

// AskServer gives a running server's findings about its runners and executions.
func AskServer(ctx context.Context, env config.Env, s *config.Settings) []api.Finding {
	const check, remedy = "runners", sameSettings + ", once that is ready."
	secrets, err := env.LoadSecrets()
	if err != nil {
		return failing(check, remedy, "Cannot ask the server: %v.", err)
	}
	header := http.Header{"Authorization": {secrets.ControlBearer()}}
	got, err := getLocal(ctx, s.ControlHost, s.ControlPort, DiagnosticsPath, header)
	if err != nil {
		return failing(check, remedy, "Cannot ask the server: %v.", err)
	}
	var findings []api.Finding
	if got.StatusCode != http.StatusOK || json.Unmarshal(got.body, &findings) != nil {
		return failing(check, remedy, "The control port answered %s, without findings.", got.Status)
	}
	return findings
}

func (s Subject) server(ctx context.Context) []api.Finding {
	if !s.Serving {
		return warning("server", "Start it with `devspace serve`. Under compose, use `docker compose exec server devspace doctor`.",
			"No server is running on %s, so the public URL is not checked.", s.Settings.StateDir)
	}
	got, err := getLocal(ctx, s.Settings.Host, s.Settings.Port, "/readyz", http.Header{})
	if err != nil {
		return failing("server", sameSettings+", or restart the server if its port was changed.",
			"A server is running, but not on port %d: %v.", s.Settings.Port, err)
	} else if got.StatusCode != http.StatusOK {
		return failing("server", "Read the server's log.", "The server is not ready: %.200s", strings.TrimSpace(string(got.body)))
	}
	return healthy("server", "Ready on port %d.", s.Settings.Port)
}

func (s Subject) funnel(ctx context.Context) []api.Finding {
	return tunnel.CheckFunnel(ctx, s.Settings)
}

// public checks the public URL by making the requests that ChatGPT makes before it has a token.
func (s Subject) public(ctx context.Context) []api.Finding {
	origin := s.Settings.Origin()
	local := warning("public url", "Start a tunnel to the public port, then run `devspace config set publicBaseUrl https://HOST`.",
		"The origin is %s, which ChatGPT cannot reach.", origin)
	reachable := strings.HasPrefix(origin, "https://") || s.Settings.OAuth.ResourceURL != ""
	if !s.Serving {
		if reachable {
			return nil
		}
		return local
	}
	findings := s.checkDiscovery(ctx)
	if findings == nil && reachable {
		findings = healthy("public url", "%s is ready, describes itself rightly and asks for a token.", s.Settings.Resource())
	} else if findings == nil {
		findings = local
	}
	return append(findings, s.panel(ctx)...)
}

func (s Subject) fetchPublic(ctx context.Context, method, path, body string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.Settings.Origin()+path, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Content-Type", "application/json")
	return send(publicClient, request)
}

// checkDiscovery returns a finding for the first of those requests that fails, or nil.
func (s Subject) checkDiscovery(ctx context.Context) []api.Finding {
	origin := s.Settings.Origin()
	pointTunnel := fmt.Sprintf(
		"Point the tunnel at the public port, %d, with no sign-in page in front of it, and check publicBaseUrl.",
		s.Settings.Port)
	mismatch := sameSettings + ", and check that the tunnel leads to this server."
	var metadata struct {
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Issuer   string   `json:"issuer"`
		Methods  []string `json:"code_challenge_methods_supported"`
	}
	steps := []string{"/readyz", "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"}
	for _, path := range steps {
		got, err := s.fetchPublic(ctx, http.MethodGet, path, "")
		if err != nil {
			return failing("public url", "Check that the tunnel is running, and that publicBaseUrl is its present address.",
				"%v.", err)
		} else if got.StatusCode != http.StatusOK {
			return failing("public url", pointTunnel, "%s%s answered %s.", origin, path, got.Status)
		} else if path != "/readyz" && json.Unmarshal(got.body, &metadata) != nil {
			return failing("public url", pointTunnel, "%s%s is not OAuth metadata.", origin, path)
		}
	}
	if metadata.Resource != s.Settings.Resource() {
		return failing("public url", mismatch, "The metadata names the resource %.200q, not %s.",
			metadata.Resource, s.Settings.Resource())
	}
	if metadata.Issuer != origin || !slices.Contains(metadata.Servers, origin) || !slices.Contains(metadata.Methods, "S256") {
		return failing("public url", mismatch, "The metadata does not offer %s as the issuer, with S256.", origin)
	}
	got, err := s.fetchPublic(ctx, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)
	if err != nil {
		return failing("public url", pointTunnel, "%v.", err)
	} else if got.StatusCode != http.StatusUnauthorized ||
		!strings.Contains(got.Header.Get("WWW-Authenticate"), "resource_metadata=") {
		return failing("public url", "Let POST requests and the WWW-Authenticate header through the proxy unchanged.",
			"%s/mcp answered %s to a call without a token, not 401 with a challenge.", origin, got.Status)
	}
	return nil
}

// panel checks that the public URL does not expose the control port's pages.
func (s Subject) panel(ctx context.Context) []api.Finding {
	remedy := fmt.Sprintf("Route the public URL to port %d alone, never to the control port, %d.",
		s.Settings.Port, s.Settings.ControlPort)
	origin := s.Settings.Origin()
	findings := healthy("panel", "Not served at %s.", origin)
	for _, path := range []string{"/", "/admin", "/metrics", DiagnosticsPath} {
		got, err := s.fetchPublic(ctx, http.MethodGet, path, "")
		switch {
		case err != nil || got.StatusCode >= http.StatusInternalServerError:
			return warning("panel", "Run doctor again once the public URL answers.",
				"Not checked: %s%s does not answer.", origin, path)
		case got.StatusCode == http.StatusNotFound:
		case got.StatusCode != http.StatusForbidden && strings.Contains(strings.ToLower(string(got.body)), "devspace"):
			return failing("panel", remedy, "%s%s serves a page of the control port.", origin, path)
		default:
			findings = warning("panel", remedy, "%s%s answered %s, where the public port has nothing.", origin, path, got.Status)
		}
	}
	return findings
}
