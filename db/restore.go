package db

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Archive is a backup whose manifest has been read.
type Archive struct {
	files *zip.Reader
	manifest
}

// ReadArchive opens a backup, and refuses one that this release cannot restore.
func ReadArchive(file *os.File) (*Archive, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	files, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, fmt.Errorf("not a DevSpace backup, or cut short: %w", err)
	}
	a := &Archive{files: files}
	text, err := fs.ReadFile(files, manifestName)
	if err == nil {
		err = json.Unmarshal(text, &a.manifest)
	}
	if err != nil || a.Format < 1 || a.SchemaVersion < 1 {
		return nil, errors.New("not a DevSpace backup: it has no readable " + manifestName)
	}
	if a.Format > backupFormat || a.SchemaVersion > current.latest() {
		return nil, fmt.Errorf("made by a newer DevSpace (schema version %d; this release has %d): restore it with that one",
			a.SchemaVersion, current.latest())
	}
	return a, nil
}

// Restore replaces the database with a backup, wholly or not at all: it builds
// the backup's own schema, loads the rows, and migrates them. A running server's
// calls wait for it. It gives the path of a backup of what it replaced, if anything.
func (d *DB) Restore(ctx context.Context, a *Archive) (replaced string, err error) {
	// Locking every table can deadlock with a server's transaction.
	for range 5 {
		err = d.Pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			return changeSchema(ctx, conn.Conn(), func(tx pgx.Tx, version int, tables []table) (err error) {
				if err := refuseOtherRelease(ctx, tx, version); err != nil {
					return err
				}
				if replaced, err = lockAndBackUp(ctx, tx, tables, d.options.StateDir, PreRestore); err != nil {
					return fmt.Errorf("back up the present data: %w", err)
				}
				return a.replace(ctx, tx)
			})
		})
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "40P01" { // deadlock_detected
			break
		}
	}
	return replaced, err
}

func refuseOtherRelease(ctx context.Context, tx pgx.Tx, version int) error {
	if version == current.latest() {
		return nil
	}
	var free bool
	if err := tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock($1)`, serverLockID).Scan(&free); err != nil || free {
		return err
	}
	return errors.New("a server of another release is running on this database: stop it first")
}

func (a *Archive) replace(ctx context.Context, tx pgx.Tx) error {
	// Runners remember ids that were issued after the backup, so a sequence must never go back.
	sequences, err := readSequences(ctx, tx)
	if err != nil {
		return err
	}
	for name, value := range a.Sequences {
		sequences[name] = max(sequences[name], value)
	}
	if err := runGenerated(ctx, tx, dropEverything); err != nil {
		return err
	}
	if err := current.migrate(ctx, tx, a.SchemaVersion); err != nil {
		return err
	}
	var addKeys string
	if err := tx.QueryRow(ctx, addForeignKeys).Scan(&addKeys); err != nil {
		return err
	}
	if err := runGenerated(ctx, tx, dropForeignKeys); err != nil {
		return err
	}
	for _, t := range a.Tables {
		if err := a.load(ctx, tx, t); err != nil {
			return fmt.Errorf("load the table %s: %w", t.Name, err)
		}
	}
	if _, err := tx.Exec(ctx, addKeys); err != nil {
		return err
	}
	if err := raiseSequences(ctx, tx, sequences); err != nil {
		return err
	}
	if err := current.migrate(ctx, tx, current.latest()); err != nil {
		return err
	}
	return raiseSequences(ctx, tx, sequences) // those that the backup's schema lacked
}

func (a *Archive) load(ctx context.Context, tx pgx.Tx, t table) error {
	rows, err := a.files.Open(t.entry())
	if err != nil {
		return err
	}
	defer rows.Close()
	name := quote(t.Name)
	if _, err := tx.Exec(ctx, "TRUNCATE "+name+"; ALTER TABLE "+name+" DISABLE TRIGGER USER"); err != nil {
		return err
	}
	copied, err := tx.Conn().PgConn().CopyFrom(ctx, rows, "COPY "+t.copyTarget()+" FROM STDIN")
	if err != nil {
		return err
	} else if copied.RowsAffected() != t.Rows {
		return fmt.Errorf("the backup has %d rows of %d", copied.RowsAffected(), t.Rows)
	}
	_, err = tx.Exec(ctx, "ALTER TABLE "+name+" ENABLE TRIGGER USER; ANALYZE "+name)
	return err
}

func raiseSequences(ctx context.Context, tx pgx.Tx, values map[string]int64) error {
	_, err := tx.Exec(ctx, `SELECT setval(quote_ident(sequencename), greatest(last_value, value::bigint))
		FROM pg_sequences JOIN jsonb_each_text($1) ON key = sequencename WHERE schemaname = current_schema()`, values)
	return err
}

// runGenerated runs a query that returns SQL text, and then runs that text.
func runGenerated(ctx context.Context, tx pgx.Tx, query string) error {
	var statements string
	if err := tx.QueryRow(ctx, query).Scan(&statements); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, statements)
	return err
}

const (
	foreignKeys     = ` FROM pg_constraint WHERE contype = 'f' AND connamespace = ` + ourSchemaID
	dropForeignKeys = `SELECT coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
		';'), '')` + foreignKeys
	addForeignKeys = `SELECT coalesce(string_agg(format('ALTER TABLE %s ADD CONSTRAINT %I %s',
		conrelid::regclass, conname, pg_get_constraintdef(oid)), ';'), '')` + foreignKeys

	// Dropping the schema itself would need more rights than a database's user may have. Extensions' objects stay.
	dropEverything = `SELECT coalesce(string_agg(format('DROP %s IF EXISTS %s CASCADE', kind, name),
		';' ORDER BY kind <> 'TABLE'), '') FROM (
		SELECT oid, CASE relkind WHEN 'r' THEN 'TABLE' ELSE 'SEQUENCE' END, oid::regclass::text FROM pg_class
			WHERE relkind IN ('r', 'S') AND relnamespace = ` + ourSchemaID + `
		UNION ALL SELECT oid, 'ROUTINE', oid::regprocedure::text FROM pg_proc WHERE pronamespace = ` + ourSchemaID + `
		UNION ALL SELECT oid, 'TYPE', oid::regtype::text FROM pg_type
			WHERE typtype IN ('e', 'd') AND typnamespace = ` + ourSchemaID + `
		) AS ours (id, kind, name) WHERE NOT EXISTS (SELECT FROM pg_depend WHERE objid = id AND deptype = 'e')`
)
