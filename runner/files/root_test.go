package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
)

func TestResolve(t *testing.T) {
	top := folder(t, tree{"p/a/b/f": "", "p2/secret": ""})
	dir := top + "/p"
	link(t, top, tree{
		"alias": "p", "p/deep": "a/b", "p/a/up": "..", "p/absolute": dir + "/a/b/f", "p/aliased": top + "/alias/a",
		"p/out": "../p2", "p/far": top + "/p2", "p/loop": "loop", "p/dangling": "a/new",
	})
	root := open(t, dir)
	const denied = "path_denied"
	for name, want := range map[string]string{
		"": ".", ".": ".", dir: ".", dir + "/": ".", "a//b/./f": "a/b/f", dir + "/a": "a", top + "/alias/a": "a",
		"deep/f": "a/b/f", "deep/..": "a", "a/up/a": "a", "absolute": "a/b/f", "aliased/b": "a/b", "dangling": "a/new",
		"new/deeper": "new/deeper", "new/../deep": "a/b", "a/b/f/x": "a/b/f/x", "..x": "..x",
		"..": denied, "a/../../p/a": denied, "a/up/..": denied, "out/secret": denied, "far": denied, "loop": denied,
		"new/../out": denied, top + "/p2/secret": denied, dir + "/../p2": denied, "/": denied, "a\x00": denied,
		strings.Repeat("n", 255): strings.Repeat("n", 255), strings.Repeat("n", 256): denied,
		strings.Repeat("./", 2048): ".", strings.Repeat("./", 2048) + "a": denied,
	} {
		got, err := root.Resolve(name)
		if err != nil {
			got = string(api.CodeOf(err))
			equal(t, "host path in "+err.Error(), strings.Contains(err.Error(), top), false)
		}
		equal(t, name, got, want)
	}
	equal(t, "last link", must(root.ResolveParent("a/up/out")), "out")
	_, err := root.ResolveParent("out/secret")
	equal(t, "parent outside", api.CodeOf(err), api.PathDenied)
}

func TestOpeningFollowsNoLink(t *testing.T) {
	dir := folder(t, tree{"a/b/f": ""})
	link(t, dir, tree{"l": "a"})
	root := open(t, dir)
	check(t, must(root.OpenDir("a/b")).Close())
	for _, name := range []string{"l", "l/b", "..", "a/../..", dir, "a/b/f"} {
		if _, err := root.OpenDir(name); err == nil {
			t.Errorf("opened %s", name)
		}
	}
	_, err := root.OpenDir("missing")
	equal(t, "missing", errors.Is(err, fs.ErrNotExist), true)
	if _, err := Open(dir+"/l/b", nil); err == nil {
		t.Error("opened a root through a link")
	}
}

func TestHiddenFoldersAreNeverServed(t *testing.T) {
	dir := folder(t, tree{"own/state/key": "x", "own/stated": "x"})
	link(t, dir, tree{"folder": "own/state", "file": "own/state/key"})
	root := open(t, dir, dir+"/own/state", dir+"/later", "/elsewhere", "/")
	equal(t, "hidden", fmt.Sprint(root.Hidden()), "[own/state later]")
	for _, name := range []string{"own/state", "own/state/key", "own/state/new", "folder/key",
		"file", dir + "/file", "later/x", "LATER/x"} {
		equal(t, name, content(t, root, name), "path_denied")
		equal(t, name, searched(t, root, globFor("*", name)), "path_denied")
	}
	equal(t, "grep", searched(t, root, api.Search{Operation: api.Grep, Pattern: "x", IncludeIgnored: true}), "own/stated:1: x")
	equal(t, "ls", searched(t, root, api.Search{Operation: api.List, Path: "own"}), "stated")
	if _, err := root.OpenDir("own/state"); err == nil {
		t.Error("opened a hidden folder")
	}

	// A new name for the same folder stands in for another letter case.
	check(t, os.Rename(dir+"/own/state", dir+"/own/STATE"))
	equal(t, "other spelling", content(t, root, "own/STATE/key"), "path_denied")
	equal(t, "other spelling", searched(t, root, globFor("*", "own")), "own/stated")

	_, err := Open(dir, []string{dir})
	equal(t, "itself", api.CodeOf(err), api.PathDenied)
	equal(t, "under a hidden ancestor", content(t, open(t, dir+"/own", dir), "stated"), "x")
}

func TestSpecialFilesNeverBlock(t *testing.T) {
	root := project(t, tree{"a": "x\n", "d/f": ""})
	for _, name := range []string{"pipe", ".gitignore", "d/.git"} {
		check(t, unix.Mkfifo(root.Dir()+"/"+name, 0o600))
	}
	equal(t, "read", content(t, root, "pipe"), "not_regular_file")
	equal(t, "grep", searched(t, root, grepFor("x")), "a:1: x")
	equal(t, "glob", searched(t, root, globFor("*", "")), "a\nd/f")
	equal(t, "named", searched(t, root, api.Search{Operation: api.Grep, Pattern: "x", Path: "pipe"}), "not_regular_file")
}

func TestFolderSwappedForALink(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	top := folder(t, tree{"p/d/sub/f": "inside\n", "other/sub/f": "OUTSIDE\n", "other/sub/OUTSIDE": ""})
	link(t, top, tree{"p/link": top + "/other"})
	root := open(t, top+"/p")
	var done atomic.Bool
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for !done.Load() {
			for _, move := range [][2]string{{"d", "real"}, {"link", "d"}, {"d", "link"}, {"real", "d"}} {
				if err := os.Rename(top+"/p/"+move[0], top+"/p/"+move[1]); err != nil {
					t.Error(err)
				}
			}
		}
	})
	defer swapper.Wait()
	defer done.Store(true)

	// Both states must have been met often, or the test would prove nothing.
	for served, refused := 0, 0; (served < 300 || refused < 300) && !t.Failed(); {
		text := content(t, root, "d/sub/f")
		switch text {
		case "inside\n":
			served++
		case "path_denied":
			refused++
		}
		items := must(Inspect(t.Context(), root, []api.Search{
			grepFor("SIDE|side"), globFor("*", ""), globFor("*", "d/sub"), {Operation: api.List, Path: "d/sub"},
			{Operation: api.Grep, Pattern: ".", Path: "d/sub/f"},
		}, room))
		for i, item := range items {
			text += outcome(item.Result, item.Error)
			if i < 2 && (item.Error != nil || item.Truncated) {
				t.Errorf("a vanished folder spoiled a search: %+v", item)
			}
		}
		if strings.Contains(text, "OUTSIDE") {
			t.Errorf("escaped: %q", text)
		}
	}
}
