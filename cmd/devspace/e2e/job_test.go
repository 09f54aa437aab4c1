package e2e

import (
	"strings"
	"testing"
)

// plantBug makes a folder a Go module whose test fails.
func plantBug(f folder) {
	f.write("go.mod", "module sample\n\ngo 1.19\n")
	f.write("stats/sum.go", "package stats\n\nfunc Sum(values []int) (total int) {\n\tfor _, value := range values {\n\t\ttotal -= value\n\t}\n\treturn total\n}\n")
	f.write("stats/sum_test.go", "package stats\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n"+
		"\tif got := Sum([]int{1, 2}); got != 3 {\n\t\tt.Fatalf(\"Sum gave %d\", got)\n\t}\n}\n")
}

// fixBug is the main job, in a chat that has opened such a module: test, find, patch, test.
func fixBug(c *chat) {
	c.t.Helper()
	output, last := c.finish(c.ok("exec_command", args{"operationId": newID(), "program": "go", "args": []string{"test", "-vet=off", "./..."}}))
	if last.number("exitCode") != 1 || !strings.Contains(output, "Sum gave -3") {
		c.t.Fatalf("the test should fail first: %s\n%s", last, output)
	}
	found := c.ok("inspect", args{"operations": []args{{"operation": "grep", "pattern": `func Sum\(`}}}).text("items.0.result")
	path, _, _ := strings.Cut(found, ":")
	c.replace(path, "\t\ttotal -= value", "\t\ttotal += value")
	if output := c.run("go test -vet=off ./..."); !strings.HasPrefix(output, "ok") {
		c.t.Fatalf("the test should pass now: %s", output)
	}
}

func TestFixABugThroughServe(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	plantBug(s.alpha)
	fixBug(s.openAlpha())
	if !strings.Contains(s.alpha.read("stats/sum.go"), "total += value") {
		t.Error("the fix is not on disk")
	}
}

func TestFixABugThroughAnAttachedRunner(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	s.attachRunner("laptop", s.root)
	plantBug(s.alpha)
	fixBug(s.openAlpha())
}

func TestAJobIsHandedToANewChatUnderANewGrant(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	plantBug(s.alpha)
	s.alpha.commitAll()
	first := s.approve(t, []string{"alpha"}).chat()
	branch := first.openWorktree("alpha").text("project.branch")
	first.ok("apply_patch", addArgs("NOTES.md", "Sum subtracts."))
	task := first.save("Fix Sum", "Found the cause; see NOTES.md.")

	s.stop()
	s.start()
	second := s.approve(t, []string{"alpha"}).chat()
	second.subject = "user-two"
	listed := second.ok("list_projects", args{"projectRef": second.ref("alpha")})
	page := second.resume(listed.text("projects.0.tasks.0.taskRef"))
	if page.text("task.taskRef") != task || page.text("project.branch") != branch || page.text("checkpoint.untrustedSummary") != "Found the cause; see NOTES.md." {
		t.Fatalf("resumed elsewhere: %s", page)
	}
	if got := second.read("NOTES.md").text("content"); got != "Sum subtracts.\n" {
		t.Fatalf("the first half is %q", got)
	}
	first.fails("project_execution_required", "read_files", readArgs("NOTES.md"))
	fixBug(second)
	second.run("git add -A && git -c user.name=T -c user.email=t@example.com commit -qm 'Fix Sum'")
	second.ok("save_progress", args{"operationId": newID(), "title": "Fix Sum", "progress": "Done.", "ifMatch": 1, "status": "completed"})
	second.ok("project_thread_control", args{"action": "close", "operationId": newID(), "threadRef": second.thread()})

	if s.alpha.exists("NOTES.md") {
		t.Error("the worktree's file reached the user's checkout")
	}
	s.alpha.git("merge", branch)
	if !strings.Contains(s.alpha.read("stats/sum.go"), "total += value") || !s.alpha.exists("NOTES.md") {
		t.Error("the branch does not hold both halves")
	}
}
