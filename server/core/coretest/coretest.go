// Package coretest gives a test a core.Env on a real Postgres, with a runner whose answers the test writes itself.
package coretest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/db/dbtest"
	"devspace/db/store"
	"devspace/runner/api"
	"devspace/runner/link"
	"devspace/server/config"
	"devspace/server/core"
	"devspace/server/hub"
)

// Fixture has one Project, on an attached runner named "laptop".
type Fixture struct {
	*core.Env
	// Runner answers the runner's calls. Add to it with link.Handle.
	Runner  *http.ServeMux
	Project store.Project
	t       testing.TB
}

// New makes a Fixture with the audit trail on.
func New(t testing.TB) *Fixture {
	pool, log := dbtest.New(t), slog.New(slog.DiscardHandler)
	settings := &config.Settings{CleanupInterval: time.Hour}
	settings.Log.Audit = true
	f := &Fixture{
		Env:    core.New(pool, hub.New(pool, log), func() *config.Settings { return settings }, []byte("key"), log),
		Runner: http.NewServeMux(), Project: store.Project{Ref: "project_a", Runner: "laptop", Path: "/code/a"}, t: t,
	}
	t.Cleanup(f.Stop)
	f.Exec("INSERT INTO projects VALUES ($1, $2, $3)", f.Project.Ref, f.Project.Runner, f.Project.Path)
	link.Handle(f.Runner, api.Describe, func(context.Context, api.None) (api.Description, error) {
		return api.Description{Store: "journal"}, nil
	})
	ours, theirs := net.Pipe()
	go link.Serve(t.Context(), theirs, f.Runner)
	if err := f.Hub.AttachBuiltIn(t.Context(), f.Project.Runner, ours); err != nil {
		t.Fatal(err)
	}
	return f
}

// NewExecution stores a live execution, with a grant and a Thread of its own that both have its id.
func (f *Fixture) NewExecution() store.Execution {
	id := uuid.NewString()
	f.Exec("INSERT INTO grants (id, scopes, project_refs) VALUES ($1, '{}', $2)", id, []string{f.Project.Ref})
	f.Exec("INSERT INTO threads (ref, actor, project_ref, title) VALUES ($1, 'actor', $2, '')", id, f.Project.Ref)
	f.Exec("INSERT INTO executions (id, grant_id, project_ref, thread_ref) VALUES ($1, $1, $2, $3)", id, f.Project.Ref, id)
	return store.Execution{ID: id, GrantID: id, ProjectRef: f.Project.Ref, ThreadRef: id}
}

// Exec runs a statement.
func (f *Fixture) Exec(statement string, arguments ...any) {
	f.t.Helper()
	if _, err := f.Pool.Exec(f.t.Context(), statement, arguments...); err != nil {
		f.t.Fatal(err)
	}
}

// Expect fails the test unless the query's one value, as text, is want. No row reads as "".
func (f *Fixture) Expect(want, query string, arguments ...any) {
	f.t.Helper()
	var got string
	err := f.Pool.QueryRow(f.t.Context(), "SELECT coalesce(("+query+")::text, '')", arguments...).Scan(&got)
	if err != nil || got != want {
		f.t.Errorf("%s: got %q (%v), want %q", query, got, err, want)
	}
}
