package main

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"devspace/db"
	"devspace/server/config"
)

func databaseOptions(s *config.Settings, log *slog.Logger) db.Options {
	return db.Options{URL: s.DatabaseURL, PasswordFile: s.DatabasePasswordFile, StateDir: s.StateDir, Log: log}
}

// withSettings loads the settings before it runs a command.
func withSettings(run func(*cobra.Command, []string, *config.Settings) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := config.Process.Load()
		if err != nil {
			return err
		}
		return run(cmd, args, settings)
	}
}

// withDatabase calls use with a pool, whether or not a server is running.
func withDatabase(ctx context.Context, use func(*config.Settings, *pgxpool.Pool) error) error {
	settings, err := config.Process.Load()
	if err != nil {
		return err
	}
	database, err := db.Connect(ctx, databaseOptions(settings, nil))
	if err != nil {
		return err
	}
	defer database.Close()
	return use(settings, database.Pool)
}
