// Package original imports the state of the original DevSpace, which kept it in SQLite.
//
// The sqlite3 program reads a private copy, so the file is never written. All of it is read and checked
// before anything is stored, and it is stored in one transaction.
package original

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"devspace/server/audit"
)

// schemaVersion is that of the original's last release.
const schemaVersion = 25

// Data is what a file holds. All values are text, since SQLite enforces no types.
type Data struct {
	tasks   []task
	clients []client
	events  []event
	// olderEvents are more than the audit trail keeps, and were not read.
	olderEvents, grants int
	// MayLackChanges means that the database came alone on a stream, without its log of latest changes.
	MayLackChanges bool
}

type task struct{ id, title, progress, status, revision, updated, folder string }

type client struct {
	id, metadata, issued string
	approved             bool
}

type event struct{ id, time, name, tool, errorCode, details string }

// Find returns the original's database in our state folder or in its default one, or "".
func Find(stateDir, home string) string {
	for _, dir := range []string{stateDir, filepath.Join(home, ".local/share/devspace")} {
		file := filepath.Join(dir, FileName)
		if _, err := os.Stat(file); err == nil && filepath.IsAbs(file) {
			return file
		}
	}
	return ""
}

// ReadFile reads the database at name, which may also be the folder that holds it.
func ReadFile(ctx context.Context, name string) (*Data, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		name = filepath.Join(name, FileName)
	}
	return read(ctx, func(c privateCopy) error { return c.fillFromFile(name) })
}

// Read reads a stream that is the database, or a tar archive of its files.
func Read(ctx context.Context, from io.Reader) (*Data, error) {
	archive := false
	data, err := read(ctx, func(c privateCopy) (err error) {
		archive, err = c.fill(from)
		return err
	})
	if err == nil {
		data.MayLackChanges = !archive
	}
	return data, err
}

func read(ctx context.Context, fill func(privateCopy) error) (*Data, error) {
	dir, err := os.MkdirTemp("", "devspace-import-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary copy: %w", err)
	}
	defer os.RemoveAll(dir)
	file := privateCopy{dir}
	if err := fill(file); err != nil {
		return nil, err
	}
	if err := file.check(ctx); err != nil {
		return nil, err
	}
	data := new(Data)
	for _, table := range data.tables() {
		rows, err := file.query(ctx, table.columns, table.from)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			table.add(row)
		}
	}
	return data, nil
}

// check refuses a damaged file, and one of another release.
func (c privateCopy) check(ctx context.Context) error {
	problems, err := c.query(ctx, []string{"quick_check"}, "pragma_quick_check WHERE quick_check <> 'ok' LIMIT 1")
	if err != nil {
		return err
	} else if len(problems) > 0 {
		return unreadableError{fmt.Sprintf("%.200q", problems[0][0])}
	}
	rows, err := c.query(ctx, []string{"max(version)"}, "devspace_schema_migrations")
	if err != nil {
		return err
	}
	switch version, _ := strconv.Atoi(rows[0][0]); {
	case version < schemaVersion:
		return fmt.Errorf("it has schema version %d, from an older release of the original DevSpace: start that "+
			"program's last release once, which upgrades the file to version %d, and import again", version, schemaVersion)
	case version > schemaVersion:
		return fmt.Errorf("it has schema version %d, and the newest that this release knows is %d: "+
			"upgrade DevSpace, or import a backup from before that version", version, schemaVersion)
	}
	return nil
}

type table struct {
	columns []string
	from    string
	add     func(row []string)
}

// tables are read newest first, so that a limit leaves out the oldest.
func (d *Data) tables() []table {
	const folder = `(SELECT canonical_source_root FROM project_executions e
		WHERE e.project_fingerprint = h.project_fingerprint AND canonical_source_root <> '' LIMIT 1)`
	return []table{{
		[]string{"handoff_id", "title", "progress", "status", "revision", "updated_at", folder},
		"project_handoffs h ORDER BY updated_at DESC",
		func(r []string) { d.tasks = append(d.tasks, task{r[0], r[1], r[2], r[3], r[4], r[5], r[6]}) },
	}, {
		[]string{"client_id", "client_json", "issued_at", "client_id IN (SELECT g.client_id FROM oauth_grants g)"},
		"oauth_clients",
		func(r []string) { d.clients = append(d.clients, client{r[0], r[1], r[2], r[3] == "1"}) },
	}, {
		[]string{"id", "ts", "event", "tool", "error_code", "substr(details_json, 1, 2000)"},
		"audit_events ORDER BY ts DESC LIMIT " + strconv.Itoa(audit.KeptEntries),
		func(r []string) { d.events = append(d.events, event{r[0], r[1], r[2], r[3], r[4], r[5]}) },
	}, {
		[]string{"count(*)", "(SELECT count(*) FROM oauth_grants)"}, "audit_events",
		func(r []string) {
			events, _ := strconv.Atoi(r[0]) // counts are numbers
			d.grants, _ = strconv.Atoi(r[1])
			d.olderEvents = events - len(d.events)
		},
	}}
}
