package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"devspace/runner/sandbox/sandboxtest"
)

var (
	faultCount = flag.Int("faults", 12, "faults in the soak test")
	soakSeed   = flag.Uint64("seed", 1, "seed of the soak test's choices")
)

const (
	soakChats      = 16
	containerChats = 3
)

// worker is a chat that works in a folder of its own, and knows what it was told has happened.
type worker struct {
	*chat
	project folder
	dir     string
	random  *rand.Rand
	// patched is what both of its files must hold.
	patched string
	// sleeper is the session of a command that must last through every fault, and end with the grant.
	sleeper int
	// moved is true once it has left its first execution, which holds that command.
	moved             bool
	ran, unknown      []string
	retries, replayed int
	// lostAnswer is true if a try at the latest call got no answer at all. gaps counts the output that such a try took.
	lostAnswer bool
	gaps       int
	steps      *atomic.Int64
}

// insist repeats a call as a model would, until its answer is final.
func (w *worker) insist(tool string, arguments args) result {
	w.lostAnswer = false
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		r, err := w.plain(tool, arguments)
		switch code := r.text("error.code"); {
		case err == nil && code != "runner_offline" && code != "tool_failed" && code != "project_busy":
			if r.get("operation.replayed") == true {
				w.replayed++
			}
			return r
		case err != nil && !strings.HasPrefix(err.Error(), "status 0:") && !strings.HasPrefix(err.Error(), "status 503:"), time.Now().After(deadline):
			w.t.Errorf("%s: %s gave %s, %v", w.dir, tool, r, err)
			return result{isError: true}
		}
		w.lostAnswer = w.lostAnswer || err != nil && strings.HasPrefix(err.Error(), "status 0:")
		w.retries++
	}
}

func (w *worker) patch(mark string) {
	a, b, version := w.dir+"/a", w.dir+"/b", hashOf(w.patched)
	switch r := w.insist("apply_patch", patchArgs(w.appendToBoth(mark), args{a: version, b: version})); {
	case !r.isError:
		w.patched += mark + "\n"
	case !w.movedIfHistoryIsFull(r):
		w.t.Errorf("%s: a patch gave %s", w.dir, r)
	}
}

func (w *worker) read() {
	r := w.insist("read_files", args{"files": []args{{"path": w.dir + "/a", "limit": 1}, {"path": w.dir + "/b", "limit": 1}}})
	if want := hashOf(w.patched); r.text("items.0.version.contentHash") != want || r.text("items.1.version.contentHash") != want {
		w.t.Errorf("%s: a read does not show the acknowledged patches: %s", w.dir, r)
	}
}

func (w *worker) command(mark string) {
	line := fmt.Sprintf("sleep 0.%02d; echo %s >> %s/marks", w.random.IntN(40), mark, w.dir)
	w.awaitCommand(mark, w.insist("exec_command", shellArgs(line)))
}

// awaitCommand polls a command to its end, and notes whether it must have left its mark. It returns the last snapshot.
func (w *worker) awaitCommand(mark string, r result) result {
	for r.text("status") == "running" {
		r = w.insist("read_process_output", args{"sessionId": r.number("sessionId")})
	}
	switch {
	case r.number("exitCode") == 0:
		w.ran = append(w.ran, mark)
	case r.text("error.code") == "operation_outcome_unknown" || r.get("outcomeUnknown") == true:
		w.unknown = append(w.unknown, mark)
	default:
		w.t.Errorf("%s: a command gave %s", w.dir, r)
	}
	return r
}

func (w *worker) work(stop *atomic.Bool) {
	for step := 0; !stop.Load() && !w.t.Failed(); step++ {
		switch mark := strconv.Itoa(step); w.random.IntN(7) {
		case 0:
			w.patch(mark)
		case 1:
			w.read()
		case 2:
			w.patchAndCommand(mark)
		case 3:
			w.replaceInBoth(mark)
		case 4:
			w.followOutput()
		case 5:
			w.patchAndRevert(mark)
		default:
			w.command(mark)
		}
		w.steps.Add(1)
	}
}

func (w *worker) checkEffects() {
	if r := w.insist("read_process_output", args{"outputId": fmt.Sprint("output_", w.sleeper)}); !w.moved && r.text("status") != "running" {
		w.t.Errorf("%s: its long command did not outlive the faults: %s", w.dir, r)
	}
	if w.project.read(w.dir+"/a") != w.patched || w.project.read(w.dir+"/b") != w.patched {
		w.t.Errorf("%s: the files do not hold exactly the acknowledged patches", w.dir)
	}
	marks := map[string]int{}
	for _, mark := range strings.Fields(w.project.read(w.dir + "/marks")) {
		marks[mark]++
	}
	for _, mark := range w.ran {
		marks[mark]--
	}
	for _, mark := range w.unknown {
		marks[mark] = max(0, marks[mark]-1)
	}
	for mark, surplus := range marks {
		if surplus != 0 {
			w.t.Errorf("%s: command %s ran %+d times from what was acknowledged", w.dir, mark, surplus)
		}
	}
}

// TestSoak has chats work while the server, the runner, Postgres and the link fail at random.
func TestSoak(t *testing.T) {
	temporary := "TMPDIR=" + scratch(t)
	s := newServer(t, "DEVSPACE_DATABASE_URL=", "DEVSPACE_BUILTIN_RUNNER=0", "DEVSPACE_MAX_PROCESS_SESSIONS=64", temporary)
	s.cli("config", "set", "--project", s.beta.dir, "sandbox.mode", "container")
	undoers := []*undoer{newUndoer(t, s, "host"), newUndoer(t, s, "container")}
	committers := newCommitters(t, s)
	s.start()
	cable, image := newCable(t, s.control), sandboxtest.BusyboxWithGit(t)
	t.Cleanup(func() { sandboxtest.RemoveVolumes(t, "devspace.project="+s.beta.dir) })
	runner := s.attachRunner("laptop", s.root, "DEVSPACE_SERVER_URL="+cable.url, "DEVSPACE_SANDBOX_IMAGE="+image, temporary)
	onHost, inContainers := s.approve(t, []string{"alpha"}), s.approve(t, []string{"beta"})

	var (
		stop    atomic.Bool
		steps   atomic.Int64
		working sync.WaitGroup
	)
	workers := make([]*worker, soakChats)
	for i := range workers {
		w := &worker{chat: onHost.chat(), project: s.alpha, dir: fmt.Sprint("chat", i), random: rand.New(rand.NewPCG(*soakSeed, uint64(i))), patched: "start\n", steps: &steps}
		if i < containerChats {
			w.chat, w.project = inContainers.chat(), s.beta
		}
		w.project.write(w.dir+"/a", w.patched)
		w.project.write(w.dir+"/b", w.patched)
		w.ok("project_control", args{"action": "open", "operationId": newID()})
		workers[i] = w
		working.Go(func() {
			w.sleeper = w.insist("exec_command", shellArgs("setsid sleep 9000 & sleep 9000")).number("sessionId")
		})
	}
	working.Wait()
	for _, w := range workers {
		working.Go(func() { w.work(&stop) })
	}
	grants := []*grant{onHost, inContainers}
	for _, u := range undoers {
		u.chat = s.approve(t, []string{u.dir}).chat()
		grants = append(grants, u.grant)
	}
	committing := s.approve(t, []string{"commits"})
	grants = append(grants, committing)
	committers[0].chat, committers[1].chat = committing.chat(), committing.chat()
	committers[0].open("commits")
	committers[1].openWorktree("commits")
	for _, u := range undoers {
		working.Go(func() { u.work(&stop) })
	}
	for _, c := range committers {
		working.Go(func() { c.work(&stop) })
	}
	defer working.Wait()
	defer stop.Store(true)
	faults := inflictFaults(t, s, runner, cable, &steps)
	stop.Store(true)
	working.Wait()

	for _, u := range undoers {
		u.finish()
	}
	for _, c := range committers {
		c.finish()
	}
	var patches, commands, unknown, retries, replayed, gaps int
	for _, w := range workers {
		w.checkEffects()
		patches += strings.Count(w.patched, "\n") - 1
		gaps += w.gaps
		commands, unknown, retries, replayed = commands+len(w.ran), unknown+len(w.unknown), retries+w.retries, replayed+w.replayed
	}
	t.Logf("seed %d, faults %v: %d patches, %d commands, %d commands of unknown outcome, %d retries, %d replays, "+
		"%d snapshots lost with their answer", *soakSeed, faults, patches, commands, unknown, retries, replayed, gaps)
	if patches == 0 || commands == 0 || retries == 0 {
		t.Error("the run proved nothing")
	}
	if containersOf(t, s.beta) == "" {
		t.Error("no container was in use")
	}
	if len(processesIn(s.alpha.dir)) == 0 {
		t.Error("no command was seen in the Project")
	}
	for _, g := range grants {
		eventually(t, "the revocation", func() bool { return g.oauth.Revoke(g.tokens.Refresh) == http.StatusOK })
	}
	checkRepository(t, committers[0].project)
	checkNothingIsLeft(t, s, runner)
}

func inflictFaults(t *testing.T, s *server, runner *hostRunner, cable *cable, steps *atomic.Int64) map[string]int {
	random, counts := rand.New(rand.NewPCG(*soakSeed, soakChats)), map[string]int{}
	pause := func(most int) { time.Sleep(time.Duration(random.IntN(most)) * time.Millisecond) }
	faults := []struct {
		name    string
		inflict func()
	}{
		{"server", func() { s.crash(); pause(200); s.start() }},
		{"runner", func() { runner.crash(); pause(200); runner.launch() }},
		{"postgres", func() {
			eventually(t, "Postgres to be back", func() bool { pid := s.postmaster(); return pid != 0 && syscall.Kill(pid, syscall.SIGKILL) == nil })
		}},
		{"link", func() { cable.loseFromRunner.Store(true); pause(100); cable.unplug(); pause(100); cable.plugIn() }},
		{"stall", func() { cable.stall(time.Duration(500+random.IntN(2000)) * time.Millisecond) }},
	}
	for i := 0; i < *faultCount && !t.Failed(); i++ {
		// Most faults strike a busy system, and the rest one that is still recovering.
		if target := steps.Load() + 2*soakChats; random.IntN(4) > 0 {
			eventually(t, "the chats to get on", func() bool { return steps.Load() >= target || t.Failed() })
		}
		pause(300)
		fault := faults[random.IntN(len(faults))]
		// Each kind strikes. A restart would hide a leak, so the last three restart neither the server nor the runner.
		if left := *faultCount - i; left <= len(faults) {
			fault = faults[len(faults)-left]
		}
		fault.inflict()
		counts[fault.name]++
	}
	return counts
}

func checkNothingIsLeft(t *testing.T, s *server, runner *hostRunner) {
	eventually(t, "the containers to go", func() bool { return containersOf(t, s.beta) == "" })
	eventually(t, "the commands to end", func() bool { return len(processesIn(s.root)) == 0 })
	eventually(t, "every operation to be settled", func() bool {
		report, _ := s.try("doctor")
		return strings.Contains(report, "0 live, 0 waiting for their runner to release them; 0 commands running; 0 operations pending")
	})
	state := filepath.Join(runner.stateDir, "runner")
	for _, dir := range []string{filepath.Join(state, "commands"), filepath.Join(state, "journal", "pending"), s.setting("TMPDIR")} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left in %s: %v, %v", dir, left, err)
		}
	}
	must(t, filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "a" && entry.Name() != "b" && entry.Name() != "marks" {
			t.Errorf("%s was left", path)
		}
		return err
	}))
	// Idle, the server has some 25 goroutines and the runner 9 of its own: one left for each chat would pass a bound.
	const idleServer, idleRunner = 34, 20
	keptAlive.CloseIdleConnections()
	http.DefaultClient.CloseIdleConnections()
	eventually(t, "the server's goroutines to end", func() bool { count := s.metric("go_goroutines"); return count > 0 && count <= idleServer })
	before := len(runner.log())
	runner.signal(syscall.SIGQUIT)
	// The runtime's own grow with the number of processors.
	dump := runner.log()[before:]
	own := strings.Count(dump, "\ncreated by ") - strings.Count(dump, "\ncreated by runtime.")
	t.Logf("goroutines: %.0f in the server, %d in the runner", s.metric("go_goroutines"), own)
	if !strings.Contains(dump, "link.Serve") || own > idleRunner {
		t.Errorf("the runner's goroutines:\n%s", dump)
	}
	s.stop()
	eventually(t, "every process to end", func() bool {
		listing, err := exec.Command("ps", "-eww", "-o", "args").Output()
		must(t, err)
		return len(processesIn(s.home)) == 0 && !strings.Contains(string(listing), filepath.Join(binDir, "devspace"))
	})
}

// processesIn finds processes by their working folder, since neither a command's line nor Postgres's names one.
func processesIn(dir string) []string {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return slices.DeleteFunc(links, func(link string) bool {
		cwd, _ := os.Readlink(link)
		return !strings.HasPrefix(cwd+"/", dir+"/")
	})
}

func containersOf(t *testing.T, project folder) string {
	return sandboxtest.Docker(t, "ps", "--all", "--quiet", "--filter", "volume="+project.dir)
}
