package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

func TestAnAttachmentIsSavedOnce(t *testing.T) {
	t.Parallel()
	const content = "\uFEFFline\n\x00\xff"
	var downloads atomic.Int32
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		_, _ = w.Write([]byte(content))
	}))
	defer host.Close()
	s := startServer(t, "DEVSPACE_ATTACHMENT_HOSTS="+host.Listener.Addr().String())
	s.alpha.write("old.txt", "a\r\n")
	c := s.approve(t, []string{"alpha"}).chat()
	c.open("alpha")
	save := func(id, path string) args {
		file := args{"download_url": host.URL + "/?sig=" + newID(), "file_id": "file-1"}
		return args{"operationId": id, "attachment": file, "saveAs": path}
	}

	id := newID()
	c.ok("apply_patch", save(id, "static/logo.png"))
	if r := c.ok("apply_patch", save(id, "static/logo.png")); r.get("operation.replayed") != true || downloads.Load() != 1 {
		t.Errorf("a retry with a new URL gave %s, after %d downloads", r, downloads.Load())
	}
	c.fails("if_match_required", "apply_patch", save(newID(), "old.txt"))
	c.fails("path_denied", "apply_patch", save(newID(), ".git/config"))
	c.read("old.txt")
	c.ok("apply_patch", save(newID(), "old.txt"))
	for _, name := range []string{"static/logo.png", "old.txt"} {
		if got, err := os.ReadFile(s.alpha.path(name)); err != nil || string(got) != content {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
	}
}
