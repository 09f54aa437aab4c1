package e2e

import (
	"fmt"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

// panelTab is a Chromium tab on a server's panel.
type panelTab struct {
	*browsertest.Tab
	s *server
}

func signedInPanel(t *testing.T, s *server) panelTab {
	t.Helper()
	b := panelTab{browsertest.Open(t), s}
	b.Go(s.panelLink())
	b.See("#setup", "Set-up")
	return b
}

func (s *server) panelLink() string { return strings.TrimSpace(s.cli("admin", "--no-open")) }

func (b panelTab) visit(path string) { b.Go(b.s.control + path) }

// press clicks once every part has loaded, so that none moves the element.
func (b panelTab) press(selector string) {
	b.Wait(browsertest.Find(selector) + " && !document.querySelector('main [data-waiting]')")
	b.Click(selector)
}

func (b panelTab) pressAndConfirm(selector string) {
	b.press(selector)
	b.Click("dialog[open] [value=yes]")
}

// enter fills the control with that name or id.
func (b panelTab) enter(name, value string) {
	b.Fill(fmt.Sprintf("[name=%q], [id=%[1]q]", name), value)
}

func (b panelTab) signIn(password string) {
	b.enter("password", password)
	b.Keys("\r")
}
