package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"devspace/db/dbtest"
	"devspace/db/store"
)

var quiet = slog.New(slog.DiscardHandler)

func on() bool { return true }

func list(t *testing.T, db store.DBTX, f Filter) []Entry {
	t.Helper()
	entries, err := List(t.Context(), db, f)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestEntriesComeBackFilteredAndPaged(t *testing.T) {
	t.Parallel()
	pool, now := dbtest.New(t), time.Now().Truncate(time.Second)
	enabled := true
	trail := New(pool, func() bool { return enabled }, quiet)
	full := Entry{ID: 1, Time: now.Add(-time.Hour), Event: "apply_patch", GrantID: "aa-1", Project: "/p", Runner: "local",
		Paths: []string{"a,b", "файл"}, Outcome: OK, Command: "make", Detail: "1", Duration: time.Second}
	trail.Record(full)
	trail.Record(Entry{Time: now, Event: "read_files", GrantID: "bb-1", Outcome: "path_denied", Detail: "2"})
	trail.Record(Entry{Time: now, Event: "read_files", GrantID: "aa-1", Detail: "3"})
	enabled = false
	trail.Record(Entry{Detail: "off"})
	trail.Close()

	all := list(t, pool, Filter{})
	if got := all[len(all)-1]; !reflect.DeepEqual(got, full) {
		t.Fatalf("%+v", got)
	}
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, "321"}, {Filter{Limit: 1}, "3"}, {Filter{Since: now}, "32"}, {Filter{Event: "apply_patch"}, "1"},
		{Filter{GrantID: "aa"}, "31"}, {Filter{GrantID: "%"}, ""}, {Filter{Project: "/p"}, "1"}, {Filter{Failed: true}, "2"},
		{Filter{Event: "\x00\xff"}, ""}, {Filter{BeforeTime: all[0].Time, BeforeID: all[0].ID}, "21"},
	} {
		got := ""
		for _, e := range list(t, pool, c.filter) {
			got += e.Detail
		}
		if got != c.want {
			t.Errorf("%+v gave %q, want %q", c.filter, got, c.want)
		}
	}
}

func TestAnyTextIsStoredWithinBounds(t *testing.T) {
	t.Parallel()
	pool := dbtest.New(t)
	bad := "a\x00\xff" + strings.Repeat("é", 1<<20)
	entry := Entry{Event: bad, GrantID: bad, Project: bad, Runner: bad, Outcome: bad, Command: bad, Detail: bad,
		Paths: slices.Repeat([]string{bad}, 1000)}
	trail := New(pool, on, quiet)
	trail.Record(entry)
	trail.Close()
	if err := Insert(t.Context(), store.New(pool), entry); err != nil {
		t.Fatal(err)
	}
	entries := list(t, pool, Filter{})
	if len(entries) != 2 {
		t.Fatal(len(entries))
	}
	if e := entries[0]; len(fmt.Sprint(e)) > 13<<10 || !strings.HasPrefix(e.Detail, "a��é") ||
		e.Paths[len(e.Paths)-1] != "… and 993 more" {
		t.Fatalf("%.200v", e)
	}
	if fits := strings.Repeat("x", maxText); storable(fits, maxText) != fits || storable(fits+"y", maxText) != fits+"…" {
		t.Fatal("the bound is off")
	}
}

func TestAnEntryHolds8KiBOfPaths(t *testing.T) {
	paths := slices.Repeat([]string{strings.Repeat("x", 511)}, 16) // each counts with a separator
	if got := (Entry{Paths: paths}).row().Paths; !slices.Equal(got, paths) {
		t.Errorf("at the limit: %.20q", got)
	}
	paths[0] += "x"
	if got := (Entry{Paths: paths}).row().Paths; !slices.Equal(got, append(paths[:15:15], "… and 1 more")) {
		t.Errorf("past it: %.20q", got)
	}
}

// outage is a database that refuses batches while it is down.
type outage struct {
	*pgxpool.Pool
	down    atomic.Bool
	refused chan struct{}
}

func (o *outage) CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error) {
	if o.down.Load() {
		select {
		case o.refused <- struct{}{}:
		default:
		}
		return 0, errors.New("down")
	}
	return o.Pool.CopyFrom(ctx, table, columns, rows)
}

func TestAnOutageBlocksNobodyAndItsLossIsCounted(t *testing.T) {
	t.Parallel()
	db := &outage{Pool: dbtest.New(t), refused: make(chan struct{}, 1)}
	db.down.Store(true)
	trail := New(db, on, quiet)
	trail.Record(Entry{Event: "first"})
	<-db.refused
	for range queueLength + 7 {
		trail.Record(Entry{Event: "burst"})
	}
	db.down.Store(false)
	var gaps []Entry
	deadline := time.Now().Add(time.Minute)
	for ; len(gaps) == 0 && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		gaps = list(t, db, Filter{Event: "audit_gap"})
	}
	trail.Close()
	if n := len(list(t, db, Filter{Limit: 2 * queueLength})); n != queueLength+2 || len(gaps) != 1 ||
		!strings.HasPrefix(gaps[0].Detail, "7 entries") {
		t.Fatal(n, gaps)
	}
}

// explaining notes the plan of each statement before it runs it.
type explaining struct {
	*pgxpool.Pool
	plan string
}

func (e *explaining) explain(ctx context.Context, sql string, args []any) {
	rows, _ := e.Pool.Query(ctx, "EXPLAIN "+sql, args...)
	lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
	e.plan = fmt.Sprint(lines, err)
}

func (e *explaining) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	e.explain(ctx, sql, args)
	return e.Pool.Query(ctx, sql, args...)
}

func (e *explaining) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	e.explain(ctx, sql, args)
	return e.Pool.Exec(ctx, sql, args...)
}

func TestAFullTrailIsTrimmedAndReadByIndex(t *testing.T) {
	t.Parallel()
	db := &explaining{Pool: dbtest.New(t)}
	_, err := db.Pool.Exec(t.Context(), fmt.Sprintf(`
		INSERT INTO audit_entries (happened_at, event, grant_id, project, runner, paths, outcome, command, detail, duration_ms)
		SELECT now() + n * interval '1 ms', 'tool' || n %% 10, 'g', '/p', 'local', '{a}', 'ok', '', '', 1 FROM generate_series(1, %d) n;
		ANALYZE audit_entries`, KeptEntries+10))
	if err != nil {
		t.Fatal(err)
	}
	trail := New(db, on, quiet)
	defer trail.Close()
	for range 2 {
		if err := trail.Sweep(t.Context()); err != nil || !strings.Contains(db.plan, "Backward using audit_entries_pkey") {
			t.Fatal(err, db.plan)
		}
	}
	var count, oldest int
	row := db.QueryRow(t.Context(), `SELECT count(*), min(id) FROM audit_entries`)
	if err := row.Scan(&count, &oldest); err != nil || count != KeptEntries || oldest != 11 {
		t.Fatal(count, oldest, err)
	}
	last := list(t, db, Filter{Limit: 5000})[4999]
	for _, f := range []Filter{{}, {Event: "tool3"}, {Since: last.Time}, {BeforeTime: last.Time, BeforeID: last.ID}} {
		if n := len(list(t, db, f)); n != 100 || !strings.Contains(db.plan, "Backward using audit_entries_by_time") {
			t.Errorf("%+v: %d entries by %s", f, n, db.plan)
		}
	}
}
