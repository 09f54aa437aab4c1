package e2e

import (
	"fmt"
	"strings"
	"testing"

	"devspace/oauth/oauthtest"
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
	b.See("h1", "Work")
	return b
}

func (s *server) panelLink() string { return strings.TrimSpace(s.cli("admin", "--no-open")) }

func (b panelTab) visit(path string) { b.Go(b.s.control + path) }

// press clicks once every part has loaded, so that none moves the element.
func (b panelTab) press(selector string, texts ...string) {
	b.Wait(browsertest.Find(selector, texts...) + " && " + loaded)
	b.Click(selector, texts...)
}

const loaded = "!document.querySelector(':not([data-lazy]) > [data-waiting]')"

func (b panelTab) pressAndConfirm(selector string, texts ...string) {
	b.press(selector, texts...)
	b.Click("#confirm [value=yes]")
}

// look is Look once every part has loaded.
func (b panelTab) look(name string) {
	b.Wait(loaded)
	b.Look(name)
}

// enter fills the control with that name or id.
func (b panelTab) enter(name, value string) {
	b.Fill(fmt.Sprintf("[name=%q], [id=%[1]q]", name), value)
}

func (b panelTab) signIn(password string) {
	b.enter("password", password)
	b.Keys("\r")
}

// openMarkup approves a Project for a client, both named with markup, and opens it.
func (s *server) openMarkup(t *testing.T) (*chat, folder) {
	project := newFolder(t, s.root, markup)
	g := &grant{t: t, url: s.url, oauth: oauthtest.New(t, s.url, s.password)}
	g.oauth.Register(map[string]any{"client_name": markup})
	g.tokens = g.oauth.Grant([]string{project.dir})
	g.connect()
	c := g.chat()
	c.ok("project_control", args{"action": "open", "operationId": newID(), "projectRef": c.ok("list_projects", nil).text("projects.0.projectRef")})
	return c, project
}
