package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/server/admin"
	"devspace/server/config"
)

func adminCommand() *cobra.Command {
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "admin",
		Short: "Open the admin panel, signed in",
		Long: "Print a one-time link to the admin panel, and open it. " +
			"When no server is running, serve the panel until interrupted.",
		Example: "  docker compose exec server devspace admin --no-open",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Process.Open(os.Stderr)
			if err != nil {
				return err
			}
			showLink := func(ctx context.Context) error {
				link, err := panelLink(ctx, cfg)
				if err != nil {
					return err
				}
				printErr(cmd, "This link signs you in once, within %.0f minutes:", admin.LinkLife.Minutes())
				printOut(cmd, "%s", link)
				if !noOpen && openBrowser(link) != nil {
					printErr(cmd, "No browser could be started here. Open the link yourself.")
				}
				return nil
			}
			if db.ServerRunning(cfg.Settings().StateDir) {
				return showLink(cmd.Context())
			}
			return serve(cmd.Context(), cfg, false, func(ctx context.Context) error {
				printErr(cmd, "No server is running, so this serves the panel alone. Stop it with Ctrl-C before `devspace serve`.")
				return showLink(ctx)
			})
		},
	}
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return cmd
}

// panelLink asks the running server for a one-time link.
func panelLink(ctx context.Context, cfg *config.Live) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	settings := cfg.Settings()
	port, dialHost, linkHost := strconv.Itoa(settings.ControlPort), settings.ControlHost, "127.0.0.1"
	// In a container the port listens on all addresses, and is published on loopback under the same number.
	if address, _ := netip.ParseAddr(dialHost); address.IsUnspecified() {
		dialHost = linkHost
	} else if address.IsLoopback() {
		linkHost = dialHost
	}
	target := "http://" + net.JoinHostPort(dialHost, port) + admin.LinkPath
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, nil)
	if err != nil {
		return "", err
	}
	request.Host = net.JoinHostPort(linkHost, port)
	request.Header.Set("Authorization", cfg.Secrets().ControlBearer())
	// RoundTrip on a bare Transport uses no proxy and follows no redirect, so the key goes nowhere else.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("a server is running, but not on the control port %s: "+
			"run this with its environment, or restart it if the port was changed: %w", port, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1024))
	switch {
	case err != nil:
		return "", err
	case response.StatusCode == http.StatusServiceUnavailable:
		return "", fmt.Errorf("the server on port %s is starting or stopping: try again in a moment", port)
	case response.StatusCode != http.StatusOK || !strings.HasPrefix(string(body), "/#"):
		return "", fmt.Errorf("the control port %s answered %s, with no link: run this with the server's environment",
			port, response.Status)
	}
	return "http://" + request.Host + string(body), nil
}

// openBrowser does not wait, since an opener may run for as long as the browser does.
func openBrowser(link string) error {
	opener := exec.Command("xdg-open", link)
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", link)
	}
	// In a group of its own, the browser outlives a Ctrl-C that is meant for the panel.
	opener.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := opener.Start(); err != nil {
		return err
	}
	go func() { _ = opener.Wait() }()
	return nil
}
