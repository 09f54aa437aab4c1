package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/runner/link"
	"devspace/server"
	"devspace/server/config"
	"devspace/server/tunnel"
)

// drainTimeout is how long calls in flight may take at shutdown. Calls that only wait return at once.
const drainTimeout = 15 * time.Second

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the server, with a built-in runner and, without DEVSPACE_DATABASE_URL, its own Postgres",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Process.Open(os.Stderr)
			if err != nil {
				return err
			}
			slog.SetDefault(cfg.Logger()) // for libraries that use the global logger
			return serve(cmd.Context(), cfg, true, func(ctx context.Context) error {
				err := printBanner(cmd.OutOrStdout(), cfg)
				go tunnel.Follow(ctx, cfg, func(status tunnel.Status, settings *config.Settings) {
					fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n\n", tunnelMessage(status, settings))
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
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	edge, err := server.Listen(cfg, public, stop)
	if err != nil {
		return err
	}
	defer edge.Close()
	database, err := db.Open(ctx, databaseOptions(settings, log))
	if err != nil && ctx.Err() != nil {
		return nil // it was told to stop, and an error would make a service manager start it again
	} else if err != nil {
		return err
	}
	defer database.Close()
	defer edge.Close() // the ports must be free before the state folder is, since `devspace stop` waits for that
	app := server.NewApp(cfg, database.Pool, version)
	defer app.Close()

	// Background work outlives the signal, so that calls can drain.
	workCtx, stopWork := context.WithCancel(context.WithoutCancel(ctx))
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
		workers.Go(func() { link.Serve(workCtx, theirs, builtIn) })
		if err := app.Hub.AttachBuiltIn(ctx, config.BuiltInRunner, ours); err != nil {
			return err
		}
	}
	if settings.Runner.TokenFile != "" {
		if err := pairComposeRunner(ctx, app.Hub, database.Pool, settings.Runner.TokenFile); err != nil {
			return err
		}
	}
	workers.Go(func() { app.Run(workCtx, public) })
	app.RestoreFeed(ctx)
	edge.Open(app)
	if err := ready(workCtx); err != nil {
		return err
	}

	select {
	case <-ctx.Done():
	case <-database.Lost():
		err = errors.New("another DevSpace server has taken the database")
	}
	log.Info("shutting down")
	drainCtx, cancel := context.WithTimeout(workCtx, drainTimeout)
	defer cancel()
	edge.Drain(drainCtx)
	return err
}
