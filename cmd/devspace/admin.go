package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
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
	status, body, err := sendToControlPort(ctx, settings, http.MethodPost, admin.LinkPath, nil)
	switch {
	case err != nil:
		return "", err
	case status == http.StatusServiceUnavailable:
		return "", fmt.Errorf("the server on port %d is starting or stopping: try again in a moment", settings.ControlPort)
	case status != http.StatusOK || !strings.HasPrefix(string(body), "/#"):
		return "", fmt.Errorf("the control port %d answered %d %s, with no link: %s",
			settings.ControlPort, status, http.StatusText(status), useServersEnvironment)
	}
	_, host := controlHosts(settings)
	return "http://" + host + string(body), nil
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
