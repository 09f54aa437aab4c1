package instructions

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"devspace/runner/api"
	"devspace/runner/files"
)

// chat is a model in a Project, whose parent folder stands for the rest of the machine.
type chat struct {
	testing.TB
	root     *files.Root
	settings api.ContextSettings
	seen     map[string]string
}

func newChat(t testing.TB, pairs ...string) *chat {
	c := &chat{TB: t, seen: map[string]string{}}
	home, err := filepath.EvalSymlinks(t.TempDir())
	c.must(err)
	c.must(os.Mkdir(home+"/project", 0o755))
	c.root, err = files.Open(home+"/project", []string{home + "/project/config"})
	c.must(err)
	t.Cleanup(func() { _ = c.root.Close() })
	c.settings.UserInstructions = home + "/me.md"
	c.write(pairs...)
	return c
}

func (c *chat) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *chat) path(name string) string { return filepath.Join(c.root.Dir(), name) }

func (c *chat) write(pairs ...string) {
	for ; len(pairs) > 0; pairs = pairs[2:] {
		c.must(os.MkdirAll(filepath.Dir(c.path(pairs[0])), 0o755))
		c.must(os.WriteFile(c.path(pairs[0]), []byte(pairs[1]), 0o644))
	}
}

// receive notes items as the server does: after they crossed the link as JSON.
func (c *chat) receive(sent []api.Instruction) (items []api.Instruction) {
	wire, err := json.Marshal(sent)
	c.must(err)
	c.must(json.Unmarshal(wire, &items))
	for _, item := range items {
		c.seen[item.Key] = item.Hash
	}
	return items
}

func (c *chat) open() []api.Instruction { return c.receive(Root(c.root, c.settings)) }

func (c *chat) use(paths ...string) []api.Instruction {
	return c.receive(Delta(c.root, c.settings, c.seen, paths, api.Workspace{}.Room()))
}

// expect takes each item as "path: a part of its content".
func (c *chat) expect(items []api.Instruction, want ...string) {
	c.Helper()
	if len(items) != len(want) {
		c.Fatalf("got %+v, want %q", items, want)
	}
	for i, item := range items {
		if path, part, _ := strings.Cut(want[i], ": "); item.Text.Path != path || !strings.Contains(item.Text.Content, part) {
			c.Fatalf("got %+v, want %q", item.Text, want[i])
		}
	}
}

func TestEachFolderGivesItsFirstFileThatIsNotEmpty(t *testing.T) {
	c := newChat(t, "CLAUDE.md", "fallback", "AGENTS.override.md", "\uFEFF \r\n")
	c.expect(c.open())
	c.settings.FallbackNames = []string{"missing.md", "CLAUDE.md"}
	c.expect(c.open(), "CLAUDE.md: fallback")
	c.write("AGENTS.md", "\xFF\xFEh\x00i\x00\r\x00\n\x00")
	c.expect(c.open(), "AGENTS.md: hi\r\n")
	c.write("AGENTS.override.md", "override", "../me.md", "mine")
	got := c.open()
	if len(got) != 2 || got[0].Text != (api.InstructionText{TrustClass: api.UserTrusted, Path: "me.md", Content: "mine"}) ||
		got[1].Text != (api.InstructionText{TrustClass: api.RepositoryUntrusted, Path: "AGENTS.override.md",
			Content: "override"}) {
		t.Fatalf("got %+v", got)
	}
}

func TestNestedFilesComeOnceOutermostFirst(t *testing.T) {
	c := newChat(t, "AGENTS.md", "root", "a/AGENTS.md", "outer", "a/b/c/AGENTS.md", "inner",
		"ab/AGENTS.md", "sibling", "z/AGENTS.md", "linked")
	c.open()
	c.expect(c.use("file", ".", "", "../a/x", "skill://a/b"))
	got := c.use("a/b/c/missing/new.go", "./a/x")
	c.expect(got, "a/AGENTS.md: outer", "a/b/c/AGENTS.md: inner")
	if got[1].Text.Scope != "a/b/c" {
		t.Fatalf("got %+v", got[1])
	}
	c.expect(c.use("a/b/c/x"))
	c.expect(c.use(c.path("ab")), "ab/AGENTS.md: sibling")
	c.must(os.Symlink("z/target", c.path("link")))
	c.expect(c.use("link"), "z/AGENTS.md: linked")
}

func TestChangesAreNoticedOnce(t *testing.T) {
	c := newChat(t, "../me.md", "mine 1", "AGENTS.md", "root 1", "a/AGENTS.md", "nested")
	c.open()
	c.use("a")
	c.write("../me.md", "mine 2", "AGENTS.md", "root 2", "a/AGENTS.md", "nested")
	c.expect(c.use("a"), "me.md: mine 2", "AGENTS.md: root 2")
	c.write("AGENTS.override.md", "override", "a/AGENTS.md", "")
	c.settings.UserInstructions = ""
	c.expect(c.use("a/x"), "me.md: no longer applies", "AGENTS.override.md: override",
		"AGENTS.md: replaced by AGENTS.override.md", "a/AGENTS.md: emptied or removed")
	c.expect(c.use("a/x"))
	c.must(os.Remove(c.path("AGENTS.override.md")))
	c.expect(c.use(), "AGENTS.md: root 2", "AGENTS.override.md: no longer applies")
	c.expect(c.use())
}

func TestNothingOutsideOrSpecialIsRead(t *testing.T) {
	c := newChat(t, "../secret", "SECRET", "config/AGENTS.md", "own", "docs/rules", "shared",
		"a/x", "", "b/AGENTS.md/x", "", "c/x", "")
	c.must(os.Symlink("../secret", c.path("AGENTS.override.md")))
	c.must(os.Symlink("docs/rules", c.path("AGENTS.md")))
	c.must(os.Symlink("../config/AGENTS.md", c.path("a/AGENTS.md")))
	c.must(unix.Mkfifo(c.path("c/AGENTS.md"), 0o644))
	c.must(unix.Mkfifo(c.settings.UserInstructions, 0o644))
	c.expect(c.open(), "AGENTS.md: shared")
	c.expect(c.use("a/x", "b/x", "c/x", "config/x"))
	c.settings.UserInstructions = c.path("AGENTS.override.md")
	c.expect(c.use())
	c.settings.UserInstructions = c.path("config/AGENTS.md")
	c.expect(c.use(), "AGENTS.md: own")
}

func TestLongFilesAreCutAndMarked(t *testing.T) {
	for extra := range 2 {
		c := newChat(t, "AGENTS.md", strings.Repeat("x", extra+MaxBytes),
			"a/AGENTS.md", strings.Repeat("x", extra)+strings.Repeat("語", api.InstructionPageBytes/3))
		root, nested := c.open()[0].Text, c.use("a")[0].Text
		if marked := extra == 1; (root.Fragment != nil) != marked || strings.HasSuffix(root.Content, fileCutNotice) != marked ||
			(nested.Fragment != nil) != marked {
			t.Fatalf("%d bytes over: marks %v and %v", extra, root.Fragment, nested.Fragment)
		}
		if len(nested.Content) != api.InstructionPageBytes-2*extra || strings.ContainsRune(nested.Content, utf8.RuneError) {
			t.Fatalf("cut at %d", len(nested.Content))
		}
		c.expect(c.use("a"))
		c.write("../me.md", strings.Repeat("A rule.\n", 2000))
		c.expect(c.use(), "me.md: A rule.\n"+pageCutNotice)
	}
}

func TestManyFilesArriveOverSeveralCalls(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	c := newChat(t)
	var paths []string
	for n := range 200 {
		c.write(fmt.Sprintf("d%d/AGENTS.md", n), strings.Repeat("rule\n", 1+n*n%3000))
		paths = append(paths, fmt.Sprintf("d%d/new", n))
	}
	delivered := 0
	for items := c.use(paths...); len(items) > 0 && delivered <= len(paths); items = c.use(paths...) {
		size := 0
		for _, item := range items {
			size += len(item.Text.Content)
		}
		if delivered += len(items); size > api.InstructionPageBytes {
			t.Fatalf("a delta of %d bytes", size)
		}
	}
	if delivered != len(paths) {
		t.Fatalf("%d files were delivered", delivered)
	}
}

func BenchmarkDelta(b *testing.B) {
	c := newChat(b, "AGENTS.md", strings.Repeat("A rule.\n", 500))
	var paths []string
	for n := range 1000 {
		paths = append(paths, fmt.Sprintf("src/d%d/f%d", n/10, n))
		c.write(paths[n], "")
	}
	c.open()
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				Delta(c.root, c.settings, c.seen, paths[:count], api.Workspace{}.Room())
			}
		})
	}
}

func TestOtherAssistantsFilesAreNamedUnlessLoaded(t *testing.T) {
	c := newChat(t, "AGENTS.md", "ours", "GEMINI.md", "theirs", ".cursor/rules/a.mdc", "theirs")
	c.must(os.Symlink("AGENTS.md", c.root.Dir()+"/CLAUDE.md"))
	c.must(os.Symlink("../me.md", c.root.Dir()+"/.cursorrules"))
	if got := fmt.Sprint(Others(c.root, Root(c.root, c.settings))); got != "[GEMINI.md .cursor/rules/]" {
		t.Error(got)
	}
}
