package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func TestPanelManagesAProject(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c, project := s.openMarkup(t)
	project.write("CLAUDE.md", "Indent with tabs.\n")
	project.write(markup, "old\n")
	c.run("echo '" + markup + "' | tee " + "'" + markup + "'")
	for i := range 20 {
		earlier := c.grant.chat()
		earlier.open(markup)
		earlier.save(fmt.Sprint("Task ", i, " ", markup), markup)
	}
	save := args{"operationId": newID(), "title": markup, "progress": markup}
	if refusal := c.fails("project_task_capacity", "save_progress", save); !strings.Contains(refusal.String(), "panel") {
		t.Errorf("the error does not point to the panel: %s", refusal)
	}

	b := signedInPanel(t, s)
	b.press("nav a", "Projects")
	b.See(".chats li", markup, "21 chats", "20 open Tasks")
	b.look("projects")
	b.press(".chats a")
	b.See("#tasks", "20 of at most 20")
	b.pressAndConfirm("#tasks li:last-child button", "Finish")
	b.See("#tasks", "19 of at most 20", "1 finished")
	b.pressAndConfirm("#open-tasks li:last-child button", "Delete")
	b.See("#tasks", "18 of at most 20")
	c.ok("save_progress", save)
	b.See("#tasks", "19 of at most 20")
	b.See("#chats li:first-child", "1 file")
	b.press("#threads summary")
	b.pressAndConfirm("#threads li:nth-child(2) button", "Finish")
	b.See("#threads li", "Task 19", "completed")
	b.look("project")
	b.pressAndConfirm("#threads button", "Delete")
	b.See("#toast", "The Thread is deleted")
	b.Wait("!threads.innerText.includes('Task 19')")

	b.press("button", "Use CLAUDE.md")
	b.SeeCount("#hints button", 0)
	if page := c.open(markup); !strings.Contains(page.String(), "Indent with tabs.") {
		t.Errorf("CLAUDE.md is still left out: %s", page)
	}

	// The chat's name, files and output stay text.
	b.visit("/")
	b.press(".chats li:first-child a", markup)
	b.See(".file", markup, "old")
	b.look("chat-markup")
	b.press(".tabs a", "Timeline")
	b.press("#step-1 summary", markup)
	b.See(".output", markup)
	b.Want("document.images.length", "0")

	// The folder is renamed, and the grant follows it.
	b.visit("/access")
	must(t, os.Rename(project.dir, project.dir+"-new"))
	if listed := s.cli("grants", "list"); !strings.Contains(listed, "(renamed or gone)") || !strings.Contains(listed, "dead: ") {
		t.Errorf("grants list shows neither the Project nor the grant as dead:\n%s", listed)
	}
	b.See("#grants li", "no longer works", "renamed or gone")
	b.look("grants")
	b.press("button", "Edit")
	b.press("#sheet label", "renamed or gone")
	b.press("#sheet label", "run commands")
	b.press("#sheet .primary")
	b.See("#sheet .danger", "needs a Project")
	b.look("grant-edit")
	b.press("#sheet label", markup+"-new") // what was unticked before the refusal is still so
	b.press("#sheet .primary")
	b.See("#toast", "no new approval")
	b.SeeCount("#grants .badge.danger", 0)
	c.open(markup + "-new")
	c.fails("insufficient_scope", "exec_command", shellArgs("true"))
}

func TestPanelNotifiesWhenALongCommandEnds(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c := s.openAlpha()
	c.start(untilGo + "; exit 3")
	b := signedInPanel(t, s)
	// A headless browser has nobody to ask and nowhere to show one.
	b.Eval(`(window.Notification = class {
		static permission = 'default';
		static requestPermission = async () => this.permission = 'granted';
		constructor(title, {body}) { window.notified = title + ' / ' + body; }
	}, window.WebSocket = class extends WebSocket {
		constructor(...given) { window.socket = super(...given); }
	})`)
	b.press("#notify")
	b.Wait("socket.readyState == WebSocket.OPEN")
	s.alpha.write("go", "")
	b.Wait("notified.includes('a command failed / alpha: the command exited with code 3')")
}
