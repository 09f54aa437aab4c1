package mirror

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const killAtVariable = "MIRROR_TEST_KILL_AT"

// syncUntilKilled is a runner, started in the Project, that dies at one step of a sync.
func syncUntilKilled(step string) {
	project, _ := os.Getwd()
	checkout := Checkout{Project: project, Dir: project}
	store := newStore(checkout, slog.Default())
	store.crashHook = func(reached string) {
		if reached == step {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	fmt.Println("the step was not reached:", store.For(checkout).Sync(context.Background()))
	os.Exit(0)
}

func (w *world) killAt(step string) {
	w.Helper()
	self, err := os.Executable()
	must(w, err)
	runner := exec.Command(self)
	runner.Dir = w.checkout.Project
	runner.Env = append(runner.Environ(), killAtVariable+"="+step)
	if output, err := runner.CombinedOutput(); err == nil || len(output) > 0 {
		w.Fatalf("%v: %s", err, output)
	}
	w.restart()
}

func TestAKillWhileDeliveringLosesNothing(t *testing.T) {
	for _, step := range []string{
		"objects imported", "index locked", "refs moved", "HEAD moved", "index written", "stash added",
	} {
		t.Run(step, func(t *testing.T) {
			w := newWorld(t)
			w.inside("echo 2 >a; git commit -qam One; git switch -qc topic; echo 3 >a; git commit -qam Two; echo 4 >a; git stash -q")
			w.user("echo uncommitted >b")
			w.killAt(step)
			equal(t, w.finish(), "")
			equal(t, w.user("git status -sb; git log --format=%s; git log -1 --format=%s main; git stash list | wc -l | xargs"),
				"## topic\n M b\nTwo\nOne\nStart\nOne\n1")
			w.wantInStep()
		})
	}
}

func TestAKillWhileUpdatingTheContainerUndoesNothingOfTheUsers(t *testing.T) {
	for _, step := range []string{"update recorded", "private refs written", "private HEAD written", "private index written"} {
		t.Run(step, func(t *testing.T) {
			w := newWorld(t)
			w.user("echo 2 >a; git commit -qam Regretted; git switch -qc topic")
			w.killAt(step)
			// What the dead sync wrote must not come back as the container's work.
			w.user("git switch -q main; git reset -q --hard HEAD~; git branch -qD topic")
			equal(t, w.finish(), "")
			equal(t, w.user("git status -sb; git log --all --format=%s"), "## main\nStart")
			w.wantInStep()
		})
	}
}

func TestTheUserCommitsAtEachStepOfADelivery(t *testing.T) {
	for _, step := range []string{"objects imported", "index locked", "refs moved"} {
		t.Run(step, func(t *testing.T) {
			w := newWorld(t)
			w.inside("echo 2 >a; git commit -qam Inside")
			w.store.crashHook = func(reached string) {
				if reached == step { // as a `git commit` does that has read the index, and let go of its lock
					w.store.crashHook = nil
					w.user("git update-ref HEAD $(git commit-tree -m Outside -p HEAD HEAD^{tree})")
				}
			}
			w.finish()
			w.sync()
			contains(t, w.user("git log --branches --format=%s"), "Inside", "Outside")
			equal(t, w.user("git log -1 --format=%s; git diff --cached; cat a"), "Outside\n2")
			w.wantInStep()
		})
	}
}

func TestCommitsRaceOnBothSides(t *testing.T) {
	w := newWorld(t)
	const rounds = 15
	var committers sync.WaitGroup
	var mu sync.Mutex
	made := map[string][]string{}
	for who, run := range map[string]func(string) (string, error){
		"inside":  w.tryInside,
		"outside": func(script string) (string, error) { return shell(w.checkout.Project, script) },
	} {
		committers.Go(func() {
			// Git refuses a commit while a sync holds its lock, so only the successes count.
			for n := 0; n < 20*rounds; n++ {
				name := fmt.Sprintf("%s-%d.", who, n)
				if _, err := run(fmt.Sprintf("echo >%s; git add %[1]s; git commit -qm %[1]s", name)); err != nil {
					continue
				}
				mu.Lock()
				made[who] = append(made[who], name)
				enough := len(made[who]) == rounds
				mu.Unlock()
				if enough {
					return
				}
			}
		})
	}
	done := make(chan struct{})
	go func() { committers.Wait(); close(done) }()
	for racing := true; racing; _ = w.Sync(t.Context()) {
		select {
		case <-done:
			racing = false
		default:
		}
	}
	w.sync()
	equal(t, len(made["inside"])+len(made["outside"]), 2*rounds)
	contains(t, w.user("git log --branches --format=%s"), made["inside"]...)
	contains(t, w.user("git log main --format=%s"), made["outside"]...)
	contains(t, w.user("git ls-tree --name-only main"), made["outside"]...)
	equal(t, w.user("git log main --diff-filter=D --format=%s"), "")
	equal(t, strings.Contains(w.user("git status -s"), "D "), false)
	w.wantInStep()
}
