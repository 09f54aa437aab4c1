package db

import (
	"context"
	"fmt"
	"io/fs"
	"testing/fstest"

	"github.com/jackc/pgx/v5"
)

// OpenFuture is Open in a later release that has one more migration.
func OpenFuture(ctx context.Context, o Options, script string) (*DB, error) {
	files := fstest.MapFS{fmt.Sprintf("migrations/%04d_future.up.sql", LatestVersion()+1): {Data: []byte(script)}}
	names, _ := fs.Glob(embedded, "migrations/*")
	for _, name := range names {
		content, _ := embedded.ReadFile(name)
		files[name] = &fstest.MapFile{Data: content}
	}
	return schema{files}.open(ctx, o)
}

// MigrateTo leaves a database as an earlier release would have.
func MigrateTo(ctx context.Context, d *DB, version int) error {
	return pgx.BeginFunc(ctx, d.Pool, func(tx pgx.Tx) error { return current.migrate(ctx, tx, version) })
}
