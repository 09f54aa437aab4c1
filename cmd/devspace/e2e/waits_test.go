package e2e

import (
	"strings"
	"testing"
)

func TestWaitsShapeTheAnswerAndAreNoPartOfTheOperation(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c := s.openAlpha()
	for field, bad := range map[string]any{"waitFor": "ready (", "waitMs": 40_001, "maxOutputBytes": 5} {
		call := args{"operationId": newID(), "command": "touch ran", "patch": addArgs("ran", "x")["patch"], field: bad}
		if r := c.fails("invalid_tool_input", "exec_command", call); !strings.Contains(r.sentence, field) {
			t.Errorf("a bad %s gave %s", field, r)
		}
	}
	if s.alpha.exists("ran") {
		t.Fatal("a refused call had an effect")
	}

	call := shellArgs("seq 1000; echo ready; read line; sleep 1.2; echo error: $line; sleep 1.2")
	call["waitFor"], call["waitMs"] = "^ready$", 40_000
	started := c.ok("exec_command", call)
	call["waitMs"], call["maxOutputBytes"] = 0, 200
	again := c.ok("exec_command", call)
	if started.get("matched") != true || again.get("operation.replayed") != true || len(again.text("output.text")) > 200 {
		t.Errorf("got %.300s, then %s", started, again)
	}
	input := args{"operationId": newID(), "sessionId": started.number("sessionId"), "chars": "x\n", "waitMs": 0}
	c.ok("write_stdin", input)
	input["waitMs"] = 1
	c.ok("write_stdin", input)
	found := c.ok("read_process_output", args{"outputId": started.text("outputId"), "mode": "errors", "waitMs": 40_000})
	if found.text("search.matches.0.text") != "error: x" || !strings.Contains(found.sentence, "exited with code 0") {
		t.Errorf("found %s", found)
	}
}

func TestAResumedTaskEndsOnlyWhatItWasShown(t *testing.T) {
	t.Parallel()
	first := startServer(t).openAlpha()
	start := func(c *chat, command string) args {
		started := c.ok("exec_command", args{"operationId": newID(), "command": command, "waitMs": 0})
		return args{"sessionId": started.number("sessionId"), "waitMs": 0}
	}
	server, task := start(first, "sleep 201"), first.save("Title", "Progress")
	otherTask := first.grant.chat()
	otherTask.open("alpha")
	start(otherTask, "sleep 202")

	otherActor := first.grant.chat()
	otherActor.subject = "user-two"
	if page := otherActor.resume(task); page.get("leftRunning") != nil {
		t.Errorf("another Actor got %s", page)
	}
	second := first.grant.chat()
	if left := second.resume(task).list("leftRunning"); len(left) != 1 || left[0].text("command") != "sleep 201" {
		t.Fatalf("left running: %s", left)
	}
	later := start(first, "sleep 203")
	for c, want := range map[*chat]int{otherActor: 0, second: 1} {
		if r := c.ok("project_control", args{"action": "interrupt"}); r.number("interrupted") != want {
			t.Errorf("%s got %s", c.subject, r)
		}
	}
	if first.ok("read_process_output", server).text("status") != "exited" ||
		first.ok("read_process_output", later).text("status") != "running" {
		t.Error("the interrupt ended the wrong command")
	}
}
