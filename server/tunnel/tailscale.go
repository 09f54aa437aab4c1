package tunnel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"devspace/runner/api"
	"devspace/server/config"
)

const (
	// statusFileLife is how old the funnel service's report may be. It writes one every few seconds while it runs.
	statusFileLife = 30 * time.Second
	funnelCheck    = "funnel"
	// macApp is the command line of Tailscale's macOS app, which is not on PATH.
	macApp = "/Applications/Tailscale.app/Contents/MacOS/Tailscale"
)

// node is the part of `tailscale status --json` that decides whether Funnel can work.
type node struct {
	BackendState string
	CertDomains  []string
	Self         struct {
		DNSName string
		Online  bool
		CapMap  map[string]json.RawMessage
	}
}

// origin is "" until the node has joined a tailnet that has MagicDNS.
func (n node) origin() string {
	if name := strings.ToLower(strings.TrimSuffix(n.Self.DNSName, ".")); strings.Contains(name, ".") {
		return "https://" + name
	}
	return ""
}

// problem says why Funnel cannot work on the node, or is nil. signIn is how this node is signed in.
func (n node) problem(signIn string) *api.Finding {
	found := func(detail, remedy string) *api.Finding {
		return &api.Finding{Check: funnelCheck, Health: api.Failing, Detail: detail, Remedy: remedy}
	}
	_, mayFunnel := n.Self.CapMap["funnel"]
	switch {
	case n.BackendState == "NeedsLogin" || n.BackendState == "Stopped":
		return found("Tailscale is not signed in, is switched off, or its key has expired.", signIn)
	case n.BackendState == "NeedsMachineAuth":
		return found("The tailnet has not approved this machine.",
			"Approve it on the Machines page of Tailscale's console.")
	case n.BackendState != "Running" || !n.Self.Online:
		offline := found("Tailscale is not connected.", "Connecting takes a few seconds. If this stays, check the network.")
		offline.Health = api.Warning
		return offline
	case n.origin() == "" || len(n.CertDomains) == 0:
		return found("The tailnet gives this machine no HTTPS name.",
			"Switch on MagicDNS and HTTPS certificates on the DNS page of Tailscale's console.")
	case !mayFunnel:
		return found("The tailnet's policy does not let this machine use Funnel.",
			"Give it the node attribute `funnel` under Access controls in Tailscale's console (docs/reference/tunnels.md).")
	}
	return nil
}

const signInService = "Put a new auth key in `.env` as `TS_AUTHKEY`, and run `docker compose --profile funnel up -d`."

// funnelService returns what compose's funnel service last reported, and false if it is not running.
// The service writes a file, because Tailscale's socket would also let the server into the tailnet.
func funnelService(settings *config.Settings) (n node, running bool) {
	info, err := os.Stat(settings.FunnelStatusFile)
	if err != nil || time.Since(info.ModTime()) > statusFileLife {
		return n, false
	}
	report, err := os.ReadFile(settings.FunnelStatusFile)
	return n, err == nil && json.Unmarshal(report, &n) == nil
}

// FunnelProblem says why compose's funnel service does not work. It is nil if that works, or is not running.
func FunnelProblem(settings *config.Settings) *api.Finding {
	if n, running := funnelService(settings); running {
		return n.problem(signInService)
	}
	return nil
}

var errNoTailscale = errors.New("tailscale is not installed")

// askTailscale runs this machine's tailscale command, and decodes its JSON.
func askTailscale(ctx context.Context, answer any, args ...string) error {
	program, err := exec.LookPath("tailscale")
	if err != nil {
		if program, err = exec.LookPath(macApp); err != nil {
			return errNoTailscale
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err == nil {
		err = json.Unmarshal(output, answer)
	}
	if err != nil {
		return fmt.Errorf("`tailscale %s` failed: %w", strings.Join(args, " "), err)
	}
	return nil
}

// FunnelOrigin returns the origin that Funnel would give this machine, or "" if it is on no tailnet.
func FunnelOrigin(ctx context.Context) string {
	var n node
	if askTailscale(ctx, &n, "status", "--json", "--peers=false") != nil {
		return ""
	}
	return n.origin()
}

// FunnelCommand publishes the public port for good: Tailscale keeps it across restarts.
func FunnelCommand(settings *config.Settings) string {
	return "tailscale funnel --bg " + strconv.Itoa(settings.Port)
}

// serveConfig is the part of `tailscale funnel status --json` that says what is published. Its keys are host:port.
type serveConfig struct {
	Web map[string]struct {
		Handlers map[string]struct{ Proxy string }
	}
	AllowFunnel map[string]bool
	// Foreground holds what was started without --bg.
	Foreground map[string]serveConfig
}

// publishes reports whether the internet reaches this machine's port at the root of hostPort.
func (c serveConfig) publishes(hostPort string, port int) bool {
	for _, session := range c.Foreground {
		if session.publishes(hostPort, port) {
			return true
		}
	}
	target, err := url.Parse(c.Web[hostPort].Handlers["/"].Proxy)
	return err == nil && c.AllowFunnel[hostPort] && target.Port() == strconv.Itoa(port) &&
		strings.Trim(target.Path, "/") == ""
}

// CheckFunnel checks Tailscale if it is what makes the server public, and else returns nothing.
// Fetching the public URL cannot replace this: inside the tailnet, the name also answers without Funnel.
func CheckFunnel(ctx context.Context, settings *config.Settings) []api.Finding {
	finding := func(health api.Health, remedy, format string, args ...any) []api.Finding {
		return []api.Finding{{Check: funnelCheck, Health: health, Detail: fmt.Sprintf(format, args...), Remedy: remedy}}
	}
	if n, running := funnelService(settings); running {
		if problem := n.problem(signInService); problem != nil {
			return []api.Finding{*problem}
		} else if settings.PublicBaseURL != "" && settings.PublicBaseURL != n.origin() {
			return finding(api.Warning, "Unset DEVSPACE_PUBLIC_BASE_URL and publicBaseUrl, or stop the funnel service.",
				"Funnel serves %s, but the public URL is %s.", n.origin(), settings.PublicBaseURL)
		}
		return finding(api.Healthy, "", "Tailscale is connected, and may serve %s.", n.origin())
	}
	public, err := url.Parse(settings.PublicBaseURL)
	if err != nil || !strings.HasSuffix(public.Hostname(), ".ts.net") {
		return nil
	}
	var n node
	var served serveConfig
	if err := askTailscale(ctx, &n, "status", "--json", "--peers=false"); errors.Is(err, errNoTailscale) {
		return nil // it runs outside this container, or on another machine
	} else if err != nil {
		return finding(api.Failing, "Start Tailscale.", "%v.", err)
	}
	if problem := n.problem("Run `tailscale up`."); problem != nil {
		return []api.Finding{*problem}
	} else if n.origin() != "https://"+public.Hostname() {
		return finding(api.Warning,
			"Unless another machine passes the requests on, run `devspace config set publicBaseUrl "+n.origin()+"`.",
			"This machine's Funnel name is %s, not %s.", n.origin(), settings.PublicBaseURL)
	}
	if err := askTailscale(ctx, &served, "funnel", "status", "--json"); err != nil {
		return finding(api.Failing, "Upgrade Tailscale.", "%v.", err)
	}
	if !served.publishes(public.Hostname()+":"+cmp.Or(public.Port(), "443"), settings.Port) {
		return finding(api.Failing, "Run `"+FunnelCommand(settings)+"`.",
			"Funnel does not send %s/ to port %d, so only your tailnet can reach it, if anyone.", public, settings.Port)
	}
	return finding(api.Healthy, "", "Funnel sends %s to port %d.", public, settings.Port)
}
