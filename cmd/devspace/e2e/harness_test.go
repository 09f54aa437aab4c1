package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"devspace/db/dbtest"
)

const (
	ownerPassword = "the Owner's test password"
	patience      = 90 * time.Second
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "e2e-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error { return compileAll(".", binDir) })

// compileAll makes the two programs from the module that holds the folder source. Under -race the server is built with it too.
func compileAll(source, to string) error {
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	return errors.Join(compile(source, "devspace", to, race), compile(source, "devspace-exec", to, false), os.Chmod(to, 0o755))
}

func compile(source, command, to string, race bool) error {
	cmd := exec.Command("go", "build", "-race="+strconv.FormatBool(race), "-o", to, "devspace/cmd/"+command)
	if cmd.Dir = source; !race {
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}

func binary(t testing.TB) string {
	t.Helper()
	must(t, build())
	return filepath.Join(binDir, "devspace")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	within(t, patience, what, condition)
}

func within(t testing.TB, limit time.Duration, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// scratch is a short, link-free folder that other users may enter, as Postgres and containers need.
func scratch(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "e2e-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	dir, err = filepath.EvalSymlinks(dir)
	must(t, err)
	return dir
}

var givenPorts sync.Map

// freePort is below the range that the kernel hands out, so it stays free across a restart.
func freePort() int {
	for {
		port := 10000 + rand.IntN(9000)
		if _, given := givenPorts.LoadOrStore(port, true); given {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
}

// program is a devspace process that a test can stop and start again.
type program struct {
	t    testing.TB
	args []string
	// path is the program to run, if it is not the one built from this checkout.
	path string
	// env is laid over this process's, less its DevSpace settings. A later entry wins, and an empty value unsets.
	env     []string
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func newProgram(t testing.TB, env []string, args ...string) *program {
	p := &program{t: t, args: args, env: env, logPath: filepath.Join(scratch(t), "log")}
	t.Cleanup(func() {
		p.stop()
		log := p.log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("devspace %s raced or panicked:\n%s", args[0], log)
		} else if t.Failed() {
			t.Logf("the end of the log of devspace %s:\n%s", args[0], log[max(0, len(log)-4000):])
		}
	})
	return p
}

func (p *program) command(args ...string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(p.path, binary(p.t)), args...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "DEVSPACE_") })
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, p.env)
	return cmd
}

func (p *program) launch() {
	p.t.Helper()
	log, err := os.OpenFile(p.logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	must(p.t, err)
	defer log.Close()
	cmd, exited := p.command(p.args...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	must(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
}

func (p *program) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

func (p *program) signal(signal syscall.Signal) {
	if !p.running() {
		return
	}
	_ = p.cmd.Process.Signal(signal)
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Errorf("devspace %s ignored %v", p.args[0], signal)
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		<-p.exited
	}
}

func (p *program) stop()  { p.signal(syscall.SIGTERM) }
func (p *program) crash() { p.signal(syscall.SIGKILL) }

func (p *program) log() string {
	log, _ := os.ReadFile(p.logPath)
	return string(log)
}

// try runs another devspace command with the same settings. It gives standard output, and standard error in its error.
func (p *program) try(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := p.command(args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("devspace %s: %w\n%s%s", strings.Join(args, " "), err, output, &stderr)
	}
	return string(output), err
}

func (p *program) cli(args ...string) string {
	p.t.Helper()
	output, err := p.try(args...)
	must(p.t, err)
	return output
}

// server is `devspace serve` on a root that holds the empty Projects alpha and beta.
type server struct {
	*program
	endpoint
	control           string
	home, root        string
	alpha, beta       folder
	port, controlPort int
}

// newServer does not start it. It uses the tests' Postgres, unless env has DEVSPACE_DATABASE_URL= for a private one.
func newServer(t testing.TB, env ...string) *server {
	t.Helper()
	s := &server{home: scratch(t), port: freePort(), controlPort: freePort()}
	s.root = filepath.Join(s.home, "code")
	s.alpha, s.beta = newFolder(t, s.root, "alpha"), newFolder(t, s.root, "beta")
	s.endpoint = endpoint{url: fmt.Sprintf("http://127.0.0.1:%d", s.port), password: ownerPassword}
	s.control = fmt.Sprintf("http://127.0.0.1:%d", s.controlPort)
	defaults := []string{
		"HOST=127.0.0.1", "PORT=" + strconv.Itoa(s.port), "DEVSPACE_CONTROL_PORT=" + strconv.Itoa(s.controlPort),
		"DEVSPACE_PREVIEW_PORT=" + strconv.Itoa(freePort()),
		"DEVSPACE_CONFIG_DIR=" + filepath.Join(s.home, "config"), "DEVSPACE_STATE_DIR=" + filepath.Join(s.home, "state"),
		"DEVSPACE_OAUTH_OWNER_TOKEN=" + ownerPassword, "DEVSPACE_ALLOWED_ROOTS=" + s.root,
		"DEVSPACE_COMMAND_WAIT_SECONDS=1", "DEVSPACE_PROCESS_SHUTDOWN_GRACE_SECONDS=1",
	}
	if !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "DEVSPACE_DATABASE_URL=") }) {
		defaults = append(defaults, "DEVSPACE_DATABASE_URL="+dbtest.EmptyURL(t))
	}
	s.program = newProgram(t, append(defaults, env...), "serve")
	return s
}

func startServer(t testing.TB, env ...string) *server {
	t.Helper()
	s := newServer(t, env...)
	s.start()
	return s
}

// start starts the server, with more settings if any, and waits until it is ready.
func (s *server) start(env ...string) {
	s.t.Helper()
	s.env = append(s.env, env...)
	s.launch()
	eventually(s.t, "the server to be ready", func() bool {
		if !s.running() {
			s.t.Fatalf("the server exited:\n%s", s.log())
		}
		return statusOf(s.url+"/readyz") == http.StatusOK
	})
}

// setting gives the value of one of the server's variables.
func (s *server) setting(name string) (value string) {
	for _, entry := range s.env {
		if rest, ok := strings.CutPrefix(entry, name+"="); ok {
			value = rest
		}
	}
	return value
}

// openAlpha approves alpha and beta with all scopes, and opens alpha in a new chat.
func (s *server) openAlpha() *chat {
	s.t.Helper()
	c := s.approve(s.t, []string{"alpha", "beta"}).chat()
	c.open("alpha")
	return c
}

// hostRunner is `devspace runner`, attached to a server.
type hostRunner struct {
	*program
	stateDir string
}

// attachRunner pairs a runner on a root and waits until it is attached. env may name another DEVSPACE_SERVER_URL.
func (s *server) attachRunner(name, root string, env ...string) *hostRunner {
	s.t.Helper()
	home := scratch(s.t)
	r := &hostRunner{stateDir: filepath.Join(home, "state")}
	r.program = newProgram(s.t, append([]string{
		"DEVSPACE_CONFIG_DIR=" + filepath.Join(home, "config"), "DEVSPACE_STATE_DIR=" + r.stateDir,
		"DEVSPACE_SERVER_URL=" + s.control, "DEVSPACE_RUNNER_TOKEN=" + strings.TrimSpace(s.cli("runner", "pair", name)),
	}, env...), "runner", "--root", root)
	s.awaitAttachment(name, r.launch)
	return r
}

// awaitAttachment does something, and then waits until the named runner has attached once more.
func (s *server) awaitAttachment(name string, do func()) {
	s.t.Helper()
	attachments := func() int { return strings.Count(s.log(), `"runner attached","runner":"`+name+`"`) }
	before := attachments()
	do()
	eventually(s.t, "the runner "+name+" to attach", func() bool { return attachments() > before })
}

func statusOf(url string) int {
	response, err := http.Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// folder is a Project as its user sees it on disk.
type folder struct {
	t   testing.TB
	dir string
}

func newFolder(t testing.TB, parent, name string) folder {
	t.Helper()
	f := folder{t, filepath.Join(parent, name)}
	must(t, os.MkdirAll(f.dir, 0o755))
	return f
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) write(name, content string) {
	f.t.Helper()
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.WriteFile(f.path(name), []byte(content), 0o644))
}

// read gives a file's text, or "" if there is no such file.
func (f folder) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f folder) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

func (f folder) git(args ...string) string {
	f.t.Helper()
	settings := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main", "-c", "safe.directory=*"}
	cmd := exec.Command("git", append(settings, args...)...)
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %v: %v\n%s", args, err, cmp.Or(string(output), "no output"))
	}
	return string(output)
}

// commitAll makes the folder a repository if it is none, and commits what it holds.
func (f folder) commitAll() {
	f.t.Helper()
	f.git("init", "-q")
	f.git("add", "-A")
	f.git("commit", "-q", "-m", "Start")
}
