package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// withPatch is an exec_command that first applies a patch.
func withPatch(body, command string) args {
	call := shellArgs(command)
	call["patch"] = patchArgs(body, nil)["patch"]
	return call
}

func TestAPatchAndItsCommandHappenOnceEach(t *testing.T) {
	t.Parallel()
	for _, loss := range []string{"link", "server", "runner"} {
		t.Run("the "+loss+" fails between them", func(t *testing.T) {
			t.Parallel()
			w := startCabled(t)
			w.alpha.write("f", "start\n")
			w.chat.read("f")
			call := withPatch("*** Update File: f\n@@\n+patched", "cat f >> marks")
			w.cable.loseFromRunner.Store(true)
			answer := w.chat.inBackground("exec_command", call)
			eventually(t, "the patch", func() bool { return w.alpha.read("f") != "start\n" })
			switch loss {
			case "server":
				w.crash()
				w.cable.unplug()
				w.start()
			case "runner":
				// Once the patch is in its journal, a restart completes it instead of rolling it back.
				eventually(t, "the answer to be lost", func() bool { return w.cable.lostBytes.Load() > 100 })
				w.runner.crash()
				w.cable.unplug()
				w.runner.launch()
			default:
				w.cable.unplug()
			}
			if <-answer; w.alpha.exists("marks") {
				t.Fatal("the command ran before the patch was known to stand")
			}
			w.reconnect()
			for range 2 {
				r := w.chat.ok("exec_command", call)
				if w.chat.finish(r); r.text("effects.files.0.path") != "f" {
					t.Errorf("a retry gave %s", r)
				}
			}
			if f, marks := w.alpha.read("f"), w.alpha.read("marks"); f != "start\npatched\n" || marks != f {
				t.Errorf("the file holds %q, and the command saw %q", f, marks)
			}
		})
	}
}

func TestACommandRunsOnlyAfterItsPatch(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	s.alpha.write("f", "start\n")
	c.read("f")
	for name, call := range map[string]args{
		"a hunk that fits nowhere": withPatch("*** Update File: f\n@@\n-absent\n+patched", "touch marks"),
		"no command":               withPatch("*** Update File: f\n@@\n+patched", ""),
	} {
		if r := c.call("exec_command", call); !r.isError || s.alpha.exists("marks") || s.alpha.read("f") != "start\n" {
			t.Errorf("%s gave %s", name, r)
		}
	}

	call := withPatch("*** Update File: f\n@@\n+patched", "cat ../f >> ../marks")
	call["workingDirectory"] = "later"
	r := c.call("exec_command", call)
	if r.text("error.phase") != "committed" || !strings.Contains(r.sentence, "The patch was applied and stands") {
		t.Fatalf("a command that cannot start gave %s", r)
	}
	s.alpha.write("later/g", "")
	c.finish(c.ok("exec_command", call))
	if f, marks := s.alpha.read("f"), s.alpha.read("marks"); f != "start\npatched\n" || marks != f {
		t.Errorf("the file holds %q, and the command saw %q", f, marks)
	}
	call["command"] = "true"
	if r := c.fails("operation_id_conflict", "exec_command", call); !strings.Contains(r.sentence, "leave the patch out") {
		t.Errorf("advice to use a new operationId must not lead to a second patch: %s", r)
	}
}

func TestOutputGivesWayToEffectsThatAlmostFillTheResult(t *testing.T) {
	t.Parallel()
	c := startServer(t).openAlpha()
	var body strings.Builder
	for i := range 178 {
		fmt.Fprintf(&body, "*** Add File: file-%03d\n+x\n", i)
	}
	call := withPatch(strings.TrimSpace(body.String()), "seq 20000")
	c.finish(c.ok("exec_command", call))
	r := c.ok("exec_command", call)
	size := len(compact([]any{r.sentence, r.data}))
	if size > 32_000 || r.text("effects.files.177.path") == "" || !strings.HasSuffix(r.text("output.text"), "20000\n") {
		t.Errorf("%d bytes: %.300s", size, r)
	}
}

func TestACommandDoesNotRunAfterItsPatchWasTakenBack(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	call := withPatch("*** Add File: f\n+patched", "touch ../marks")
	call["workingDirectory"] = "later"
	if r := c.call("exec_command", call); !r.isError || !s.alpha.exists("f") {
		t.Fatalf("a command that cannot start gave %s", r)
	}
	c.ok("apply_patch", args{"operationId": newID(), "revert": call["operationId"]})
	s.alpha.write("later/g", "")
	r := c.fails("revert_conflict", "exec_command", call)
	if s.alpha.exists("marks") || strings.Contains(r.sentence, "stands") {
		t.Errorf("the retry gave %s", r)
	}
}
