package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func threadArgs(action, threadRef string) args {
	return args{"action": action, "threadRef": threadRef, "operationId": newID()}
}

func TestAThreadRecordsFactsAndWakesItsWatcher(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	thread := c.thread()
	cursor := c.ok("project_thread_control", args{"action": "activity", "threadRef": thread}).text("nextCursor")
	watcher := c.inBackground("project_thread_control", args{"action": "activity", "cursor": cursor, "waitMs": 20_000})
	task := c.save("My title", "THE-SUMMARY")
	if r := <-watcher; r.text("events.0.type") != "progress_saved" || r.number("events.0.sequence") != 2 {
		t.Errorf("the watcher got %s", r)
	}
	c.ok("apply_patch", addArgs("a", "PRIVATE-BODY"))
	c.finish(c.start("echo PRIVATE-TEXT; exit 4"))
	want := []string{"thread_created", "progress_saved", "patch_applied", "command_started", "command_completed"}
	if got := c.events(thread); !slices.Equal(got, want) {
		t.Errorf("events %v", got)
	}
	if r := c.ok("project_thread_control", args{"action": "activity", "threadRef": thread, "limit": 4}); r.get("hasMore") != true || strings.Contains(r.String(), "PRIVATE") {
		t.Errorf("got %s", r)
	}
	page := c.grant.chat().resume(task)
	if page.number("checkpoint.serverObserved.exitCode") != 4 || page.text("checkpoint.untrustedSummary") != "THE-SUMMARY" {
		t.Errorf("the same user resumed with %s", page)
	}
	stranger := c.grant.chat()
	stranger.subject = "someone-else"
	if page := stranger.resume(task); page.text("checkpoint.cause") != "progress_saved" || stranger.thread() == thread {
		t.Errorf("another user resumed with %s", page)
	}
	stranger.fails("invalid_cursor", "project_thread_control", args{"action": "activity", "cursor": cursor})
	if listed := stranger.ok("project_thread_control", args{"action": "list"}).list("threads"); len(listed) != 1 {
		t.Errorf("another user lists %v", listed)
	}
}

func TestEachChangeOfStatusEndsTheExecutionAndKeepsTheTask(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	g := s.approve(t, []string{"alpha"})
	for action, status := range map[string]string{"pause": "paused", "archive": "archived", "complete": "completed", "close": "closed"} {
		c := g.chat()
		c.open("alpha")
		task, thread := c.save(action, "p"), c.thread()
		s.alpha.write("pid", "")
		running := c.start(untilGo)
		s.alpha.alive()
		card := g.chat()
		card.conversation = "" // a card's calls may not name their chat
		change := threadArgs(action, thread)
		change["ifMatch"] = 1
		change["ifMatch"] = card.fails("thread_revision_conflict", "project_thread_control", change).number("error.currentVersion")
		if action == "close" {
			card.fails("project_busy", "project_thread_control", change)
			c.finish(c.ok("write_stdin", args{"operationId": newID(), "sessionId": running.number("sessionId"), "interrupt": true}))
			eventually(t, "the command to be gone", func() bool { return !card.call("project_thread_control", change).isError })
		} else {
			card.ok("project_thread_control", change)
		}
		if r := card.ok("project_thread_control", change); r.text("status") != status || r.get("operation.replayed") != true {
			t.Errorf("%s gave %s", action, r)
		}
		eventually(t, "the command to end", func() bool { return !s.alpha.alive() })
		c.fails("project_execution_required", "exec_command", shellArgs("true"))
		if r := c.ok("project_thread_control", args{"action": "resolve"}); r.text("binding") != "none" {
			t.Errorf("got %s", r)
		}
		c.resume(task)
	}
}

// holdThreads makes every change to a Thread wait until release.
func (s *server) holdThreads() (release func()) {
	conn, err := pgx.Connect(s.t.Context(), s.setting("DEVSPACE_DATABASE_URL"))
	must(s.t, err)
	_, err = conn.Exec(s.t.Context(), "BEGIN; SELECT FROM threads FOR NO KEY UPDATE")
	must(s.t, err)
	return func() { must(s.t, conn.Close(s.t.Context())) }
}

// queueAtThreads makes calls wait for the Threads' rows, one behind the other, and then lets them all go.
func (s *server) queueAtThreads(calls ...func() <-chan result) (results []result) {
	release := s.holdThreads()
	var answers []<-chan result
	for _, call := range calls {
		answers = append(answers, call())
		eventually(s.t, "the call to wait", func() bool {
			return s.sql("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == len(answers)
		})
	}
	release()
	for _, answer := range answers {
		results = append(results, <-answer)
	}
	return results
}

func TestAPauseRacesASave(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	racers := func(ifMatch any) (pause, save func() <-chan result) {
		c := s.openAlpha()
		change := threadArgs("pause", c.thread())
		change["ifMatch"] = ifMatch
		return func() <-chan result { return c.inBackground("project_thread_control", change) },
			func() <-chan result { return c.inBackground("save_progress", saveArgs(nil)) }
	}
	pause, save := racers(nil)
	if got := s.queueAtThreads(pause, save); got[0].text("status") != "paused" || got[1].number("task.version") != 1 {
		t.Errorf("a pause and then a save gave %s", got)
	}
	pause, save = racers(1)
	if got := s.queueAtThreads(save, pause); got[0].number("task.version") != 1 || got[1].text("error.code") != "thread_revision_conflict" {
		t.Errorf("a save and then a pause of the older version gave %s", got)
	}
}

func TestACommandWhoseExecutionEndsUnderItsCallSaysSo(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1")
	c := s.openAlpha()
	release := s.holdThreads()
	answer := c.inBackground("exec_command", shellArgs(untilGo))
	s.alpha.alive()
	s.sql("UPDATE executions SET ended_at = now()")
	eventually(t, "the runner to forget the command", func() bool {
		kept, _ := filepath.Glob(filepath.Join(s.home, "state", "*", "commands", "*-*"))
		return len(kept) == 0
	})
	release()
	// The sweeper may have recorded the command's end by now, which is as good an answer.
	r := <-answer
	if r.text("status") != "exited" && (r.text("error.code") != "project_execution_required" || r.text("error.phase") != "committed") {
		t.Errorf("got %s", r)
	}
}

func worktreeCount(f folder) int {
	return strings.Count(f.git("worktree", "list", "--porcelain"), "worktree ") - 1
}

func TestAWorktreeIsMadeOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	w := startCabled(t)
	w.alpha.write("a", "a\n")
	w.alpha.commitAll()
	open := args{"action": "open", "operationId": newID(), "projectRef": w.chat.ref("alpha"), "checkoutKind": "worktree"}
	// The last step fails, as if the server had died after the runner made the worktree.
	w.sql("ALTER TABLE threads ADD CONSTRAINT refuse CHECK (worktree IS NULL)")
	w.chat.fails("tool_failed", "project_control", open)
	w.crash()
	w.sql("ALTER TABLE threads DROP CONSTRAINT refuse")
	w.awaitAttachment("laptop", func() { w.start() })
	for range 3 {
		w.chat.ok("project_control", open)
	}
	if count, branches := worktreeCount(w.alpha), w.alpha.git("branch", "--list", "devspace/*"); count != 1 || strings.Count(branches, "\n") != 1 {
		t.Errorf("%d worktrees, and the branches:\n%s", count, branches)
	}
}

func TestAnUnfinishedOpenKeepsItsWorktreeForARetryButNotForEver(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1")
	s.alpha.write("a", "a\n")
	s.alpha.commitAll()
	c := s.approve(t, []string{"alpha"}).chat()
	open := func(id string) args { return args{"action": "open", "operationId": id, "checkoutKind": "worktree"} }
	s.sql("ALTER TABLE threads ADD CONSTRAINT refuse CHECK (worktree IS NULL)")
	c.fails("tool_failed", "project_control", open("retried"))
	branch := strings.TrimSpace(s.alpha.git("branch", "--list", "--format=%(refname:short)", "devspace/*"))
	c.fails("tool_failed", "project_control", open("forgotten"))
	s.sql("ALTER TABLE threads DROP CONSTRAINT refuse")
	s.sql("UPDATE operations SET created_at = now() - interval '11 minutes' WHERE operation_id = 'forgotten'")
	eventually(t, "the sweep", func() bool { return s.sql("SELECT count(*) FROM operations WHERE operation_id = 'forgotten'") == 0 })
	if page := c.ok("project_control", open("retried")); page.text("project.branch") != branch || worktreeCount(s.alpha) != 1 {
		t.Errorf("%d worktrees, and the retry left %s for: %s", worktreeCount(s.alpha), branch, page)
	}
}

func TestAWorktreeIsClosedOnlyByWhoMayAndComesBackFromItsBranch(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("a", "a\n")
	s.alpha.commitAll()
	g := s.approve(t, []string{"alpha"})
	first := g.chat()
	first.openWorktree("alpha")
	first.run("echo kept > b && git add b && git -c user.name=T -c user.email=t@example.com commit -qm b")
	task, firstThread := first.save("t", "p"), first.thread()

	reader := s.approve(t, []string{"alpha"}, "project:read").chat()
	reader.fails("insufficient_scope", "project_thread_control", threadArgs("close", firstThread))
	if page := reader.resume(task); page.text("project.checkoutKind") != "checkout" || page.text("project.writeAccess") != "read_only" {
		t.Errorf("a reader resumed with %s", page)
	}
	first.read("b")

	second := g.chat()
	second.subject = "someone-else"
	second.resume(task)
	first.ok("project_thread_control", threadArgs("close", firstThread))
	second.read("b") // the worktree is theirs now
	second.ok("project_thread_control", threadArgs("close", second.thread()))
	if count := worktreeCount(s.alpha); count != 0 {
		t.Errorf("%d worktrees are left", count)
	}
	if second.resume(task); second.read("b").text("content") != "kept\n" {
		t.Error("the commit is gone")
	}
}
