package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/api/backoff"
	"devspace/server"
	"devspace/server/config"
)

// stopTimeout leaves time for calls to drain, for commands to end and for Postgres to stop.
const stopTimeout = time.Minute

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the MCP URL, the runners and the live chats; fail if no server is ready",
		Args:  cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, _ []string, settings *config.Settings) error {
			if !db.ServerRunning(settings.StateDir) {
				return fmt.Errorf("no server is running on %s. Start one with %s. "+
					"For a compose stack, run `docker compose exec server devspace status`", settings.StateDir, howToStart())
			}
			status, err := askServer(cmd.Context(), settings, http.MethodGet, server.StatusPath)
			switch {
			case err != nil:
				return err
			case status.State == server.PanelOnly:
				return errors.New("only the panel is running, from `devspace admin`: end that, and run `devspace serve`")
			case status.State != server.Ready:
				return fmt.Errorf("the server is running, but is not ready: %s", status.State)
			case asJSON:
				return printJSON(cmd.OutOrStdout(), status)
			}
			printStatus(cmd, status, settings)
			return nil
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}

func printStatus(cmd *cobra.Command, status server.Status, settings *config.Settings) {
	var runners []string
	for _, runner := range status.Runners {
		if runner.Attached {
			runners = append(runners, runner.Name)
		} else {
			runners = append(runners, runner.Name+" (not attached)")
		}
	}
	if len(runners) == 0 {
		runners = []string{"none"}
	}
	printOut(cmd, "DevSpace %s is running.", status.Release)
	printOut(cmd, "MCP URL:     %s", status.MCPURL)
	printOut(cmd, "Admin panel: http://127.0.0.1:%d", settings.ControlPort)
	printOut(cmd, "Runners:     %s", strings.Join(runners, ", "))
	printOut(cmd, "Live chats:  %d", status.LiveChats)
	for _, chat := range status.Chats {
		line := projectName(chat.Runner, chat.Project) + ": " + chat.Title
		if chat.Running > 0 {
			line += fmt.Sprintf(" (commands running: %d)", chat.Running)
		}
		printOut(cmd, "  %s", printable(line))
	}
	if more := status.LiveChats - int64(len(status.Chats)); more > 0 {
		printOut(cmd, "  and %d more", more)
	}
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop",
		Short: "Stop the server and its commands, and wait until it has gone",
		Args:  cobra.NoArgs,
		RunE: withSettings(func(cmd *cobra.Command, _ []string, settings *config.Settings) error {
			if underCompose(settings) {
				return errors.New("the container engine would start the server again: run `docker compose stop` instead")
			}
			if !db.ServerRunning(settings.StateDir) {
				printOut(cmd, "No server is running on %s.", settings.StateDir)
				return nil
			}
			if err := stopServer(cmd.Context(), settings); err != nil {
				return err
			}
			printOut(cmd, "The server has stopped. Start it again with %s.", howToStart())
			return nil
		}),
	}
}

// stopServer returns once no server holds the state folder.
func stopServer(ctx context.Context, settings *config.Settings) error {
	if !db.ServerRunning(settings.StateDir) {
		return nil
	}
	_, err := askServer(ctx, settings, http.MethodPost, server.StopPath)
	if err != nil && db.ServerRunning(settings.StateDir) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout+settings.Limits.Grace)
	defer cancel()
	for db.ServerRunning(settings.StateDir) {
		if !backoff.Sleep(ctx, 50*time.Millisecond) {
			return fmt.Errorf("the server was told to stop, but still holds %s: its log says why", settings.StateDir)
		}
	}
	return nil
}

// askServer sends `status` or `stop` to the control port.
func askServer(ctx context.Context, settings *config.Settings, method, path string) (status server.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	code, body, err := sendToControlPort(ctx, settings, method, path, nil)
	if err == nil && (code != http.StatusOK || json.Unmarshal(body, &status) != nil) {
		err = fmt.Errorf("the control port %d answered %d %s: %s, or, if the server is an older release, "+
			"end it with Ctrl-C or SIGTERM", settings.ControlPort, code, http.StatusText(code), useServersEnvironment)
	}
	return status, err
}
