package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"devspace/runner/sandbox/sandboxtest"
)

var (
	guidePageLink = regexp.MustCompile(`(?m)^\d+\. \[.*\]\((.*\.md)\)$`)
	shellBlock    = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// otherMakersPrograms need an account or the internet, so their lines in the guide are not run.
	otherMakersPrograms = []string{"cloudflared", "tailscale", "claude", "codex"}
)

// guideReader is an Owner with the Projects shop and blog, who types each command of the guide.
type guideReader struct {
	*server
	managerCalls func() string
	// fillIn puts real values where the guide has a placeholder or a fixed port.
	fillIn *strings.Replacer
}

func TestTheGuidesCommandsWork(t *testing.T) {
	t.Parallel()
	s := newServer(t, "DEVSPACE_DATABASE_URL=", "DEVSPACE_OAUTH_OWNER_TOKEN=", "DEVSPACE_ALLOWED_ROOTS=",
		"DEVSPACE_SANDBOX_IMAGE="+sandboxtest.Busybox(t))
	reader := guideReader{server: s, managerCalls: s.useFakeServiceManager()}
	s.env = append(s.env, "PATH="+binDir+":"+s.setting("PATH"))
	shop, home := newFolder(t, s.root, "shop"), folder{t, s.home}
	shop.write("price", "1\n")
	shop.commitAll()
	shop.git("config", "user.name", "Test")
	shop.git("config", "user.email", "test@example.com")
	newFolder(t, s.root, "blog")
	home.write(".agents/AGENTS.md", "Be brief.\n")
	setup := s.command("init", "--root", s.root, "--password-stdin")
	setup.Stdin = strings.NewReader(ownerPassword)
	must(t, setup.Run())
	s.start()

	g := s.approve(t, []string{"shop"})
	inFolder, inWorktree := g.chat(), g.chat()
	inFolder.open("shop")
	inFolder.replace("price", "1", "2")
	chatID := reader.firstID("chats")
	inWorktree.openWorktree("shop")
	inWorktree.ok("apply_patch", addArgs("remove", "items"))
	metrics := httptest.NewServer(http.NotFoundHandler())
	defer metrics.Close()
	reader.fillIn = strings.NewReplacer("WORKTREE_CHAT_ID", reader.firstID("chats"), "GRANT_ID", reader.firstID("grants"),
		" ID", " "+chatID, "http://127.0.0.1:2000", metrics.URL)

	repository, settings := folder{t, "../../.."}, home.read("config/config.json")
	pages := guidePageLink.FindAllStringSubmatch(repository.read("docs/guide/README.md"), -1)
	for _, page := range pages {
		for _, block := range shellBlock.FindAllStringSubmatch(repository.read("docs/guide/"+page[1]), -1) {
			for line := range strings.Lines(block[1]) {
				reader.typeLine(strings.TrimSpace(line), repository.read("README.md"))
			}
		}
		// A reader may skip any page, so none may depend on another's settings.
		home.write("config/config.json", settings)
	}
	if len(pages) < 10 || shop.read("price") != "2\n" || shop.read("remove") != "items\n" || !home.exists("devspace.zip") {
		t.Errorf("after %d pages, the redo, the merge or the backup is missing", len(pages))
	}
}

func (r guideReader) firstID(command string) string {
	var listed []struct{ ID string }
	must(r.t, json.Unmarshal([]byte(r.cli(command, "list", "--json")), &listed))
	return listed[0].ID
}

func (r guideReader) typeLine(line, readme string) {
	shell := exec.Command("bash", "-c", r.fillIn.Replace(line))
	shell.Dir, shell.Env = r.home, r.command().Env
	var output []byte
	var err error
	switch {
	case slices.Contains(otherMakersPrograms, strings.Fields(line)[0]):
	case strings.Contains(line, "docker compose"):
		if !strings.Contains(readme, "\n    "+line+"\n") {
			r.t.Errorf("%q is not the README's command, which is the one that the compose tests run", line)
		}
	case line == "devspace serve":
		r.stop()
		r.start()
	case line == "devspace init":
		output, err = acceptEachDefault(shell)
	case line == "devspace service install":
		r.stop()
		done := make(chan struct{})
		go func() {
			defer close(done)
			output, err = shell.CombinedOutput()
		}()
		// The test starts the server in the service manager's place.
		eventually(r.t, "the service to be started", func() bool {
			return strings.Contains(r.managerCalls(), "enable --now") || strings.Contains(r.managerCalls(), "bootstrap")
		})
		r.start()
		<-done
	default:
		output, err = shell.CombinedOutput()
	}
	if err != nil {
		r.t.Errorf("%s: %v\n%s", line, err, output)
	}
}

// acceptEachDefault runs a command on a terminal, and answers its questions with Enter.
func acceptEachDefault(cmd *exec.Cmd) ([]byte, error) {
	tty, err := pty.Start(cmd)
	if err != nil {
		return nil, err
	}
	defer tty.Close()
	_, _ = tty.WriteString(strings.Repeat("\n", 10))
	output, _ := io.ReadAll(tty) // the terminal ends with an error when the command exits
	return output, cmd.Wait()
}
