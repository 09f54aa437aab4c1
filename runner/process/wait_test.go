package process

import (
	"strings"
	"testing"
	"time"

	"devspace/runner/api"
)

// wait is a poll with the fields of req, which waits as long as it has to unless req says otherwise.
func (c *chat) wait(session int64, req api.PollRequest) api.Snapshot {
	c.Helper()
	if req.Workspace, req.Session = c.workspace, session; req.Wait == 0 {
		req.Wait = patience
	}
	answer, err := c.Poll(c.Context(), req)
	must(c, err)
	return answer.Snapshot
}

func TestAWaitEndsWhenNewOutputMatches(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"in colour":           `printf '\033[32mready\033[0m on \033[1m80\033[0m\r\n'`,
		"in two writes":       `printf 'rea'; sleep 0.4; echo 'dy on 80'`,
		"inside a flood":      `seq 300000; echo 'ready on 80'; seq 300000`,
		"after a pause":       `echo 'not ready on 80'; sleep 0.6; echo 'ready on 80'`,
		"from the background": `(sleep 0.4; echo 'ready on 80'; sleep 200) & exit`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChat(t)
			session := c.start(script + "; " + string(newSleeper()))
			request := api.PollRequest{WaitFor: `^ready on \d+$`, UntilPause: true, IgnorePauses: true}
			snapshot := c.wait(session, request)
			equal(t, snapshot.Matched, true)
			if name != "inside a flood" {
				equal(t, strings.HasSuffix("\n"+snapshot.Output.Text, "\nready on 80\n"), true)
			}
			request.Wait = 100 * time.Millisecond
			equal(t, c.wait(session, request).Matched, false)
		})
	}
}

func TestAnExitEndsAWaitForOutputThatNeverComes(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	for _, script := range []string{"exit 3", string(newSleeper()) + " & exit 3"} {
		snapshot := c.wait(c.start(script), api.PollRequest{WaitFor: "ready", Wait: time.Hour})
		equal(t, [2]any{exitCode(snapshot), snapshot.Matched}, [2]any{3, false})
	}
}

func TestMaxBytesKeepsTheStartAndTheEnd(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("seq 100000")
	text := c.wait(session, api.PollRequest{MaxBytes: 100}).Output.Text
	if len(text) > 100 || !strings.HasPrefix(text, "1\n") || !strings.HasSuffix(text, "\n100000\n") {
		t.Errorf("got %q", text)
	}
	page, err := c.read(session, api.OutputRequest{MaxBytes: 100})
	must(t, err)
	if text := page.Output.Text; len(text) > 100 || page.NextOffset != int64(len(text)) {
		t.Errorf("got %q, and the next page at %d", text, page.NextOffset)
	}
}

func TestCtrlCAloneSendsSIGINTWithoutATerminal(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start(`trap 'echo caught' INT; echo ready; until test -e go; do sleep 0.05; done; head -c 2 | od -An -c`)
	c.expect(session, "ready")
	must(t, c.write(session, api.InputRequest{Chars: "\x03"}))
	c.expect(session, "caught")
	must(t, c.write(session, api.InputRequest{Chars: "\x03\n"}))
	c.save("go", "", 0o644)
	equal(t, strings.Join(strings.Fields(c.finish(session).Output.Text), " "), `003 \n`)

	sleeper := newSleeper()
	session = c.begin(api.CommandRequest{Script: string(sleeper), CloseStdin: true})
	sleeper.await(t, 1)
	must(t, c.write(session, api.InputRequest{Chars: "\x03"}))
	equal(t, c.finish(session).Signal, "SIGINT")
	must(t, c.write(session, api.InputRequest{Chars: "\x03"}))
}

func TestASupervisorOfTheFirstReleaseRefusesCtrlC(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out a poll")
	}
	t.Parallel()
	c := newChat(t)
	// The wrapper passes on all that the supervisor says, except the field that the first release lacks.
	c.engine.Supervisor = c.save("old-supervisor", `#!/usr/bin/env python3
import os, socket, subprocess, sys, threading
ours, theirs = socket.socketpair()
subprocess.Popen(["`+supervisorPath+`", sys.argv[1]], stdin=theirs)
theirs.close()
def forward():
    while data := os.read(0, 65536):
        ours.sendall(data)
    ours.shutdown(socket.SHUT_WR)
threading.Thread(target=forward, daemon=True).start()
for line in ours.makefile("rb"):
    os.write(0, line.replace(b'"protocol":1,', b""))
`, 0o755)
	c.open()
	session := c.start("cat")
	equal(t, c.poll(session, time.Second).WaitingForInput, false)
	refused(t, c.write(session, api.InputRequest{Chars: "\x03"}), api.InvalidInput, "earlier release")
	must(t, c.write(session, api.InputRequest{Chars: "\x03", Interrupt: true}))
	equal(t, c.finish(session).Signal, "SIGINT")
}
