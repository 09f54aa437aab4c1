package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db"
	"devspace/db/store"
	"devspace/server/audit"
	"devspace/server/config"
)

const onCommandLine = "on the command line"

// auditOwner records what the Owner did on the command line.
func auditOwner(ctx context.Context, settings *config.Settings, pool *pgxpool.Pool, entry audit.Entry) error {
	if !settings.Log.Audit {
		return nil
	}
	return audit.Insert(ctx, store.New(pool), entry)
}

// auditSettings records a change of settings while a server runs. Otherwise there may be no database to ask yet.
// before are the settings that the server has had until now.
func auditSettings(ctx context.Context, before *config.Settings, change config.Change) error {
	if before == nil || !before.Log.Audit || !db.ServerRunning(before.StateDir) {
		return nil
	}
	// Attach would wait five minutes for a server's private Postgres that does not come up.
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	database, err := db.Attach(ctx, databaseOptions(before, nil))
	if err != nil {
		return err
	}
	defer database.Close()
	keys := strings.Join(slices.Sorted(maps.Keys(change.Values)), ", ")
	return auditOwner(ctx, before, database.Pool, audit.Entry{
		Event: "settings_changed", Project: change.Project, Runner: change.Runner, Detail: keys + "; " + onCommandLine,
	})
}
