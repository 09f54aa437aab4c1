package process

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"devspace/runner/api"
)

// These need a subreaper, on the host or in a container.
var onLinux = map[string]func(*chat){
	"an interrupt reaches what detached and ignores it": func(c *chat) {
		sleeper := newSleeper()
		session := c.start(fmt.Sprintf("trap '' INT TERM; (setsid %s >/dev/null 2>&1 &); %[1]s", sleeper))
		sleeper.await(c, 2)
		stopped, err := c.Interrupt(c.Context(), c.workspace.Execution, 50*time.Millisecond)
		must(c, err)
		equal(c, fmt.Sprint(stopped, sleeper.count()), "{1 true} 0")
		equal(c, c.poll(session, 0).Signal, "SIGKILL")
	},
	"a timeout ends its own tree and spares another": func(c *chat) {
		doomed, spared := newSleeper(), newSleeper()
		other := c.start(string(spared))
		spared.await(c, 1)
		got := c.finish(c.begin(api.CommandRequest{Script: fmt.Sprintf("(setsid %s &); kill -STOP $$", doomed), Timeout: 500 * time.Millisecond}))
		equal(c, got.TimedOut, true)
		doomed.await(c, 0)
		equal(c, spared.count(), 1)
		must(c, c.Stop(c.Context(), c.id(other)))
	},
	"a command that reads its input is waiting for it, and Ctrl-C ends it": func(c *chat) {
		session := c.begin(api.CommandRequest{Program: "cat"})
		equal(c, c.poll(session, patience).WaitingForInput, true)
		must(c, c.write(session, api.InputRequest{Chars: "\x03"}))
		equal(c, c.finish(session).Signal, "SIGINT")
	},
	"orphans are reaped while the command runs": func(c *chat) {
		got := c.run(`pid=$(sh -c 'sleep 0.1 >/dev/null & echo $!'); while test -e /proc/$pid; do sleep 0.05; done; echo reaped`)
		equal(c, got, "reaped\n")
	},
	"background processes are counted afresh, and their output arrives": func(c *chat) {
		sleeper := newSleeper()
		session := c.start(fmt.Sprintf("(until test -e more; do sleep 0.05; done; %s & %[1]s & echo late; wait) &", sleeper))
		c.finish(session)
		c.save("more", "", 0o644)
		c.expect(session, "late")
		equal(c, c.poll(session, 0).BackgroundProcesses, 3)
		must(c, c.Stop(c.Context(), c.id(session)))
	},
	"a command inherits no descriptor and no ignored signal": func(c *chat) {
		equal(c, c.finish(c.begin(api.CommandRequest{Program: "ls", Args: []string{"-1", "/proc/self/fd"}})).Output.Text, "0\n1\n2\n3\n")
		got := c.finish(c.begin(api.CommandRequest{Program: "grep", Args: []string{"SigIgn", "/proc/self/status"}}))
		equal(c, strings.HasSuffix(got.Output.Text, "0000\n"), true)
	},
}

func TestTreesOnTheHost(t *testing.T) {
	t.Parallel()
	testEverywhere(t, newChat(t), onLinux)
}
