package e2e

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"

	"devspace/oauth"
)

func readIn(project, path string) args {
	return args{"projectRef": project, "files": []args{{"path": path}}}
}

func TestAReadOpensTheProjectThatItNames(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("AGENTS.md", strings.Repeat("A root rule.\n", 2000))
	s.alpha.write("who", "alpha\n")
	s.beta.write("who", "beta\n")
	g := s.approve(t, []string{"alpha", "beta"})

	c := g.chat()
	first := c.ok("inspect", args{"projectRef": "alpha", "operations": []args{{"operation": "grep", "pattern": "^alpha"}}})
	if first.text("items.0.result") != "who:1: alpha" || first.get("instructionsDelta.0.fragment.partial") != true ||
		!strings.HasPrefix(first.text("instructionsDelta.0.content"), "A root rule.\n") || !strings.HasPrefix(first.sentence, "Opened") {
		t.Errorf("the first search gave %.500s", first)
	}
	if again := c.ok("read_files", readIn(c.ref("alpha"), "who")); again.get("instructionsDelta") != nil || again.sentence != "Read 1 file." {
		t.Errorf("the second read gave %.500s", again)
	}
	c.fails("invalid_tool_input", "read_files", readIn("beta", "who"))
	if got := c.read("who").text("content"); got != "alpha\n" {
		t.Errorf("a read switched the Project: %q", got)
	}
	s.approve(t, []string{"alpha"}).chat().fails("project_not_authorized", "read_files", readIn("beta", "who"))

	parallel := g.chat()
	var reads sync.WaitGroup
	for range 6 {
		reads.Go(func() {
			if r, err := parallel.try("read_files", readIn("beta", "who")); err != nil || r.text("items.0.content") != "beta\n" {
				t.Errorf("%v: %s", err, r)
			}
		})
	}
	reads.Wait()
	if threads := c.ok("project_thread_control", args{"action": "list", "projectRef": "beta"}).list("threads"); len(threads) != 1 {
		t.Errorf("parallel reads made %d Threads", len(threads))
	}
}

func TestALabelNamesAProjectEverywhere(t *testing.T) {
	t.Parallel()
	c := startServer(t).openAlpha()
	task := c.save("title", "progress")
	if got := c.ok("list_projects", args{"projectRef": "alpha"}).text("projects.0.tasks.0.taskRef"); got != task {
		t.Errorf("the label listed the Task %q", got)
	}
	resume := func(label string) args {
		return args{"action": "resume", "operationId": newID(), "taskRef": task, "projectRef": label}
	}
	c.fails("project_task_not_found", "project_control", resume("beta"))
	if page := c.ok("project_control", resume("alpha")); page.text("project.ref") != c.ref("alpha") {
		t.Errorf("resumed %s", page)
	}
}

func TestOpeningSaysWhetherCommandsWereApproved(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for want, scopes := range map[string][]string{"allowed": nil, "not_approved": {oauth.ScopeRead, oauth.ScopeWrite}} {
		page := s.approve(t, []string{"alpha"}, scopes...).chat().open("alpha")
		if page.text("project.commands") != want || strings.Contains(page.sentence, "approval page") != (scopes != nil) {
			t.Errorf("%v: %s", scopes, page)
		}
	}
}

func TestEachListedToolHasItsSecuritySchemesAtTheTopLevel(t *testing.T) {
	t.Parallel()
	_, _, body := startServer(t).openAlpha().post(rpc("tools/list", nil))
	var listing result
	must(t, json.Unmarshal(body, &listing.data))
	tools := listing.list("result.tools")
	for _, tool := range tools {
		if tool.text("securitySchemes.0.type") != "oauth2" || compact(tool.get("securitySchemes")) != compact(tool.get("_meta.securitySchemes")) {
			t.Errorf("got %.300s", tool)
		}
	}
	if len(tools) != 12 {
		t.Errorf("got %.300s", body)
	}
}
