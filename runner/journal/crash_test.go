package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/checkpoint"
	"devspace/runner/files"
	"devspace/runner/patch"
)

const (
	childJob = "JOURNAL_TEST_JOB"
	nobody   = 65534
)

// job is what a child process does after opening the journal, and what befalls it.
type job struct {
	Journal, Project string
	Attempt          api.Attempt
	Patch            string
	IfMatch          api.Expected
	Command          bool
	// Undo is the id of a step to take back.
	Undo string
	// KillAt is the number of a checkpoint, from 1. KillOn is the event and path of one.
	KillAt int
	KillOn string
	// FillOn is the checkpoint at which Disk fills up. Without a Disk, the kernel starts to refuse writes past one byte.
	FillOn, Disk string
	// Unprivileged drops root's right to ignore modes.
	Unprivileged bool
	OpenFiles    uint64
}

func runChild(encoded string) {
	check := func(err error) {
		if err != nil {
			fmt.Print(api.CodeOf(err), ": ", err)
			os.Exit(0)
		}
	}
	die := func() {
		_ = unix.Kill(os.Getpid(), unix.SIGKILL)
		select {}
	}
	var todo job
	check(json.Unmarshal([]byte(encoded), &todo))
	if todo.Unprivileged && os.Geteuid() == 0 {
		check(errors.Join(syscall.Setgid(nobody), syscall.Setuid(nobody)))
	}
	if todo.OpenFiles > 0 {
		check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: todo.OpenFiles, Max: todo.OpenFiles}))
	}
	crashHook := func(event, path string) {
		if todo.KillAt--; todo.KillAt == 0 || todo.KillOn == event+" "+path {
			die()
		}
		if todo.FillOn == event+" "+path && todo.Disk != "" {
			_ = os.WriteFile(todo.Disk+"/filler", make([]byte, 1<<20), 0o600) // as far as it fits
		} else if todo.FillOn == event+" "+path {
			check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1, Max: 1}))
		}
	}
	steps, err := checkpoint.Open(stepsDir(todo.Journal), noLog)
	check(err)
	j, err := open(todo.Journal, steps, noLog, crashHook)
	check(err)
	check(j.Ready(todo.Project))
	root, err := files.Open(todo.Project, nil)
	check(err)
	switch {
	case todo.Command:
		_, err = Once(j, todo.Attempt, func() (int, error) { die(); return 0, nil })
	case todo.Undo != "":
		err = undoStep(j, root, todo.Attempt, todo.Undo)
	case todo.Patch != "":
		var p patch.Patch
		p, err = patch.Parse("*** Begin Patch\n" + todo.Patch + "\n*** End Patch")
		check(err)
		_, err = j.Apply(root, todo.Attempt, p, given(todo.IfMatch))
	}
	check(err)
}

// child runs a job in a real process, and gives "killed", its error, or "".
func (w *world) child(todo job) string {
	w.Helper()
	todo.Journal, todo.Project = w.dir, w.project
	if todo.Patch != "" {
		_, todo.IfMatch = w.parse(todo.Patch)
	}
	encoded, err := json.Marshal(todo)
	w.must(err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childJob+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		return "killed"
	} else if err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func (w *world) crash(todo job) {
	w.Helper()
	if got := w.child(todo); got != "killed" {
		w.Fatalf("the child was not killed: %q", got)
	}
}

// The patch has every kind of step, and would apply a second time if it were let.
var (
	oldTree = contents{"u": "a\n", "d/gone": "g\n", "m": "m\n", "x/y": "y\n"}
	newTree = contents{"u": "a\nb\n", "d/": "", "m/new/n": "m\n", "x": "file\n"}
)

const everyStep = "*** Update File: u\n a\n+b\n*** Delete File: d/gone\n*** Update File: m\n*** Move to: m/new/n\n*** Delete File: x/y\n*** Add File: x\n+file"

// wholeAfterRestart checks that the receipt and the tree agree, and that a retry applies the patch once.
func (w *world) wholeAfterRestart(a api.Attempt) (committed bool) {
	w.Helper()
	w.restart()
	if committed = w.phase(a) == api.Committed; !committed {
		w.holds(oldTree)
		_, err := w.try(a, everyStep)
		w.refused(err, api.ToolFailed, "nothing was done")
		a = w.attempt()
	}
	_, err := w.try(a, everyStep)
	w.must(err)
	w.holds(newTree)
	w.must(w.undo(a.ID))
	w.holds(oldTree)
	return committed
}

func TestKilledAtEveryStep(t *testing.T) {
	outcomes := map[bool]int{}
	for n := 1; ; n++ {
		w := newWorld(t, oldTree)
		a := w.attempt()
		if got := w.child(job{Attempt: a, Patch: everyStep, KillAt: n}); got == "" {
			break
		} else if got != "killed" {
			t.Fatal(got)
		}
		outcomes[w.wholeAfterRestart(a)]++
	}
	if t.Log(outcomes); outcomes[false] < 20 || outcomes[true] < 5 {
		t.Errorf("too few crashes on one side of the commit: %v", outcomes)
	}
}

func TestKilledAtEveryStepOfRecovery(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a process for every crash point")
	}
	for _, first := range []string{"swapped m", "swapped u", "ran ", "cleaned", "committed "} {
		crashes := 0
		for n := 1; ; n++ {
			w := newWorld(t, oldTree)
			a := w.attempt()
			if first == "cleaned" { // as by git clean
				w.crash(job{Attempt: a, Patch: everyStep, KillOn: "ran "})
				for name := range w.tree() {
					if _, ours := newTree[name]; !ours {
						w.must(os.Remove(w.at(name)))
					}
				}
			} else {
				w.crash(job{Attempt: a, Patch: everyStep, KillOn: first})
			}
			got := w.child(job{KillAt: n})
			if w.wholeAfterRestart(a) != (first == "committed ") {
				t.Fatalf("%s, then %d: the wrong side of the commit", first, n)
			}
			if got != "killed" {
				break
			}
			crashes++
		}
		if t.Log(first, crashes); crashes < 5 {
			t.Errorf("only %d crashes after %s", crashes, first)
		}
	}
}

func TestUndoKilledAtEveryStep(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a process for every crash point")
	}
	before, after := with(oldTree, contents{"l": "-> u", "e/": "", "d/odd\xff": "1\n"}), with(newTree, contents{"l": "-> x"})
	if runtime.GOOS == "darwin" {
		delete(before, "d/odd\xff") // its names must be UTF-8
	}
	outcomes := map[bool]int{}
	for n := 1; ; n++ {
		w := newWorld(t, before)
		id := w.command(func() {
			for _, name := range []string{"d", "e", "l", "m", "x"} {
				w.must(os.RemoveAll(w.at(name)))
			}
			w.write(after)
		})
		a := w.attempt()
		got := w.child(job{Attempt: a, Undo: id, KillAt: n})
		w.restart()
		undone := w.phase(a) == api.Committed
		if outcomes[undone]++; undone != (w.stepsMade()[0].UndoneBy == a.ID) {
			t.Fatalf("crash %d: committed is %v, but the steps are %+v", n, undone, w.stepsMade())
		}
		if undone {
			w.holds(before)
			w.must(w.undo(a.ID))
		}
		w.holds(after)
		w.must(w.undo(id))
		w.holds(before)
		if got != "killed" {
			if t.Log(outcomes); got != "" || outcomes[false] < 20 || outcomes[true] < 5 {
				t.Errorf("ended at %d with %q: %v", n, got, outcomes)
			}
			return
		}
	}
}

func TestACommandKilledAfterItsClaimIsUnknown(t *testing.T) {
	w := newWorld(t, nil)
	a := w.attempt()
	w.crash(job{Attempt: a, Command: true})
	w.restart()
	_, err := w.neverRuns(a)
	w.refused(err, api.OutcomeUnknown, "cannot tell")
	if w.phase(a) != api.Unknown {
		t.Error(w.phase(a))
	}
}

func TestRecoveryKeepsOutsideEdits(t *testing.T) {
	for _, point := range []string{"planned ", "readied u", "swapped u", "ran ", "committed "} {
		w := newWorld(t, oldTree)
		w.crash(job{Attempt: w.attempt(), Patch: everyStep, KillOn: point})
		mine := contents{"u": "mine\n", "d/gone": "mine too\n"}
		w.write(mine)
		w.restart()
		w.holds(with(map[bool]contents{true: newTree, false: oldTree}[point == "committed "], mine, "d/"))
	}
}

func TestRecoveryPutsBackAnOutsideEditThatWasSwappedOut(t *testing.T) {
	w := newWorld(t, oldTree)
	w.crash(job{Attempt: w.attempt(), Patch: "*** Update File: u\n-a", KillOn: "swapped u"})
	// It stands for a descriptor from before the swap, on a system without leases.
	swappedOut, err := filepath.Glob(w.at(".devspace-*.spare"))
	w.must(err)
	w.must(os.WriteFile(swappedOut[0], []byte("a\nmine\n"), 0o600))
	w.restart()
	w.holds(with(oldTree, contents{"u": "a\nmine\n"}))
}

func TestRecoveryKeepsAFileWhosePlaceIsTaken(t *testing.T) {
	w := newWorld(t, oldTree)
	w.crash(job{Attempt: w.attempt(), Patch: everyStep, KillOn: "ran "})
	w.write(contents{"m/mine": "", "x": "mine\n"})
	w.restart()
	want := with(oldTree, contents{"m/mine": "", "x": "mine\n"}, "m", "x/y")
	for _, name := range []string{"m", "y"} {
		kept, err := filepath.Glob(w.at(name + ".kept-*"))
		if err != nil || len(kept) != 1 {
			t.Fatalf("%s was not kept: %v", name, w.tree())
		}
		want[filepath.Base(kept[0])] = name + "\n"
	}
	w.holds(want)
}

func TestAProjectThatIsAwayWaitsAlone(t *testing.T) {
	w := newWorld(t, oldTree)
	a := w.attempt()
	w.crash(job{Attempt: a, Patch: everyStep, KillOn: "swapped u"})
	half := w.tree()
	w.must(os.Rename(w.project, w.project+"-disk"))
	w.restart()
	w.refused(w.Ready(w.project), api.ProjectUnavailable, "not mounted")
	w.must(errors.Join(w.Ready(w.project+"-other"), w.Ready(filepath.Dir(w.project)), w.Sweep()))

	w.must(os.Mkdir(w.project, 0o755)) // a bare mount point
	for _, overlapping := range []string{w.project, w.at("d"), filepath.Dir(w.project)} {
		w.refused(w.Ready(overlapping), api.ProjectUnavailable, "not mounted")
	}
	_, err := w.try(w.attempt(), "*** Add File: more")
	w.refused(err, api.ProjectUnavailable, "interrupted patch")
	w.must(errors.Join(os.Remove(w.project), os.Rename(w.project+"-disk", w.project)))
	if w.phase(a) != api.NotStarted || !maps.Equal(w.tree(), half) {
		t.Fatal(w.phase(a), w.tree())
	}
	w.must(w.Ready(w.project))
	w.holds(oldTree)
}

func TestAPlanFromANewerReleaseIsLeftAlone(t *testing.T) {
	w := newWorld(t, nil)
	plan := w.path(pendingDir, w.attempt().ID)
	w.must(os.WriteFile(plan, []byte(`{"format":2}`+"\n"), 0o600))
	_, err := Open(w.dir, w.steps, noLog)
	if there, _ := exists(plan); err == nil || !there {
		t.Errorf("got %v; the plan is there: %v", err, there)
	}
}
