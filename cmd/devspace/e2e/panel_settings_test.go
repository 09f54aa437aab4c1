package e2e

import (
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func TestPanelChangesSettings(t *testing.T) {
	browsertest.Parallel(t)
	s := startServer(t, "DOCKER_HOST=unix://"+scratch(t)+"/absent.sock")
	c, project := s.openMarkup(t)
	const limit, save = "resources.maxProcessSessions", ".save button"
	const mayLeave = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
	about := func(key string) string { return `[id="about:` + key + `"]` }
	wantSetting := func(key, want string) {
		t.Helper()
		if got := strings.Trim(s.cli("config", "get", key), "\"\n"); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	b := signedInPanel(t, s)
	b.visit("/settings")
	b.See(about("allowedRoots"), "DEVSPACE_ALLOWED_ROOTS")
	b.Want("allowedRoots.disabled && allowedRoots.value", s.root)
	second := panelTab{b.NewTab(), s}
	second.visit("/settings")
	second.press("summary", "Limits")
	second.press("summary", "Advanced")
	b.look("settings")
	b.press("summary", "Limits")

	// One mistake saves nothing, and loses nothing that was typed.
	b.enter(limit, markup)
	b.enter("projectDocFallbackFilenames", "CLAUDE.md\nGEMINI.md\n")
	b.enter("widgets", "off")
	b.press(save)
	b.See(about(limit)+" .danger", "<img src=x", "is not a whole number")
	b.Want("document.activeElement.value", markup)
	b.look("settings-refused")
	b.Want(mayLeave, "false")
	wantSetting("widgets", "full")
	b.enter(limit, "1")
	b.Want("document.getElementById('resources.maxCommandRuntimeMs').placeholder", "6 hours")
	b.enter("resources.maxCommandRuntimeMs", "1.5 h")
	b.press(save)
	b.See(".save .ok", "Saved")
	b.Want(mayLeave, "true")
	b.Want("projectDocFallbackFilenames.value", "CLAUDE.md\nGEMINI.md")
	wantSetting("widgets", "off")
	wantSetting("resources.maxCommandRuntimeMs", "5400000")
	c.start("sleep 600")
	if refusal := c.call("exec_command", shellArgs("true")); !refusal.isError {
		t.Errorf("the new limit is not in effect: %s", refusal)
	}

	second.enter(limit, "7")
	second.enter("hiddenPaths", s.beta.dir)
	second.press(save)
	second.See(".save .danger", "changed elsewhere")
	second.See(about(limit), "Changed elsewhere to “1”")
	wantSetting(limit, "1")
	second.press(save)
	second.See(".save .warning", "Restart the server", "Hidden folders")
	wantSetting(limit, "7")
	wantSetting("widgets", "off")

	b.visit("/settings")
	b.See("#restart", "Hidden folders")
	b.press("summary", "Containers")
	b.press(".modes a")
	b.See("h1", "Container mode for "+markup)
	b.enter("sandbox.mode", "container")
	b.enter("sandbox.memory", "lots")
	b.press(save)
	b.See(about("sandbox.memory")+" .danger", "not a size")
	b.look("settings-project")
	b.enter("sandbox.memory", "512m")
	b.press(save)
	b.See(".save .ok", "Saved")
	b.press("main a[href='/settings']")
	b.press("summary", "Containers")
	b.See(".modes li", project.dir, "own settings", "in a container")
	if stored := s.cli("config", "get"); !strings.Contains(stored, `"memory": "512m"`) {
		t.Errorf("the Project's settings were not stored: %s", stored)
	}
	wantSetting("sandbox.mode", "host")
	b.visit("/system")
	b.See("#health li", "failed", "container engine", "Start Docker")
}
