//go:build compose

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const stackSecret = "the-secret-in-the-env-file"

// wantStackHidden opens the root, which holds the stack in tools/stack, and tries every way to its .env.
func (s *stack) wantStackHidden() {
	s.t.Helper()
	c := s.approve(s.t, []string{s.root}).chat()
	c.open(filepath.Base(s.root))
	wantText(s.t, c.fails("read_files_failed", "read_files", readArgs("tools/stack/.env")).String(), "path_denied")
	c.fails("path_denied", "apply_patch", addArgs("tools/stack/planted.yaml", "services:"))
	if found := c.ok("inspect", args{"operations": []args{{"operation": "grep", "pattern": stackSecret, "includeIgnored": true}}}); found.text("items.0.result") != "" {
		s.t.Errorf("a search found the .env: %s", found)
	}
	if seen := c.run("ls -A tools/stack; grep -rs " + stackSecret + " . /run/devspace; touch tools/stack/planted.yaml 2>/dev/null; true"); seen != "" {
		s.t.Errorf("a command saw into the stack's folder: %s", seen)
	}
	if s.files.exists("planted.yaml") {
		s.t.Error("a file was written into the stack's folder")
	}
}

// finishInAWorktree fixes alpha's bug in a worktree, and takes the work home with the user's own Git.
func (s *stack) finishInAWorktree(isolation string) {
	s.t.Helper()
	c := s.approve(s.t, []string{"alpha"}).chat()
	page := c.openWorktree("alpha")
	branch := page.text("project.branch")
	if got := page.text("project.isolation"); got != isolation {
		s.t.Errorf("the isolation is %q", got)
	}
	fixBug(c)
	mistake := shellArgs("rm -r stats")
	c.finish(c.ok("exec_command", mistake))
	c.ok("apply_patch", revertArgs(mistake))

	// The user's Git cannot see the worktree's folder, and must leave it alone all the same.
	s.alpha.git("worktree", "prune", "--expire", "now")
	s.alpha.git("gc", "--quiet", "--prune=now")
	s.giveToUser()
	wantText(s.t, s.alpha.git("worktree", "list"), branch, "locked")
	if status := s.alpha.git("status", "--porcelain"); status != "" {
		s.t.Errorf("the user's checkout changed: %s", status)
	}
	c.run("git -c user.name=T -c user.email=t@example.com commit -qam 'Fix Sum'")
	wantUsers(s.t, s.alpha, ".git/refs/heads/"+branch)
	s.alpha.git("merge", "--ff-only", branch)
	s.giveToUser()
	wantText(s.t, s.alpha.read("stats/sum.go"), "total += value")

	c.ok("project_thread_control", args{"action": "close", "operationId": newID(), "threadRef": c.thread()})
	if left := s.alpha.git("worktree", "list"); strings.Contains(left, branch) {
		s.t.Errorf("the closed worktree is still listed: %s", left)
	}
}

func TestComposeRootsAndContext(t *testing.T) {
	t.Parallel()
	s := newStack(t, "my cöde/tools/stack")
	plantBug(s.alpha)
	s.alpha.commitAll()
	gamma := newFolder(t, s.home, "work/gamma")
	second := filepath.Dir(gamma.dir)
	s.files.write("compose.override.yaml", "services:\n  runner:\n    environment:\n      DEVSPACE_ALLOWED_ROOTS: ${DEVSPACE_ROOT},"+second+
		"\n    volumes:\n      - "+second+":"+second+"\n")
	agents := newFolder(t, s.home, ".agents")
	agents.write("AGENTS.md", "Answer briefly.\n")
	agents.write("skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ship to staging\n---\nRun make ship.\n")
	s.set("DEVSPACE_AGENT_DIR="+agents.dir, "DEVSPACE_USER_INSTRUCTIONS_PATH="+agents.path("AGENTS.md"), "SECRET="+stackSecret)

	// Compose is run from another folder, and reaches its files through a link.
	link := filepath.Join(s.home, "shortcut")
	must(t, os.Symlink(s.files.dir, link))
	s.workDir, s.flags = s.alpha.dir, []string{"-f", link + "/compose.yaml", "-f", link + "/compose.override.yaml"}
	s.giveToUser()
	s.up()

	t.Log("the second root")
	c := s.approve(t, []string{"gamma"}).chat()
	page := c.open("gamma")
	c.ok("apply_patch", addArgs("second.txt", "root"))
	wantUsers(t, gamma, "second.txt")

	t.Log("instructions and Skills")
	wantText(t, page.list("instructions")[0].String(), "user_trusted", "Answer briefly.")
	skill := c.ok("skills", args{"query": "staging"}).text("skills.0.skillId")
	wantText(t, c.ok("skills", args{"skillId": skill}).String(), "user_trusted", "Run make ship.")
	c.run("! touch " + agents.path("AGENTS.md"))
	// Editors save by renaming.
	agents.write("draft", "Answer at length.\n")
	must(t, os.Rename(agents.path("draft"), agents.path("AGENTS.md")))
	wantText(t, c.open("gamma").text("instructions.0.content"), "Answer at length.")

	t.Log("the stack's own folder")
	s.wantStackHidden()

	t.Log("a worktree")
	s.finishInAWorktree("runner_container")
}

func TestComposeStackInAFurtherRoot(t *testing.T) {
	t.Parallel()
	s := newStack(t, "work/stack")
	second, kept := filepath.Dir(s.files.dir), newFolder(t, s.root, "dotfiles")
	s.files.write("compose.override.yaml", "services:\n  runner:\n    environment:\n      DEVSPACE_ALLOWED_ROOTS: ${DEVSPACE_ROOT},"+second+
		"\n    volumes:\n      - "+second+":"+second+"\n")
	must(t, os.Rename(s.files.path(".env"), kept.path("devspace.env")))
	must(t, os.Symlink(kept.path("devspace.env"), s.files.path(".env")))
	s.giveToUser()
	s.up()

	wantText(t, s.logs("runner"), "commands can read and change "+s.files.dir, "link to "+kept.path("devspace.env"))
	c := s.approve(t, []string{second, "dotfiles"}).chat()
	for project, path := range map[string]string{"dotfiles": "devspace.env", "work": "stack/compose.yaml"} {
		c.open(project)
		wantText(t, c.fails("read_files_failed", "read_files", readArgs(path)).String(), "path_denied")
	}

	// The remedy that the warning names.
	s.files.write("compose.override.yaml", s.files.read("compose.override.yaml")+"  prepare:\n    volumes:\n      - "+second+":"+second+"\n")
	s.compose("down")
	s.up()
	c.open("work")
	c.run(`test -z "$(ls -A stack)"`)

	t.Log("a mask that is not empty")
	mustRun(t, "docker", "run", "--rm", "--network", "none", "--volume", s.name+"_empty:/mask", "devspace-sandbox:latest",
		"touch", "/mask/copied")
	if _, err := s.try("run", "--rm", "--no-deps", "-T", "runner", "true"); err == nil {
		t.Error("the runner started")
	} else {
		wantText(t, err.Error(), s.files.dir+" should look empty")
	}
}
