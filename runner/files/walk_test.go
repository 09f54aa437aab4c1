package files

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
)

// TestMain keeps the ignore rules of whoever runs the tests out of them.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("HOME", "/nonexistent"), os.Unsetenv("XDG_CONFIG_HOME")); err != nil {
		panic(err)
	}
	m.Run()
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com",
		"-c", "core.ignoreCase=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	check(t, err)
	return string(out)
}

// agreesWithGit compares every file that a search sees under dir with those that Git tracks or would add.
func agreesWithGit(t *testing.T, what, dir string) {
	t.Helper()
	want := strings.FieldsFunc(git(t, dir, "ls-files", "-z", "-co", "--exclude-standard"), func(r rune) bool { return r == 0 })
	slices.Sort(want)
	got := strings.FieldsFunc(searched(t, open(t, dir), globFor("*", "")), func(r rune) bool { return r == '\n' })
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	files := tree{
		".gitignore": "\uFEFF*.log\r\n!keep.log\r\n# note\r\n\\#hash\r\n\\!bang\r\n/top\r\nbuild/\r\n!build/back\r\nspace\\ \r\ntrail  \r\n" +
			"doc/**/*.pdf\r\n{a,b}\r\n[[:digit:]]x\r\n[Bb]in\r\nopen[\r\nnoté\r\nsub/anchored\r\n!allowed",
		"sub/.gitignore": "!again.log\n/local\n", ".git/info/exclude": "excluded\nallowed\n", "rules": "*\n",
	}
	for _, name := range []string{
		"a.log", "keep.log", "# note", "#hash", "!bang", "top", "build/back", "space ", "space", "trail", "doc/a.pdf", "doc/x/y/a.pdf",
		"{a,b}", "a", "1x", "ax", "bin/x", "open[", "noté", "anchored", "again.log", "local", "excluded", "allowed", "x/build", "x/local",
	} {
		files[name], files["sub/"+name] = "", ""
	}
	dir := folder(t, files)
	git(t, dir, "init")
	link(t, dir, tree{"x/.gitignore": "../rules"})
	for _, sub := range []string{"", "/sub", "/sub/doc"} {
		agreesWithGit(t, "Project at "+sub, dir+sub)
	}

	git(t, dir, "commit", "--allow-empty", "-m", "start")
	worktree := folder(t, nil) + "/linked"
	git(t, dir, "worktree", "add", worktree)
	write(t, worktree, tree{"excluded": "", "kept": "", "sub/excluded": "", "sub/kept": ""})
	agreesWithGit(t, "linked worktree", worktree)
	agreesWithGit(t, "inside a linked worktree", worktree+"/sub")
}

func TestTheUsersIgnoreFileAgreesWithGit(t *testing.T) {
	home := folder(t, tree{".config/git/ignore": "a\nback\n", "b rules": "b\n", "c#rules": "c\n"})
	t.Setenv("HOME", home)
	dir := folder(t, tree{"a": "", "b": "", "c": "", "back": "", "sub/a": "", "sub/b": "", ".git/info/exclude": "!back\n"})
	git(t, dir, "init")
	for _, settings := range []tree{
		{},
		{".config/git/config": "[core]\n\texcludesfile = ~/b rules ; mine\n"},
		{".gitconfig": "[core]\r\n\texcludesFile=\"" + home + "/c#rules\"\r\n#\texcludesFile = ~/b rules\r\n"},
		{".gitconfig": "[core]\n\texcludesFile =\n"},
	} {
		write(t, home, settings)
		agreesWithGit(t, fmt.Sprint(settings), dir)
		agreesWithGit(t, fmt.Sprint(settings), dir+"/sub")
	}
}

func TestRandomIgnoreRulesAgreeWithGit(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	random := rand.New(rand.NewPCG(3, 3))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	files := tree{}
	for _, dir := range []string{"", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"} {
		for _, name := range []string{"c", "ab", "a.c", "-", "]"} {
			files[dir+name] = ""
		}
	}
	dir := folder(t, files)
	git(t, dir, "init")
	for range 250 {
		rules := tree{}
		for _, name := range []string{".gitignore", "a/.gitignore", ".git/info/exclude"} {
			rules[name] = ""
			for range random.IntN(4) {
				var parts []string
				for range 1 + random.IntN(3) {
					parts = append(parts, pick("a", "a", "b", "c", "*", "**", "?", "a*", "*.c", "*b*", "[ab]", "[!a]",
						"[]-]", "[c-a]", "a[+-0]b", `\c`, "a?c", "[[:punct:]]"))
				}
				rules[name] += pick("", "", "!") + pick("", "", "/") + strings.Join(parts, "/") +
					pick("", "", "/", " ") + pick("\n", "\r\n")
			}
		}
		write(t, dir, rules)
		agreesWithGit(t, fmt.Sprintf("%q", rules), dir)
	}
}

func TestWhatIsNamedIsSearched(t *testing.T) {
	dir := folder(t, tree{
		".git/HEAD": "", ".gitignore": "build/\n*.log\nout/*\nconf/*\n!conf/app\n", "build/x/a.log": "x", "out/a": "", "conf/app": "", "conf/key": "",
		"src/a.log": "x", "src/a": "", "logs/a.log": "", "nested/.git/info/exclude": "own", "nested/a.log": "", "nested/own": "", "nested/d/own": "",
	})
	root := open(t, dir)
	for path, want := range map[string]string{
		"": ".gitignore conf/app nested/a.log src/a", "build": "build/x/a.log", "build/x": "build/x/a.log", "out": "out/a",
		"conf": "conf/app", "src": "src/a", "src/a.log": "src/a.log", "logs": "", "nested": "nested/a.log", "nested/d": "",
	} {
		equal(t, path, strings.ReplaceAll(searched(t, root, globFor("*", path)), "\n", " "), want)
	}
	equal(t, "includeIgnored", searched(t, root, api.Search{Operation: api.Grep, Pattern: "^x", IncludeIgnored: true}),
		"build/x/a.log:1: x\nsrc/a.log:1: x")
	equal(t, "a Project that its repository ignores", searched(t, open(t, dir+"/build"), globFor("*", "")), "x/a.log")
	equal(t, "no repository", searched(t, project(t, tree{".gitignore": ".*\na", "a": "", "b": ""}), globFor("*", "")), "b")

	write(t, dir, tree{".gitignore": ""})
	equal(t, "changed rules", searched(t, root, globFor("*", "logs")), "logs/a.log")
}

func TestTrackedFilesAreSearchedWhateverTheRulesSay(t *testing.T) {
	dir := folder(t, tree{
		".gitignore": "build/\n*.log\nvendor\n", "tools/build/pack.py": "x", "tools/build/out.py": "x",
		"tools/build/a/b/in": "", "tools/build/a/out": "", "tools/build/.gitignore": "!out.py\n",
		"kept.log": "x", "kept.log.log": "x", "build/out": "x",
	})
	git(t, dir, "init")
	git(t, dir, "add", "-f", "tools/build/pack.py", "tools/build/a/b/in", "kept.log")
	git(t, dir, "commit", "-m", "start")
	agreesWithGit(t, "top level", dir)
	agreesWithGit(t, "a subfolder", dir+"/tools")
	root := open(t, dir)
	equal(t, "grep", searched(t, root, grepFor("^x")), "kept.log:1: x\ntools/build/pack.py:1: x")
	equal(t, "from a path", searched(t, root, globFor("*.py", "tools")), "tools/build/pack.py")

	worktree := folder(t, nil) + "/linked"
	git(t, dir, "worktree", "add", worktree)
	write(t, worktree, tree{".gitignore": "*\n", "only-here": ""})
	git(t, worktree, "add", "-f", "only-here")
	agreesWithGit(t, "a linked worktree", worktree)

	git(t, dir, "clone", dir, "vendor/module")
	git(t, dir, "add", "-f", "vendor/module")
	equal(t, "a submodule", searched(t, root, globFor("*.log", "")), "kept.log\nvendor/module/kept.log")

	write(t, dir, tree{".git/index": "damaged"})
	equal(t, "a damaged index is marked", inspect(t, root, globFor("*", "")).Truncated, true)
}

func TestWhatAPatternSpellsOutIsSearched(t *testing.T) {
	top := folder(t, tree{"outside/a.js": ""})
	dir := top + "/p"
	write(t, dir, tree{
		".gitignore": "dist/\nout/*\nnode_modules\n*.min.js\n.env\n", "dist/js/a.js": "x", "out/b.js": "", ".env": "",
		"pkg/one/dist/c.js": "", "node_modules/m/dist/d.js": "", "src/e.js": "x", "src/e.min.js": "", ".git/f.js": "",
	})
	link(t, dir, tree{"current": "src", "built": "dist", "away": "../outside", "git": ".git", "src/loop": "."})
	root := open(t, dir)
	for pattern, want := range map[string]string{
		"**/*.js": "src/e.js", "*/*.js": "src/e.js", "d*/**": "", "src/*.js": "src/e.js", "!dist/**,*.js": "src/e.js",
		"dist/**/*.js": "dist/js/a.js", "dist/": "dist/js/a.js", "./dist/js/a.js": "dist/js/a.js", "out/*": "out/b.js",
		dir + "/dist/**": "dist/js/a.js", "{dist/js,o{ut,ld}}/*.js": "dist/js/a.js out/b.js", "dist/**,!js": "",
		"pkg/*/dist/*": "pkg/one/dist/c.js", "**/dist/**": "dist/js/a.js pkg/one/dist/c.js",
		"node_modules/m/**": "node_modules/m/dist/d.js", ".env": ".env", "src/e.min.js": "src/e.min.js",
		"current/*.js": "current/e.js", "built/**": "built/js/a.js", "**/loop/*.js": "src/loop/e.js",
		"away/*.js": "path_denied", "{away,src}/*.js": "src/e.js", "git/*": "", ".git/*": ".git/f.js",
	} {
		equal(t, pattern, strings.ReplaceAll(searched(t, root, globFor(pattern, "")), "\n", " "), want)
	}
	equal(t, "from a path", searched(t, root, globFor("one/dist/*", "pkg")), "pkg/one/dist/c.js")
	for include, want := range map[string]string{"dist": "dist/js/a.js:1: x", "current/**": "current/e.js:1: x"} {
		equal(t, include, searched(t, root, api.Search{Operation: api.Grep, Pattern: "^x", Include: include}), want)
	}
}

func TestAPlaceholderDoesNotHideANamedFolder(t *testing.T) {
	root := project(t, tree{
		".git/HEAD": "", ".gitignore": "log/*\n!log/.keep\n", "log/.keep": "", "log/dev.log": "boom",
		"cache/.gitignore": "*\n!.gitignore\n", "cache/d/page": "boom",
	})
	equal(t, "not named", searched(t, root, grepFor("boom")), "")
	for dir, want := range map[string]string{"log": "log/dev.log:1: boom", "cache": "cache/d/page:1: boom"} {
		equal(t, "path", searched(t, root, api.Search{Operation: api.Grep, Pattern: "boom", Path: dir}), want)
		equal(t, "include", searched(t, root, api.Search{Operation: api.Grep, Pattern: "boom", Include: dir + "/**"}), want)
	}
}

func TestASearchFindsAttributesAtAnyDepth(t *testing.T) {
	const latin1, declare = "caf\xe9\n", "*.txt working-tree-encoding=ISO-8859-1\n"
	root := project(t, tree{
		"a/plain.txt": latin1, "b/.gitattributes": declare, "b/here.txt": latin1, "b/c/d/below.txt": latin1,
		"b/nested/.git/HEAD": "", "b/nested/plain.txt": latin1, "z/plain.txt": latin1,
	})
	link(t, root.Dir(), tree{"z/link.txt": "../b/here.txt"})
	equal(t, "all", searched(t, root, grepFor("café")), "b/c/d/below.txt:1: café\nb/here.txt:1: café\nz/link.txt:1: café")
	below := api.Search{Operation: api.Grep, Pattern: "café", Path: "b/c"}
	equal(t, "from below the file", searched(t, root, below), "b/c/d/below.txt:1: café")
}
