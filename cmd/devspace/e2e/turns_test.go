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

func TestResumeTakesAnOnlyTaskAndListsSeveral(t *testing.T) {
	t.Parallel()
	g := startServer(t).approve(t, []string{"alpha", "beta"})
	saveIn := func(project, title string) string {
		c := g.chat()
		c.open(project)
		return c.save(title, "Half done.")
	}
	resume := args{"action": "resume", "projectRef": "alpha", "operationId": newID()}
	c := g.chat()
	saveIn("beta", "Elsewhere")
	c.fails("project_task_not_found", "project_control", resume)
	first := saveIn("alpha", "First")
	if r := c.ok("project_control", resume); r.text("task.taskRef") != first {
		t.Error(r)
	}
	second := saveIn("alpha", "Second")
	if r := c.ok("project_control", resume); r.text("task.taskRef") != first {
		t.Errorf("a retry gave %s", r)
	}
	delete(resume, "operationId")
	wantAll(t, c.fails("project_task_not_found", "project_control", resume).sentence, first, second, "Second", "untrusted")
	c.fails("project_selection_required", "project_control", args{"action": "resume"})
}

func TestAReadInsideInspectCountsAsRead(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("a.txt", "one\r\ntwo\r\n")
	s.alpha.write("b.txt", "two\n")
	c := s.openAlpha()
	r := c.ok("inspect", args{"operations": []args{
		{"operation": "grep", "pattern": "one"}, {"operation": "read", "path": "a.txt"}, {"operation": "read", "path": "b.txt"},
	}})
	if r.text("items.0.result") != "a.txt:1: one" || r.text("items.1.result") != "one\r\ntwo\r\n" {
		t.Error(r)
	}
	inSkill := args{"operations": []args{{"operation": "read", "path": "skill://release/refs/checklist.md"}}}
	wantAll(t, c.fails("invalid_tool_input", "inspect", inSkill).sentence, "read_files")
	remove := func(name string) args {
		return args{"operationId": newID(), "patch": "*** Begin Patch\n*** Delete File: " + name + "\n*** End Patch"}
	}
	c.ok("apply_patch", remove("a.txt"))
	s.alpha.write("b.txt", "the user's edit\n")
	c.fails("file_version_conflict", "apply_patch", remove("b.txt"))
}
