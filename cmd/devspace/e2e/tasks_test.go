package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

func saveArgs(more args) args {
	arguments := args{"operationId": newID(), "title": "Title", "progress": "Next step"}
	maps.Copy(arguments, more)
	return arguments
}

// saveAtOnce has each chat save at the same moment, and counts the outcomes.
func saveAtOnce(chats []*chat, more args) map[string]int {
	codes := make([]string, len(chats))
	var savers sync.WaitGroup
	for i, c := range chats {
		savers.Go(func() {
			r, err := c.plain("save_progress", saveArgs(more))
			if codes[i] = r.text("error.code"); err != nil {
				codes[i] = err.Error()
			}
		})
	}
	savers.Wait()
	outcomes := map[string]int{}
	for _, code := range codes {
		outcomes[code]++
	}
	return outcomes
}

func TestTaskLimitsHoldUnderConcurrentSaves(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	g := s.approve(t, []string{"alpha"})
	chats := func(count int, action args) []*chat {
		made := make([]*chat, count)
		for i := range made {
			made[i] = g.chat()
			action["operationId"] = newID()
			made[i].ok("project_control", action)
		}
		return made
	}
	open := args{"action": "open"}
	if got := saveAtOnce(chats(26, open), nil); !maps.Equal(got, map[string]int{"": 20, "project_task_capacity": 6}) {
		t.Errorf("26 first saves gave %v", got)
	}
	lister := g.chat()
	task := lister.ok("list_projects", args{"projectRef": lister.ref("alpha")}).text("projects.0.tasks.0.taskRef")
	sharers := chats(6, args{"action": "resume", "taskRef": task})
	if got := saveAtOnce(sharers, args{"ifMatch": 1}); !maps.Equal(got, map[string]int{"": 1, "project_task_revision_conflict": 5}) {
		t.Errorf("6 saves of one version gave %v", got)
	}
	if r := sharers[0].fails("project_task_revision_conflict", "save_progress", saveArgs(args{"ifMatch": 0})); r.number("error.currentVersion") != 2 {
		t.Errorf("got %s", r)
	}
	complete := saveArgs(args{"ifMatch": 2, "status": "completed"})
	sharers[0].ok("save_progress", complete)
	if r := sharers[0].ok("save_progress", complete); r.get("operation.replayed") != true || r.number("task.version") != 3 {
		t.Errorf("the replay gave %s", r)
	}
	sharers[1].fails("project_task_completed", "save_progress", saveArgs(args{"ifMatch": 3}))
	lister.fails("project_task_completed", "project_control", args{"action": "resume", "operationId": newID(), "taskRef": task})

	if got := saveAtOnce(chats(82, open), args{"status": "completed"}); got[""] != 82 {
		t.Errorf("82 completed saves gave %v", got)
	}
	if kept := s.sql("SELECT count(*) FROM tasks WHERE status = 'completed'"); kept != 80 {
		t.Errorf("%d completed Tasks are kept", kept)
	}
	sharers[1].fails("project_task_completed", "save_progress", saveArgs(args{"ifMatch": 3}))
	chats(1, open)[0].save("The freed place", "p")
}

func TestAReplayedOpenSelectsItsExecutionAgain(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("who", "alpha")
	s.beta.write("who", "beta")
	c := s.approve(t, []string{"alpha", "beta"}).chat()
	openAlpha := args{"action": "open", "operationId": "open-1", "projectRef": c.ref("alpha")}
	c.ok("project_control", openAlpha)
	thread := c.thread()
	c.open("beta")
	c.fails("operation_id_conflict", "project_control", args{"action": "open", "operationId": "open-1", "projectRef": c.ref("beta")})
	if got := c.read("who").text("content"); got != "beta" {
		t.Errorf("a failed open moved the chat to %s", got)
	}
	if r := c.ok("project_control", openAlpha); r.get("operation.replayed") != true || c.read("who").text("content") != "alpha" || c.thread() != thread {
		t.Errorf("the replay gave %s", r)
	}
	c.conversation = ""
	c.fails("host_session_required", "read_files", readArgs("who"))
}

func TestInstructionsArriveBeforeAnyEffect(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	folder{t, s.home}.write("mine.md", "Be brief.\n")
	s.start("DEVSPACE_USER_INSTRUCTIONS_PATH=" + s.home + "/mine.md")
	s.alpha.write("AGENTS.md", strings.Repeat("A rule.\n", 2000))
	c := s.approve(t, []string{"alpha"}).chat()
	page := c.open("alpha")
	if page.text("instructions.0.trustClass") != "user_trusted" || page.get("instructions.1.fragment.partial") != true || strings.Contains(page.String(), s.home) {
		t.Errorf("the first page is %.600s", page)
	}
	c.fails("root_instructions_required", "exec_command", shellArgs("touch ran"))
	s.alpha.write("AGENTS.md", "One rule.\n")
	c.fails("invalid_cursor", "project_control", args{"action": "hydrate", "cursor": page.text("nextCursor")})
	c.ok("project_control", args{"action": "hydrate"})

	s.alpha.write("AGENTS.md", "Another rule.\n")
	call := shellArgs("touch ran")
	if r := c.fails("instructions_required", "exec_command", call); r.text("instructionsDelta.0.content") != "Another rule.\n" || s.alpha.exists("ran") {
		t.Errorf("got %s", r)
	}
	if c.finish(c.ok("exec_command", call)); !s.alpha.exists("ran") {
		t.Error("the retry did not run")
	}
}

func TestPatchHistoryPagesFromOneSnapshotAndIsBounded(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	var sent string
	for i := range 3 {
		call := addArgs(fmt.Sprintf("dir%d/file", i), strings.Repeat("語", 15_000))
		c.ok("apply_patch", call)
		sent += call["patch"].(string) + "\n"
	}
	page := c.ok("show_changes", args{"source": "apply_patch_history"})
	c.ok("apply_patch", addArgs("later", "x"))
	shown := page.text("diff.patch")
	for page.text("diff.nextCursor") != "" {
		page = c.ok("show_changes", args{"cursor": page.text("diff.nextCursor")})
		if shown += page.text("diff.patch"); len(page.text("diff.patch")) > 32_000 || page.get("files") != nil || page.number("summary.files") != 3 {
			t.Fatalf("a later page is %.300s", page)
		}
	}
	if shown != sent {
		t.Errorf("%d bytes were sent and %d shown", len(sent), len(shown))
	}
	if r := c.ok("show_changes", args{"source": "apply_patch_history", "path": "./dir1/"}); r.number("summary.files") != 1 || r.text("files.0.path") != "dir1/file" {
		t.Errorf("one folder gave %.300s", r)
	}

	const copyLast = `INSERT INTO operations (namespace, operation_id, kind, digest, phase, project_ref, execution_id, attempt, runner_store, receipt, payload)
		SELECT namespace, gen_random_uuid(), kind, digest, phase, project_ref, execution_id, attempt, runner_store, receipt, repeat('x', $2)::bytea
		FROM (SELECT * FROM operations WHERE kind = 'apply_patch' ORDER BY id DESC LIMIT 1) last, generate_series(1, $1)`
	s.sql(copyLast, 995, 1)
	c.ok("apply_patch", addArgs("thousandth", "x"))
	c.fails("apply_patch_history_limit", "apply_patch", addArgs("one-more", "x"))

	c.open("alpha")
	size := len(addArgs("b1", "x")["patch"].(string)) + 1
	c.ok("apply_patch", addArgs("b1", "x"))
	s.sql(copyLast, 1, 64<<20-2*size)
	c.ok("apply_patch", addArgs("b2", "x"))
	c.fails("apply_patch_history_limit", "apply_patch", addArgs("b3", "x"))
}

func TestIdleExecutionsRetireUnlessAProcessLives(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1")
	idle, recent, busy := s.openAlpha(), s.openAlpha(), s.openAlpha()
	task, thread := idle.save("Old work", "p"), idle.thread()
	busy.finish(busy.start("sleep 600 >/dev/null 2>&1 &"))
	s.sql(`UPDATE executions SET last_used_at = now() - CASE thread_ref WHEN $1 THEN interval '167 hours' ELSE interval '169 hours' END`, recent.thread())
	eventually(t, "the sweep", func() bool { return s.sql("SELECT count(*) FROM executions WHERE released") > 0 })
	idle.fails("project_execution_required", "inspect", args{"operations": []args{{"operation": "ls"}}})
	recent.run("true")
	busy.run("true")
	if r := idle.ok("project_thread_control", args{"action": "status", "threadRef": thread}); r.text("thread.status") != "paused" {
		t.Errorf("got %s", r)
	}
	if idle.resume(task); idle.thread() != thread || !slices.Contains(idle.events(thread), "thread_resumed") {
		t.Error("the Thread did not go on")
	}
}
