package process

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"devspace/runner/api"
)

// These hold wherever a command runs. Each leaves no process behind, so they can share a container.
var everywhere = map[string]func(*chat){
	"argv uses no shell": func(c *chat) {
		got := c.finish(c.begin(api.CommandRequest{Program: "printf", Args: []string{"%s|", "$HOME", "a b;c", ""}}))
		equal(c, got.Output.Text, "$HOME|a b;c||")
	},
	"a script has its folder, environment and exit code": func(c *chat) {
		c.place.WorkDir = filepath.Dir(c.save("папка/x", "", 0o644))
		got := c.finish(c.begin(api.CommandRequest{
			Script: `echo "$EXTRA $PAGER"; ls >&2; echo "${PWD##*/}"; exit 3`, Environment: map[string]string{"EXTRA": "set"},
		}))
		equal(c, got.Output.Text, "set cat\nx\nпапка\n")
		equal(c, exitCode(got), 3)
		equal(c, got.DurationMs != nil, true)
	},
	"programs are found with the command's own PATH and folder": func(c *chat) {
		c.save("bin/tool", "#!/bin/sh\necho mine\n", 0o755)
		for _, req := range []api.CommandRequest{{Program: "./bin/tool"}, {Program: "tool", Environment: map[string]string{"PATH": "bin"}}} {
			equal(c, c.finish(c.begin(req)).Output.Text, "mine\n")
		}
	},
	"a program that cannot start is named, and leaves nothing": func(c *chat) {
		c.save("plain", "text", 0o644)
		c.save("crlf", "#!/bin/sh\r\ntrue\r\n", 0o755)
		for program, naming := range map[string]string{"no-such-tool": `"no-such-tool" was not found`, "./plain": "not executable", "./crlf": "CRLF"} {
			session, err := c.try(api.CommandRequest{Program: program})
			refused(c, err, api.SpawnFailed, naming)
			_, err = c.AwaitExit(c.Context(), c.id(session))
			refused(c, err, api.UnknownSession, "sessionId")
		}
	},
	"a signal is named": func(c *chat) {
		got := c.finish(c.start("kill -USR1 $$"))
		equal(c, got.Signal, "SIGUSR1")
		equal(c, got.ExitCode, nil)
	},
	"stdin arrives whole and closes": func(c *chat) {
		got := c.finish(c.begin(api.CommandRequest{Script: "wc -c", Stdin: strings.Repeat("x", api.MaxInputBytes), CloseStdin: true}))
		equal(c, strings.TrimSpace(got.Output.Text), "1048576")
	},
	"closed input with no stdin is /dev/null": func(c *chat) {
		const kind = "test -c /dev/stdin && echo device || echo pipe; cat"
		equal(c, c.finish(c.begin(api.CommandRequest{Script: kind, CloseStdin: true})).Output.Text, "device\n")
		equal(c, c.finish(c.begin(api.CommandRequest{Script: kind, Stdin: "x", CloseStdin: true})).Output.Text, "pipe\nx")
		equal(c, exitCode(c.finish(c.begin(api.CommandRequest{Script: "test -t 0 && cat", CloseStdin: true, TTY: true}))), 0)

		session := c.begin(api.CommandRequest{Script: string(newSleeper()), CloseStdin: true})
		refused(c, c.write(session, api.InputRequest{Chars: "x"}), api.InvalidInput, "closed")
		must(c, c.write(session, api.InputRequest{CloseStdin: true, Interrupt: true}))
		c.finish(session)
	},
	"Python is told not to buffer, unless the call says otherwise": func(c *chat) {
		req := api.CommandRequest{Script: `echo "[$PYTHONUNBUFFERED]"`}
		equal(c, c.finish(c.begin(req)).Output.Text, "[1]\n")
		req.Environment = map[string]string{"PYTHONUNBUFFERED": ""}
		equal(c, c.finish(c.begin(req)).Output.Text, "[]\n")
	},
	"stdin can stay open for more": func(c *chat) {
		session := c.begin(api.CommandRequest{Script: "cat", Stdin: "one\n"})
		must(c, c.write(session, api.InputRequest{Chars: "two\n", CloseStdin: true}))
		equal(c, c.finish(session).Output.Text, "one\ntwo\n")
	},
	"input has revisions": func(c *chat) {
		session := c.start("cat")
		must(c, c.write(session, api.InputRequest{Chars: "one\n", ExpectedRevision: new(0)}))
		refused(c, c.write(session, api.InputRequest{Chars: "stale\n", ExpectedRevision: new(0)}), api.InputRevisionConflict, "is 1")
		must(c, c.write(session, api.InputRequest{Chars: "two\n", CloseStdin: true}))
		got := c.finish(session)
		equal(c, got.Output.Text, "one\ntwo\n")
		equal(c, got.InputRevision, 2)
		refused(c, c.write(session, api.InputRequest{Chars: "late"}), api.UnknownSession, "has exited")
		must(c, c.write(session, api.InputRequest{Interrupt: true}))
	},
	"input that races the exit is answered, and loses no output": func(c *chat) {
		session := c.start("cat; seq 30000; exit 4")
		for len(c.Live()) > 0 {
			must(c, c.write(session, api.InputRequest{CloseStdin: true}))
		}
		got := c.finish(session)
		equal(c, fmt.Sprint(exitCode(got), strings.HasSuffix(got.Output.Text, "\n30000\n")), "4 true")
	},
	"a program that does not read blocks nobody": func(c *chat) {
		session, megabyte := c.start(string(newSleeper())), strings.Repeat("x", api.MaxInputBytes)
		for range 4 {
			must(c, c.write(session, api.InputRequest{Chars: megabyte}))
		}
		refused(c, c.write(session, api.InputRequest{Chars: megabyte}), api.ProcessCapacity, "yet to read")
		refused(c, c.write(session, api.InputRequest{Chars: megabyte + "x"}), api.InvalidInput, "1048576")
		must(c, c.write(session, api.InputRequest{CloseStdin: true}))
		refused(c, c.write(session, api.InputRequest{Chars: "x"}), api.InvalidInput, "closed")
		must(c, c.Stop(c.Context(), c.id(session)))
	},
	"a terminal returns at a pause, and takes input and its end": func(c *chat) {
		session := c.begin(api.CommandRequest{Script: `test -t 0 && printf 'name? ' && read name && echo "hello $name" && wc -c`, TTY: true})
		got := c.poll(session, patience)
		equal(c, got.Status+" "+got.Output.Text, "running name? ")
		must(c, c.write(session, api.InputRequest{Chars: "you\n"}))
		c.expect(session, "you\nhello you\n")
		must(c, c.write(session, api.InputRequest{Chars: "abc", CloseStdin: true}))
		equal(c, strings.ReplaceAll(c.finish(session).Output.Text, " ", ""), "abc3\n")
	},
	"Ctrl-C on a terminal is a signal": func(c *chat) {
		sleeper := newSleeper()
		session := c.begin(api.CommandRequest{Script: "exec " + string(sleeper), TTY: true})
		sleeper.await(c, 1)
		must(c, c.write(session, api.InputRequest{Chars: "\x03"}))
		equal(c, c.finish(session).Signal, "SIGINT")
	},
	"an interrupt lets a program clean up": func(c *chat) {
		c.limits().Grace = patience
		session := c.start("trap 'echo tidy; exit 9' INT; echo ready; while :; do sleep 0.1; done")
		c.expect(session, "ready")
		must(c, c.write(session, api.InputRequest{Interrupt: true}))
		got := c.finish(session)
		equal(c, fmt.Sprint(exitCode(got), got.TimedOut, got.Output.Text), "9 falsetidy\n")
	},
	"a background job holds no result, and is still tracked": func(c *chat) {
		sleeper := newSleeper()
		session := c.start(fmt.Sprintf("%s & echo ok", sleeper))
		got := c.finish(session)
		equal(c, fmt.Sprint(exitCode(got), got.BackgroundProcesses, got.Output.Text), "0 1ok\n")
		equal(c, c.Live()[0].Status, api.Exited)
		stopped, err := c.Interrupt(c.Context(), c.workspace.Execution, time.Second)
		must(c, err)
		equal(c, stopped, api.Interrupted{Interrupted: 1, AllExited: true})
		equal(c, sleeper.count(), 0)
		got = c.poll(session, 0)
		equal(c, fmt.Sprint(exitCode(got), got.BackgroundProcesses), "0 0")
	},
	"the answer to an interrupt waits for background jobs too": func(c *chat) {
		for _, first := range []string{"exit", "cat"} {
			sleeper := newSleeper()
			session := c.start(fmt.Sprintf("(trap '' INT TERM; exec %s) & %s", sleeper, first))
			sleeper.await(c, 1)
			must(c, c.write(session, api.InputRequest{Interrupt: true}))
			got := c.poll(session, patience)
			equal(c, fmt.Sprintln(got.Status, got.BackgroundProcesses, sleeper.count()), "exited 0 0\n")
		}
	},
	"once the exit is told, a poll waits for what background jobs write": func(c *chat) {
		session := c.start(fmt.Sprintf("(until test -e told; do sleep 0.05; done; sleep 0.3; echo listening; exec %s) &", newSleeper()))
		equal(c, c.poll(session, patience).Status, api.Exited)
		c.save("told", "", 0o644)
		got := c.poll(session, patience)
		equal(c, got.Output.Text, "listening\n")
		equal(c, got.BackgroundProcesses, 1)
		must(c, c.Stop(c.Context(), c.id(session)))
	},
	"a flood keeps its start and its end": func(c *chat) {
		c.limits().OutputBytes = 1 << 20
		session := c.start("echo START; yes 'a line of build output' | head -c 8000000; echo; echo THE-END")
		got := c.finish(session).Output
		if !strings.HasPrefix(got.Text, "START\n") || !strings.HasSuffix(got.Text, "\nTHE-END\n") ||
			len(got.Text) > c.workspace.Room() {
			c.Fatalf("%d bytes: %.20q", len(got.Text), got.Text)
		}
		var kept int64
		for offset, more := int64(0), true; more; more = offset != 0 {
			page, err := c.read(session, api.OutputRequest{Offset: offset})
			must(c, err)
			kept, offset = kept+int64(len(page.Output.Text)), page.NextOffset
		}
		equal(c, kept <= 1<<20, true)
		equal(c, kept+got.DroppedBytes, 8_000_015)
	},
}

func testEverywhere(t *testing.T, shared *chat, cases map[string]func(*chat)) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := *shared
			c.TB = t
			test(&c)
			eventually(t, "no live command", func() bool { return len(c.Live()) == 0 })
		})
	}
}

func TestCommandsOnTheHost(t *testing.T) {
	t.Parallel()
	testEverywhere(t, newChat(t), everywhere)
}

func TestEnvironmentIsTheRunnersLessItsSettings(t *testing.T) {
	for _, name := range []string{"DEVSPACE_OAUTH_OWNER_TOKEN", "PORT", "HOST"} {
		t.Setenv(name, "own-setting")
	}
	t.Setenv("SSH_AUTH_SOCK", "inherited-\xff")
	c := newChat(t)
	session := c.begin(api.CommandRequest{
		Script:      `env | grep -c own-setting; test "$SSH_AUTH_SOCK" = "$(printf 'inherited-\377')" && echo "$PATH" #` + strings.Repeat(" ", labelLength) + "unlabelled",
		Environment: map[string]string{"TOKEN": "added-secret"},
	})
	equal(t, c.finish(session).Output.Text, "0\n"+os.Getenv("PATH")+"\n")
	files, err := filepath.Glob(filepath.Join(c.dir, "*/*/*"))
	must(t, err)
	equal(t, len(files) > 0, true)
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for _, secret := range []string{"added-secret", "unlabelled", "TOKEN"} {
			equal(t, strings.Contains(string(content), secret), false)
		}
	}
}

func TestMistakesAreRefusedByName(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	for naming, req := range map[string]api.CommandRequest{
		"either":  {Program: "ls", Script: "ls"},
		"NUL":     {Program: "ls", Args: []string{"a\x00"}},
		`"A=B"`:   {Program: "ls", Environment: map[string]string{"A=B": "c"}},
		"1048577": {Program: "ls", Stdin: strings.Repeat("x", api.MaxInputBytes+1)},
	} {
		_, err := c.try(req)
		refused(t, err, api.InvalidInput, naming)
	}
	_, err := c.try(api.CommandRequest{Script: strings.Repeat(" ", 8<<20)})
	refused(t, err, api.SpawnFailed, "too long")

	session := c.start("true")
	_, err = c.read(session, api.OutputRequest{Mode: api.OutputSearch})
	refused(t, err, api.InvalidInput, "query")
	_, err = c.another(t).read(session, api.OutputRequest{})
	refused(t, err, api.OutputNotFound, "no such")

	c.place.WorkDir += "/gone"
	_, err = c.try(api.CommandRequest{Program: "ls"})
	refused(t, err, api.SpawnFailed, "working directory")

	c.engine.Supervisor += "-missing"
	c.dir = t.TempDir()
	c.open()
	_, err = c.try(api.CommandRequest{Program: "ls"})
	refused(t, err, api.SpawnFailed, "devspace-exec")
}

func TestAPanicWhileStoppingOneCommandSparesTheRunner(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("cat")
	err := stop(t.Context(), append(c.liveCommands(), nil), 0)
	equal(t, strings.HasPrefix(fmt.Sprint(err), "panic: "), true)
	equal(t, c.poll(session, 0).Signal, "SIGTERM")
}

func TestSnapshotsShowEachByteOnce(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start(`printf 'one \303'; read go; printf '\251 two'`)
	chunk, err := c.Watch(t.Context(), api.WatchRequest{CommandID: c.id(session), Wait: patience})
	must(t, err)
	equal(t, chunk, api.OutputChunk{Text: "one ", NextOffset: 4})

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = c.Poll(gone, api.PollRequest{Workspace: c.workspace, Session: session, Wait: patience})
	equal(t, err, context.Canceled)
	equal(t, c.poll(session, 0).Output.Text, "one ")

	receipt, err := c.Write(t.Context(), api.InputRequest{Workspace: c.workspace, Session: session, Chars: "\n"})
	must(t, err)
	equal(t, c.finish(session).Output.Text, "é two")
	equal(t, c.poll(session, 0).Output.Text, "")
	replay, err := c.Poll(t.Context(), api.PollRequest{Workspace: c.workspace, Session: session, From: &receipt.From})
	must(t, err)
	equal(t, replay.Output.Text, "é two")
}

func TestQuickCommandsAtOnceLoseNoOutput(t *testing.T) {
	t.Parallel()
	shared := newChat(t)
	for worker := range 6 {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			c := shared.another(t)
			for n := range 20 {
				got := c.finish(c.begin(api.CommandRequest{Program: "echo", Args: []string{fmt.Sprint(n)}, TTY: n%2 == 0}))
				equal(t, got.Output.Text, fmt.Sprintln(n))
			}
		})
	}
}
