package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// cabled is a server whose only runner is attached through a cable, with alpha open in a chat.
type cabled struct {
	*server
	cable  *cable
	runner *hostRunner
	chat   *chat
}

func startCabled(t *testing.T, env ...string) cabled {
	s := startServer(t, append([]string{"DEVSPACE_BUILTIN_RUNNER=0"}, env...)...)
	cable := newCable(t, s.control)
	return cabled{s, cable, s.attachRunner("laptop", s.root, "DEVSPACE_SERVER_URL="+cable.url), s.openAlpha()}
}

func (w cabled) reconnect() { w.awaitAttachment("laptop", w.cable.plugIn) }

func (w cabled) pending() int {
	return w.sql("SELECT count(*) FROM operations WHERE phase = 'pending'")
}

// effects each leave the file "marks" holding one x, and would leave more, or fail, if done twice.
var effects = map[string]func() args{
	"apply_patch":  func() args { return addArgs("marks", "x") },
	"exec_command": func() args { return shellArgs("echo x >> marks") },
}

func TestAnEffectWhoseAnswerIsLostHappensOnce(t *testing.T) {
	t.Parallel()
	for tool, arguments := range effects {
		for _, loss := range []string{"link", "server"} {
			t.Run(tool+" and the "+loss, func(t *testing.T) {
				t.Parallel()
				w, call := startCabled(t), arguments()
				thread := w.chat.thread()
				w.cable.loseFromRunner.Store(true)
				answer := w.chat.inBackground(tool, call)
				eventually(t, "the effect", func() bool { return w.alpha.read("marks") != "" })
				if loss == "server" {
					w.crash()
					w.cable.unplug()
					w.start()
				} else {
					w.cable.unplug()
					if r := <-answer; r.text("error.code") != "runner_offline" || r.text("error.phase") != "outcome_unknown" || r.get("error.effectsKnown") != false {
						t.Fatalf("the caller was told: %s", r)
					}
				}
				if r := w.chat.fails("runner_offline", tool, call); r.text("error.phase") != "outcome_unknown" || r.get("error.safeToRetry") != true {
					t.Fatalf("a retry while the runner is away was told: %s", r)
				}
				w.reconnect()
				eventually(t, "the sweeper to settle it", func() bool { return w.pending() == 0 })
				if r := w.chat.ok(tool, call); r.get("operation.replayed") != true || !strings.HasPrefix(r.sentence, "Replayed") {
					t.Errorf("the retry gave: %s", r)
				}
				recorded := slices.DeleteFunc(w.chat.events(thread), func(kind string) bool { return kind != "patch_applied" && kind != "command_started" })
				if got := w.alpha.read("marks"); got != "x\n" || len(recorded) != 1 {
					t.Errorf("marks %q, events %v", got, recorded)
				}
			})
		}
	}
}

func TestAnEffectThatNeverArrivedFreesItsID(t *testing.T) {
	t.Parallel()
	for tool, arguments := range effects {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			w, call := startCabled(t), arguments()
			w.cable.loseToRunner.Store(true)
			answer := w.chat.inBackground(tool, call)
			eventually(t, "the pending operation", func() bool { return w.pending() == 1 })
			w.cable.unplug()
			<-answer
			if r := w.chat.fails("runner_offline", tool, arguments()); r.text("error.phase") != "not_started" {
				t.Errorf("a new operation was told: %s", r)
			}
			w.reconnect()
			r := w.chat.ok(tool, call)
			w.chat.finish(r)
			if r.get("operation.replayed") != nil || w.alpha.read("marks") != "x\n" {
				t.Errorf("marks %q after %s", w.alpha.read("marks"), r)
			}
		})
	}
}

func TestAWipedRunnerAnswersUnknownAndRunsNothingAgain(t *testing.T) {
	t.Parallel()
	w, call := startCabled(t), shellArgs("echo x >> marks")
	w.cable.loseFromRunner.Store(true)
	answer := w.chat.inBackground("exec_command", call)
	eventually(t, "the effect", func() bool { return w.alpha.read("marks") != "" })
	w.cable.unplug()
	<-answer
	w.runner.stop()
	must(t, os.RemoveAll(w.runner.stateDir))
	w.runner.launch()
	w.reconnect()
	for range 2 {
		if r := w.chat.fails("operation_outcome_unknown", "exec_command", call); r.get("error.safeToRetry") != false {
			t.Errorf("got %s", r)
		}
	}
	if got := w.alpha.read("marks"); got != "x\n" {
		t.Errorf("marks %q", got)
	}
}

func TestRacingRetriesActOnce(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, call := s.openAlpha(), shellArgs("echo x >> marks; echo hello")
	var racers sync.WaitGroup
	results := make([]result, 8)
	for i := range results {
		racers.Go(func() { results[i], _ = c.plain("exec_command", call) })
	}
	racers.Wait()
	c.finish(results[0])
	replays := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.get("operation.replayed") != true })
	if len(replays) != 7 || s.alpha.read("marks") != "x\n" {
		t.Errorf("%d replays, marks %q", len(replays), s.alpha.read("marks"))
	}
	if r := c.ok("exec_command", call); r.text("output.text") != "hello\n" || r.number("sessionId") != results[0].number("sessionId") {
		t.Errorf("a later replay gave %s", r)
	}
	call["command"] = "echo y >> marks"
	c.fails("operation_id_conflict", "exec_command", call)
	c.fails("operation_id_conflict", "save_progress", args{"operationId": call["operationId"], "title": "t", "progress": "p"})
	if n := s.sql("SELECT count(*) FROM operations WHERE position('hello' IN receipt || coalesce(payload, '')) > 0"); n != 0 {
		t.Error("a command's text or output is in Postgres")
	}
}

func TestACommandOutlivesEveryCrash(t *testing.T) {
	t.Parallel()
	w, call := startCabled(t), shellArgs("echo x >> marks; "+untilGo+"; echo after; exit 7")
	running, thread := w.chat.ok("exec_command", call), w.chat.thread()
	w.cable.unplug()
	w.reconnect()
	w.awaitAttachment("laptop", func() { w.crash(); w.start() })
	w.awaitAttachment("laptop", func() { w.stop(); w.start() })
	w.awaitAttachment("laptop", func() { w.runner.crash(); w.runner.launch() })
	if !w.alpha.alive() {
		t.Fatal("the command died")
	}
	w.alpha.write("go", "")
	eventually(t, "a checkpoint that no call waited for", func() bool { return slices.Contains(w.chat.events(thread), "command_completed") })
	if output, last := w.chat.finish(running); output != "after\n" || last.number("exitCode") != 7 {
		t.Errorf("got %q, %s", output, last)
	}
	if w.chat.ok("exec_command", call); w.alpha.read("marks") != "x\n" {
		t.Error("the retry ran it again")
	}
}

func TestAGrantRevokedWhileItsRunnerIsAwayEndsItsCommandsOnItsReturn(t *testing.T) {
	t.Parallel()
	w := startCabled(t)
	w.chat.start(untilGo)
	w.cable.unplug()
	w.chat.oauth.Revoke(w.chat.tokens.Refresh)
	eventually(t, "the execution to end", func() bool { return w.sql("SELECT count(*) FROM executions WHERE ended_at IS NULL") == 0 })
	if !w.alpha.alive() {
		t.Fatal("the command ended before the runner could know")
	}
	w.reconnect()
	eventually(t, "the command and its output to go", func() bool {
		kept, _ := filepath.Glob(filepath.Join(w.runner.stateDir, "runner", "commands", "*-*"))
		return !w.alpha.alive() && len(kept) == 0
	})
}

func TestAReplayOutlivesItsOutput(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS=1", "DEVSPACE_RESOURCE_CLEANUP_INTERVAL_SECONDS=1")
	c, call := s.openAlpha(), shellArgs("echo x >> marks; echo hello; exit 3")
	_, last := c.finish(c.ok("exec_command", call))
	eventually(t, "the output to expire", func() bool {
		return c.call("read_process_output", args{"outputId": last.text("outputId")}).text("error.code") == "process_output_not_found"
	})
	if r := c.ok("exec_command", call); r.number("exitCode") != 3 || s.alpha.read("marks") != "x\n" {
		t.Errorf("got %s", r)
	}
}

func TestAShutdownAnswersTheCallsInFlight(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_COMMAND_WAIT_SECONDS=20")
	answer := s.openAlpha().inBackground("exec_command", shellArgs("echo begun; "+untilGo))
	s.alpha.alive()
	s.stop()
	if r := <-answer; r.isError || r.text("output.text") != "begun\n" {
		t.Errorf("got %s", r)
	}
	if s.alpha.alive() {
		t.Error("the built-in runner left its command")
	}
}

func TestTheServerRidesOutItsPostgres(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_DATABASE_URL=")
	c, call := s.openAlpha(), addArgs("marks", "x")
	c.ok("apply_patch", call)
	if _, err := s.try("serve"); err == nil || !strings.Contains(err.Error(), "another DevSpace server") {
		t.Errorf("a second server gave: %v", err)
	}
	must(t, syscall.Kill(s.postmaster(), syscall.SIGKILL))
	eventually(t, "a call to work again", func() bool {
		status, _, body := c.post(rpc("tools/list", nil))
		if status != http.StatusOK && status != http.StatusServiceUnavailable {
			t.Fatalf("without Postgres a call got %d %s", status, body)
		}
		r, _ := c.plain("apply_patch", call)
		return s.postmaster() != 0 && r.get("operation.replayed") == true
	})
	s.crash()
	s.start()
	if got := c.read("marks").text("content"); got != "x\n" {
		t.Errorf("marks %q", got)
	}
	if s.stop(); s.postmaster() != 0 {
		t.Error("Postgres outlived the server")
	}
}

func TestASilentRunnerHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	// The server drops a silent link after half a minute. What waited for that was held up.
	for name, check := range map[string]func(w cabled, other *chat){
		"revocation": func(w cabled, other *chat) {
			w.chat.oauth.Revoke(w.chat.tokens.Refresh)
			eventually(w.t, "the first execution to end", func() bool { return w.sql("SELECT count(*) FROM executions WHERE ended_at IS NULL") == 1 })
			other.oauth.Revoke(other.tokens.Refresh)
			eventually(w.t, "the other runner's command to end", func() bool { return !w.beta.alive() })
		},
		"listing and opening": func(_ cabled, other *chat) { other.open("beta") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startCabled(t)
			w.attachRunner("desk", w.root)
			other := w.approve(t, []string{"laptop:" + w.alpha.dir, "desk:" + w.beta.dir}).chat()
			other.open("beta")
			other.start(untilGo)
			w.cable.loseToRunner.Store(true)
			if check(w, other); strings.Contains(w.log(), "runner detached") {
				t.Error("it waited for the silent runner to be dropped")
			}
		})
	}
}

func TestARunnerThatCannotRecordAnEffectSaysThatNothingHappened(t *testing.T) {
	t.Parallel()
	w, call := startCabled(t), shellArgs("echo x >> marks")
	attempts := filepath.Join(w.runner.stateDir, "runner", "journal", "attempts")
	must(t, os.Rename(attempts, attempts+".away"))
	if r := w.chat.fails("tool_failed", "exec_command", call); r.text("error.phase") != "not_started" || r.get("error.effectsKnown") != true {
		t.Errorf("got %s", r)
	}
	must(t, os.Rename(attempts+".away", attempts))
	if w.chat.finish(w.chat.ok("exec_command", call)); w.alpha.read("marks") != "x\n" {
		t.Errorf("marks %q", w.alpha.read("marks"))
	}
}

func TestAnEffectThatPostgresFailedToRecordHappensOnce(t *testing.T) {
	t.Parallel()
	for tool, arguments := range effects {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			s, call := startServer(t), arguments()
			c := s.openAlpha()
			thread := c.thread()
			s.sql("ALTER TABLE operations ADD CONSTRAINT refuse CHECK (phase = 'pending') NOT VALID")
			c.finish(c.ok(tool, call))
			if r := c.fails("tool_failed", tool, call); r.text("error.phase") != "outcome_unknown" {
				t.Errorf("a retry was told: %s", r)
			}
			s.sql("ALTER TABLE operations DROP CONSTRAINT refuse")
			last := map[string]string{"apply_patch": "patch_applied", "exec_command": "command_completed"}[tool]
			eventually(t, "the sweeper to record it", func() bool { return slices.Contains(c.events(thread), last) })
			if r := c.ok(tool, call); r.get("operation.replayed") != true || s.alpha.read("marks") != "x\n" {
				t.Errorf("marks %q after %s", s.alpha.read("marks"), r)
			}
		})
	}
}

func TestARetryThatIsTurnedAwaySaysThatItRanBefore(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, call := s.openAlpha(), addArgs("marks", "x")
	c.ok("apply_patch", call)
	c.ok("project_thread_control", threadArgs("pause", c.thread()))
	for phase, arguments := range map[string]args{"committed": call, "not_started": addArgs("other", "x")} {
		if r := c.fails("project_execution_required", "apply_patch", arguments); r.text("error.phase") != phase {
			t.Errorf("want %s: %s", phase, r)
		}
	}
}
