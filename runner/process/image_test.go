package process

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"devspace/runner/api"
	"devspace/runner/sandbox"
)

var busybox struct {
	once  sync.Once
	image string
}

// busyboxImage holds the machine's static busybox and its links: no /tmp, no /etc, no home.
func busyboxImage(t testing.TB) string {
	busybox.once.Do(func() {
		name := "devspace-test-busybox:" + strings.ToLower(rand.Text())
		load := exec.Command("docker", "import", "-", name)
		load.Stdin, load.Stderr = bytes.NewReader(busyboxFiles(t)), os.Stderr
		must(t, load.Run())
		busybox.image = name
	})
	if busybox.image == "" {
		t.Fatal("the busybox image could not be made")
	}
	return busybox.image
}

func busyboxFiles(t testing.TB) []byte {
	path, err := exec.LookPath("busybox")
	must(t, err)
	program, err := os.ReadFile(path)
	must(t, err)
	applets, err := exec.Command(path, "--list").Output()
	must(t, err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	must(t, archive.WriteHeader(&tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))}))
	_, err = archive.Write(program)
	must(t, err)
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			must(t, archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}))
		}
	}
	must(t, archive.Close())
	return files.Bytes()
}

func removeImage() {
	if busybox.image != "" {
		_ = exec.Command("docker", "rmi", busybox.image).Run()
	}
}

// newContainerChat has a Project whose owner is not root, whoever runs the test.
func newContainerChat(t testing.TB) *chat {
	var c *chat
	t.Cleanup(func() {
		// After the runner's shutdown, which leaves only the volumes.
		if volumes := c.labelled("volume", "ls"); len(volumes) > 0 {
			docker(t, append([]string{"volume", "rm"}, volumes...)...)
		}
	})
	c = newChat(t)
	c.place.Sandbox.Mode, c.place.Sandbox.Image = api.ModeContainer, busyboxImage(t)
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

func docker(t testing.TB, args ...string) string {
	t.Helper()
	command := exec.Command("docker", args...)
	command.Stderr = t.Output()
	out, err := command.Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}
