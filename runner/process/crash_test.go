package process

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/sandbox"
)

const doomedRunnerVariable = "TEST_DOOMED_RUNNER"

type orders struct {
	Dir      string
	Engine   sandbox.Options
	Place    sandbox.Place
	Requests []api.CommandRequest
}

// beDoomedRunner starts commands, shows the first line of each, and waits to be killed.
func beDoomedRunner(text string) {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	var o orders
	check(json.Unmarshal([]byte(text), &o))
	o.Engine.Log = slog.Default()
	m, err := Open(Options{Dir: o.Dir, Supervisor: o.Engine.Supervisor, Sandbox: sandbox.New(o.Engine), Log: slog.Default()})
	check(err)
	for _, req := range o.Requests {
		check(m.Start(context.Background(), req, o.Place))
		_, err = m.Poll(context.Background(), api.PollRequest{Workspace: req.Workspace, Session: req.Session, Wait: patience, UntilPause: true})
		check(err)
	}
	fmt.Println("started")
	time.Sleep(patience)
	os.Exit(1)
}

// crashAfter has a real runner start commands, kills it, and gives the supervisors that it had.
func (c *chat) crashAfter(requests ...api.CommandRequest) []process {
	for i := range requests {
		requests[i].Workspace, requests[i].Session = c.workspace, c.sessions.Add(1)
	}
	engine := c.engine
	engine.Log = nil
	text, err := json.Marshal(orders{c.dir, engine, c.place, requests})
	must(c, err)
	runner := exec.Command(os.Args[0])
	runner.Env, runner.Stderr = append(os.Environ(), doomedRunnerVariable+"="+string(text)), os.Stderr
	stdout, err := runner.StdoutPipe()
	must(c, err)
	must(c, runner.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(c, err)
	supervisors := processes(func(p process) bool { return p.parent == runner.Process.Pid })
	must(c, runner.Process.Kill())
	_ = runner.Wait()
	return supervisors
}

func awaitGone(t testing.TB, doomed []process) {
	t.Helper()
	for _, gone := range doomed {
		eventually(t, gone.command+" to exit", func() bool {
			return len(processes(func(p process) bool { return p.pid == gone.pid && p.state[0] != 'Z' })) == 0
		})
	}
}

func commandsOutliveTheirRunner(c *chat) {
	overdue := newSleeper()
	supervisors := c.crashAfter(
		api.CommandRequest{Script: `echo before; read line; echo "after $line"; exit 7`},
		api.CommandRequest{Script: "echo before; until test -e go; do sleep 0.05; done; echo alone; touch went; exit 5"},
		api.CommandRequest{Script: "echo before; exec " + string(overdue), Timeout: 2 * time.Second},
	)
	// With no runner at all, one exits and one meets its deadline.
	c.save("go", "", 0o644)
	overdue.await(c, 0)
	eventually(c, "the second to finish", func() bool {
		_, err := os.Stat(filepath.Join(c.place.Checkout, "went"))
		return err == nil
	})

	c.open()
	_, err := c.Sweep(c.Context(), *c.limits())
	must(c, err)
	got := c.finish(2)
	equal(c, fmt.Sprint(exitCode(got), got.Output.Text), "5alone\n")
	equal(c, c.finish(3).TimedOut, true)
	equal(c, c.poll(1, 0).Status, api.Running)
	must(c, c.write(1, api.InputRequest{Chars: "the crash\n"}))
	got = c.finish(1)
	equal(c, fmt.Sprint(exitCode(got), got.Output.Text), "7after the crash\n")
	equal(c, len(supervisors) >= 3, true)
	awaitGone(c, supervisors) // the spare too
}

func TestCommandsOutliveTheirRunner(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for deadlines")
	}
	t.Parallel()
	commandsOutliveTheirRunner(newChat(t))
}

func TestAKilledSupervisorLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	c, sleeper := newChat(t), newSleeper()
	session := c.start(fmt.Sprintf("%s & echo before; read go; kill -9 $PPID; %[1]s", sleeper))
	c.expect(session, "before")
	if err := c.write(session, api.InputRequest{Chars: "\n"}); err != nil {
		refused(t, err, api.OutcomeUnknown, "confirm")
	}
	ending, err := c.AwaitExit(t.Context(), c.id(session))
	must(t, err)
	equal(t, ending, api.Ending{OutcomeUnknown: true})
	sleeper.await(t, 0)
	equal(t, len(c.Live()), 0)
	c.open()
	equal(t, c.poll(session, 0).OutcomeUnknown, true)
}

func TestRunnerAndSupervisorKilledTogether(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	supervisors := c.crashAfter(api.CommandRequest{Script: "echo before; cat"})
	for _, supervisor := range supervisors {
		if len(processes(func(p process) bool { return p.parent == supervisor.pid })) > 0 {
			must(t, syscall.Kill(supervisor.pid, syscall.SIGKILL))
		}
	}
	awaitGone(t, supervisors)
	// A crash can also tear the last record, or come before the first.
	record, err := os.OpenFile(filepath.Join(c.dir, c.workspace.Execution, "1", "state.v1"), os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = record.WriteString("\n" + `{"done":true,"ending":{"exitCo`)
	must(t, err)
	must(t, record.Close())
	must(t, os.Mkdir(filepath.Join(c.dir, c.workspace.Execution, "2"), 0o700))

	c.open()
	got := c.poll(1, 0)
	equal(t, fmt.Sprint(got.Status, got.OutcomeUnknown), "exitedtrue")
	page, err := c.read(1, api.OutputRequest{})
	must(t, err)
	equal(t, page.Output.Text, "before\n")
	equal(t, c.run("echo session 2 is free"), "session 2 is free\n")
}

func TestEndReachesCommandsOfAnEarlierRunner(t *testing.T) {
	t.Parallel()
	c, sleeper := newChat(t), newSleeper()
	c.crashAfter(api.CommandRequest{Script: "echo before; " + string(sleeper)})
	sleeper.await(t, 1)
	c.open()
	equal(t, strings.HasPrefix(c.Live()[0].Label, "echo before"), true)
	must(t, c.End(t.Context(), api.EndRequest{Executions: []string{c.workspace.Execution}}))
	equal(t, sleeper.count(), 0)
}
