package main

import (
	"fmt"
	"io"

	"devspace/server/config"
	"devspace/server/tunnel"
)

const startWithTunnel = "`DEVSPACE_ROOT=~/code docker compose --profile tunnel up`"

// printBanner says what to do next. A generated password is shown here once, and never in the log.
func printBanner(out io.Writer, cfg *config.Live) error {
	password, err := cfg.EnsurePassword()
	if err != nil {
		return err
	}
	settings := cfg.Settings()
	hasAddress := settings.PublicBaseURL != "" || settings.OAuth.ResourceURL != ""
	awaitsTunnel := !hasAddress && settings.TunnelMetricsURL != ""

	text := "\nDevSpace is ready.\n\n"
	if !awaitsTunnel {
		text += fmt.Sprintf("  MCP URL:        %s\n", settings.Resource())
	}
	text += fmt.Sprintf("  Admin panel:    http://127.0.0.1:%d\n", settings.ControlPort)
	if password != "" {
		text += fmt.Sprintf("  Owner password: %s\n\n", password) +
			"Keep the password: it is shown only now. `devspace password reset` makes a new one.\n"
	}
	if settings.Runner.BuiltIn && len(settings.AllowedRoots) == 0 {
		text += "\nNo folder is served yet. Add a root: devspace config add allowedRoots ~/code\n"
	}
	switch {
	case hasAddress:
		text += "\nNext: add the MCP URL to ChatGPT with OAuth, and approve it with the Owner password (docs/guide/first-chat.md).\n"
	case awaitsTunnel:
		// Compose does not tell a service which profiles are on, so this must be true with a tunnel and without.
		without := "Without cloudflared"
		if underCompose(settings) {
			without = "Without `--profile tunnel` or `--profile funnel`"
		}
		text += "\nNext: the MCP URL for ChatGPT is printed here once the tunnel is connected.\n" +
			fmt.Sprintf("%s, only this machine can connect, at http://127.0.0.1:%d/mcp.\n", without, settings.Port)
	default:
		text += "\nNext: ChatGPT needs a public HTTPS address. Point a tunnel at the MCP URL's port, and run\n" +
			"`devspace config set publicBaseUrl https://…`. See docs/reference/tunnels.md.\n"
	}
	_, err = fmt.Fprintln(out, text)
	return err
}

// tunnelMessage describes a new status of the tunnel. The images/stack script waits for the words "The tunnel is".
func tunnelMessage(status tunnel.Status, settings *config.Settings) string {
	switch status {
	case tunnel.Up:
		return "The tunnel is up. Paste this MCP URL into ChatGPT: " + settings.Resource()
	case tunnel.NotConnected:
		if problem := tunnel.FunnelProblem(settings); problem != nil {
			return "The tunnel is not working after a minute. " + problem.Detail + "\n" + problem.Remedy
		}
		return "The tunnel is not connected after a minute, so ChatGPT cannot reach DevSpace. It keeps trying.\n" +
			tunnel.ConnectRemedy
	case tunnel.NeedsPublicURL:
		return "The tunnel is connected, but it is a named one, and DevSpace does not know its host name.\n" +
			"Set DEVSPACE_PUBLIC_BASE_URL to its https origin."
	default:
		remedy := "No cloudflared answers at " + settings.TunnelMetricsURL + ". See docs/guide/first-chat.md."
		if underCompose(settings) {
			remedy = "If you started one, `docker compose logs tunnel` (or `funnel`) says why it stopped. To start one: " +
				startWithTunnel
		}
		return "The tunnel is not running, so ChatGPT cannot reach DevSpace.\n" + remedy
	}
}

func underCompose(settings *config.Settings) bool { return settings.Runner.TokenFile != "" }
