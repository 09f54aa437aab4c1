package original

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"devspace/db/store"
	"devspace/server/config"
	"devspace/server/core/coretest"
)

const (
	clientID = "devspace-00000000-0000-4000-8000-000000000001"
	schema   = `PRAGMA journal_mode = WAL;
		CREATE TABLE devspace_schema_migrations (version); INSERT INTO devspace_schema_migrations VALUES (24), (25);
		CREATE TABLE project_handoffs (handoff_id, project_fingerprint, title, progress, status, revision, updated_at);
		CREATE TABLE project_executions (project_fingerprint, canonical_source_root);
		CREATE TABLE oauth_clients (client_id, client_json, issued_at);
		CREATE TABLE oauth_grants (client_id);
		CREATE TABLE audit_events (id, ts, event, tool, error_code, details_json);
		INSERT INTO project_executions VALUES ('a', '/code/a'), ('w', 'C:\code');`
	when    = "'2026-08-01T10:00:00.000Z'"
	oneTask = `INSERT INTO project_handoffs
		VALUES ('1', 'a', 'Größe | "x"', 'one' || char(10, 0) || 'two', 'resumable', 3, ` + when + `);`
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFile(t *testing.T, script string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), FileName)
	sqlite := exec.Command("sqlite3", "-bail", file)
	sqlite.Stdin = strings.NewReader(script)
	if output, err := sqlite.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return file
}

func importInto(t *testing.T, f *coretest.Fixture, file string) Report {
	t.Helper()
	cfg, err := config.Vars(map[string]string{"HOME": t.TempDir()}).Open(io.Discard)
	must(t, err)
	data, err := ReadFile(t.Context(), file)
	must(t, err)
	report, err := Import(t.Context(), data, Target{f.Pool, cfg.Settings(), cfg.Secrets(), f.Project.Runner})
	must(t, err)
	return report
}

func TestAnImportCanBeRepeatedAndNamesWhatItSkipped(t *testing.T) {
	t.Parallel()
	f := coretest.New(t)
	file := newFile(t, schema+oneTask+`INSERT INTO project_handoffs VALUES
			('2', 'gone', 'No folder', '', 'resumable', 1, `+when+`), ('3', 'w', 'On Windows', '', 'resumable', 1, `+when+`),
			('4', 'a', 'Bad time', '', 'resumable', 1, 'yesterday'), ('5', 'a', 'Done', '', 'completed', 2, `+when+`),
			('6', 'a', 'Too long', hex(zeroblob(5000)), 'resumable', 1, `+when+`);
		INSERT INTO oauth_clients VALUES
			('`+clientID+`', '{"client_name":"ChatGPT","redirect_uris":["https://chatgpt.com/cb"],"client_secret":"SECRET"}', 1),
			('`+clientID[:44]+`2', '{"client_name":"Elsewhere","redirect_uris":["https://other.example/cb"]}', 1),
			('`+clientID[:44]+`3', '{', 1), ('stranger', '{}', 1);
		INSERT INTO oauth_grants SELECT client_id FROM oauth_clients WHERE client_id <> 'stranger';
		INSERT INTO audit_events VALUES (1, `+when+`, 'tool_call', 'exec_command', 'denied', '{"commandPreview":"SECRET","n":1}'),
			(2, `+when+`, 'server_started', NULL, NULL, NULL), (3, NULL, 'tool_call', NULL, NULL, NULL);`)
	first := importInto(t, f, file)
	if got := fmt.Sprint(first.Tasks, first.Clients, first.AuditEntries, first.Folders); got != "{2 0} {1 0} {2 0} [/code/a]" {
		t.Errorf("imported %s", got)
	}
	for _, name := range []string{
		"No folder", "On Windows", "Bad time", "Too long", "Elsewhere", clientID[:44] + "3", "never approved: 1",
		"tokens: 3", "time is damaged: 1",
	} {
		if !strings.Contains(strings.Join(first.Skipped, "\n"), name) {
			t.Errorf("%q is not named in %q", name, first.Skipped)
		}
	}
	f.Expect("project_a Größe | \"x\" one\n\uFFFDtwo 3",
		"SELECT concat_ws(' ', project_ref, title, progress, version) FROM tasks WHERE status = 'resumable'")
	f.Expect("true", "SELECT approved AND secret_hash = encode(sha256('SECRET'), 'hex')::bytea FROM oauth_clients")
	f.Expect(`the original's entry 1: tool_call {"n":1}`, "SELECT detail FROM audit_entries WHERE outcome = 'denied'")

	f.Exec("UPDATE tasks SET progress = 'saved since', version = 4")
	second := importInto(t, f, file)
	if got := fmt.Sprint(second.Tasks, second.Clients, second.AuditEntries); got != "{0 2} {0 1} {0 2}" {
		t.Errorf("the second time: %s", got)
	}
	f.Expect("2", "SELECT count(*) FROM tasks WHERE progress = 'saved since'")
	must(t, store.New(f.Pool).TrimAuditEntries(t.Context(), 2))
	f.Expect("{original_imported,original_imported}", "SELECT array_agg(event) FROM audit_entries")
}

func TestTheNewestTasksFillAProjectsLimit(t *testing.T) {
	t.Parallel()
	f := coretest.New(t)
	report := importInto(t, f, newFile(t, schema+`WITH n(i) AS (SELECT 10 UNION SELECT i + 1 FROM n WHERE i < 30)
		INSERT INTO project_handoffs SELECT i, 'a', 'Day ' || i, '', 'resumable', 1, '2026-08-' || i || 'T00:00:00Z' FROM n;`))
	if report.Tasks.Added != 20 || len(report.Skipped) != 1 || !strings.Contains(report.Skipped[0], "Day 10") {
		t.Errorf("%+v", report)
	}
}

func TestChangesInTheLogAreReadAndNoFileIsWritten(t *testing.T) {
	t.Parallel()
	// The copies are made while the database is open, as a killed program leaves it.
	dir := t.TempDir()
	open := newFile(t, schema)
	script := oneTask + "\n.shell cp " + open + " " + open + walSuffix + " " + dir + "\n"
	sqlite := exec.Command("sqlite3", open)
	sqlite.Stdin = strings.NewReader(script)
	must(t, sqlite.Run())
	pack := func() []byte {
		var archive bytes.Buffer
		must(t, tar.NewWriter(&archive).AddFS(os.DirFS(dir)))
		return append(archive.Bytes(), make([]byte, 1536)...)
	}
	before := pack()
	data, err := ReadFile(t.Context(), dir)
	must(t, err)
	if len(data.tasks) != 1 || !bytes.Equal(before, pack()) {
		t.Errorf("read %+v, or the folder changed", data)
	}
	if data, err = Read(t.Context(), bytes.NewReader(before)); err != nil || len(data.tasks) != 1 || data.MayLackChanges {
		t.Errorf("from an archive: %+v, %v", data, err)
	}
	alone, err := os.ReadFile(filepath.Join(dir, FileName))
	must(t, err)
	if data, err = Read(t.Context(), bytes.NewReader(alone)); err != nil || len(data.tasks) != 0 || !data.MayLackChanges {
		t.Errorf("without the log: %+v, %v", data, err)
	}
}

func TestAFileThatCannotBeImportedSaysWhy(t *testing.T) {
	content := func(script string) string {
		file, err := os.ReadFile(newFile(t, script))
		must(t, err)
		return string(file)
	}
	good := content(schema + oneTask)
	for file, want := range map[string]string{
		"": "no SQLite file", strings.Repeat("text ", 100): "no SQLite file",
		good[:len(good)/2]: "it is damaged", good[:8192] + strings.Repeat("\xff", len(good)-8192): "it is damaged",
		content("CREATE TABLE bookmarks (url);"):                                          "not the database of the original",
		content(schema + "DROP TABLE oauth_grants;"):                                      "no such table: oauth_grants",
		content(schema + "DELETE FROM devspace_schema_migrations WHERE version = 25;"):    "version 24, from an older release",
		content(schema + "INSERT INTO devspace_schema_migrations (version) VALUES (26);"): "upgrade DevSpace",
	} {
		if _, err := Read(t.Context(), strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("PATH", t.TempDir())
	if _, err := Read(t.Context(), strings.NewReader(good)); err == nil || !strings.Contains(err.Error(), "apt install sqlite3") {
		t.Errorf("without sqlite3: %v", err)
	}
}
