package e2e

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// releases are the commits whose stored state and interface every later build must keep.
var releases = []string{"a58e1e4"}

// buildRelease builds a commit of this repository, and returns the path of its devspace program.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	source, programs := scratch(t), scratch(t)
	archive := filepath.Join(source, "source.tar")
	if output, err := exec.Command("git", "-C", "../../..", "archive", "-o", archive, commit).CombinedOutput(); err != nil {
		t.Fatalf("this test needs the repository's history (git fetch --unshallow): %v\n%s", err, output)
	}
	must(t, exec.Command("tar", "-C", source, "-xf", archive).Run())
	must(t, compileAll(source, programs))
	return filepath.Join(programs, "devspace")
}

// releasedWork is what chats and the Owner did with a released build.
type releasedWork struct {
	chat, inWorktree     *chat
	patch, command, save args
	finished, running    result
	taskRef, backup      string
}

func workWithRelease(s *server) releasedWork {
	s.alpha.write("größe.txt", "one\r\n")
	s.alpha.commitAll()
	g := s.approve(s.t, []string{"alpha"})
	w := releasedWork{chat: g.chat(), inWorktree: g.chat(), backup: filepath.Join(s.home, "released.zip")}
	// The release has no output schemas of its own to check its answers against.
	ok := func(c *chat, tool string, arguments args) result {
		r, err := c.plain(tool, arguments)
		if must(s.t, err); r.isError {
			s.t.Fatalf("the release's %s gave %s", tool, r)
		}
		return r
	}
	ok(w.inWorktree, "project_control", args{"action": "open", "operationId": newID(), "checkoutKind": "worktree"})
	ok(w.inWorktree, "apply_patch", addArgs("apart", "kept"))
	w.save = args{"operationId": newID(), "title": "Größe", "progress": "the summary"}
	w.taskRef = ok(w.inWorktree, "save_progress", w.save).text("task.taskRef")

	ok(w.chat, "project_control", args{"action": "open", "operationId": newID()})
	w.patch = patchArgs("*** Update File: größe.txt\n@@\n-one\n+two", args{"größe.txt": hashOf("one\r\n")})
	ok(w.chat, "apply_patch", w.patch)
	w.command = shellArgs("echo x >> marks; echo earlier output")
	w.finished = ok(w.chat, "exec_command", w.command)
	eventually(s.t, "the command's effect", func() bool { return s.alpha.read("marks") != "" })
	w.running = ok(w.chat, "exec_command", shellArgs("read word; echo got $word; exit 7"))
	s.cli("config", "set", "projectDocFallbackFilenames", "NOTES.md")
	s.cli("backup", w.backup)
	return w
}

func TestUpgradeFromEachRelease(t *testing.T) {
	t.Parallel()
	for _, commit := range releases {
		t.Run(commit, func(t *testing.T) {
			s := newServer(t, "DEVSPACE_DATABASE_URL=")
			s.path = buildRelease(t, commit)
			s.start()
			w := workWithRelease(s)
			s.crash()
			s.path = ""
			s.start()
			w.chat.connect()

			checkRetriesReplay(t, s, w)
			checkCommandsSurvive(t, w)
			checkOwnerUndoesThePatch(t, s)
			if !strings.Contains(s.cli("config", "get"), "NOTES.md") || !strings.Contains(s.cli("audit"), "größe.txt") {
				t.Error("the settings or the audit trail lost something")
			}
			checkTaskResumes(t, s, w)

			s.stop()
			s.cli("restore", w.backup)
			s.start()
			checkTaskResumes(t, s, w)
		})
	}
}

func checkRetriesReplay(t *testing.T, s *server, w releasedWork) {
	for _, r := range []result{
		w.chat.ok("apply_patch", w.patch), w.chat.ok("exec_command", w.command), w.inWorktree.ok("save_progress", w.save),
	} {
		if r.get("operation.replayed") != true {
			t.Errorf("a retry gave %s", r)
		}
	}
	if file, marks := s.alpha.read("größe.txt"), s.alpha.read("marks"); file != "two\r\n" || marks != "x\n" {
		t.Errorf("after the retries the file holds %q and the marks %q", file, marks)
	}
	if r := w.chat.ok("show_changes", args{"source": "apply_patch_history"}); !strings.Contains(r.text("diff.patch"), "+two") {
		t.Errorf("the patch history is %s", r)
	}
}

func checkCommandsSurvive(t *testing.T, w releasedWork) {
	if r := w.chat.ok("read_process_output", args{"outputId": w.finished.text("outputId")}); r.text("output.text") != "earlier output\n" {
		t.Errorf("the kept output is %s", r)
	}
	input := args{"operationId": newID(), "sessionId": w.running.number("sessionId"), "chars": "it\n"}
	if output, last := w.chat.finish(w.chat.ok("write_stdin", input)); output != "got it\n" || last.number("exitCode") != 7 {
		t.Errorf("the running command gave %q and %s", output, last)
	}
}

func checkOwnerUndoesThePatch(t *testing.T, s *server) {
	owner := signInOverHTTP(t, s)
	newest := regexp.MustCompile(`/parts/changes/\d+`).FindString(owner.wants(http.StatusOK, "GET", "/parts/changes", nil))
	owner.wants(http.StatusOK, "POST", newest+"/undo", nil)
	if got := s.alpha.read("größe.txt"); got != "one\r\n" {
		t.Errorf("after the undo the file holds %q", got)
	}
	id := strings.TrimPrefix(newest, "/parts/changes/")
	for _, step := range [][2]string{{"redo", "two\r\n"}, {"undo", "one\r\n"}} {
		if s.cli("patches", step[0], "--yes", id); s.alpha.read("größe.txt") != step[1] {
			t.Errorf("after `patches %s` the file holds %q", step[0], s.alpha.read("größe.txt"))
		}
	}
}

func checkTaskResumes(t *testing.T, s *server, w releasedWork) {
	later := s.approve(t, []string{"alpha"}).chat()
	if page := later.resume(w.taskRef); !strings.Contains(page.String(), "the summary") {
		t.Errorf("the Task resumed as %s", page)
	}
	if got := later.read("apart").text("content"); got != "kept\n" {
		t.Errorf("the worktree's file holds %q", got)
	}
}
