package process

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

func offsetAndText(snapshot api.Snapshot) string {
	return fmt.Sprint(*snapshot.Output.Offset, " ", snapshot.Output.Text)
}

func TestOutputComesAgainUntilItsSnapshotIsConfirmed(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("echo one; read go; echo FAIL; read go; echo three")
	c.expect(session, "one\n")
	equal(t, c.pollUnconfirmed(session, 0).Confirm, nil)

	must(t, c.write(session, api.InputRequest{Chars: "\n"}))
	var lost api.PollAnswer
	eventually(t, "the second line", func() bool {
		lost = c.pollUnconfirmed(session, 0)
		return lost.Confirm != nil
	})
	equal(t, offsetAndText(lost.Snapshot), "4 FAIL\n")
	must(t, c.write(session, api.InputRequest{Chars: "\n"}))
	eventually(t, "the command to end", func() bool { return len(c.Live()) == 0 })

	c.open()
	equal(t, offsetAndText(c.poll(session, 0)), "4 FAIL\nthree\n")
	// A confirmation that comes late takes nothing back.
	must(t, c.Confirm(c.Context(), api.ConfirmRequest{CommandID: c.id(session), Shown: *lost.Confirm}))
	equal(t, offsetAndText(c.poll(session, 0)), "15 ")
}

func TestAnExitThatWasNotConfirmedIsToldAgainWithoutAWait(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start(string(newSleeper()) + " &")
	for range 2 {
		equal(t, *c.pollUnconfirmed(session, math.MaxInt64).Confirm, api.Shown{Exit: true})
	}
}

func TestAServerThatNeverConfirmsGetsEachByteOnce(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	session := c.start("echo one")
	for _, want := range []string{"0 one\n", "4 "} {
		answer, err := c.Poll(t.Context(), api.PollRequest{Workspace: c.workspace, Session: session, Wait: patience})
		must(t, err)
		equal(t, offsetAndText(answer.Snapshot), want)
		equal(t, answer.Confirm, nil)
	}
}

func TestARunningPythonProgramShowsWhatItPrinted(t *testing.T) {
	t.Setenv("PYTHONUNBUFFERED", "")
	c := newChat(t)
	c.expect(c.start(`python3 -c 'import os; print("ready"); os.read(0, 1)'`), "ready\n")
}

func TestTheLargestFieldsFitTheRoomKeptForThem(t *testing.T) {
	const most = math.MaxInt64
	text := api.OutputText{Offset: new(int64(most)), Truncated: true, OmittedBytes: most, DroppedBytes: most}
	ending := api.Ending{
		ExitCode: new(255), Signal: "SIGSTKFLT", TimedOut: true, OutOfMemory: true, OutcomeUnknown: true,
		DurationMs: new(int64(most)),
	}
	snapshot := api.Snapshot{
		Status: api.Running, Output: text, InputRevision: most, Ending: ending, BackgroundProcesses: most, DiskFull: true,
		WaitingForInput: true, Matched: true,
	}
	for _, answer := range []any{
		api.PollAnswer{Snapshot: snapshot, Confirm: &api.Shown{Offset: most, Exit: true, AwaitedInput: most}},
		api.OutputPage{Output: &text, Search: &api.OutputMatches{Truncated: true}, NextOffset: most, DiskFull: true},
	} {
		if size := clip.JSONSize(answer); size > fieldsBytes {
			t.Errorf("the fields of %T take %d bytes", answer, size)
		}
	}
}

func TestEveryAnswerFitsItsRoomAndPagesLoseNothing(t *testing.T) {
	t.Parallel()
	c, random := newChat(t), rand.New(rand.NewPCG(3, 4))
	pieces := []string{"x", `"`, `\`, "\t", "汉", "\u2028", "<"}
	for range 12 {
		var written strings.Builder
		lines, width, kinds := 400+random.IntN(400), 1+random.IntN(600), random.Perm(len(pieces))[:2]
		for range lines {
			fmt.Fprintln(&written, "error: ", strings.Repeat(pieces[kinds[random.IntN(2)]], random.IntN(width)))
		}
		c.workspace.AnswerBytes = 4_000 + random.IntN(60_000)
		fits := func(answer any) {
			t.Helper()
			if size := clip.JSONSize(answer); size > c.workspace.AnswerBytes {
				t.Fatalf("%T takes %d bytes of %d", answer, size, c.workspace.AnswerBytes)
			}
		}
		session := c.start("cat " + c.save("output", written.String(), 0o644))
		fits(c.pollUnconfirmed(session, patience))
		text, matches := map[string]string{}, map[string]int{}
		for _, mode := range []string{api.OutputPaged, api.OutputTail, api.OutputSearch, api.OutputErrors} {
			for offset, more := int64(0), true; more; more = offset != 0 {
				page, err := c.read(session, api.OutputRequest{Mode: mode, Offset: offset, Query: "error"})
				must(t, err)
				fits(page)
				if offset = page.NextOffset; page.Search != nil {
					matches[mode] += len(page.Search.Matches)
				} else {
					text[mode] += page.Output.Text
				}
			}
		}
		equal(t, text[api.OutputPaged] == written.String(), true)
		equal(t, strings.HasSuffix(written.String(), text[api.OutputTail]), true)
		equal(t, [2]int{matches[api.OutputSearch], matches[api.OutputErrors]}, [2]int{lines, lines})
	}
}
