package e2e

import (
	"net/http"
	"slices"
	"testing"
)

func TestThePanelAloneEndsNoGrantOfAnotherPassword(t *testing.T) {
	t.Parallel()
	s := newServer(t, "DEVSPACE_OAUTH_OWNER_TOKEN=")
	s.cli("password", "reset")
	s.start("DEVSPACE_OAUTH_OWNER_TOKEN=" + ownerPassword)
	c := s.openAlpha()
	s.stop()
	panel := newProgram(t, append(slices.Clone(s.env), "DEVSPACE_OAUTH_OWNER_TOKEN=", "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1"), "admin", "--no-open")
	s.sql("UPDATE executions SET ended_at = now() - interval '8 days'")
	panel.launch()
	eventually(t, "a sweep", func() bool { return s.sql("SELECT count(*) FROM executions") == 0 })
	panel.stop()
	s.start()
	if status, _, _ := c.post(rpc("ping", nil)); status != http.StatusOK {
		t.Errorf("the grant got %d", status)
	}
}
