package process

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"devspace/runner/api"
)

func TestOnlyLiveCommandsCountAgainstTheLimit(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.limits().Processes = 2
	for range 3 {
		c.run("true")
	}
	first := c.start("cat")
	c.run(string(newSleeper()) + " &")
	_, err := c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.ProcessCapacity, "DEVSPACE_MAX_PROCESS_SESSIONS")
	equal(t, c.Live()[0].Label, "cat")
	must(t, c.Stop(t.Context(), c.id(first)))
	c.run("true")
}

func TestUnreadInputAndLabelsAreBounded(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	label := fmt.Sprintf("%-120s", string(newSleeper())+" #é")
	session := c.start(label + "x")
	equal(t, c.Live()[0].Label, label+"…")
	for range 4 {
		must(t, c.write(session, api.InputRequest{Chars: strings.Repeat("x", 1<<20)}))
	}
	refused(t, c.write(session, api.InputRequest{Chars: "x"}), api.ProcessCapacity, "4194304 may wait")
	must(t, c.write(session, api.InputRequest{Interrupt: true}))
	must(t, c.Stop(t.Context(), c.id(session)))
	c.start(label)
	equal(t, c.Live()[0].Label, label)
}

func TestAWatcherGetsTheLast40000BytesOfABurst(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("printf ab; yes | tr -d '\\n' | head -c 39999")
	c.finish(session)
	for _, offset := range []int64{1, 0} {
		chunk, err := c.Watch(t.Context(), api.WatchRequest{CommandID: c.id(session), Offset: offset})
		must(t, err)
		equal(t, fmt.Sprintf("%.2s %d %d", chunk.Text, len(chunk.Text), chunk.NextOffset), "by 40000 40001")
	}
}

func TestTheRuntimeLimitCapsATimeout(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.limits().Runtime = 100 * time.Millisecond
	for _, timeout := range []time.Duration{0, time.Hour} {
		got := c.finish(c.begin(api.CommandRequest{Script: string(newSleeper()), Timeout: timeout}))
		equal(t, got.TimedOut, true)
	}
	c.limits().Runtime = time.Minute
	got := c.finish(c.begin(api.CommandRequest{Script: "sleep 0.2", Timeout: time.Hour}))
	equal(t, fmt.Sprint(got.TimedOut, exitCode(got)), "false 0")
}

func (c *chat) storedBytes() (total int64) {
	_ = filepath.WalkDir(c.dir, func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "output.") {
			total += info.Size()
		}
		return nil
	})
	return total
}

func TestAFullStoreDropsTheOldestFinishedOutput(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.limits().StorageBytes = 3000
	for range 3 {
		c.run("yes | head -c 1000")
	}
	equal(t, c.storedBytes(), 3000)
	c.run("printf x")
	equal(t, c.storedBytes(), 2001)
	_, err := c.read(1, api.OutputRequest{})
	refused(t, err, api.OutputNotFound, "DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES")
	equal(t, exitCode(c.poll(1, 0)), 0)
	_, err = c.read(2, api.OutputRequest{})
	must(t, err)
}

func TestRunningCommandsShareTheStore(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.limits().StorageBytes = 80_000
	flood := func() { c.expect(c.start("yes | head -c 100000; echo END; cat"), "END") }
	flood()
	flood()
	eventually(t, "their middles to go", func() bool { return c.storedBytes() <= 80_000 })
	tail, err := c.read(1, api.OutputRequest{Mode: api.OutputTail})
	must(t, err)
	equal(t, strings.HasSuffix(tail.Output.Text, "END\n"), true)

	flood()
	eventually(t, "a refusal", func() bool {
		_, err = c.try(api.CommandRequest{Program: "true"})
		return err != nil
	})
	refused(t, err, api.ProcessCapacity, "DEVSPACE_MAX_PROCESS_OUTPUT_STORAGE_BYTES")
}

func TestSweepDropsOldOutputAndKeepsTheEnding(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	idle := c.another(t)
	old, running := idle.start("echo old; exit 4"), c.start("echo new; cat")
	idle.finish(old)
	c.expect(running, "new")
	holdings, err := c.Sweep(t.Context(), *c.limits())
	must(t, err)
	equal(t, c.storedBytes(), 8)
	equal(t, fmt.Sprint(len(holdings.Executions), holdings.Busy), fmt.Sprint(2, []string{c.workspace.Execution}))

	c.limits().OutputTTL = time.Nanosecond
	_, err = c.Sweep(t.Context(), *c.limits())
	must(t, err)
	equal(t, c.storedBytes(), 4)
	must(t, c.Shutdown(t.Context()))
	idle.open()
	equal(t, exitCode(idle.poll(old, 0)), 4)
	_, err = idle.read(old, api.OutputRequest{})
	refused(t, err, api.OutputNotFound, "DEVSPACE_COMPLETED_PROCESS_OUTPUT_TTL_SECONDS")
}

func TestEndTakesOneExecutionForGood(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	other, doomed, spared := c.another(t), newSleeper(), newSleeper()
	c.start("echo output; trap '' TERM; " + string(doomed))
	other.start(string(spared))
	doomed.await(t, 1)
	spared.await(t, 1)
	must(t, c.End(t.Context(), api.EndRequest{}))
	must(t, c.End(t.Context(), api.EndRequest{Executions: []string{c.workspace.Execution, "..", "never-seen"}}))
	equal(t, fmt.Sprint(doomed.count(), spared.count(), c.storedBytes()), "0 1 0")
	_, err := c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.ExecutionRequired, "ended")
	holdings, err := c.Sweep(t.Context(), *c.limits())
	must(t, err)
	equal(t, slices.Equal(holdings.Executions, []string{other.workspace.Execution}), true)
	entries, err := os.ReadDir(c.dir)
	must(t, err)
	equal(t, len(entries), 1)
}

func TestShutdownEndsCommandsAndKeepsTheirEndings(t *testing.T) {
	t.Parallel()
	c, sleeper := newChat(t), newSleeper()
	session := c.start("echo before; exec " + string(sleeper))
	sleeper.await(t, 1)
	must(t, c.Shutdown(t.Context()))
	equal(t, sleeper.count(), 0)
	_, err := c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.RunnerOffline, "stopping")
	c.open()
	got := c.poll(session, 0)
	equal(t, got.Signal+" "+got.Output.Text, "SIGTERM before\n")
}
