package process

import (
	"testing"
	"time"

	"devspace/runner/api"
)

func python(code string) string {
	return "python3 -c 'import select, sys, threading, time; " + code + "'"
}

func TestACommandThatIsBlockedOnItsInputSaysSo(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	for name, req := range map[string]api.CommandRequest{
		"read":          {Script: "cat | wc -l; echo"},
		"select":        {Script: python("select.select([0], [], [])")},
		"poll":          {Script: python("p = select.poll(); p.register(0); p.poll()")},
		"epoll":         {Script: python("p = select.epoll(); p.register(0, select.EPOLLIN); p.poll()")},
		"a prompt":      {Script: "read -p 'name: '", TTY: true},
		"from /dev/tty": {Script: "cat /dev/tty </dev/null", TTY: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := c.another(t)
			equal(t, c.poll(c.begin(req), patience).WaitingForInput, true)
		})
	}
}

func TestACommandThatWillGoOnByItselfIsNotWaitingForInput(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out its polls")
	}
	t.Parallel()
	c := newChat(t)
	for name, script := range map[string]string{
		"asleep":          "sleep 200",
		"on another pipe": "mkfifo fifo; cat <>fifo",
		"beside a sleep":  "sleep 200 & cat",
		"with a limit":    python("select.select([0], [], [], 200)"),
		"beside a timer":  python("threading.Thread(target=input).start(); [threading.Event().wait(0.02) for _ in range(9999)]"),
	} {
		c := c.another(t)
		session := c.start(script)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			snapshot := c.poll(session, 1500*time.Millisecond)
			equal(t, [2]any{snapshot.Status, snapshot.WaitingForInput}, [2]any{api.Running, false})
		})
	}
}

func TestAWaitForInputIsToldOnceForEachInput(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("cat")
	equal(t, c.pollUnconfirmed(session, patience).WaitingForInput, true)
	equal(t, c.poll(session, patience).WaitingForInput, true)
	equal(t, c.poll(session, time.Second).WaitingForInput, false)
	equal(t, c.wait(session, api.PollRequest{From: new(int64(0))}).WaitingForInput, true)
	must(t, c.write(session, api.InputRequest{Chars: "more\n"}))
	snapshot := c.wait(session, api.PollRequest{UntilPause: true})
	equal(t, [2]any{snapshot.Output.Text, snapshot.WaitingForInput}, [2]any{"more\n", true})
}
