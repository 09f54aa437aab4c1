package process

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"devspace/runner/api"
	"devspace/runner/sandbox"
	"devspace/runner/secret"
)

// Long enough for a loaded machine. Nothing waits this long unless it fails.
const patience = time.Minute

var supervisorPath string

func TestMain(m *testing.M) {
	if orders := os.Getenv(doomedRunnerVariable); orders != "" {
		beDoomedRunner(orders)
	}
	os.Exit(runWithSupervisor(m))
}

func runWithSupervisor(m *testing.M) int {
	dir, err := os.MkdirTemp("", "devspace-exec-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	supervisorPath = filepath.Join(dir, "devspace-exec")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", supervisorPath, "devspace/cmd/devspace-exec")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		panic(string(out))
	}
	return m.Run()
}

// A chat is one execution on a Project, with the runner that serves it.
type chat struct {
	testing.TB
	*Manager
	dir       string
	engine    sandbox.Options
	workspace api.Workspace
	place     sandbox.Place
	sessions  *atomic.Int64
}

func newChat(t testing.TB) *chat {
	project, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	c := &chat{
		TB: t, sessions: new(atomic.Int64),
		// Longer than any socket's path.
		dir:    filepath.Join(t.TempDir(), strings.Repeat("состояние", 12)),
		engine: sandbox.Options{Installation: "test-" + rand.Text(), Supervisor: supervisorPath, Dir: t.TempDir()},
		place:  sandbox.Place{Project: project, Checkout: project, WorkDir: project, Sandbox: api.DefaultSandbox},
		workspace: api.Workspace{Execution: rand.Text(), Policy: api.Policy{Limits: api.Limits{
			Processes: 32, OutputBytes: 64 << 20, StorageBytes: 1 << 30, OutputTTL: time.Hour, Runtime: 5 * time.Minute, Grace: 300 * time.Millisecond,
		}}},
	}
	c.open()
	return c
}

// open starts a runner on the chat's state folder.
func (c *chat) open() {
	c.engine.Log = slog.New(slog.NewTextHandler(c.Output(), nil))
	manager, err := Open(Options{
		Dir: c.dir, Supervisor: c.engine.Supervisor, Sandbox: sandbox.New(c.engine), Log: c.engine.Log,
		Secrets: func(api.Workspace) *secret.Masker { return secret.New("key", []string{hiddenValue}) },
	})
	must(c, err)
	c.Manager = manager
	c.Cleanup(func() { must(c, manager.Shutdown(context.Background())) })
}

// another gives a second execution on the same runner and Project.
func (c *chat) another(t testing.TB) *chat {
	other := *c
	other.TB, other.workspace.Execution = t, rand.Text()
	return &other
}

func (c *chat) limits() *api.Limits { return &c.workspace.Policy.Limits }

func (c *chat) id(session int64) api.CommandID {
	return api.CommandID{Execution: c.workspace.Execution, Session: session}
}

func (c *chat) try(req api.CommandRequest) (int64, error) {
	req.Workspace, req.Session = c.workspace, c.sessions.Add(1)
	return req.Session, c.Start(c.Context(), req, c.place)
}

func (c *chat) begin(req api.CommandRequest) int64 {
	c.Helper()
	session, err := c.try(req)
	must(c, err)
	return session
}

func (c *chat) start(script string) int64 {
	c.Helper()
	return c.begin(api.CommandRequest{Script: script})
}

func (c *chat) poll(session int64, wait time.Duration) api.Snapshot {
	c.Helper()
	answer := c.pollUnconfirmed(session, wait)
	if answer.Confirm != nil {
		must(c, c.Confirm(c.Context(), api.ConfirmRequest{CommandID: c.id(session), Shown: *answer.Confirm}))
	}
	return answer.Snapshot
}

// pollUnconfirmed is a poll whose answer the server has not received.
func (c *chat) pollUnconfirmed(session int64, wait time.Duration) api.PollAnswer {
	c.Helper()
	request := api.PollRequest{Workspace: c.workspace, Session: session, Wait: wait, WillConfirm: true}
	answer, err := c.Poll(c.Context(), request)
	must(c, err)
	return answer
}

// finish gives the last snapshot, with the text of all that it took.
func (c *chat) finish(session int64) api.Snapshot {
	c.Helper()
	var snapshot api.Snapshot
	text := ""
	eventually(c, "the command to exit", func() bool {
		snapshot = c.poll(session, patience)
		text += snapshot.Output.Text
		return snapshot.Status == api.Exited
	})
	snapshot.Output.Text = text
	return snapshot
}

// run gives the output of a script that must succeed.
func (c *chat) run(script string) string {
	c.Helper()
	snapshot := c.finish(c.start(script))
	if exitCode(snapshot) != 0 {
		c.Fatalf("%s: %+v", script, snapshot)
	}
	return snapshot.Output.Text
}

func (c *chat) expect(session int64, wanted string) {
	c.Helper()
	text := ""
	eventually(c, "the output "+wanted, func() bool {
		text += c.poll(session, 10*time.Millisecond).Output.Text
		return strings.Contains(text, wanted)
	})
}

func (c *chat) write(session int64, req api.InputRequest) error {
	req.Workspace, req.Session = c.workspace, session
	_, err := c.Write(c.Context(), req)
	return err
}

func (c *chat) read(session int64, req api.OutputRequest) (api.OutputPage, error) {
	req.Workspace, req.Session = c.workspace, session
	return c.Read(c.Context(), req)
}

func (c *chat) save(name, content string, mode os.FileMode) string {
	path := filepath.Join(c.place.Checkout, name)
	must(c, os.MkdirAll(filepath.Dir(path), 0o755))
	must(c, os.WriteFile(path, []byte(content), mode))
	return path
}

func exitCode(snapshot api.Snapshot) int {
	if snapshot.ExitCode == nil {
		return -1
	}
	return *snapshot.ExitCode
}

// A sleeper is a `sleep` that its argument tells from every other process.
type sleeper string

var sleepers atomic.Int64

func newSleeper() sleeper {
	return sleeper(fmt.Sprintf("sleep 200.%07d%04d", os.Getpid(), sleepers.Add(1)))
}

func (s sleeper) count() int {
	return len(processes(func(p process) bool { return p.command == string(s) }))
}

func (s sleeper) await(t testing.TB, count int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d of %s", count, s), func() bool { return s.count() == count })
}

type process struct {
	pid, parent    int
	state, command string
}

func processes(wanted func(process) bool) []process {
	listing, err := exec.Command("ps", "-Aww", "-o", "pid=,ppid=,stat=,args=").Output()
	if err != nil {
		panic(err)
	}
	var found []process
	for line := range strings.Lines(string(listing)) {
		if fields := strings.Fields(line); len(fields) > 3 {
			p := process{state: fields[2], command: strings.Join(fields[3:], " ")}
			p.pid, _ = strconv.Atoi(fields[0])
			p.parent, _ = strconv.Atoi(fields[1])
			if wanted(p) {
				found = append(found, p)
			}
		}
	}
	return found
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func refused(t testing.TB, err error, code api.Code, naming string) {
	t.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), naming) {
		t.Fatalf("got %s (%v), want %s naming %q", api.CodeOf(err), err, code, naming)
	}
	if strings.Contains(err.Error(), os.TempDir()) {
		t.Fatalf("%q names a host path", err)
	}
}
