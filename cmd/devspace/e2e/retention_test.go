package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
)

func TestRecordsAreKeptForSevenDays(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1")
	g := s.approve(t, []string{"alpha"})
	for _, age := range []string{"167 hours", "169 hours"} {
		c := g.chat()
		c.open("alpha")
		c.ok("apply_patch", addArgs(age, "x"))
		s.sql("UPDATE executions SET ended_at = now() - $1::interval WHERE ended_at IS NULL", age)
		s.sql("UPDATE operations SET created_at = now() - $1::interval WHERE created_at > now() - interval '1 day'", age)
	}
	const older = "SELECT count(*) FROM operations WHERE created_at < now() - $1::interval"
	eventually(t, "the older open and patch to go", func() bool { return s.sql(older, "168 hours") == 0 })
	if kept := s.sql(older, "166 hours"); kept != 2 {
		t.Errorf("%d of the younger open and patch are kept", kept)
	}
}

func TestStraysAreSweptBesideFilesThatAreNotOurs(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	state, stray := folder{t, filepath.Join(s.home, "state", "built-in-runner")}, "commands/"+uuid.NewString()
	state.write("reviews/.DS_Store", "")
	for _, name := range []string{stray, "commands/lost+found"} {
		must(t, os.MkdirAll(state.path(name), 0o700))
	}
	s.start()
	eventually(t, "the stray to go", func() bool { return !state.exists(stray) })
}
