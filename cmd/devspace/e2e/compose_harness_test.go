//go:build compose

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const checkout = "../../.."

// composeProgram is the Compose that `make up` would use, unless DEVSPACE_TEST_COMPOSE names another.
var composeProgram = sync.OnceValue(func() []string {
	if named := os.Getenv("DEVSPACE_TEST_COMPOSE"); named != "" {
		return strings.Fields(named)
	}
	if exec.Command("docker", "compose", "version").Run() == nil {
		return []string{"docker", "compose"}
	}
	return []string{"docker-compose"}
})

// stack is a copy of the compose files, under its own project name and ports. It uses the images of `make images`.
type stack struct {
	t testing.TB
	endpoint
	name              string
	port, controlPort int
	// home holds everything. root is in it, with the empty Project alpha.
	home, root string
	files      folder
	alpha      folder
	// flags come before each Compose command, which runs in workDir.
	flags   []string
	workDir string
}

// newStack puts the compose files in the folder place, relative to home. It starts nothing.
func newStack(t testing.TB, place string) *stack {
	t.Helper()
	s := &stack{t: t, name: "devspace-test-" + strings.ToLower(rand.Text()[:8]), home: scratch(t), port: freePort(), controlPort: freePort()}
	s.endpoint = endpoint{url: fmt.Sprintf("http://127.0.0.1:%d", s.port), password: ownerPassword}
	s.root = filepath.Join(s.home, "my cöde")
	s.alpha, s.files = newFolder(t, s.root, "alpha"), newFolder(t, s.home, place)
	s.workDir = s.files.dir
	s.copyIn("compose.yaml", "Dockerfile", "images")
	s.set("COMPOSE_PROJECT_NAME="+s.name, fmt.Sprint("PORT=", s.port), fmt.Sprint("DEVSPACE_CONTROL_PORT=", s.controlPort),
		"DEVSPACE_ROOT="+s.root, "DEVSPACE_OAUTH_OWNER_TOKEN="+ownerPassword,
		"DEVSPACE_COMMAND_WAIT_SECONDS=1", "DEVSPACE_PROCESS_SHUTDOWN_GRACE_SECONDS=1")
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := s.try("logs", "--no-color", "--tail", "25")
			t.Logf("the end of the stack's logs:\n%s", logs)
		}
		s.compose("--profile", "tunnel", "down", "--volumes")
	})
	return s
}

func (s *stack) copyIn(names ...string) {
	s.t.Helper()
	for _, name := range names {
		mustRun(s.t, "cp", "-R", filepath.Join(checkout, name), s.files.dir)
	}
}

// set adds lines to .env, where a later one wins.
func (s *stack) set(settings ...string) {
	s.files.write(".env", s.files.read(".env")+strings.Join(settings, "\n")+"\n")
}

func (s *stack) command(args ...string) *exec.Cmd {
	argv := slices.Concat(composeProgram(), s.flags, args)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.workDir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"DEVSPACE_", "COMPOSE_", "TUNNEL_", "PORT="}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return cmd
}

// outputOf gives standard output, and both streams in its error.
func outputOf(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, output, &stderr)
	}
	return string(output), err
}

func mustRun(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := outputOf(exec.Command(program, args...))
	must(t, err)
	return strings.TrimSpace(output)
}

func (s *stack) try(args ...string) (string, error) { return outputOf(s.command(args...)) }

func (s *stack) compose(args ...string) string {
	s.t.Helper()
	output, err := s.try(args...)
	must(s.t, err)
	return strings.TrimSpace(output)
}

func (s *stack) cli(args ...string) string {
	s.t.Helper()
	return s.compose(append([]string{"exec", "-T", "server", "devspace"}, args...)...)
}

func (s *stack) logs(service string) string {
	s.t.Helper()
	return s.compose("logs", "--no-color", service)
}

func (s *stack) inspect(service, format string) string {
	s.t.Helper()
	return mustRun(s.t, "docker", "inspect", "--format", format, s.compose("ps", "-q", service))
}

// addresses are a service's, on each of its networks.
func (s *stack) addresses(service string) []string {
	s.t.Helper()
	addresses := strings.Fields(s.inspect(service, "{{range .NetworkSettings.Networks}}{{.IPAddress}} {{end}}"))
	if len(addresses) == 0 {
		s.t.Fatalf("%s has no address", service)
	}
	return addresses
}

// up starts the stack, or brings it in line with its files, and waits for the runner's health check.
func (s *stack) up() {
	s.t.Helper()
	s.compose("up", "--detach", "--no-build")
	s.awaitHealthyRunner()
}

func (s *stack) awaitHealthyRunner() {
	s.t.Helper()
	runner := s.compose("ps", "-q", "runner")
	eventually(s.t, "the runner to be healthy", func() bool {
		time.Sleep(500 * time.Millisecond)
		return mustRun(s.t, "docker", "inspect", "--format", "{{.State.Health.Status}}", runner) == "healthy"
	})
}

// awaitRunner waits until the server answers again, and a chat's Project with it.
func (s *stack) awaitRunner(c *chat) {
	s.t.Helper()
	eventually(s.t, "the server to be ready", func() bool { return statusOf(s.url+"/readyz") == http.StatusOK })
	eventually(s.t, "the runner to be back", func() bool { return c.ok("list_projects", nil).get("projects.0.offline") == nil })
}

func (s *stack) openAlpha() (*chat, result) {
	s.t.Helper()
	c := s.approve(s.t, []string{"alpha"}).chat()
	return c, c.open("alpha")
}

// userID owns the roots. Under root it is a user whom neither this machine nor any image knows.
func userID() int {
	if os.Getuid() == 0 {
		return 54321
	}
	return os.Getuid()
}

// giveToUser makes all that is in home the user's.
func (s *stack) giveToUser() {
	s.t.Helper()
	if os.Getuid() == 0 {
		must(s.t, filepath.WalkDir(s.home, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, userID(), userID()) }))
	}
}

func wantUsers(t testing.TB, f folder, names ...string) {
	t.Helper()
	for _, name := range names {
		info, err := os.Stat(f.path(name))
		must(t, err)
		if uid := int(info.Sys().(*syscall.Stat_t).Uid); uid != userID() {
			t.Errorf("%s belongs to user %d, not to %d", name, uid, userID())
		}
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// dial is a shell command that says whether a port of one of the test's own containers answers.
func dial(host string, port int) string {
	return fmt.Sprintf("if timeout 3 bash -c '</dev/tcp/%s/%d' 2>/dev/null; then echo open; else echo closed; fi", host, port)
}

// countedWait marks each of its starts in the file "starts", waits for the file "go", and exits with 7.
const countedWait = "echo x >>starts; echo before; until [ -e go ]; do sleep 0.1; done; echo after; exit 7"

// outliveServerRestart checks that a command in alpha runs on through `restart server`, once.
func (s *stack) outliveServerRestart(c *chat) {
	s.t.Helper()
	call := shellArgs(countedWait)
	started := c.ok("exec_command", call)
	eventually(s.t, "the command to start", func() bool { return s.alpha.exists("starts") })
	s.compose("restart", "server")
	s.awaitRunner(c)
	if replay := c.ok("exec_command", call); replay.get("operation.replayed") != true {
		s.t.Errorf("the retry was no replay: %s", replay)
	}
	s.alpha.write("go", "")
	if output, last := c.finish(started); output != "before\nafter\n" || last.number("exitCode") != 7 || s.alpha.read("starts") != "x\n" {
		s.t.Errorf("after the restart: output %q, starts %q, %s", output, s.alpha.read("starts"), last)
	}
	c.run("rm starts go")
}
