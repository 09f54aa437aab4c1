package e2e

import "testing"

func TestProjectControlNeedsNoOperationID(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("f", "x")
	s.alpha.commitAll()
	c := s.approve(t, []string{"alpha"}).chat()
	inWorktree := args{"action": "open", "checkoutKind": "worktree"}
	first, second := c.ok("project_control", inWorktree), c.ok("project_control", inWorktree)
	if first.get("operation") != nil || first.text("project.branch") == second.text("project.branch") {
		t.Errorf("two opens gave %s and %s", first, second)
	}
	for range 2 {
		c.start("sleep 900")
		if r := c.ok("project_control", args{"action": "interrupt"}); r.number("interrupted") != 1 {
			t.Error(r)
		}
	}
	if pending := s.sql("SELECT count(*) FROM operations WHERE phase = 'pending'"); pending != 0 {
		t.Errorf("%d opens are left for the sweeper, which would remove their worktrees", pending)
	}
}

func TestASaveExpectsTheVersionThatItsChatLastSaw(t *testing.T) {
	t.Parallel()
	g := startServer(t).approve(t, []string{"alpha"})
	first, second := g.chat(), g.chat()
	save := func() args { return args{"operationId": newID(), "title": "t", "progress": "p"} }
	first.open("alpha")
	first.ok("save_progress", save())
	second.resume(first.ok("save_progress", save()).text("task.taskRef"))
	if r := second.ok("save_progress", save()); r.number("task.version") != 3 {
		t.Error(r)
	}
	first.fails("project_task_revision_conflict", "save_progress", save())
	first.ok("project_control", args{"action": "hydrate"})
	if r := first.ok("save_progress", save()); r.number("task.version") != 4 {
		t.Error(r)
	}
	asNew := save()
	asNew["ifMatch"] = 0
	first.fails("project_task_revision_conflict", "save_progress", asNew)
}
