package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"devspace/runner/sandbox"
	"devspace/runner/sandbox/sandboxtest"
)

// newContainerServer is newServer, and removes the volumes of alpha's containers once the server has stopped.
func newContainerServer(t testing.TB, env ...string) (s *server) {
	t.Cleanup(func() { sandboxtest.RemoveVolumes(t, sandbox.ProjectLabel+"="+s.alpha.dir) })
	return newServer(t, env...)
}

func (f folder) setOwner() {
	f.git("config", "user.name", "Owner")
	f.git("config", "user.email", "o@example.com")
}

// awaitPreview polls a command until it listens, and returns the URL.
func (c *chat) awaitPreview(snapshot result) string {
	c.t.Helper()
	eventually(c.t, "a preview", func() bool {
		if snapshot.text("status") != "running" {
			c.t.Fatalf("the dev server has ended: %s", snapshot)
		}
		snapshot = c.ok("read_process_output", args{"sessionId": snapshot.number("sessionId"), "waitMs": 100})
		return snapshot.get("previews") != nil
	})
	return snapshot.text("previews.0.url")
}

// fetchPreview does what a browser does, which takes any name under localhost for this machine.
func fetchPreview(t testing.TB, address string, header ...string) (status int, body string) {
	t.Helper()
	parsed, err := url.Parse(address)
	must(t, err)
	request, err := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+parsed.Port()+parsed.Path, nil)
	must(t, err)
	if request.Host = parsed.Host; len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := noReuse.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func TestAPreviewOpensOnlyByItsOwnAddress(t *testing.T) {
	t.Parallel()
	image := sandboxtest.Busybox(t)
	s := newContainerServer(t, "DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_IMAGE="+image)
	s.start()
	s.alpha.write("index.html", "inside")
	c := s.openAlpha()
	address := c.awaitPreview(c.start("httpd -f -p 127.0.0.1:8123"))
	want := func(wantStatus int, text, address string, header ...string) {
		t.Helper()
		if status, body := fetchPreview(t, address, header...); status != wantStatus || !strings.Contains(body, text) {
			t.Errorf("%s gave %d %q, want %d", address, status, body, wantStatus)
		}
	}
	want(http.StatusOK, "inside", address)
	signInOverHTTP(t, s).wants(http.StatusOK, "GET", "/parts/chats", nil, "a server is running")
	want(http.StatusForbidden, "never through a proxy", address, "X-Forwarded-For", "203.0.113.1")
	other := map[bool]string{true: "b", false: "a"}[address[len("http://")] == 'a']
	want(http.StatusNotFound, "no preview's address", "http://"+other+address[len("http://x"):])
	want(http.StatusNotFound, "no preview's address", strings.Replace(address, ".localhost", ".example.test", 1))

	_, last := c.finish(c.start("wget -q http://name.invalid/"))
	if !strings.Contains(last.sentence, "DEVSPACE_SANDBOX_NETWORK is none") || last.get("previews") != nil {
		t.Errorf("a command that needs a network got: %s", last)
	}
	c.ok("project_control", args{"action": "interrupt", "operationId": newID()})
	want(http.StatusBadGateway, "Nothing listens on port 8123", address)
	c.ok("project_thread_control", args{"action": "close", "operationId": newID(), "threadRef": c.thread()})
	want(http.StatusGone, "has ended", address)

	t.Log("the preview port is taken")
	s.stop()
	s.start("DEVSPACE_PREVIEW_PORT=" + s.setting("PORT"))
	c = s.openAlpha()
	if address := c.awaitPreview(c.start("httpd -f -p 8123")); address != "" || !strings.Contains(s.log(), "DEVSPACE_PREVIEW_PORT") {
		t.Errorf("without a port the preview has the URL %q", address)
	}
	panel := signInOverHTTP(t, s)
	newest := regexp.MustCompile(`/chats/\d+`).FindString(panel.wants(http.StatusOK, "GET", "/parts/chats", nil))
	panel.wants(http.StatusOK, "GET", "/parts"+newest, nil, "Port 8123 cannot be opened: DEVSPACE_PREVIEW_PORT")
}

func TestPreviewsStayOnLoopbackUnlessTheyShareTheControlPort(t *testing.T) {
	t.Parallel()
	image := sandboxtest.Busybox(t)
	s := newContainerServer(t, "DEVSPACE_EXEC_MODE=container", "DEVSPACE_SANDBOX_IMAGE="+image)
	s.alpha.write("metrics", "inside")
	preview := func() string {
		c := s.openAlpha()
		return c.awaitPreview(c.start("httpd -f -p 8123"))
	}
	// Linux routes all of 127.0.0.0/8 to loopback, so this stands for an outer address.
	const otherAddress = "127.0.0.2"
	s.start("DEVSPACE_CONTROL_HOST=" + otherAddress)
	if _, body := fetchPreview(t, preview()+"metrics"); body != "inside" {
		t.Errorf("the preview gave %q", body)
	}
	if conn, err := net.Dial("tcp", net.JoinHostPort(otherAddress, s.setting("DEVSPACE_PREVIEW_PORT"))); err == nil {
		t.Errorf("previews listen on the control port's address, %s", conn.RemoteAddr())
		_ = conn.Close()
	}

	t.Log("as under compose, with the preview port taken")
	s.stop()
	s.start("DEVSPACE_CONTROL_HOST=127.0.0.1", "DEVSPACE_PREVIEWS_ON_CONTROL_PORT=1", "DEVSPACE_PREVIEW_PORT="+s.setting("PORT"))
	address, port := preview(), strings.TrimPrefix(s.control, "http://127.0.0.1")
	if !strings.HasSuffix(address, ".localhost"+port+"/") {
		t.Fatalf("the preview is at %s, and the control port is %s", address, port)
	}
	want := func(wantStatus int, text, address string, header ...string) {
		t.Helper()
		if status, body := fetchPreview(t, address, header...); status != wantStatus || !strings.Contains(body, text) {
			t.Errorf("%s gave %d %.200q, want %d", address, status, body, wantStatus)
		}
	}
	want(http.StatusOK, "inside", address+"metrics")
	want(http.StatusOK, "go_goroutines", s.control+"/metrics")
	want(http.StatusForbidden, "never through a proxy", address, "X-Forwarded-For", "203.0.113.1")
	want(http.StatusForbidden, "The control port answers only", "http://other.localhost"+port+"/metrics")
	want(http.StatusForbidden, "does not serve this host name", strings.Replace(address, port, ":"+s.setting("PORT"), 1))

	t.Log("turned off")
	s.stop()
	s.start("DEVSPACE_PREVIEWS_ON_CONTROL_PORT=1", "DEVSPACE_PREVIEW_PORT=0")
	want(http.StatusForbidden, "The control port answers only", address)
	if address := preview(); address != "" {
		t.Errorf("the preview has the URL %q", address)
	}
}

// BenchmarkContainers times the everyday container over HTTP. It needs the default image.
func BenchmarkContainers(b *testing.B) {
	const megabytes = 500
	download := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(megabytes*1e6))
		for block, n := make([]byte, 1e6), 0; n < megabytes; n++ {
			_, _ = w.Write(block)
		}
	}))
	defer download.Close()
	s := newContainerServer(b, "DEVSPACE_DATABASE_URL=", "DEVSPACE_COMMAND_WAIT_SECONDS=", "DEVSPACE_EXEC_MODE=container",
		"DEVSPACE_SANDBOX_GIT=commit", "DEVSPACE_SANDBOX_NETWORK=allowlist",
		"DEVSPACE_SANDBOX_ALLOW_HOSTS="+download.Listener.Addr().String())
	for n := range 1000 {
		s.alpha.write(fmt.Sprintf("%d/%d", n/50, n), "text\n")
	}
	s.alpha.commitAll()
	s.start()
	c := s.openAlpha()
	c.run("git config user.name Bench; git config user.email bench@example.com")
	container := sandboxtest.Docker(b, "ps", "--quiet", "--filter", "volume="+s.alpha.dir)
	dockerExec := func(argv ...string) func() {
		return func() { must(b, exec.Command("docker", append([]string{"exec", container}, argv...)...).Run()) }
	}
	run := func(arguments args) result {
		arguments["operationId"] = newID()
		r := c.quick("exec_command", arguments)
		if r.number("exitCode") != 0 || r.get("containerNotes") != nil {
			b.Fatal(r)
		}
		return r
	}
	b.Run("warm-command", func(b *testing.B) { against(b, func() { run(args{"program": "true"}) }, dockerExec("true")) })
	b.Run("commit", func(b *testing.B) {
		const commit = "echo x >>0/0; git commit -qam Change"
		run(args{"command": "git clone -q . /tmp/plain; cp .git/config /tmp/plain/.git"})
		against(b, func() { run(args{"command": commit}) }, dockerExec("sh", "-c", "cd /tmp/plain; "+commit))
	})
	b.Run("download", func(b *testing.B) {
		var speeds []float64
		for b.Loop() {
			// A tunnel, as for https.
			r := run(args{"command": "curl -fsS --noproxy '' --proxytunnel -o /dev/null -w '%{speed_download}' " + download.URL})
			speed, err := strconv.ParseFloat(r.text("output.text"), 64)
			must(b, err)
			speeds = append(speeds, speed/1e6)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(slices.Sorted(slices.Values(speeds))[len(speeds)/2], "MB/s")
	})
}
