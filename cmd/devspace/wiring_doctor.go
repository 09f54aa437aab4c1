package main

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/runner"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/hub"
	"devspace/server/owner"
)

// offlineFindings are what a running server would say of its runners and executions.
func offlineFindings(ctx context.Context, settings *config.Settings, pool *pgxpool.Pool) []api.Finding {
	quiet := slog.New(slog.DiscardHandler)
	runners := hub.New(pool, quiet)
	defer runners.Close()
	if settings.Runner.BuiltIn {
		stop, err := attachScratchRunner(ctx, settings, runners, quiet)
		if err != nil {
			return []api.Finding{{Check: "runner " + config.BuiltInRunner, Health: api.Failing, Detail: err.Error(),
				Remedy: "Install DevSpace again."}}
		}
		defer stop()
	}
	env := core.New(pool, runners, func() *config.Settings { return settings }, nil, quiet)
	return (&owner.Service{Env: env}).Diagnose(ctx)
}

// attachScratchRunner stands in for the built-in runner. It has a folder of its own, since a check must recover and end nothing.
func attachScratchRunner(ctx context.Context, settings *config.Settings, runners *hub.Hub, log *slog.Logger) (stop func(), err error) {
	supervisor, err := nextToExecutable(supervisorName)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "devspace-doctor-")
	if err != nil {
		return nil, err
	}
	scratch, err := runner.Open(runner.Options{
		Dir: dir, StandsInFor: runnerDir(settings, true), Supervisor: supervisor, Hidden: settings.HiddenPaths,
		Release: version, Log: log,
	})
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	stop = func() {
		_ = closeRunner(scratch, settings) // it ran nothing
		_ = os.RemoveAll(dir)
	}
	ours, theirs := net.Pipe()
	go link.Serve(ctx, theirs, scratch)
	if err := runners.AttachBuiltIn(ctx, config.BuiltInRunner, ours); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}
