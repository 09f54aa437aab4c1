package process

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/sandbox"
	"devspace/runner/sandbox/sandboxtest"
)

var docker = sandboxtest.Docker

// newContainerChat has a Project whose owner is not root, whoever runs the test.
func newContainerChat(t testing.TB) *chat {
	var c *chat
	image := sandboxtest.Busybox(t)
	// After the runner's shutdown, which leaves only the volumes.
	t.Cleanup(func() { sandboxtest.RemoveVolumes(t, sandbox.InstallationLabel+"="+c.engine.Installation) })
	c = newChat(t)
	c.place.Sandbox.Mode, c.place.Sandbox.Image = api.ModeContainer, image
	c.giveAway(c.place.Project)
	return c
}

func (c *chat) giveAway(folder string) {
	if os.Getuid() == 0 {
		must(c, exec.Command("chown", "-R", "4321:4321", folder).Run())
	}
}

func (c *chat) containers() []string { return c.labelled("ps", "--all") }

func (c *chat) labelled(list ...string) []string {
	return strings.Fields(docker(c, append(list, "--quiet", "--filter", "label="+sandbox.InstallationLabel+"="+c.engine.Installation)...))
}
