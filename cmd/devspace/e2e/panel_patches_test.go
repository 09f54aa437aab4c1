package e2e

import (
	"fmt"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func TestPanelUndoesAPatchWhollyOrNotAtAll(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c, project := s.openMarkup(t)
	const before, after = "one\r\n-- two\r\nthree\r\n", "one\r\n" + markup + "\r\nthree\r\n"
	project.write("notes.txt", before)
	var long strings.Builder
	for i := range 1600 {
		fmt.Fprintf(&long, "line %d\n+", i+1)
	}
	b := signedInPanel(t, s)
	b.visit("/changes")
	b.See(".empty", "No patches yet")
	c.ok("apply_patch", addArgs("long.txt", long.String()+"the last line"))
	b.See(".file", "long.txt")
	c.ok("apply_patch", patchArgs("*** Update File: notes.txt\n@@\n--- two\n+"+markup+"\n*** Add File: "+markup+"\n+hid\u202eden",
		args{"notes.txt": hashOf(before), markup: nil}))

	b.SeeCount(".patch", 2) // with no reload
	const newest = ".patch:first-of-type "
	b.See(newest+"h2", markup)
	b.See(newest+"summary", markup, "added")
	b.See(newest+".removed", "2", "-- two")
	b.See(newest+".added", "2", markup)
	b.See(newest+".added", "hid<U+202E>den")
	b.Want("new Set(['added', 'removed', 'same'].map(c => getComputedStyle(document.querySelector('.diff .' + c)).backgroundColor)).size", "3")

	project.write(markup, "the user's own work\n")
	b.pressAndConfirm(newest + "button")
	b.See(newest+".notice.danger", "<img src=x onerror=", "has changed since this patch")
	b.look("changes")
	if project.read("notes.txt") != after || project.read(markup) != "the user's own work\n" {
		t.Fatal("a refused Undo changed a file")
	}
	project.write(markup, "hid\u202eden\n")
	b.press(newest + "button")
	b.press("dialog[open] [value='']")
	b.SeeCount("[aria-busy]", 0)
	if project.read("notes.txt") != after {
		t.Fatal("a cancelled Undo changed a file")
	}
	b.pressAndConfirm(newest + "button")
	b.See(newest+".notice.ok", "Undone")
	if project.read("notes.txt") != before || project.exists(markup) {
		t.Errorf("Undo left %q, and the added file: %v", project.read("notes.txt"), project.exists(markup))
	}

	if told := c.ok("list_projects", nil).text("notices.0"); !strings.Contains(told, "notes.txt") {
		t.Errorf("the chat was told %q", told)
	}
	b.visit("/changes")
	b.See(newest+".badge", "undone")
	b.pressAndConfirm(newest+"button", "Redo")
	b.See(newest+".notice.ok", "Redone")
	if project.read("notes.txt") != after {
		t.Errorf("the redo left %q", project.read("notes.txt"))
	}
	b.press(".patch:last-of-type summary")
	b.See(".added", "1601", "the last line")
}
