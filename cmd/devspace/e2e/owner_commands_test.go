package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devspace/runner/sandbox/sandboxtest"
)

// wantAudited waits for an entry of that event which says that it came from the command line.
func (s *server) wantAudited(events ...string) {
	s.t.Helper()
	for _, event := range events {
		eventually(s.t, "the audit entry "+event, func() bool {
			return strings.Contains(s.cli("audit", "--tool", event), "on the command line")
		})
	}
}

func TestTheOwnerStopsOneCommandAndThenEverything(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	laptop := s.attachRunner("laptop", newFolder(t, s.root, "gamma").dir)
	browser, c := signInOverHTTP(t, s), s.openAlpha()
	s.wantOutput(false, "commands list --json", "[]")
	var sessions []string
	for _, name := range []string{"first", "second"} {
		started := c.start("trap 'touch " + name + "-stopped; exit' TERM; touch " + name + "; sleep 600 & wait")
		sessions = append(sessions, fmt.Sprint(started.number("sessionId")))
		eventually(t, "the command", func() bool { return s.alpha.exists(name) })
	}
	s.wantOutput(false, "commands list", sessions[0], sessions[1], s.alpha.dir, "first-stopped", "second-stopped")
	s.wantOutput(true, "commands stop first", "not a session's number")
	s.wantOutput(false, "commands stop "+sessions[0], "Stopped: trap 'touch first")
	s.wantOutput(true, "commands stop "+sessions[0], "no running command")
	c.wantNotice("The user stopped", "first-stopped")

	s.wantOutput(true, "stop-everything", "add --yes")
	if !s.alpha.exists("first-stopped") || s.alpha.exists("second-stopped") {
		t.Fatal("only the first command should have stopped")
	}
	s.wantOutput(false, "stop-everything --yes", "Revoked 1 grant and 1 runner")
	if !s.alpha.exists("second-stopped") {
		t.Error("it reported success while a command ran")
	}
	wantTokenRefused(t, c)
	browser.wants(http.StatusUnauthorized, "GET", "/parts/access", nil)
	eventually(t, "the revoked runner to exit", func() bool { return !laptop.running() })
	s.wantAudited("command_stopped", "stop_everything", "runner_paired", "runner_revoked")
	s.stop()
	s.wantOutput(true, "stop-everything --yes", "grants revoke --all")
}

func TestTheOwnerUndoesAPatchOnTheCommandLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.alpha.write("notes", "mine\n")
	c := s.openAlpha()
	s.wantOutput(false, "patches list --json", "[]")
	c.replace("notes", "mine", "theirs")
	var listed []struct{ ID, Chat string }
	if must(t, json.Unmarshal([]byte(s.cli("patches", "list", "--json")), &listed)); len(listed) != 1 || listed[0].Chat != "1" {
		t.Fatalf("listed %v", listed)
	}
	id := listed[0].ID
	s.wantOutput(false, "patches list", id, s.alpha.dir, "1 file +1 -1", "notes")
	s.wantOutput(true, "patches list --limit 0", "1 or more")
	s.wantOutput(false, "patches show "+id, "-mine", "+theirs")
	s.wantOutput(true, "patches undo --yes 999", "no longer on record")
	s.wantOutput(true, "patches undo "+id, "+theirs", "add --yes")
	s.wantOutput(false, "patches redo --yes "+id, "not undone")

	s.alpha.write("notes", "edited since\n")
	s.wantOutput(true, "patches undo --yes "+id, "has changed since this patch")
	s.alpha.write("notes", "theirs\n")
	s.wantOutput(false, "patches undo --yes "+id, "devspace patches redo "+id)
	s.wantOutput(false, "patches undo --yes "+id, "undone already")
	if got := s.alpha.read("notes"); got != "mine\n" {
		t.Errorf("the undo left %q", got)
	}
	c.wantNotice("took back", "notes")
	s.wantOutput(false, "patches redo --yes "+id, "Redone")
	if got := s.alpha.read("notes"); got != "theirs\n" {
		t.Errorf("the redo left %q", got)
	}
	s.wantAudited("patch_undone", "patch_redone")
}

func TestTheOwnerAllowsAHostOnTheCommandLine(t *testing.T) {
	t.Parallel()
	image := sandboxtest.Busybox(t)
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer site.Close()
	host := site.Listener.Addr().String()
	s := newContainerServer(t, "DEVSPACE_SANDBOX_ALLOW_HOSTS=registry.invalid")
	s.start()
	c, alpha := s.openAlpha(), " "+s.alpha.dir+" "
	s.cli("config", "set", "--project", s.alpha.dir, "sandbox.image", image)
	s.wantAudited("settings_changed")
	s.wantOutput(false, "containers show"+alpha, "own")
	s.wantOutput(true, "containers show "+s.home, "not a Project that has been approved")
	s.wantOutput(true, "containers choose"+alpha+"open", "own, everyday and sealed")
	s.wantOutput(false, "containers choose"+alpha+"everyday", "Saved")

	fetch := "wget -qO fetched " + site.URL
	if _, last := c.finish(c.start(fetch)); last.text("blockedHosts.0") != host {
		t.Fatalf("the command ended with %s", last)
	}
	s.wantOutput(false, "containers show"+alpha, "everyday", image, "registry.invalid", "Refused hosts:    "+host)
	s.wantOutput(true, "containers allow"+alpha+site.URL, "give no scheme")
	s.wantOutput(false, "containers allow"+alpha+host, "is allowed")
	c.run(fetch)
	s.wantOutput(false, "containers disallow"+alpha+host, "no longer allowed")
	s.wantOutput(true, "containers disallow"+alpha+host, "not in the list, which has registry.invalid")
	s.wantOutput(false, "containers choose"+alpha+"sealed", "Saved")
	s.wantOutput(false, "containers allow"+alpha+host, "has no effect")
	if network := c.ok("project_control", args{"action": "hydrate"}).text("project.network"); network != "none" {
		t.Errorf("the sealed container's network is %q", network)
	}
}
