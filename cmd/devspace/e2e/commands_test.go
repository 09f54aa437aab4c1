package e2e

import (
	"strings"
	"testing"

	"devspace/runner/api/clip"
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

func TestOutputWhoseAnswerWasLostOnTheLinkComesAgain(t *testing.T) {
	t.Parallel()
	s := startServer(t, "DEVSPACE_BUILTIN_RUNNER=0")
	link := newCable(t, s.control)
	s.attachRunner("laptop", s.root, "DEVSPACE_SERVER_URL="+link.url)
	c := s.openAlpha()
	// The line is longer than anything else that the runner says, which tells when its answer has been lost.
	failure := "FAIL " + strings.Repeat("x", 8000) + "\n"
	s.alpha.write("failure", failure)
	snapshot := c.start("echo one; until test -e fail; do sleep 0.05; done; cat failure; touch printed; " +
		untilGo + "; echo end")
	poll := args{"sessionId": snapshot.number("sessionId")}
	for snapshot.text("output.text") == "" {
		snapshot = c.ok("read_process_output", poll)
	}
	if snapshot.get("output.offset") != 0.0 {
		t.Errorf("the first snapshot is %s", snapshot)
	}

	s.alpha.write("fail", "")
	eventually(t, "the failure to be printed", func() bool { return s.alpha.exists("printed") })
	link.loseFromRunner.Store(true)
	lost := c.inBackground("read_process_output", poll)
	eventually(t, "the answer to be lost", func() bool { return link.lostBytes.Load() > int64(len(failure)) })
	link.unplug()
	if r := <-lost; r.text("error.code") != "runner_offline" {
		t.Fatalf("the poll on the broken link gave %.300s", r)
	}
	s.alpha.write("go", "")
	s.awaitAttachment("laptop", link.plugIn)

	again := c.ok("read_process_output", poll)
	if output, _ := c.finish(again); output != failure+"end\n" || again.number("output.offset") != len("one\n") {
		t.Errorf("the repeated poll gave %.100q from offset %v", output, again.get("output.offset"))
	}
	last := c.ok("read_process_output", poll)
	if last.text("output.text") != "" || last.number("output.offset") != len("one\n"+failure+"end\n") {
		t.Errorf("the poll after the last gave %.300s", last)
	}
}

func TestOutputFitsTheResultBudgetWithTheLongestCursor(t *testing.T) {
	t.Parallel()
	const budget = 16_000
	s := startServer(t, "DEVSPACE_RESULT_BYTES=16000")
	c, query := s.openAlpha(), strings.Repeat("<", 1024)
	s.alpha.write("output", strings.Repeat(query+strings.Repeat(`"`, 100)+"\n", 100))
	fits := func(r result) result {
		if size := clip.JSONSize([]any{r.sentence, r.data}); size > budget {
			t.Errorf("%d bytes: %.200s", size, r)
		}
		return r
	}
	_, ran := c.finish(fits(c.ok("exec_command", args{"operationId": strings.Repeat(`"`, 128), "command": "cat output"})))
	for _, mode := range []string{"page", "tail"} {
		fits(c.ok("read_process_output", args{"outputId": ran.text("outputId"), "mode": mode}))
	}
	found := 0
	for next := (args{"outputId": ran.text("outputId"), "query": query}); next["cursor"] != ""; {
		page := fits(c.ok("read_process_output", next))
		found, next = found+len(page.list("search.matches")), args{"cursor": page.text("nextCursor")}
	}
	if found != 100 {
		t.Errorf("found %d lines of 100", found)
	}
}
