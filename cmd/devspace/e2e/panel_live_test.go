package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func TestPanelWatchesACommandAndStopsIt(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c, project := s.openMarkup(t)
	other := s.openAlpha()
	b := signedInPanel(t, s)
	b.visit("/activity")
	b.See("#connection", "live")
	other.fails("invalid_tool_input", "read_files", args{markup: true})
	b.See("#calls li", "read_files", "invalid_tool_input", "<img src=x")

	running := c.start("echo '" + markup + "' # \u202e\r\nuntil [ -e go ]; do sleep 0.05; done; printf 'sec%s\\n' ond; sleep 600")
	b.See(".command", "running", "# <U+202E><U+000D>\nuntil [ -e go ]") // a second line must not pass for part of the comment
	b.See(".command pre", markup)
	b.See("#calls li", "exec_command", markup, "\nuntil", "ok")
	project.write("go", "")
	b.See(".command pre", "second")
	c.save("Fix "+markup, "p")
	b.See("#calls li:first-child .chat", "Fix "+markup)
	b.See(".command .chat", "Fix "+markup)
	b.See("#chat", "Fix "+markup)
	b.look("activity")

	// A page that opens later shows the command too, and each chat can be seen alone.
	b.visit("/activity")
	b.See(".command pre", markup, "second")
	b.enter("chat", b.Eval("document.querySelector('.command').dataset.chat"))
	b.SeeCount("#calls li", 4)
	b.press(".command button")
	b.See(".command", "stopped by")
	b.SeeCount(".command button", 0)
	if output, last := c.finish(running); last.text("signal") == "" || strings.Count(output, "second") != 1 {
		t.Errorf("the chat should get all output once, and a signal: %q, %s", output, last)
	}
}

func TestPanelDrawsUpToItsLimits(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	c := s.openAlpha()
	b := signedInPanel(t, s)
	b.visit("/activity")
	b.See("#calls li", "project_control")
	before, err := strconv.Atoi(b.Eval("calls.children.length"))
	must(t, err)
	for calls := before + 1; calls <= 201; calls++ {
		_, err := c.plain("read_files", args{fmt.Sprint("call", calls): true})
		must(t, err)
		if calls >= 200 {
			b.See("#calls li:first-child", fmt.Sprint("call", calls))
			b.Want("calls.children.length + ' ' + calls.lastChild.id", fmt.Sprint("200 call-", calls-199))
		}
	}

	// A page draws 1,500 lines and 50 files at first. The rest comes when it is asked for.
	c.run("seq 1600 > a-long; for i in $(seq 100 159); do echo $i > b$i; done")
	b.visit("/")
	b.press(".chats a", "Changes to a-long and 60 more")
	b.See("#more-files", "Files 1 to 50 of 61")
	b.SeeCount(".diff", 49)
	b.press("summary", "a-long")
	b.See(".added", "1600")
	b.press("a", "Next")
	b.See("#more-files", "Files 51 to 61 of 61")
	b.See(".file", "b159")
}

func TestPanelOutlivesARestartOfTheServer(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t)
	s.openAlpha().start("echo still here; sleep 600")
	b := signedInPanel(t, s)
	b.ExpectConsole("status of 503", "ERR_CONNECTION")
	b.visit("/activity")
	b.See(".command pre", "still here")
	s.crash()
	b.See("#connection", "reconnecting")
	b.See(".command", "out of reach")
	s.start()
	b.See(".command", "running", "alpha")
	b.See("#calls li", "exec_command", "Chat in alpha")
	b.press(".command button")
	b.See(".command", "stopped by")
}
