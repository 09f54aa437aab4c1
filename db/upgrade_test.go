package db_test

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devspace/db"
)

func TestEveryEarlierSchemaUpgradesWithItsRowsAfterABackup(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: migrates every earlier schema")
	}
	t.Parallel()
	if len(rowsOf) != db.LatestVersion() {
		t.Fatal("add rows for the new migration to rowsOf")
	}
	for version := 1; version < db.LatestVersion(); version++ {
		o := external(t)
		old := populated(t, o, version)
		before, columns := contents(t, old), columnsOf(t, old)
		_, err := db.Connect(t.Context(), o)
		wantError(t, err, "upgrade it")

		d := open(t, o)
		if got := contentsIn(t, d, columns); got != before || must(db.Version(t.Context(), d.Pool)) != db.LatestVersion() {
			t.Fatalf("from version %d: %s\nwant %s", version, got, before)
		}
		backups := db.Backups(o.StateDir, db.PreMigration)
		if len(backups) != 1 || must(os.Stat(backups[0])).Mode() != 0o600 || archiveAt(t, backups[0]).SchemaVersion != version {
			t.Fatalf("backups = %v", backups)
		}

		elsewhere := attach(t, external(t))
		must(elsewhere.Restore(t.Context(), archiveAt(t, backups[0])))
		if got := contentsIn(t, elsewhere, columns); got != before || must(db.Version(t.Context(), elsewhere.Pool)) != db.LatestVersion() {
			t.Fatalf("restored version %d: %s\nwant %s", version, got, before)
		}
	}
}

func TestNoBackupIsMadeWithoutDataOrAMigration(t *testing.T) {
	t.Parallel()
	o := external(t)
	if err := db.MigrateTo(t.Context(), attach(t, o), 1); err != nil {
		t.Fatal(err)
	}
	d := open(t, o)
	run(t, d, rowsOf[0])
	d.Close()
	open(t, o)
	if backups := db.Backups(o.StateDir, db.PreMigration); backups != nil {
		t.Fatal(backups)
	}
}

func TestNothingIsMigratedWhenTheBackupFails(t *testing.T) {
	t.Parallel()
	o := external(t)
	d := populated(t, o, 1)
	if err := os.WriteFile(filepath.Join(o.StateDir, "backups"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := db.Open(t.Context(), o)
	wantError(t, err, "nothing was migrated")
	if version := must(db.Version(t.Context(), d.Pool)); version != 1 {
		t.Fatal(version)
	}
}

func TestAMigrationThatIsCutOffLeavesTheOldSchema(t *testing.T) {
	t.Parallel()
	o := external(t)
	d := populated(t, o, 2)
	before, columns := contents(t, d), columnsOf(t, d)
	for range 7 {
		_, err := db.OpenFuture(t.Context(), o, `DELETE FROM tasks; SELECT pg_terminate_backend(pg_backend_pid())`)
		wantError(t, err, "migrate the database")
	}
	if contents(t, d) != before || must(db.Version(t.Context(), d.Pool)) != 2 {
		t.Fatal("the database changed")
	}
	open(t, o)
	if backups := db.Backups(o.StateDir, db.PreMigration); contentsIn(t, d, columns) != before || len(backups) != 5 {
		t.Fatalf("after a clean start: %v", backups)
	}
}

func TestANewerSchemaIsRefusedUntilItsBackupIsRestored(t *testing.T) {
	t.Parallel()
	o := external(t)
	d := populated(t, o, db.LatestVersion())
	before := contents(t, d)
	future := must(db.OpenFuture(t.Context(), o, `CREATE TYPE mood AS ENUM ('a'); CREATE TABLE moods (m mood); ALTER TABLE tasks DROP title`))
	backup := archiveAt(t, db.Backups(o.StateDir, db.PreMigration)[0])
	_, err := d.Restore(t.Context(), backup)
	wantError(t, err, "another release is running")
	future.Close()

	_, err = db.Open(t.Context(), o)
	wantError(t, err, "newer than this release")
	_, err = db.Connect(t.Context(), o)
	wantError(t, err, "newer than this release")

	var replaced string
	eventually(t, "the lock to go", func() bool { replaced, err = d.Restore(t.Context(), backup); return err == nil })
	if got := contents(t, open(t, o)); got != before || one[bool](t, d, `SELECT to_regtype('mood') IS NOT NULL`) {
		t.Fatal(got)
	}
	_, err = db.ReadArchive(must(os.Open(replaced)))
	wantError(t, err, "newer DevSpace")
}

func TestAnotherProgramsDatabaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	o := external(t)
	d := attach(t, o)
	run(t, d, `CREATE TABLE invoices AS SELECT 1 AS n`)
	_, err := db.Open(t.Context(), o)
	wantError(t, err, "invoices")
	_, err = d.Restore(t.Context(), archiveAt(t, backupOf(t, populated(t, external(t), 1))))
	wantError(t, err, "invoices")
	if got := contents(t, d); got != "invoices(1)" {
		t.Fatal(got)
	}
}

func backupOf(t *testing.T, d *db.DB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "backup.zip")
	if err := db.SaveFile(path, func(w io.Writer) error { return d.Backup(t.Context(), w) }); err != nil {
		t.Fatal(err)
	}
	return path
}

const newOperation = `INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, attempt, runner_store)
	VALUES ('n', random()::text, 'k', '', 'pending', 'p1', gen_random_uuid(), '') RETURNING id`

func TestRestoreUnderARunningServer(t *testing.T) {
	t.Parallel()
	o := external(t)
	command := populated(t, o, db.LatestVersion())
	server := open(t, o)
	before, backup := contents(t, server), backupOf(t, command)
	run(t, server, `UPDATE tasks SET progress = 'later'`)
	lastID, later := one[int64](t, server, newOperation), contents(t, server)

	replaced := must(command.Restore(t.Context(), archiveAt(t, backup)))
	if got := contents(t, server); got != before || !strings.Contains(got, "修复") || !strings.Contains(got, "project:read") {
		t.Fatalf("%s\nwant %s", got, before)
	}
	if id := one[int64](t, server, newOperation); id <= lastID {
		t.Fatalf("the id %d was handed out again", id)
	}
	_, err := server.Pool.Exec(t.Context(), `DELETE FROM projects`)
	wantError(t, err, "foreign key")
	if one[int](t, server, `SELECT count(*) FROM pg_trigger WHERE tgname = 'grant_ended' AND tgenabled = 'O'`) != 1 {
		t.Fatal("the trigger is off")
	}

	elsewhere := attach(t, external(t))
	must(elsewhere.Restore(t.Context(), archiveAt(t, replaced)))
	if got := contents(t, elsewhere); got != later || one[int64](t, elsewhere, newOperation) != lastID+1 {
		t.Fatalf("the replaced data: %s\nwant %s", got, later)
	}
}

// writerFunc lets a test act while a backup is being written.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestABackupIsOneMoment(t *testing.T) {
	t.Parallel()
	d := populated(t, external(t), db.LatestVersion())
	// An early table that is too large to buffer brings the first write before the Tasks are read.
	run(t, d, `UPDATE audit_entries SET detail = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 20000) n)`)
	before, path := contents(t, d), filepath.Join(t.TempDir(), "backup.zip")
	err := db.SaveFile(path, func(w io.Writer) error {
		return d.Backup(t.Context(), writerFunc(func(p []byte) (int, error) {
			run(t, d, `DELETE FROM tasks`)
			return w.Write(p)
		}))
	})
	if err != nil {
		t.Fatal(err)
	}
	must(d.Restore(t.Context(), archiveAt(t, path)))
	if contents(t, d) != before {
		t.Fatal("the backup saw a later change")
	}
}

func TestADamagedBackupChangesNothing(t *testing.T) {
	t.Parallel()
	d := populated(t, external(t), db.LatestVersion())
	good := must(os.ReadFile(backupOf(t, d)))
	run(t, d, `UPDATE tasks SET version = 9`)
	before := contents(t, d)

	badChecksum := bytes.Clone(good)
	for _, file := range must(zip.NewReader(bytes.NewReader(good), int64(len(good)))).File {
		if file.Name == "tables/tasks" {
			badChecksum[must(file.DataOffset())+int64(file.CompressedSize64)+4] ^= 1
		}
	}
	var otherZip bytes.Buffer
	zip.NewWriter(&otherZip).Close()
	for want, content := range map[string][]byte{"checksum": badChecksum, "cut short": good[:len(good)/2], "not a DevSpace backup": nil, "manifest": otherZip.Bytes()} {
		file := must(os.CreateTemp(t.TempDir(), ""))
		must(file.Write(content))
		archive, err := db.ReadArchive(file)
		if err == nil {
			_, err = d.Restore(t.Context(), archive)
		}
		file.Close()
		wantError(t, err, want)
	}
	if contents(t, d) != before {
		t.Fatal("the database changed")
	}
}

func TestSaveFileLeavesNoHalfAndReplacesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	wantError(t, db.SaveFile(filepath.Join(dir, "a"), func(io.Writer) error { return context.Canceled }), "canceled")
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Fatal(left)
	}
	wantError(t, db.SaveFile(dir, func(io.Writer) error { return nil }), "already exists")
}

func TestAKilledBackupsFileIsRemovedLater(t *testing.T) {
	t.Parallel()
	dir, old := t.TempDir(), time.Now().Add(-2*time.Hour)
	const fresh = ".mine.zip2"
	kept := []string{".archive.zip001", fresh, "backup-20260101T000000.000Z.zip"}
	for _, name := range append(kept, ".partial-backup-7", ".mine.zip1", ".pre-migration-20260101T000000.000Z.zip55") {
		must(os.Create(filepath.Join(dir, name))).Close()
		if name != fresh && os.Chtimes(filepath.Join(dir, name), old, old) != nil {
			t.Fatal("could not age", name)
		}
	}
	if err := db.SaveFile(filepath.Join(dir, "mine.zip"), func(io.Writer) error { return nil }); err != nil {
		t.Fatal(err)
	}
	var left []string
	for _, entry := range must(os.ReadDir(dir)) {
		left = append(left, entry.Name())
	}
	if got, want := strings.Join(left, " "), strings.Join(kept, " ")+" mine.zip"; got != want {
		t.Fatalf("left %s, want %s", got, want)
	}
}

func TestAnUpgradeListsTheChatsThatWereAtWork(t *testing.T) {
	t.Parallel()
	o := external(t)
	run(t, populated(t, o, 3), `INSERT INTO chats SELECT 'key', id FROM executions`)
	const work = `SELECT w.chat || ' ' || w.predates_steps FROM executions e JOIN chat_work w ON w.id = e.work_id`
	if got := one[string](t, open(t, o), work); got != "key true" {
		t.Fatal(got)
	}
}
