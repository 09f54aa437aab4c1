package db

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/flate"

	"devspace/runner/api/disk"
)

// A backup is a zip file: manifest.json, and tables/NAME in COPY's text format.
const (
	backupFormat = 1
	manifestName = "manifest.json"
	// keptBackups is how many automatic backups of each kind are kept.
	keptBackups      = 5
	compressionLevel = 3
)

// The kinds of backup, which start their files' names.
const (
	Manual       = "backup"
	PreMigration = "pre-migration"
	PreRestore   = "pre-restore"
)

type manifest struct {
	Format        int              `json:"format"`
	SchemaVersion int              `json:"schemaVersion"`
	CreatedAt     time.Time        `json:"createdAt"`
	Tables        []table          `json:"tables"`
	Sequences     map[string]int64 `json:"sequences"`
}

type table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Rows    int64    `json:"rows" db:"-"`
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func (t table) entry() string { return "tables/" + t.Name }

func (t table) copyTarget() string {
	columns := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = quote(column)
	}
	return quote(t.Name) + " (" + strings.Join(columns, ", ") + ")"
}

// ourSchemaID is the SQL for the id of the schema that holds our tables.
const ourSchemaID = `(SELECT oid FROM pg_namespace WHERE nspname = current_schema())`

func listTables(ctx context.Context, tx pgx.Tx) ([]table, error) {
	rows, _ := tx.Query(ctx, `
		SELECT relname::text, array(SELECT attname::text FROM pg_attribute
			WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum)
		FROM pg_class c WHERE relkind = 'r' AND relnamespace = `+ourSchemaID+` AND relname <> 'schema_migrations' ORDER BY 1`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[table])
}

func readSequences(ctx context.Context, tx pgx.Tx) (map[string]int64, error) {
	var values map[string]int64
	err := tx.QueryRow(ctx, `SELECT coalesce(jsonb_object_agg(sequencename, last_value), '{}') FROM pg_sequences
		WHERE schemaname = current_schema() AND last_value IS NOT NULL`).Scan(&values)
	return values, err
}

// Backup writes a consistent snapshot of the database. It does not block other queries.
func (d *DB) Backup(ctx context.Context, w io.Writer) error {
	snapshot := pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}
	return pgx.BeginTxFunc(ctx, d.Pool, snapshot, func(tx pgx.Tx) error { return dump(ctx, tx, w) })
}

func dump(ctx context.Context, tx pgx.Tx, w io.Writer) (err error) {
	m := manifest{Format: backupFormat, CreatedAt: time.Now().UTC()}
	if m.SchemaVersion, err = Version(ctx, tx); err != nil {
		return err
	} else if m.SchemaVersion == 0 {
		return errors.New("the database is empty, so there is nothing to back up")
	}
	if m.Tables, err = listTables(ctx, tx); err != nil {
		return err
	}
	if m.Sequences, err = readSequences(ctx, tx); err != nil {
		return err
	}
	// Other styles can be read back wrongly by a server with other settings.
	const settings = `SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL statement_timeout = 0`
	if _, err := tx.Exec(ctx, settings); err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	// Compression is most of a backup's time. This writes the same format as the standard library, several times faster.
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		return flate.NewWriter(w, compressionLevel)
	})
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: m.CreatedAt})
	}
	for i, t := range m.Tables {
		entry, err := create(t.entry())
		if err != nil {
			return err
		}
		copied, err := tx.Conn().PgConn().CopyTo(ctx, entry, "COPY "+t.copyTarget()+" TO STDOUT")
		if err != nil {
			return fmt.Errorf("copy the table %s: %w", t.Name, err)
		}
		m.Tables[i].Rows = copied.RowsAffected()
	}
	entry, err := create(manifestName)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(entry).Encode(m), archive.Close())
}

// lockAndBackUp locks the tables until the transaction ends, backs them up, and deletes old backups
// of that kind. It returns the backup's path, or "" when the tables are empty.
func lockAndBackUp(ctx context.Context, tx pgx.Tx, tables []table, stateDir, kind string) (string, error) {
	holdsData := false
	for _, t := range tables {
		if _, err := tx.Exec(ctx, "LOCK TABLE "+quote(t.Name)); err != nil {
			return "", err
		}
		row := tx.QueryRow(ctx, "SELECT $1 OR EXISTS (SELECT FROM "+quote(t.Name)+")", holdsData)
		if err := row.Scan(&holdsData); err != nil {
			return "", err
		}
	}
	if !holdsData {
		return "", nil
	}
	path, err := NewBackupPath(stateDir, kind)
	if err != nil {
		return "", err
	}
	if err := SaveFile(path, func(w io.Writer) error { return dump(ctx, tx, w) }); err != nil {
		return "", err
	}
	saved := Backups(stateDir, kind)
	for _, old := range saved[:max(0, len(saved)-keptBackups)] {
		if old != path { // the clock may have been set back
			_ = os.Remove(old) // one too many does no harm
		}
	}
	return path, nil
}

// BackupFolder is where backups go unless the Owner names a place.
func BackupFolder(stateDir string) string { return filepath.Join(stateDir, "backups") }

// NewBackupPath names a backup in the state folder by the time.
func NewBackupPath(stateDir, kind string) (string, error) {
	name := kind + "-" + time.Now().UTC().Format("20060102T150405.000Z") + ".zip"
	return filepath.Join(BackupFolder(stateDir), name), os.MkdirAll(BackupFolder(stateDir), 0o700)
}

// Backups lists the paths of the state folder's backups of one kind, oldest first.
func Backups(stateDir, kind string) []string {
	entries, _ := os.ReadDir(BackupFolder(stateDir)) // no folder, no backups
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, kind+"-") && strings.HasSuffix(name, ".zip") {
			paths = append(paths, filepath.Join(BackupFolder(stateDir), name))
		}
	}
	slices.Sort(paths)
	return paths
}

// SaveFile writes a private file atomically, and refuses to overwrite one.
func SaveFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists", path)
	}
	RemovePartialBackups(filepath.Dir(path), filepath.Base(path))
	return disk.Replace(path, 0o600, func(temp *os.File) error { return write(temp) })
}

// RemovePartialBackups deletes what killed backups left in a folder: those that DevSpace named, in this release or
// the first, and those of the given names. One that is still being written stays.
func RemovePartialBackups(folder string, names ...string) {
	patterns := []string{`partial-backup-`, `(` + Manual + `|` + PreMigration + `|` + PreRestore + `)-[\dT.]+Z\.zip`}
	for _, name := range names {
		patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD")))
	}
	partialName := regexp.MustCompile(`^\.(` + strings.Join(patterns, "|") + `)\d+$`)
	entries, _ := os.ReadDir(folder) // no folder, no backups
	for _, entry := range entries {
		if !partialName.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, entry.Name())) // the next sweep tries again
		}
	}
}
