package db_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"devspace/db"
	"devspace/db/dbtest"
)

// rowsOf[n] fills the tables of schema version n+1. Each new migration adds an entry.
var rowsOf = []string{`
	INSERT INTO runners (name, token_hash) VALUES ('laptop', '\x00ff');
	INSERT INTO projects (ref, runner, path) VALUES ('p1', 'local', '/code/проект');
	INSERT INTO oauth_clients (id, name, redirect_uris) VALUES ('c1', 'ChatGPT', '{https://chatgpt.com/cb}');
	INSERT INTO grants (id, scopes, project_refs, client_id) VALUES ('00000000-0000-0000-0000-000000000001', '{project:read}', '{p1}', 'c1');
	INSERT INTO oauth_tokens (hash, kind, grant_id, scopes, expires_at, redirect_uri, code_challenge)
		SELECT 'h', 'refresh', id, scopes, now(), '', '' FROM grants`, `
	INSERT INTO tasks (ref, project_ref, title, progress, status, version)
		VALUES ('t1', 'p1', '修复 🐛', E'one\r\n\\.\n\t\\N two', 'resumable', 3);
	INSERT INTO threads (ref, actor, project_ref, title, checkpoint) VALUES ('th1', 'a', 'p1', '', '{"a": [1]}');
	INSERT INTO executions (id, grant_id, project_ref, thread_ref) SELECT id, id, 'p1', 'th1' FROM grants;
	INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, execution_id, attempt, runner_store, payload)
		SELECT 'n', 'o', 'apply_patch', '', 'committed', 'p1', id, id, 's', '\x000a5c' FROM executions`, `
	INSERT INTO audit_entries (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms)
		VALUES (now(), 'apply_patch', '', '', '', '{"a,b"}', 'ok', '', '', 1)`, `
	UPDATE executions SET task_version_seen = 3`, `
	INSERT INTO commands (session, execution_id) SELECT 1, id FROM executions;
	INSERT INTO inherited_commands SELECT execution_id, session FROM commands`, `
	UPDATE grants SET hide_secrets = true`, `
	INSERT INTO worktrees (id, project_ref) SELECT id, 'p1' FROM grants;
	INSERT INTO chat_work (chat, project_ref, worktree, title, last_ending) SELECT 'c', 'p1', id, '修复', '{"exitCode": 1}' FROM worktrees;
	UPDATE executions SET work_id = (SELECT id FROM chat_work);
	INSERT INTO paused_chats VALUES ('c');
	INSERT INTO chat_notices (chat, message) VALUES ('c', 'The user has paused this chat.')`,
}

func external(t *testing.T) db.Options {
	return db.Options{URL: dbtest.EmptyURL(t), StateDir: t.TempDir()}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func closing(t *testing.T, d *db.DB, err error) *db.DB {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.Close)
	return d
}

func open(t *testing.T, o db.Options) *db.DB {
	t.Helper()
	d, err := db.Open(t.Context(), o)
	return closing(t, d, err)
}

func attach(t *testing.T, o db.Options) *db.DB {
	t.Helper()
	d, err := db.Attach(t.Context(), o)
	return closing(t, d, err)
}

// populated is a database as the release with that schema version left it.
func populated(t *testing.T, o db.Options, version int) *db.DB {
	t.Helper()
	d := attach(t, o)
	for v := range version {
		if err := db.MigrateTo(t.Context(), d, v+1); err != nil {
			t.Fatal(err)
		}
		run(t, d, rowsOf[v])
	}
	return d
}

func run(t *testing.T, d *db.DB, sql string) {
	t.Helper()
	if _, err := d.Pool.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}

func one[T any](t *testing.T, d *db.DB, sql string) (value T) {
	t.Helper()
	if err := d.Pool.QueryRow(t.Context(), sql).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// columnsOf lists each table with its columns.
func columnsOf(t *testing.T, d *db.DB) []tableColumns {
	rows, _ := d.Pool.Query(t.Context(), `SELECT table_name::text, string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
		FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'schema_migrations' GROUP BY 1 ORDER BY 1`)
	return must(pgx.CollectRows(rows, pgx.RowToStructByPos[tableColumns]))
}

type tableColumns struct{ Table, Columns string }

// contents is every row of every table, as text.
func contents(t *testing.T, d *db.DB) string {
	t.Helper()
	return contentsIn(t, d, columnsOf(t, d))
}

// contentsIn is contents without the tables and columns that a later migration added.
func contentsIn(t *testing.T, d *db.DB, tables []tableColumns) string {
	t.Helper()
	var all string
	for _, c := range tables {
		all += one[string](t, d, `SELECT coalesce(string_agg('`+c.Table+`' || r::text, '' ORDER BY r::text), '')
			FROM (SELECT `+c.Columns+` FROM `+c.Table+`) r`)
	}
	return all
}

func archiveAt(t *testing.T, path string) *db.Archive {
	t.Helper()
	file := must(os.Open(path))
	t.Cleanup(func() { file.Close() })
	return must(db.ReadArchive(file))
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("error = %v, want one with %q", err, part)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}
