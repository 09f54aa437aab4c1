package e2e

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"devspace/db/dbtest"
)

func TestWithoutPostgresCallsAreRefusedUntilItIsBack(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	c.start(untilGo)
	config, err := pgx.ParseConfig(s.setting("DEVSPACE_DATABASE_URL"))
	must(t, err)
	// No session may close its own database.
	other, err := pgx.Connect(t.Context(), dbtest.EmptyURL(t))
	must(t, err)
	defer other.Close(context.Background())
	execute := func(statement string, values ...any) {
		_, err := other.Exec(t.Context(), statement, values...)
		must(t, err)
	}
	execute("ALTER DATABASE " + config.Database + " ALLOW_CONNECTIONS false")
	execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1", config.Database)
	eventually(t, "the loss to be noticed", func() bool { return strings.Contains(s.log(), "lost Postgres") })

	if status, _, body := send(http.MethodGet, s.url+"/readyz", nil); status != http.StatusServiceUnavailable || !bytes.Contains(body, []byte("database_unreachable")) {
		t.Errorf("/readyz gave %d %s", status, body)
	}
	call := addArgs("marks", "x")
	status, header, body := c.post(rpc("tools/call", args{"name": "apply_patch", "arguments": call, "_meta": c.meta()}))
	if status != http.StatusServiceUnavailable || header.Get("Retry-After") == "" || s.alpha.exists("marks") {
		t.Errorf("a patch got %d %s", status, body)
	}
	// That is the pool's own refusal, given without a try at connecting or a wait.
	if !strings.Contains(s.log(), `"an OAuth request failed","error":"Postgres is unreachable"`) {
		t.Error("the call was not refused at once")
	}

	execute("ALTER DATABASE " + config.Database + " ALLOW_CONNECTIONS true")
	eventually(t, "readiness", func() bool { return statusOf(s.url+"/readyz") == http.StatusOK })
	if r := c.ok("apply_patch", call); r.get("operation.replayed") != nil || s.alpha.read("marks") != "x\n" || !s.alpha.alive() {
		t.Errorf("marks %q after %s", s.alpha.read("marks"), r)
	}
	s.cli("grants", "revoke", "--all")
	eventually(t, "the revocation to be heard", func() bool { return !s.alpha.alive() })
}
