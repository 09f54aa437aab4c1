package main

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db"
	"devspace/server/config"
)

func databaseOptions(s *config.Settings, log *slog.Logger) db.Options {
	return db.Options{URL: s.DatabaseURL, PasswordFile: s.DatabasePasswordFile, StateDir: s.StateDir, Log: log}
}

// withDatabase lends a command a pool, whether or not a server is running.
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
