package e2e

import (
	"encoding/json"
	"strings"
	"testing"
)

type listedChat struct {
	ID, Title, Project, Branch string
	Files, Additions           int
	LastExitCode               *int
	Running, Paused            bool
}

func (s *server) latestChat() listedChat {
	s.t.Helper()
	var chats []listedChat
	must(s.t, json.Unmarshal([]byte(s.cli("chats", "list", "--json")), &chats))
	return chats[0]
}

// wantOutput runs a command that must end as fails says, and checks what it prints.
func (s *server) wantOutput(fails bool, command string, texts ...string) {
	s.t.Helper()
	output, err := s.command(strings.Fields(command)...).CombinedOutput()
	for _, text := range texts {
		if (err != nil) != fails || !strings.Contains(string(output), text) {
			s.t.Errorf("%s ended with %v, and should say %q:\n%s", command, err, text, output)
		}
	}
}

func TestTheOwnerReviewsAChatOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("notes", "mine\n")
	s.alpha.commitAll()
	c := s.approve(t, []string{"alpha", "beta"}).chat()
	c.open("alpha")
	c.finish(c.start("rm notes; seq 30000; exit 23"))
	c.save("Tidy up", "p")
	c.open("alpha") // still the same work
	patch := addArgs("new", "text")
	c.ok("apply_patch", patch)
	listed := s.latestChat()
	if id := listed.ID; listed.Title != "Tidy up" || listed.Files != 2 || *listed.LastExitCode != 23 || id != "1" {
		t.Fatalf("listed %+v", listed)
	}
	s.wantOutput(false, "chats diff 1", "-mine", "+text")
	s.wantOutput(false, "chats steps 1", "exit 23", "rm notes", "Patched 1 file")
	s.wantOutput(true, "chats output 1 --step 2", "ran no command")
	s.wantOutput(true, "chats output 1 --step 9", "no step 9")
	if lines := strings.Fields(s.cli("chats", "output", "1", "--step", "1")); len(lines) != 30000 {
		t.Errorf("the output has %d of 30000 lines", len(lines))
	}
	s.wantOutput(false, "audit --failed --json", `"exitCode": 23`)
	s.wantOutput(false, "audit --tool apply-patch", "It knows: apply_patch")
	s.wantOutput(true, "chats undo 1", "+mine", "add --yes")
	s.wantOutput(true, "chats undo 1 --step 0 --yes", "from 1")
	s.wantOutput(true, "chats undo 1 --step 9 --yes", "no step 9")
	s.wantOutput(true, "chats undo 7 --yes", "No chat has that id")
	s.wantOutput(true, "chats merge 1 --yes", "not in a worktree")
	s.wantOutput(false, "chats undo 1 --step 1 --yes", "--step 3")
	if s.alpha.read("notes") != "mine\n" || !s.alpha.exists("new") {
		t.Fatal("the wrong step was taken back")
	}

	// A notice also reaches a page that would fill the result by itself, and takes nothing from it.
	s.alpha.write("large", strings.Repeat("a line of text\n", 2000)+strings.Repeat(strings.Repeat("x", 99)+"\n", 2000))
	page := c.ok("read_files", args{"files": []args{{"path": "large", "offset": 2001}}})
	if !strings.Contains(page.text("notices.0"), `"notes"`) || page.get("cutToFit") != nil {
		t.Errorf("got %.300s, with the notices %v", page, page.get("notices"))
	}

	s.wantOutput(false, "chats pause 1", "paused")
	s.stop()
	s.wantOutput(true, "chats list", "needs a running server")
	s.wantOutput(false, "grants list", s.alpha.dir, "live")
	s.start()
	if retry := c.fails("chat_paused", "apply_patch", patch); retry.text("error.phase") != "committed" || retry.get("notices") == nil {
		t.Errorf("a retry should say that its patch stands, and bring the notice: %s", retry)
	}
	c.fails("chat_paused", "project_control", args{"action": "open", "projectRef": "alpha", "checkoutKind": "worktree"})
	c.open("beta")
	c.fails("chat_paused", "exec_command", shellArgs("touch never"))
	c.ok("inspect", args{"operations": []args{{"operation": "ls"}}})
	s.wantOutput(false, "chats unpause "+s.latestChat().ID, "unpaused")

	c.start("trap 'touch stopped; exit' TERM; touch began; sleep 600 & wait")
	eventually(t, "the command", func() bool { return s.beta.exists("began") })
	grant := strings.Fields(strings.Split(s.cli("grants", "list"), "\n")[1])[0]
	s.wantOutput(true, "grants edit "+grant+" --add-project "+s.home, "not a folder on offer")
	s.wantOutput(false, "grants edit "+grant[:6]+" --remove-project "+s.beta.dir, "Edited")
	eventually(t, "the command in the removed Project to stop", func() bool { return s.beta.exists("stopped") })

	c.openWorktree("alpha")
	c.ok("apply_patch", addArgs("feature", "text"))
	c.start("sleep 600")
	if listed = s.latestChat(); !strings.HasPrefix(listed.Branch, "devspace/") || !listed.Running {
		t.Errorf("listed %+v", listed)
	}
	s.wantOutput(false, "chats stop "+listed.ID, "stopped: 1")
	s.wantOutput(true, "chats merge --yes "+listed.ID, "has 1 uncommitted file: add --commit")
	s.wantOutput(true, "chats commit "+listed.ID, "--message")
	s.wantOutput(false, "chats commit --message First "+listed.ID, "Committed 1 file on devspace/", "feature")
	s.wantOutput(false, "chats commit --message Again "+listed.ID, "nothing to commit")
	if s.alpha.exists("feature") || !strings.Contains(s.alpha.git("log", "-1", listed.Branch), "First") {
		t.Error("the commit should be on the worktree's branch, and only there")
	}
	c.ok("apply_patch", addArgs("more", "text"))
	s.wantOutput(false, "chats merge --commit Feature --yes "+listed.ID, "fast-forward")
	s.wantOutput(false, "chats discard --yes "+listed.ID, "removed")
	s.wantOutput(true, "chats undo --yes "+listed.ID, "worktree has been removed")
	s.wantOutput(true, "chats commit --message Late "+listed.ID, "worktree has been removed")
	if !s.alpha.exists("feature") || !s.alpha.exists("more") {
		t.Error("the merge did not bring the files")
	}
}

func TestTheOwnersDiffsKeepALegacyEncoding(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	const hello, table = "\xc4\xe3\xba\xc3\n", "\x95\x5c\n"
	s.alpha.write("deleted", hello)
	s.alpha.write("patched", table)
	s.alpha.write("written", hello)
	s.alpha.commitAll()
	c := s.approve(t, []string{"alpha"}).chat()
	c.openWorktree("alpha")
	c.ok("read_files", args{"files": []args{
		{"path": "deleted", "encoding": "gbk"}, {"path": "patched", "encoding": "shift_jis"}, {"path": "written", "encoding": "gbk"},
	}})
	c.patch("*** Update File: patched\n-表\n+示\n*** Delete File: deleted")
	c.run(`printf '\272\303\n' > written`)
	added := addArgs("added", "한")
	added["encoding"] = "euc-kr"
	c.ok("apply_patch", added)
	var patches []struct{ ID string }
	must(t, json.Unmarshal([]byte(s.cli("patches", "list", "--json")), &patches))

	diff := []string{"+한\n", "-你好\ndiff", "-表\n+示\n", "-你好\n+好\n"}
	s.wantOutput(false, "chats diff 1", diff...)
	s.stop()
	s.start()
	s.wantOutput(false, "chats diff 1", diff...)
	s.wantOutput(false, "patches show "+patches[1].ID, "-表\n+示\n", "-你好\n")
	s.wantOutput(true, "chats undo 1", "-示\n+表\n", "-好\n+你好\n")
	wantAll(t, c.ok("show_changes", args{"source": "chat"}).text("diff.patch"), diff...)
	s.cli("chats", "discard", "--yes", "1")
	s.wantOutput(false, "chats diff 1", diff...)
}

func TestTheOwnerTidiesUpOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("notes", "mine\n")
	s.alpha.commitAll()
	c := s.approve(t, []string{"alpha", "beta"}).chat()
	c.openWorktree("alpha")
	c.ok("apply_patch", addArgs("feature", "text"))
	c.save("Add a feature", "p")
	onlyID := func(noun string) string {
		t.Helper()
		var listed []struct{ ID string }
		if must(t, json.Unmarshal([]byte(s.cli(noun, "list", "--json")), &listed)); len(listed) != 1 {
			t.Fatalf("%s: listed %v", noun, listed)
		}
		return listed[0].ID
	}
	task, thread, worktree := onlyID("tasks"), onlyID("threads"), onlyID("worktrees")

	s.wantOutput(false, "tasks list --project "+s.alpha.dir, task, "resumable", "Add a feature")
	s.wantOutput(false, "tasks list --project "+s.beta.dir, "no Tasks")
	s.wantOutput(true, "tasks list --project "+s.home, "never been approved")
	s.wantOutput(true, "threads list --limit 0", "1 or more")
	s.wantOutput(true, "tasks finish "+task, "add --yes")
	s.wantOutput(false, "tasks finish --yes "+task, "finished")
	s.wantOutput(false, "tasks list", "completed")
	s.wantOutput(false, "tasks delete --yes "+task, "deleted")
	s.wantOutput(true, "tasks delete --yes "+task, "no longer on record")

	s.wantOutput(true, "threads delete --yes "+thread, "Finish it first")
	s.wantOutput(false, "threads finish --yes "+thread, "finished")
	s.wantOutput(false, "threads list", thread, "completed")

	s.wantOutput(false, "worktrees list", worktree, "KiB", "devspace/", "1 uncommitted file")
	s.wantOutput(true, "worktrees remove --yes "+worktree, "not merged")
	s.wantOutput(true, "worktrees discard --yes none", "0 worktrees")
	s.wantOutput(true, "worktrees discard "+worktree, "1 uncommitted file", "add --yes")
	s.wantOutput(false, "worktrees discard --yes "+worktree[:8], "removed")
	s.wantOutput(false, "threads delete --yes "+thread, "deleted")
	c.openWorktree("alpha")
	s.wantOutput(false, "worktrees remove --yes "+onlyID("worktrees"), "nothing", "removed")
	s.wantOutput(false, "worktrees list --json", "[]")
	eventually(t, "the audit entry", func() bool { return strings.Contains(s.cli("audit"), "thread_deleted") })
}
