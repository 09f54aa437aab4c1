package e2e

import (
	"strings"
	"testing"
)

func TestOnlyAGrantThatAsksForItHidesSecrets(t *testing.T) {
	t.Parallel()
	s := startServer(t, "SOME_TOKEN=value-of-the-runner")
	s.alpha.write(".env", "API_KEY=value-of-the-project\n")
	s.alpha.write("AGENTS.md", "Use value-of-the-project.\n")
	const command = "cat .env; echo $SOME_TOKEN"
	if got := s.openAlpha().run(command); strings.Count(got, "value-of-the") != 2 {
		t.Errorf("got %q", got)
	}
	c := s.approve(t, []string{"alpha", "hide-secrets"}).chat()
	open := args{"action": "open", "operationId": newID()}
	for _, shown := range []string{
		c.ok("project_control", open).String(), c.ok("project_control", open).String(), c.read(".env").String(), c.run(command),
	} {
		if strings.Contains(shown, "value-of-the") || !strings.Contains(shown, "[hidden-secret:") {
			t.Errorf("got %s", shown)
		}
	}
}
