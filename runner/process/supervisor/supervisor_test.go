package supervisor

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/process/spool"
	"devspace/runner/process/wire"
)

// A supervisor reaps and kills all children of its process, so each runs in a copy of the test program.
const roleVariable = "SUPERVISOR_TEST_ROLE"

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		if err := Run([]string{role}); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

// connect returns the test's end of a new connection, and the end for a supervisor.
func connect(t *testing.T) (ours, theirs *os.File) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	must(t, err)
	syscall.CloseOnExec(fds[1])
	ours, err = pollable(fds[0], "test")
	must(t, err)
	must(t, ours.SetDeadline(time.Now().Add(time.Minute)))
	t.Cleanup(func() { _ = ours.Close() })
	return ours, os.NewFile(uintptr(fds[1]), "supervisor")
}

// A runner is the test's side of one supervisor.
type runner struct {
	*testing.T
	process *exec.Cmd
	folder  string
	conn    io.ReadWriteCloser
	states  *json.Decoder
}

func launch(t *testing.T, role string, engine ...*os.File) *runner {
	ours, theirs := connect(t)
	defer theirs.Close()
	self, err := os.Executable()
	must(t, err)
	r := &runner{T: t, process: exec.Command(self), folder: t.TempDir(), conn: ours, states: json.NewDecoder(ours)}
	r.process.Env = append(os.Environ(), roleVariable+"="+role, "GORACE=atexit_sleep_ms=0")
	r.process.Stdin, r.process.Stdout, r.process.Stderr, r.process.ExtraFiles = theirs, theirs, os.Stderr, engine
	must(t, r.process.Start())
	t.Cleanup(func() {
		_ = r.process.Process.Kill() // most have exited by now
		_ = r.process.Wait()
	})
	return r
}

func (r *runner) send(message any) { must(r.T, json.NewEncoder(r.conn).Encode(message)) }

func (r *runner) start(script string) {
	r.send(wire.Spec{
		Folder: r.folder, Script: script, WorkDir: r.folder, Timeout: time.Minute, Grace: time.Minute, OutputLimit: 1 << 20,
	})
}

// await returns the first state that is wanted. Every state carries all that came before it.
func (r *runner) await(wanted func(wire.State) bool) wire.State {
	r.Helper()
	for {
		var state wire.State
		if must(r.T, r.states.Decode(&state)); wanted(state) {
			return state
		}
	}
}

func done(state wire.State) bool  { return state.Done }
func wrote(state wire.State) bool { return state.Written > 0 }

func (r *runner) ask(request wire.Request) wire.State {
	r.Helper()
	r.send(request)
	return r.await(func(state wire.State) bool { return state.Answered == request.ID })
}

func (r *runner) output() string {
	stored, err := spool.Open(r.folder, 0)
	must(r.T, err)
	defer stored.Close()
	text, err := io.ReadAll(io.NewSectionReader(stored, 0, stored.Size))
	must(r.T, err)
	return string(text)
}

func TestAnExitComesAfterAllOutputAndIsKeptOnDisk(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleSupervise)
	// This is a spec as the first release sends it.
	_, err := fmt.Fprintf(r.conn, `{"folder":%q,"label":"big","script":"head -c 900000 /dev/zero; exit 7","workDir":"/",`+
		`"timeout":60000000000,"grace":1000000000,"outputLimit":1048576}`, r.folder)
	must(t, err)
	equal(t, r.await(func(state wire.State) bool { return state.Ending != nil }).Written, 900_000)
	must(t, r.process.Wait())
	saved, err := wire.Load(r.folder)
	must(t, err)
	equal(t, fmt.Sprintln(saved.Label, saved.Done, *saved.Ending.ExitCode, len(r.output())), "big true 7 900000\n")
}

func TestASpareExitsWithItsRunner(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleSupervise)
	must(t, r.conn.Close())
	must(t, r.process.Wait())
}

func TestAnotherRunnerTakesOverWhereTheFirstStopped(t *testing.T) {
	r := launch(t, wire.RoleSupervise)
	r.start("cat")
	r.ask(wire.Request{ID: 1, Input: &wire.Input{Data: []byte("one ")}})
	must(t, r.conn.Close())
	if locked, _ := wire.FolderLock(r.folder).TryLock(); locked {
		t.Fatal("the folder of a running command is not locked")
	}

	t.Chdir(r.folder) // its path may be too long for a socket
	conn, err := net.Dial("unix", wire.SocketName)
	must(t, err)
	defer conn.Close()
	r.conn, r.states = conn, json.NewDecoder(conn)
	stale := r.ask(wire.Request{ID: 2, Input: &wire.Input{Data: []byte("lost "), Expected: new(0)}})
	equal(t, stale.Refusal.Code, api.InputRevisionConflict)
	r.send(wire.Request{Input: &wire.Input{Data: []byte("two"), Expected: new(1), Close: true}})
	equal(t, r.await(done).Revision, 2)
	equal(t, r.output(), "one two")
}

func TestASignalToTheSupervisorStopsItsCommand(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleSupervise)
	r.start("echo ready; read line")
	r.await(wrote)
	must(t, r.process.Process.Signal(syscall.SIGHUP))
	equal(t, r.await(done).Ending.Signal, "SIGTERM")
}

func TestAStopKillsWhatOutlastsItsGrace(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleSupervise)
	r.start("trap '' TERM; echo ready; read line")
	r.await(wrote)
	r.send(wire.Request{Stop: true, Grace: 50 * time.Millisecond})
	equal(t, r.await(done).Ending.Signal, "SIGKILL")
}

func TestNothingRunsWithoutItsRecords(t *testing.T) {
	t.Parallel()
	r := launch(t, wire.RoleSupervise)
	r.send(wire.Spec{Folder: filepath.Join(r.folder, "missing"), Script: "touch ran", WorkDir: r.folder})
	state := r.await(done)
	if state.Started || state.Refusal.Code != api.SpawnFailed || strings.Contains(state.Refusal.Message, r.folder) {
		t.Errorf("got %+v", state)
	}
	must(t, r.process.Wait())
	left, _ := os.ReadDir(r.folder)
	equal(t, len(left), 0)
}

func TestAProgramIsFoundByTheCommandsOwnPathAndFolder(t *testing.T) {
	dir := t.TempDir()
	for name, mode := range map[string]os.FileMode{"first/tool": 0o644, "second/tool": 0o755, "first/text": 0o644} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), nil, mode))
	}
	spec := wire.Spec{WorkDir: dir, Env: map[string]string{"PATH": "first:second"}}
	for name, want := range map[string]string{
		"tool": "/second/tool <nil>", "./second/tool": "/./second/tool <nil>", "text": " permission denied",
		"./first": " is a directory", "sh": " file does not exist",
	} {
		path, err := lookPath(name, spec)
		equal(t, fmt.Sprint(strings.TrimPrefix(path, dir), " ", err), want)
	}
}

func TestClosingATerminalsInputSendsCtrlD(t *testing.T) {
	for sent, want := range map[string]string{"": "\x04", "line\n": "line\n\x04", "half": "half\x04\x04"} {
		ours, theirs := connect(t)
		in := input{file: theirs, terminal: true}
		in.send([]byte(sent), true)
		in.send([]byte("more"), false) // a terminal stays open
		got := make([]byte, len(want+"more"))
		_, err := io.ReadFull(ours, got)
		must(t, err)
		equal(t, string(got), want+"more")
		must(t, theirs.Close())
	}
}
