package e2e

import (
	"strings"
	"testing"
)

func TestADialogueWithACommandThatLeavesAJobBehind(t *testing.T) {
	t.Parallel()
	c := startServer(t).openAlpha()
	started := c.ok("exec_command", args{
		"operationId": newID(), "command": `sleep 200 & read one; read two; echo noise; echo "error: $one $two"`, "stdin": "a\n", "closeStdin": false,
	})
	session := started.number("sessionId")
	_, last := c.finish(c.ok("write_stdin", args{"operationId": newID(), "sessionId": session, "chars": "b\n"}))
	if last.number("backgroundProcesses") != 1 || !strings.Contains(last.sentence, "left background processes") {
		t.Errorf("it ended as %s", last)
	}
	if found := c.ok("read_process_output", args{"sessionId": session, "mode": "errors"}); found.text("search.matches.0.text") != "error: a b" {
		t.Errorf("found %s", found)
	}
	c.ok("write_stdin", args{"operationId": newID(), "sessionId": session, "interrupt": true})
	eventually(t, "the job to end", func() bool {
		return c.ok("read_process_output", args{"sessionId": session}).get("backgroundProcesses") == nil
	})
	c.fails("unknown_process_session", "write_stdin", args{"operationId": newID(), "sessionId": session, "chars": "late\n"})
}
