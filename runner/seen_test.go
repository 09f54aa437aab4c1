package runner

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"devspace/runner/api"
	"devspace/runner/seen"
)

// editor is one execution on a real runner.
type editor struct {
	*testing.T
	runner *Runner
	ws     api.Workspace
}

func newEditor(t *testing.T, files map[string]string) editor {
	at := tree(t, "project")
	r, err := Open(Options{Dir: at("state"), Hidden: []string{at("state")}, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.checkpoints.Close(), r.dirLock.Close() })
	e := editor{t, r, api.Workspace{Project: at("project"), Policy: api.Policy{Roots: []string{at("project")}}}}
	for name, content := range files {
		e.write(name, content)
	}
	return e.anotherChat()
}

func (e editor) anotherChat() editor {
	e.ws.Execution = uuid.NewString()
	return e
}

func (e editor) must(err error) {
	e.Helper()
	if err != nil {
		e.Fatal(err)
	}
}

func (e editor) at(name string) string { return filepath.Join(e.ws.Project, name) }

func (e editor) write(name, content string) {
	e.must(os.MkdirAll(filepath.Dir(e.at(name)), 0o755))
	e.must(os.WriteFile(e.at(name), []byte(content), 0o644))
}

func (e editor) holds(name, want string) {
	e.Helper()
	if got, err := os.ReadFile(e.at(name)); err != nil || string(got) != want {
		e.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func (e editor) readWindow(window api.FileWindow) api.FileItem {
	result, err := e.runner.readFiles(e.Context(), api.ReadRequest{Workspace: e.ws, Files: []api.FileWindow{window}})
	e.must(err)
	return result.Items[0]
}

func (e editor) read(name string) api.FileItem { return e.readWindow(api.FileWindow{Path: name}) }

func (e editor) grep(search api.Search) api.SearchItem {
	search.Operation = api.Grep
	result, err := e.runner.inspect(e.Context(), api.InspectRequest{Workspace: e.ws, Searches: []api.Search{search}})
	e.must(err)
	return result.Items[0]
}

func (e editor) send(request api.PatchRequest) (api.PatchResult, error) {
	request.Workspace = e.ws
	request.Attempt = api.Attempt{ID: uuid.NewString(), Store: e.runner.journal.Store(), IssuedAt: time.Now()}
	return e.runner.applyPatch(e.Context(), request)
}

func envelope(body string) string { return "*** Begin Patch\n" + body + "\n*** End Patch" }

func (e editor) patch(body string) error {
	_, err := e.send(api.PatchRequest{Patch: envelope(body)})
	return err
}

func (e editor) refused(err error, code api.Code, words string) {
	e.Helper()
	if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
		e.Fatalf("got %s: %v; want %s with %q", api.CodeOf(err), err, code, words)
	}
}

func TestVersionsDefaultToWhatTheChatLastSaw(t *testing.T) {
	e := newEditor(t, map[string]string{"dir/f": "one\n", "unread": "one\n", "binary": "\x00"})
	e.must(os.Symlink("dir", e.at("link")))
	e.refused(e.patch("*** Update File: dir/f\n-one\n+two"), api.IfMatchRequired, `"dir/f"`)
	e.read("link/f")
	e.refused(e.anotherChat().patch("*** Delete File: dir/f"), api.IfMatchRequired, "has not read")
	e.must(e.patch("*** Update File: ./dir/f\n-one\n+two\n*** Add File: new\n+x"))
	e.must(e.patch("*** Update File: dir/f\n*** Move to: g\n-two\n+three\n*** Delete File: new"))
	e.must(e.patch("*** Add File: new\n+again\n*** Add File: g\n+four"))
	e.refused(e.patch("*** Add File: unread\n+x"), api.IfMatchRequired, `"unread"`)
	e.refused(e.patch("*** Update File: g\n*** Move to: unread"), api.IfMatchRequired, `"unread"`)
	e.refused(e.patch("*** Update File: typo\n-a\n+b"), api.InvalidPatch, "does not exist")
	e.read("binary")
	e.must(e.patch("*** Delete File: binary"))

	e.write("g", "four\nthe user's line\n")
	for range 2 {
		e.refused(e.patch("*** Update File: g\n-four\n+five"), api.VersionConflict, "since this chat last saw it")
	}
	e.read("g")
	e.must(e.patch("*** Update File: g\n-four\n+five"))
	e.holds("g", "five\nthe user's line\n")
}

func TestAFileThatVanishedIsAConflictOnce(t *testing.T) {
	e := newEditor(t, map[string]string{"a": "", "b": ""})
	for _, name := range []string{"a", "b"} {
		e.read(name)
		e.must(os.Remove(e.at(name)))
	}
	e.refused(e.patch("*** Add File: a\n+x"), api.VersionConflict, "was deleted")
	e.read("b")
	e.must(e.patch("*** Add File: a\n+x\n*** Add File: b\n+x"))
}

func TestASearchCountsForHunksOnly(t *testing.T) {
	e := newEditor(t, map[string]string{"a": "one\n", "cut": "one\n", "whole": "one\n"})
	e.grep(api.Search{Pattern: "one", Limit: 1})
	e.refused(e.patch("*** Update File: cut\n-one\n+two"), api.IfMatchRequired, "has not read")
	e.must(e.patch("*** Update File: a\n*** Move to: b\n-one\n+two"))
	for _, body := range []string{
		"*** Delete File: b",
		"*** Add File: b\n+x",
		"*** Update File: b\n*** Move to: c\n*** Delete File: c",
		"*** Add File: c\n+x\n*** Update File: c\n*** Move to: b",
	} {
		e.refused(e.patch(body), api.IfMatchRequired, "only the lines of a search")
	}
	hash := e.anotherChat().read("b").Version.ContentHash
	_, err := e.send(api.PatchRequest{Patch: envelope("*** Delete File: b"), IfMatch: api.Expected{Bare: &hash}})
	e.must(err)

	e.read("whole")
	e.grep(api.Search{Pattern: "one"})
	e.write("cut", "one\nmore\n")
	e.refused(e.patch("*** Update File: cut\n-one\n+two"), api.VersionConflict, "has changed")
	e.must(e.patch("*** Delete File: whole"))
}

func TestTheOldestVersionIsForgotten(t *testing.T) {
	e := newEditor(t, map[string]string{"a": "", "b": "", "c": ""})
	e.runner.seen = seen.NewMemory(2)
	for _, name := range []string{"a", "b", "c"} {
		e.read(name)
	}
	e.refused(e.patch("*** Delete File: a"), api.IfMatchRequired, `"a"`)
	e.must(e.patch("*** Delete File: b\n*** Delete File: c"))
}

func TestALaterPageDoesNotVouchForAChangedStart(t *testing.T) {
	e := newEditor(t, map[string]string{"f": "1\n2\n3\n", "same": "1\n2\n"})
	e.readWindow(api.FileWindow{Path: "f", Limit: 1})
	e.write("f", "the user's\n2\n3\n")
	for _, offset := range []int{2, 3, 99} {
		e.readWindow(api.FileWindow{Path: "f", Offset: offset, Limit: 1})
		e.refused(e.patch("*** Add File: f\n+1\n+2\n+three"), api.IfMatchRequired, "a later page")
	}
	e.must(e.patch("*** Update File: f\n-3\n+three"))
	e.holds("f", "the user's\n2\nthree\n")
	e.read("f")
	e.must(e.patch("*** Delete File: f"))

	e.readWindow(api.FileWindow{Path: "same", Limit: 1})
	e.readWindow(api.FileWindow{Path: "same", Offset: 2})
	e.must(e.patch("*** Delete File: same"))
}
