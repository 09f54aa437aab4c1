package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/link"
	"devspace/server"
	"devspace/server/config"
	"devspace/server/tunnel"
)

// drainTimeout is how long calls in flight get at a shutdown. Those that only wait answer at once.
const drainTimeout = 15 * time.Second

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server, with a built-in runner and, without DEVSPACE_DATABASE_URL, its own Postgres",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Open()
			if err != nil {
				return err
			}
			return serve(cmd.Context(), cfg, true, func(ctx context.Context) error {
				err := greet(cmd.OutOrStdout(), cfg)
				go tunnel.Follow(ctx, cfg, func(settings *config.Settings) {
					fmt.Fprintf(cmd.OutOrStdout(), "\nThe tunnel is up. Paste this MCP URL into ChatGPT: %s\n\n", settings.Resource())
				})
				return err
			})
		},
	}
}

// serve runs until ctx ends, with or without the public port. ready is called once it answers.
func serve(ctx context.Context, cfg *config.Live, public bool, ready func(context.Context) error) (err error) {
	settings, log := cfg.Settings(), cfg.Logger()
	if db.ServerRunning(settings.StateDir) {
		return fmt.Errorf("another DevSpace server is using the state folder %s", settings.StateDir)
	}
	edge, err := server.Listen(cfg, public)
	if err != nil {
		return err
	}
	defer edge.Close()
	database, err := db.Open(ctx, databaseOptions(settings, log))
	if err != nil {
		return err
	}
	defer database.Close()
	app := server.NewApp(cfg, database.Pool, version)
	defer app.Close()

	// Background work outlives the signal, so that calls can drain.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopWork()
	if settings.Runner.BuiltIn {
		builtIn, failure := openRunner(cfg, nil)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, closeRunner(builtIn, settings)) }()
		ours, theirs := net.Pipe()
		workers.Go(func() { link.Serve(working, theirs, builtIn) })
		if err := app.Hub.AttachBuiltIn(ctx, config.BuiltInRunner, ours); err != nil {
			return err
		}
	}
	if settings.Runner.TokenFile != "" {
		if err := pairComposeRunner(ctx, app.Hub, database.Pool, settings.Runner.TokenFile); err != nil {
			return err
		}
	}
	workers.Go(func() { app.Run(working, public) })
	edge.Open(app)
	if err := ready(working); err != nil {
		return err
	}

	select {
	case <-ctx.Done():
	case <-database.Lost():
		err = errors.New("another DevSpace server has taken the database")
	}
	log.Info("shutting down")
	draining, cancel := context.WithTimeout(working, drainTimeout)
	defer cancel()
	edge.Drain(draining)
	return err
}

// greet says what to do next. A generated password is shown here once, and never in the log.
func greet(out io.Writer, cfg *config.Live) error {
	password, err := cfg.EnsurePassword()
	if err != nil {
		return err
	}
	settings := cfg.Settings()
	text := fmt.Sprintf("\nDevSpace is ready.\n\n  MCP URL:        %s\n  Admin panel:    http://127.0.0.1:%d\n", settings.Resource(), settings.ControlPort)
	if password != "" {
		text += fmt.Sprintf("  Owner password: %s\n\nKeep the password: it is shown only now. `devspace password reset` makes a new one.\n", password)
	}
	if settings.Runner.BuiltIn && len(settings.AllowedRoots) == 0 {
		text += "\nNo folder is served yet. Add a root: devspace config add allowedRoots ~/code\n"
	}
	switch {
	case settings.PublicBaseURL != "" || settings.TunnelOrigin != "" || settings.OAuth.ResourceURL != "":
		text += "\nNext: in ChatGPT, create an app with the MCP URL and OAuth, and approve it with the Owner password.\n"
	case settings.Runner.TokenFile != "":
		text += "\nNext: ChatGPT needs a public HTTPS address. Start the stack again, with the same root and a tunnel:\n" +
			"`DEVSPACE_ROOT=~/code docker compose --profile tunnel up`. For a tunnel of your own, see docs/chatgpt.md.\n"
	default:
		text += "\nNext: ChatGPT needs a public HTTPS address. Point a tunnel at the MCP URL's port, and run\n" +
			"`devspace config set publicBaseUrl https://…`. See docs/chatgpt.md.\n"
	}
	_, err = fmt.Fprintln(out, text)
	return err
}
