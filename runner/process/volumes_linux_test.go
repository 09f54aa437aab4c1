package process

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"devspace/runner/api"
)

func TestPrivateFoldersAreKeptApartFromTheHosts(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	hosts := c.save(".venv/python", "the host's", 0o644)
	c.save(".git/HEAD", "protected\n", 0o644)
	c.place.Sandbox.PrivateFolders = []string{".venv", "web app/node_modules", ".git", "../outside"}
	c.giveAway(c.place.Project)
	equal(t, c.run(`ls -A .venv; echo own >.venv/python; touch "web app/node_modules/dep" "web app/index.js"; cat .git/HEAD`),
		"protected\n")
	content, err := os.ReadFile(hosts)
	must(t, err)
	equal(t, string(content), "the host's")

	// Removing the host's folder, which works only because it is empty, also removes the mount.
	must(t, os.Remove(filepath.Join(c.place.Project, "web app/node_modules")))
	equal(t, c.run(`cat .venv/python; ls "web app/node_modules"`), "own\ndep\n")

	must(t, os.Symlink(".venv", filepath.Join(c.place.Project, "linked")))
	c.place.Sandbox.PrivateFolders = []string{"linked"}
	_, err = c.try(api.CommandRequest{Program: "true"})
	refused(t, err, api.SandboxUnavailable, `its own "linked"`)
}

func TestAHomeIsRemovedAfterThirtyUnusedDays(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.run("true")
	records, err := filepath.Glob(filepath.Join(c.engine.Dir, "volumes", "*"))
	must(t, err)
	homesAfterRestart := func() int {
		must(t, c.Shutdown(t.Context()))
		c.open()
		c.firstSweep.Wait()
		return len(c.labelled("volume", "ls"))
	}
	must(t, os.Remove(records[0])) // as for a home of the first release
	equal(t, homesAfterRestart(), 1)
	for _, step := range []struct{ days, homes int }{{29, 1}, {31, 0}} {
		used := time.Now().AddDate(0, 0, -step.days)
		must(t, os.Chtimes(records[0], used, used))
		equal(t, homesAfterRestart(), step.homes)
	}
}
