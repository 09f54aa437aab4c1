package db

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/golang-migrate/migrate/v4"
	"github.com/golang-migrate/migrate/v4/database"
	"github.com/golang-migrate/migrate/v4/source"
	"github.com/golang-migrate/migrate/v4/source/iofs"
	"github.com/jackc/pgx/v5"
)

//go:embed migrations/*.up.sql
var embedded embed.FS

// schema is a set of migrations, in a folder named migrations. Tests use other sets than the embedded one.
type schema struct{ files fs.FS }

var current = schema{embedded}

// LatestVersion is the schema version that this release runs on.
func LatestVersion() int { return current.latest() }

func (s schema) latest() int {
	entries, _ := fs.ReadDir(s.files, "migrations") // embedded
	latest := 0
	for _, entry := range entries {
		if migration, err := source.Parse(entry.Name()); err == nil {
			latest = max(latest, int(migration.Version))
		}
	}
	return latest
}

// Querier is a pool, a connection or a transaction.
type Querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// Version is the schema version of a database: 0 for a new one.
func Version(ctx context.Context, q Querier) (int, error) {
	var exists bool
	if err := q.QueryRow(ctx, `SELECT to_regclass('schema_migrations') IS NOT NULL`).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	var version int
	err := q.QueryRow(ctx, `SELECT coalesce(max(version), 0) FROM schema_migrations`).Scan(&version)
	return version, err
}

// Migrate brings a database to the latest version, without a backup.
func Migrate(ctx context.Context, conn *pgx.Conn) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return current.migrate(ctx, tx, current.latest()) })
}

func (s schema) refuseNewer(version int) error {
	if version > s.latest() {
		return fmt.Errorf("the database has schema version %d, which is newer than this release's %d: "+
			"run the newer DevSpace, or `devspace restore` a pre-migration backup", version, s.latest())
	}
	return nil
}

// changeSchema runs a transaction in which nobody else changes the schema.
// It refuses a database that is another program's.
func changeSchema(ctx context.Context, conn *pgx.Conn, change func(tx pgx.Tx, version int, tables []table) error) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, schemaLockID); err != nil {
			return err
		}
		version, err := Version(ctx, tx)
		if err != nil {
			return err
		}
		tables, err := listTables(ctx, tx)
		if err != nil {
			return err
		}
		if version == 0 && len(tables) > 0 {
			return fmt.Errorf("the database holds tables that are not DevSpace's, such as %s: "+
				"name an empty one in DEVSPACE_DATABASE_URL", tables[0].Name)
		}
		return change(tx, version, tables)
	})
}

// upgrade migrates to the latest version, after a backup if there is anything to lose.
func (s schema) upgrade(ctx context.Context, conn *pgx.Conn, o Options) error {
	return changeSchema(ctx, conn, func(tx pgx.Tx, version int, tables []table) error {
		if version >= s.latest() {
			return s.refuseNewer(version)
		}
		backup, err := lockAndBackUp(ctx, tx, tables, o.StateDir, PreMigration)
		if err != nil {
			return fmt.Errorf("nothing was migrated, because the backup failed: %w", err)
		}
		if version > 0 {
			o.Log.Info("migrating the database", "from", version, "to", s.latest(), "backup", backup)
		}
		return s.migrate(ctx, tx, s.latest())
	})
}

func (s schema) migrate(ctx context.Context, tx pgx.Tx, version int) error {
	files, err := iofs.New(s.files, "migrations")
	if err != nil {
		return err
	}
	m, err := migrate.NewWithInstance("iofs", files, "pgx", txDriver{ctx, tx})
	if err != nil {
		return err
	}
	if err := m.Migrate(uint(version)); err != nil && !errors.Is(err, migrate.ErrNoChange) {
		return fmt.Errorf("migrate the database to version %d: %w", version, err)
	}
	return nil
}

// txDriver runs golang-migrate inside one transaction. The stock driver commits a "dirty"
// mark before each step, so after a crash nobody can tell whether the step ran.
type txDriver struct {
	ctx context.Context
	tx  pgx.Tx
}

func (d txDriver) Run(migration io.Reader) error {
	script, err := io.ReadAll(migration)
	if err == nil {
		_, err = d.tx.Exec(d.ctx, string(script))
	}
	return err
}

func (d txDriver) SetVersion(version int, dirty bool) error {
	_, err := d.tx.Exec(d.ctx, `CREATE TABLE IF NOT EXISTS schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL);
		DELETE FROM schema_migrations`)
	if err == nil {
		_, err = d.tx.Exec(d.ctx, `INSERT INTO schema_migrations VALUES ($1, $2)`, version, dirty)
	}
	return err
}

func (d txDriver) Version() (int, bool, error) {
	version, err := Version(d.ctx, d.tx)
	if version == 0 {
		version = database.NilVersion
	}
	return version, false, err
}

// The caller holds the database's lock and owns the transaction.
func (txDriver) Lock() error                          { return nil }
func (txDriver) Unlock() error                        { return nil }
func (txDriver) Close() error                         { return nil }
func (txDriver) Drop() error                          { return errors.ErrUnsupported }
func (txDriver) Open(string) (database.Driver, error) { return nil, errors.ErrUnsupported }
