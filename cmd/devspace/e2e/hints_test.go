package e2e

import (
	"strings"
	"testing"
)

func TestAModelsUsualMistakesAreAnsweredWithTheWayOut(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("sum.go", "func (s *Stats) Sum() int\n")
	c := s.approve(t, []string{"alpha", "beta"}).chat()
	for code, ref := range map[string]string{"project_selection_required": "", "project_not_authorized": "gamma"} {
		refusal := c.fails(code, "project_control", args{"action": "open", "operationId": newID(), "projectRef": ref})
		if len(refusal.list("projects")) != 2 || refusal.text("projects.0.projectRef") != c.ref("alpha") {
			t.Errorf("no Projects to choose from: %s", refusal)
		}
	}

	c.open("alpha")
	for pattern, hinted := range map[string]bool{`func (s *Stats) Sum`: true, `Sum\|Mean`: true, `Sum()`: false, `Mean\(`: false} {
		answer := c.ok("inspect", args{"operations": []args{{"operation": "grep", "pattern": pattern}}})
		if strings.Contains(answer.sentence, "set literal") != hinted {
			t.Errorf("%s: %s", pattern, answer)
		}
	}
	refusal := c.fails("inspect_failed", "inspect", args{"operations": []args{{"operation": "grep", "pattern": "Sum", "path": "*.go"}}})
	if !strings.Contains(refusal.sentence, "include") {
		t.Error(refusal)
	}
}
