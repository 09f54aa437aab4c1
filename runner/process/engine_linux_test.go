package process

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"devspace/runner/api"
	"devspace/runner/sandbox"
	"devspace/runner/sandbox/sandboxtest"
)

// proxyEngine gives the runner a socket of its own that leads to the engine, and a way to cut it.
func proxyEngine(t *testing.T, socket, engine string) (cut func()) {
	listener, err := net.Listen("unix", socket)
	must(t, err)
	var conns sync.Map
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("unix", engine)
			if err != nil {
				return
			}
			conns.Store(near, nil)
			for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
				go func() {
					_, _ = io.Copy(pair[0], pair[1])
					_ = pair[0].Close()
				}()
			}
		}
	}()
	return func() {
		_ = listener.Close()
		for conn := range conns.Range {
			_ = conn.(net.Conn).Close()
		}
	}
}

func TestWithoutTheEngineNothingRuns(t *testing.T) {
	engine := strings.TrimPrefix(docker(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	c, sleeper := newContainerChat(t), newSleeper()
	socket := filepath.Join(t.TempDir(), "s")
	t.Setenv("DOCKER_HOST", "unix://"+socket)
	c.open()
	unreachable := func() {
		t.Helper()
		_, err := c.try(api.CommandRequest{Program: "touch", Args: []string{"ran"}})
		refused(t, err, api.SandboxUnavailable, "cannot be reached")
		equal(t, c.sandbox.Diagnose(t.Context(), c.place.Sandbox)[0].Health, api.Failing)
	}
	unreachable()
	cut := proxyEngine(t, socket, engine)
	session := c.start(string(sleeper))
	sleeper.await(t, 1)
	cut()
	equal(t, c.finish(session).OutcomeUnknown, true)
	sleeper.await(t, 0)
	unreachable()

	defer proxyEngine(t, socket, engine)()
	c.run("test ! -e ran")
	findings := c.sandbox.Diagnose(t.Context(), c.place.Sandbox)
	equal(t, fmt.Sprint(findings[0].Health, findings[1].Health), "okok")
	must(t, c.Shutdown(t.Context()))
}

func TestAMissingImageIsPulledInTheBackground(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	release := make(chan struct{})
	registry := httptest.NewServer(mockRegistry(t, release))
	defer registry.Close()
	defer close(release)
	attempt := func() error {
		_, err := c.try(api.CommandRequest{Program: "/bin/busybox", Args: []string{"true"}})
		return err
	}
	c.place.Sandbox.Image = "Not An Image"
	refused(t, attempt(), api.SandboxUnavailable, "DEVSPACE_SANDBOX_IMAGE")
	c.place.Sandbox.Image = registry.Listener.Addr().String() + "/absent"
	eventually(t, "the pull to fail", func() bool { return strings.Contains(attempt().Error(), "could not be downloaded") })

	c.place.Sandbox.Image = registry.Listener.Addr().String() + "/slow"
	equal(t, c.sandbox.Diagnose(t.Context(), c.place.Sandbox)[1].Health, api.Failing)
	refused(t, attempt(), api.SandboxUnavailable, "being downloaded")
	image := func(name string, download bool) api.ImageStatus { return c.sandbox.Image(t.Context(), name, download) }
	eventually(t, "the progress", func() bool { return image(c.place.Sandbox.Image, false).Bytes > 0 })
	absent := registry.Listener.Addr().String() + "/other"
	equal(t, image(absent, false), api.ImageStatus{})
	image(absent, true)
	eventually(t, "the Owner's pull to fail", func() bool { return image(absent, false).Problem != "" })
	release <- struct{}{}
	eventually(t, "the image", func() bool { return attempt() == nil })
	equal(t, image(c.place.Sandbox.Image, false).Ready, true)
	must(t, c.Shutdown(t.Context()))
	docker(t, "rmi", c.place.Sandbox.Image)
}

// mockRegistry serves one image, named slow, whose download waits for release.
func mockRegistry(t *testing.T, release <-chan struct{}) http.Handler {
	// The engine would not download a layer that it has seen, so this one has something new after its end.
	layer := fmt.Appendf(sandboxtest.BusyboxFiles(t), "%512s", rand.Text())
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"comment":%q,"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
		runtime.GOARCH, rand.Text(), sha256.Sum256(layer))
	mux := http.NewServeMux()
	mux.HandleFunc("/v2/{$}", func(http.ResponseWriter, *http.Request) {})
	describe := func(mediaType string, blob []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(blob))
		mux.HandleFunc("/v2/slow/blobs/"+digest, func(w http.ResponseWriter, _ *http.Request) {
			if len(blob) == len(config) {
				<-release
			}
			_, _ = w.Write(blob)
		})
		return fmt.Sprintf(`{"mediaType":"application/vnd.docker.%s","size":%d,"digest":%q}`, mediaType, len(blob), digest)
	}
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`, manifestType,
		describe("container.image.v1+json", config), describe("image.rootfs.diff.tar.gzip", layer))
	mux.HandleFunc("/v2/slow/manifests/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", manifestType)
		_, _ = io.WriteString(w, manifest)
	})
	return mux
}

// A runner in a container, as under compose: the Project at its own path, and its state in a named volume.
func TestARunnerInAContainerTranslatesItsPaths(t *testing.T) {
	t.Parallel()
	c := newContainerChat(t)
	c.save(".git/HEAD", "the Project's\n", 0o644)
	runner := filepath.Join(t.TempDir(), "runner")
	build := exec.Command("go", "test", "-c", "-vet=off", "-race=false", "-ldflags=-s -w", "-o", runner)
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), t.Output()
	must(t, build.Run())

	engine := sandbox.Options{Installation: c.engine.Installation, Supervisor: "/devspace-exec", InContainer: true}
	place := c.place
	place.Checkout, place.WorkDir, place.Hidden, place.GitDirs = "/state/tree", "/state/tree", []string{"/state"}, []string{c.place.Project + "/.git"}
	text, err := json.Marshal(orders{"/state/commands", engine, place, []api.CommandRequest{
		{Workspace: c.workspace, Session: 1, Script: "cat file " + place.GitDirs[0] + "/HEAD > copy; ls /state >> copy; echo done"},
	}})
	must(t, err)
	socket := strings.TrimPrefix(docker(t, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}"), "unix://")
	id := docker(t, "run", "--detach", "--init", "--network", "none", "--env", doomedRunnerVariable+"="+string(text),
		"--mount", "type=volume,target=/state", "-v", c.place.Project+":"+c.place.Project, "-v", socket+":/var/run/docker.sock",
		"-v", runner+":/runner:ro", "-v", supervisorPath+":/devspace-exec:ro",
		place.Sandbox.Image, "sh", "-c", "mkdir -m 777 /state/tree && echo \"the worktree's\" > /state/tree/file && exec /runner")
	defer docker(t, "rm", "--force", "--volumes", id)
	eventually(t, "the runner's command", func() bool { return docker(t, "logs", id) == "started" })
	equal(t, docker(t, "exec", id, "cat", "/state/tree/copy"), "the worktree's\nthe Project's\ntree")
	c.open() // the first runner never knew of that container
	must(t, c.Shutdown(t.Context()))
}
