// Package sandboxtest makes the smallest image that container mode must work with, without a registry.
package sandboxtest

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// Busybox names an image that holds the machine's static busybox and its links: no /tmp, no /etc, no home.
// It is removed when the test ends, so ask for it before making what uses it.
func Busybox(t testing.TB) string {
	t.Helper()
	return importImage(t, BusyboxFiles(t))
}

// BusyboxWithGit is Busybox with the machine's Git and the libraries that it needs.
func BusyboxWithGit(t testing.TB) string {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	libraries := regexp.MustCompile(`/\S+`).FindAllString(run(t, nil, "ldd", git), -1)
	return importImage(t, BusyboxFiles(t, append(libraries, git)...))
}

func importImage(t testing.TB, layer []byte) string {
	t.Helper()
	name := "devspace-test-busybox:" + strings.ToLower(rand.Text())
	run(t, bytes.NewReader(layer), "docker", "import", "-", name)
	t.Cleanup(func() { Docker(t, "rmi", name) })
	return name
}

// BusyboxFiles is the one layer of Busybox, with any more of the machine's programs at their own paths.
func BusyboxFiles(t testing.TB, more ...string) []byte {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := exec.LookPath("busybox")
	must(err)
	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	add := func(name, source string) {
		program, err := os.ReadFile(source)
		must(err)
		must(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))}))
		_, err = archive.Write(program)
		must(err)
	}
	add("bin/busybox", path)
	for _, source := range more {
		add(strings.TrimPrefix(source, "/"), source)
	}
	for applet := range strings.FieldsSeq(run(t, nil, path, "--list")) {
		if applet != "busybox" {
			must(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}))
		}
	}
	must(archive.Close())
	return files.Bytes()
}

// Docker runs Docker's own client, which must succeed, and gives its output.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	return run(t, nil, "docker", args...)
}

// RemoveVolumes removes the volumes that have a label, given as name=value.
func RemoveVolumes(t testing.TB, label string) {
	t.Helper()
	for volume := range strings.FieldsSeq(Docker(t, "volume", "ls", "--quiet", "--filter", "label="+label)) {
		Docker(t, "volume", "rm", volume)
	}
}

func run(t testing.TB, input io.Reader, program string, args ...string) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Docker")
	}
	command := exec.Command(program, args...)
	command.Stdin, command.Stderr = input, t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v", program, args, err)
	}
	return strings.TrimSpace(string(output))
}
