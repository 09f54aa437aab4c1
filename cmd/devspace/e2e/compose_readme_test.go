//go:build compose

package e2e

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The README's one command, from a fresh clone to a fixed bug. The db and tunnel images are built from the clone.
// The others take minutes to build, and are those of `make images`.
func TestComposeFromTheREADMEToAFixedBug(t *testing.T) {
	t.Parallel()
	s := newStack(t, "devspace")
	s.cloneCheckout("027")
	tunnelURL := s.useMockTunnel()
	shop := newFolder(t, s.home, "code/shop")
	ruleWord := plantBugUnderARule(shop)
	s.giveToUser()
	terminal := s.runREADMECommand()

	t.Log("the password comes first, and no URL while the tunnel has only a name")
	password := terminal.await(`Owner password: (\S+)`)
	terminal.await(`(?s)(asked while not connected.*){2}`)
	if early := terminal.text(); strings.Contains(early, "quick-tunnel.invalid") || strings.Contains(early, "MCP URL:") {
		t.Errorf("an MCP URL was printed before the tunnel was connected:\n%s", early)
	}
	connectTunnel(t, tunnelURL)
	mcpURL := terminal.await(`MCP URL into ChatGPT: (\S+)\s`)
	s.awaitHealthyRunner()

	t.Log("the main job, through the tunnel")
	g := endpoint{url: tunnelURL, password: password}.approve(t, []string{"shop"})
	if mcpURL != "https://quick-tunnel.invalid/mcp" || g.oauth.Resource != mcpURL {
		t.Errorf("the printed URL is %s, and the token is for %s", mcpURL, g.oauth.Resource)
	}
	fixBugAsChatGPT(chatGPT{g.chat()})
	wantText(t, shop.read("stats/sum.go"), "total += value // "+ruleWord+"\n")
	wantUsers(t, shop, "stats/sum.go")

	t.Log("what the tunnel cannot reach")
	fromTunnel := func(command string) string { return s.compose("exec", "-T", "tunnel", "bash", "-c", command) }
	const curl = "curl -s --noproxy '*' -o /dev/null -w '%{http_code}' -H 'Host: quick-tunnel.invalid' "
	wantText(t, fromTunnel(fmt.Sprint(curl, "http://server:", s.controlPort, "/metrics")), "403")
	wantText(t, fromTunnel(dial(s.addresses("db")[0], 5432)), "closed")

	t.Log("a named tunnel")
	s.set("TUNNEL_TOKEN=a-named-tunnels-token")
	s.compose("up", "--detach", "--no-deps", "tunnel")
	connectTunnel(t, tunnelURL)
	wantText(t, s.logs("tunnel"), fmt.Sprintf("--url http://server:%d run", s.port))
	terminal.await(`(Set DEVSPACE_PUBLIC_BASE_URL)`)
}

// cloneCheckout replaces the stack's files with a clone of the checkout as it is now, uncommitted changes included.
// Its .env holds only what keeps the test apart from other stacks.
func (s *stack) cloneCheckout(umask string) {
	s.t.Helper()
	source, err := filepath.Abs(checkout)
	must(s.t, err)
	origin := newFolder(s.t, s.home, "origin")
	origin.git("init", "-q")
	origin.git("--work-tree", source, "add", "-A")
	origin.git("commit", "-q", "-m", "The checkout")
	must(s.t, os.RemoveAll(s.files.dir))
	mustRun(s.t, "sh", "-c", `umask "$1" && git clone -q "$2" "$3"`, "sh", umask, origin.dir, s.files.dir)
	s.set("COMPOSE_PROJECT_NAME="+s.name, fmt.Sprint("PORT=", s.port), fmt.Sprint("DEVSPACE_CONTROL_PORT=", s.controlPort))
}

// useMockTunnel makes the next `up` build the db and tunnel images under names of their own, the tunnel's from the mock.
// It returns the address that stands for the tunnel's public one.
func (s *stack) useMockTunnel() string {
	s.t.Helper()
	mock, port := newFolder(s.t, s.home, "mock"), freePort()
	mockImage, tunnelImage, dbImage := s.name+"-cloudflared", s.name+"-tunnel", s.name+"-db"
	mustRun(s.t, "env", "CGO_ENABLED=0", "go", "build", "-o", mock.dir, "./testdata/cloudflared")
	mock.write("certificates", "")
	mock.write("Dockerfile", "FROM scratch\nCOPY cloudflared /usr/local/bin/\n"+
		"COPY certificates /etc/ssl/certs/ca-certificates.crt\n")
	must(s.t, os.Chmod(mock.path("cloudflared"), 0o755))
	mustRun(s.t, "docker", "build", "--tag", mockImage, mock.dir)
	s.t.Cleanup(func() {
		s.compose("down")
		mustRun(s.t, "docker", "image", "rm", "--force", dbImage, tunnelImage, mockImage)
	})
	s.set("DEVSPACE_CLOUDFLARED_IMAGE="+mockImage,
		"DEVSPACE_DEBIAN_IMAGE=devspace-server:latest", "DEVSPACE_POSTGRES_IMAGE=devspace-db:latest")
	s.files.write("compose.override.yaml", fmt.Sprintf(
		"services:\n  db:\n    image: %s\n  tunnel:\n    image: %s\n    ports: ['127.0.0.1:%d:8080']\n", dbImage, tunnelImage, port))
	s.flags = []string{"--profile", "tunnel"}
	return fmt.Sprint("http://127.0.0.1:", port)
}

func connectTunnel(t *testing.T, tunnelURL string) {
	t.Helper()
	var status int
	var body []byte
	eventually(t, "the mock tunnel to listen", func() bool {
		status, _, body = send(http.MethodPost, tunnelURL+"/connect", nil)
		return status != 0
	})
	if status != http.StatusOK {
		t.Fatalf("the tunnel cannot connect: %s", body)
	}
}

// terminal holds what a command in the foreground has printed.
type terminal struct {
	folder
	ended chan struct{}
}

func (out terminal) text() string { return out.read("terminal") }

// await waits for output that matches a pattern, and returns its first group.
func (out terminal) await(pattern string) string {
	out.t.Helper()
	var match []string
	wanted := regexp.MustCompile(pattern)
	// The first output comes only after two images have been built and the whole stack has started.
	within(out.t, 10*time.Minute, "output that matches "+pattern, func() bool {
		select {
		case <-out.ended:
			out.t.Fatal("the command has ended")
		default:
		}
		match = wanted.FindStringSubmatch(out.text())
		return match != nil
	})
	return match[1]
}

// runREADMECommand gives the README's first command to a shell whose home is the stack's. It runs until the test ends.
func (s *stack) runREADMECommand() terminal {
	s.t.Helper()
	line := regexp.MustCompile(`(?m)^    (.+)$`).FindStringSubmatch(s.files.read("README.md"))[1]
	// As the README says, Debian spells it docker-compose.
	line = strings.Replace(line, "docker compose", strings.Join(composeProgram(), " "), 1)
	out := terminal{folder{s.t, s.home}, make(chan struct{})}
	file, err := os.Create(out.path("terminal"))
	must(s.t, err)
	defer file.Close()

	cmd := exec.Command("bash", "-c", line)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.files.dir, file, file
	dockerConfig := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(os.Getenv("HOME"), ".docker"))
	cmd.Env = append(s.command().Env, "HOME="+s.home, "DOCKER_CONFIG="+dockerConfig)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(s.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // await reports an early end, with the output
		close(out.ended)
	}()
	s.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // `down` stops the containers
		<-out.ended
		if s.t.Failed() {
			s.t.Logf("%s printed:\n%s", line, out.text())
		}
	})
	return out
}

// plantBugUnderARule is plantBug with a nested AGENTS.md and three long files. It returns the word that the rule asks for.
func plantBugUnderARule(f folder) string {
	plantBug(f)
	word := "checked-" + rand.Text()
	f.write("stats/AGENTS.md", "End each line that you change with the comment "+word+"\n")
	filler := strings.Repeat("// "+strings.Repeat("A long comment. ", 6)+"\n", 200)
	f.write("stats/sum.go", f.read("stats/sum.go")+filler)
	f.write("stats/mean.go", "package stats\n\n"+filler)
	f.write("stats/table.go", "package stats\n\n"+filler)
	return word
}

// chatGPT passes on only what ChatGPT is reported to show its model.
type chatGPT struct{ chat *chat }

// see returns a failed call's text alone, or a result's text and data. A long one loses its middle.
func (c chatGPT) see(tool string, arguments args) string {
	c.chat.t.Helper()
	const keptAtEachEnd = 19_500
	answer := c.chat.call(tool, arguments)
	seen := answer.sentence
	if !answer.isError {
		whole, err := json.Marshal(args{"text": answer.sentence, "data": answer.data})
		must(c.chat.t, err)
		seen = string(whole)
	}
	if runes := []rune(seen); len(runes) > 2*keptAtEachEnd {
		seen = string(runes[:keptAtEachEnd]) + "\n[cut]\n" + string(runes[len(runes)-keptAtEachEnd:])
	}
	return seen
}

// ok returns the data of a call that must succeed and arrive whole.
func (c chatGPT) ok(tool string, arguments args) result {
	c.chat.t.Helper()
	seen := c.see(tool, arguments)
	var whole struct{ Data any }
	if err := json.Unmarshal([]byte(seen), &whole); err != nil {
		c.chat.t.Fatalf("%s failed, or its result was cut (%d bytes): %.2000s", tool, len(seen), seen)
	}
	return result{data: whole.Data}
}

// run returns a command's output and exit code.
func (c chatGPT) run(command args) (string, int) {
	c.chat.t.Helper()
	snapshot := c.ok("exec_command", command)
	output := snapshot.text("output.text")
	for snapshot.text("status") == "running" {
		snapshot = c.ok("read_process_output", args{"sessionId": snapshot.number("sessionId")})
		output += snapshot.text("output.text")
	}
	return output, snapshot.number("exitCode")
}

// fixBugAsChatGPT does the main job. It can learn the nested rule only from the text of a failed call.
func fixBugAsChatGPT(c chatGPT) {
	t := c.chat.t
	t.Helper()
	ref := c.ok("list_projects", nil).text("projects.0.projectRef")
	c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": ref})

	test := args{"operationId": newID(), "command": "go test -vet=off", "workingDirectory": "stats"}
	heldBack := c.see("exec_command", test)
	rule := regexp.MustCompile(`with the comment (checked-\w+)`).FindStringSubmatch(heldBack)
	if !strings.HasPrefix(heldBack, "instructions_required: ") || rule == nil {
		t.Fatalf("the nested rule did not reach the model: %s", heldBack)
	}
	if output, exitCode := c.run(test); exitCode != 1 || !strings.Contains(output, "Sum gave -3") {
		t.Fatalf("the test should fail first, but exited with %d: %s", exitCode, output)
	}

	// Together these are longer than ChatGPT lets through, and the bug is in the middle one.
	files := []args{{"path": "stats/mean.go"}, {"path": "stats/sum.go"}, {"path": "stats/table.go"}}
	sum := c.ok("read_files", args{"files": files}).list("items")[1]
	wantText(t, sum.text("content"), "total -= value")
	c.ok("apply_patch", patchArgs("*** Update File: stats/sum.go\n@@\n-\t\ttotal -= value\n+\t\ttotal += value // "+rule[1],
		args{"stats/sum.go": sum.get("version")}))

	test["operationId"] = newID()
	if output, exitCode := c.run(test); exitCode != 0 || !strings.Contains(output, "PASS") {
		t.Fatalf("the test should pass now, but exited with %d: %s", exitCode, output)
	}
}
