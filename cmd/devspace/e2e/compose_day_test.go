//go:build compose

package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devspace/server/browsertest"
)

func zipOf(t *testing.T, files map[string]string) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, content := range files {
		file, err := archive.Create(name)
		must(t, err)
		_, _ = io.WriteString(file, content)
	}
	must(t, archive.Close())
	return buffer.String()
}

func tarballOf(t *testing.T, files map[string]string) string {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	for name, content := range files {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, _ = io.WriteString(archive, content)
	}
	must(t, archive.Close())
	must(t, compressor.Close())
	return buffer.String()
}

// mockRegistries serves one package each to go, npm and pip, on loopback.
func mockRegistries(t *testing.T) *httptest.Server {
	const module, wheel = "example.test/greet", "shout-1.0-py3-none-any.whl"
	var pages map[string]string
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if page, found := pages[r.URL.Path]; found {
			_, _ = io.WriteString(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(registry.Close)
	pages = map[string]string{
		"/go/" + module + "/@v/list":        "v1.0.0\n",
		"/go/" + module + "/@v/v1.0.0.info": `{"Version": "v1.0.0"}`,
		"/go/" + module + "/@v/v1.0.0.mod":  "module " + module + "\n",
		"/go/" + module + "/@v/v1.0.0.zip": zipOf(t, map[string]string{
			module + "@v1.0.0/go.mod": "module " + module + "\n", module + "@v1.0.0/greet.go": "package greet\nconst Word = `hello`\n",
		}),
		"/npm/title": fmt.Sprintf(`{"name": "title", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0":
			{"name": "title", "version": "1.0.0", "dist": {"tarball": "%s/npm/title.tgz"}}}}`, registry.URL),
		"/npm/title.tgz": tarballOf(t, map[string]string{
			"package/package.json": `{"name": "title", "version": "1.0.0"}`, "package/index.js": `module.exports = "From npm"`,
		}),
		"/pip/shout/": `<html><a href="` + wheel + `">` + wheel + `</a></html>`,
		"/pip/shout/" + wheel: zipOf(t, map[string]string{
			"shout.py":                             "def main(): print('LOUD')\n",
			"shout-1.0.dist-info/METADATA":         "Metadata-Version: 2.1\nName: shout\nVersion: 1.0\n",
			"shout-1.0.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"shout-1.0.dist-info/entry_points.txt": "[console_scripts]\nshout = shout:main\n",
			"shout-1.0.dist-info/RECORD":           "",
		}),
	}
	return registry
}

// devServer serves a page that shows an npm package's text, and then a message from a websocket.
const devServer = `require("http").createServer((request, response) => {
	response.setHeader("Content-Type", "text/html");
	response.end("<h1>" + require("title") + "</h1><script>new WebSocket('ws://' + location.host)" +
		".onmessage = event => document.querySelector('h1').append(event.data)</script>");
}).on("upgrade", (request, socket) => {
	const key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
	socket.on("error", () => {}).write("HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: " +
		require("crypto").createHash("sha1").update(key).digest("base64") + "\r\n\r\n\x81\x06, live", "latin1");
}).listen(5173, "localhost");
`

func TestDefaultImageDoesADaysWork(t *testing.T) {
	browsertest.Parallel(t)
	registry := mockRegistries(t)
	host := registry.Listener.Addr().String()
	// Not the default list, so that no real registry can be reached.
	s := newContainerServer(t, "DEVSPACE_SANDBOX_ALLOW_HOSTS=registry.invalid")
	for name, content := range map[string]string{
		".gitignore": "node_modules\n__pycache__\n.pytest_cache\n", "package.json": "{}\n", "server.js": devServer,
		"go.mod":        "module app\n\ngo 1.22\n",
		"main.go":       "package main\n\nimport \"example.test/greet\"\n\nfunc main() { println(greet.Word) }\n",
		"test_shout.py": "import shout\ndef test_main(capsys):\n    shout.main()\n    assert capsys.readouterr().out == 'LOUD\\n'\n",
		"title.test.js": `require("node:test")("title", () => require("assert").equal(require("title"), "From npm"));`,
	} {
		s.alpha.write(name, content)
	}
	s.alpha.commitAll()
	s.alpha.setOwner()
	s.start()
	c := s.approve(t, []string{"alpha"}).chat()
	panel := signedInPanel(t, s)
	panel.visit("/projects/" + c.ref("alpha"))
	panel.press("#choice-everyday button")
	panel.See("#choice-everyday .badge", "in use")
	page := c.openWorktree("alpha")
	if got := fmt.Sprint(page.get("project.isolation"), " ", page.get("project.network"), " ", page.get("project.git")); got != "container allowlist commit" {
		t.Fatalf("the chat was told %q", got)
	}

	t.Log("a blocked host is allowed from the panel")
	// npm and pip go through the proxy. Go never does for loopback, and finds the listed port at the same address.
	const viaProxy = "no_proxy= NO_PROXY= "
	npm := viaProxy + "npm install --no-audit --no-fund --registry " + registry.URL + "/npm title"
	_, refused := c.finish(c.start(npm))
	wantText(t, refused.String(), "DEVSPACE_SANDBOX_ALLOW_HOSTS", `"blockedHosts":["`+host+`"]`)
	panel.visit("/")
	panel.See("#blocked", host)
	panel.pressAndConfirm("#blocked button")
	panel.See("#toast", "is allowed")

	t.Log("install, test and commit")
	c.run(npm)
	c.run(viaProxy + "pip install --disable-pip-version-check --index-url " + registry.URL + "/pip shout")
	c.run("GOSUMDB=off GOTOOLCHAIN=local GOPROXY=" + registry.URL + "/go go get example.test/greet@v1.0.0")
	wantText(t, c.run("go run . && shout && pytest -q && node --test && df -m /dev/shm"), "hello", "LOUD", "1 passed", "pass 1", " 1024 ")
	c.run("git add -A && git commit -qm 'Add three dependencies'")

	t.Log("open the dev server")
	address := c.awaitPreview(c.start("node server.js"))
	panel.Click("#chats .name a")
	panel.See("a.preview", "Open", "5173")
	panel.Want(browsertest.Find("a.preview")+".href", address)
	tab := panel.NewTab()
	tab.Go(address)
	tab.See("h1", "From npm, live")

	t.Log("merge")
	panel.Go(panel.Eval("location.origin + location.pathname") + "?tab=worktree")
	panel.pressAndConfirm("#merge button")
	panel.See("#toast", "Merged")
	log := s.alpha.git("log", "-1", "--format=%an: %s", "--name-only")
	if want := "Owner: Add three dependencies go.mod go.sum package-lock.json package.json"; strings.Join(strings.Fields(log), " ") != want {
		t.Errorf("the user's branch has %q", log)
	}
	wantText(t, s.alpha.read("go.mod"), "example.test/greet v1.0.0")
}
