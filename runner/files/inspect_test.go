package files

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
)

func TestGrep(t *testing.T) {
	root := project(t, tree{
		"a.txt": "type T struct {\r\nuse --color here\r\nListen\r\n", "src/b.go": "f(x)\nПривет", "latin": "caf\xe9\n",
		"bom": "\uFEFFfirst\n", "wide": utf16(unicode.BigEndian, "first\r\n"), "binary": "first\x00", ".git/x": "first", "odd\nname": "odd",
	})
	for _, c := range []struct {
		search api.Search
		want   string
	}{
		{api.Search{Pattern: "struct {"}, "a.txt:1: type T struct {"},
		{api.Search{Pattern: "here$"}, "a.txt:2: use --color here"},
		{api.Search{Pattern: `n\r$`}, "a.txt:3: Listen"},
		{api.Search{Pattern: "^first$"}, "bom:1: first\nwide:1: first"},
		{api.Search{Pattern: "пРИВЕТ", IgnoreCase: true}, "src/b.go:2: Привет"},
		{api.Search{Pattern: "F(", Literal: true, IgnoreCase: true, Path: "src"}, "src/b.go:1: f(x)"},
		{api.Search{Pattern: "caf\uFFFD"}, "latin:1: caf\uFFFD"},
		{api.Search{Pattern: "odd"}, `"odd\nname":1: odd`},
		{api.Search{Pattern: "color", Context: 1}, "a.txt-1- type T struct {\na.txt:2: use --color here\na.txt-3- Listen"},
		{api.Search{Pattern: "^f", Include: "*.{go,rs}"}, "src/b.go:1: f(x)"},
		{api.Search{Pattern: "^f", Include: "!{bom,*.go}"}, "wide:1: first"},
		{api.Search{Pattern: "^f", Include: "*.go,bom"}, "bom:1: first\nsrc/b.go:1: f(x)"},
		{api.Search{Pattern: "^f", Include: "src"}, "src/b.go:1: f(x)"},
		{api.Search{Pattern: "^f", Include: "!src, !wide"}, "bom:1: first"},
		{api.Search{Pattern: "x", Path: root.Dir() + "/src/b.go"}, "src/b.go:1: f(x)"},
		{api.Search{Pattern: "absent"}, ""},
		{api.Search{Pattern: strings.Repeat("z", maxPatternBytes)}, ""},
		{api.Search{Pattern: strings.Repeat("z", maxPatternBytes+1)}, "invalid_pattern"},
		{api.Search{Pattern: strings.Repeat("z{1000}", 49)}, ""},
		{api.Search{Pattern: strings.Repeat("z{1000}", 50)}, "invalid_pattern"},
		{api.Search{Pattern: "f("}, "invalid_pattern"},
		{api.Search{Pattern: `a\nb`}, "invalid_pattern"},
		{api.Search{Pattern: "x", Include: "{a"}, "invalid_pattern"},
		{api.Search{}, "invalid_pattern"},
		{api.Search{Pattern: "x", Path: "binary"}, "binary_file"},
		{api.Search{Pattern: "x", Path: "missing"}, "not_found"},
		{api.Search{Pattern: "x", Path: ".."}, "path_denied"},
	} {
		c.search.Operation = api.Grep
		equal(t, fmt.Sprintf("%.80v", c.search), searched(t, root, c.search), c.want)
	}
}

// The files span several chunks, so that lines and context meet their edges.
func TestGrepAgreesWithAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for round := range 12 {
		context, limit, rarity := random.IntN(4), 1+random.IntN(40), 2+random.IntN(30)
		files, matches, full := tree{}, 0, false
		var want []string
		for _, name := range []string{"a", "b"} {
			lines := make([]string, 60)
			for i := range lines {
				lines[i] = strings.Repeat("x", random.IntN([]int{2, 60_000, 300_000}[random.IntN(5)/2]))
				if random.IntN(rarity) == 0 {
					lines[i] = "hit"
				}
			}
			files[name] = strings.Join(lines, "\r\n") + "\r\n"
			owed, next := 0, 0
			add := func(i int, mark string) {
				want, next = append(want, fmt.Sprintf("%s%s%d%s %s", name, mark, i+1, mark, excerpt([]byte(lines[i]), 0, 0))), i+1
			}
			for i := 0; i < len(lines) && !full; i++ {
				if lines[i] == "hit" {
					if matches++; matches > limit {
						full = true
						break
					}
					for j := max(next, i-context); j < i; j++ {
						add(j, "-")
					}
					add(i, ":")
					owed = context
				} else if owed > 0 {
					add(i, "-")
					owed--
				}
			}
		}
		item := inspect(t, project(t, files), api.Search{Operation: api.Grep, Pattern: "hit", Context: context, Limit: limit})
		equal(t, fmt.Sprint("round ", round), *item.Result, strings.Join(want, "\n"))
		equal(t, fmt.Sprint("round ", round, " truncated"), item.Truncated, full)
	}
}

func TestLongLinesAreCutAroundTheMatch(t *testing.T) {
	for _, sides := range [][2]int{{0, 494}, {0, 495}, {495, 0}, {3, 9000}, {9000, 3}, {100_000, 100_000}} {
		line := strings.Repeat("é", sides[0]) + "NEEDLE" + strings.Repeat("😀", sides[1])
		text := strings.TrimPrefix(searched(t, project(t, tree{"f": line}), grepFor("NEEDLE")), "f:1: ")
		if !strings.Contains(text, "NEEDLE") || utf8.RuneCountInString(text) != 500 ||
			!strings.Contains(line, strings.Trim(text, "…")) {
			t.Errorf("%v gave %q", sides, text)
		}
		equal(t, "marked", strings.Contains(text, "…"), sides[0]+sides[1] > 494)
	}
}

func TestALineTooLongToHold(t *testing.T) {
	// The needle lies across the end of the first piece.
	line := "<" + strings.Repeat("a", maxLineBytes-4) + "NEEDLE" + strings.Repeat("a", 1000) + ">"
	root := project(t, tree{"f": line + "\nnext\n"})
	equal(t, "found", strings.Contains(searched(t, root, grepFor("NEEDLE")), "aNEEDLEa"), true)
	equal(t, "a cut is no start", searched(t, root, grepFor("^a+NEEDLE")), "")
	equal(t, "the real end", strings.HasSuffix(searched(t, root, grepFor(">$")), "a>"), true)
	equal(t, "context", searched(t, root, api.Search{Operation: api.Grep, Pattern: "next", Context: 1}),
		"f-1- "+line[:499]+"…\nf:2: next")
}

func TestOrderAndLimits(t *testing.T) {
	files := tree{"a.b": "x", "a/b": "x", "a0": "x", "a-/b": "x", "B": "x"}
	for i := range 1100 {
		files[fmt.Sprintf("d%d/%d", i%2, i)] = "x"
	}
	var names []string
	for name := range files {
		names = append(names, name)
	}
	slices.Sort(names)
	root := project(t, files)
	for _, limit := range []int{1, 33, len(names) - 1, len(names), 5000} {
		want := names[:min(limit, len(names))]
		items := must(Inspect(t.Context(), root, []api.Search{{Operation: api.Glob, Pattern: "*", Limit: limit},
			{Operation: api.Grep, Pattern: "x", Limit: limit}}, room))
		equal(t, "glob", *items[0].Result, strings.Join(want, "\n"))
		equal(t, "grep", *items[1].Result, strings.Join(want, ":1: x\n")+":1: x")
		equal(t, "truncated", fmt.Sprint(items[0].Truncated, items[1].Truncated),
			fmt.Sprint(limit < len(names), limit < len(names)))
	}
	for search, want := range map[api.Search]int{grepFor("x"): 100, globFor("*", ""): 1000,
		{Operation: api.List, Path: "d0"}: 500} {
		equal(t, "default limit", strings.Count(searched(t, root, search), "\n")+1, want)
	}
}

func TestSearchesShareTheBudget(t *testing.T) {
	root := project(t, tree{"f": strings.Repeat("\"\t\\\x01\n", 6000), "g": "rare"})
	flood := api.Search{Operation: api.Grep, Pattern: `"`, Limit: 5000}
	items := must(Inspect(t.Context(), root, []api.Search{flood, flood, grepFor("rare")}, room))
	if size := len(must(json.Marshal(items))); size < 47_000 || size > room {
		t.Errorf("%d bytes of JSON", size)
	}
	equal(t, "truncated", fmt.Sprint(items[0].Truncated, items[1].Truncated, items[2].Truncated), "true true false")
	equal(t, "small one", *items[2].Result, "g:1: rare")
}

func TestASearchOutOfTimeGivesWhatItHas(t *testing.T) {
	// The second line would take the regexp many minutes.
	root := project(t, tree{"f": "!\n" + strings.Repeat("a", 3<<20) + "!\n"})
	slow := grepFor("^!|" + strings.Repeat(".{1000}", 20) + "[^a!]")
	for wait := 200 * time.Millisecond; ; wait *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		item := must(Inspect(ctx, root, []api.Search{slow}, room))[0]
		cancel()
		if !item.Truncated || wait > 20*time.Second {
			t.Fatalf("%+v", item)
		}
		if *item.Result == "f:1: !" {
			return
		}
	}
}

func TestGlobs(t *testing.T) {
	root := project(t, tree{"top.go": "", ".x.go": "", "a/b/in.go": "", "a/x.ts": "", "a/y.tsx": "\x00", "app/[id]/page.js": ""})
	for _, c := range [][3]string{
		{"*.go", "", ".x.go a/b/in.go top.go"},
		{"**/*.go", "", ".x.go a/b/in.go top.go"},
		{"./t*.go", "", "top.go"},
		{"/*.go", "", ".x.go top.go"},
		{root.Dir() + "/a/*.ts", "", "a/x.ts"},
		{"*.{ts,tsx}", "", "a/x.ts a/y.tsx"},
		{"{a/b,app/**}/*", "", "a/b/in.go app/[id]/page.js"},
		{"a/*", "", "a/x.ts a/y.tsx"},
		{"a/", "", "a/b/in.go a/x.ts a/y.tsx"},
		{"a/**/?.ts", "", "a/x.ts"},
		{"**/b/**", "", "a/b/in.go"},
		{"[x-y].*", "", "a/x.ts a/y.tsx"},
		{"b/*.go", "a", "a/b/in.go"},
		{"a/b/*.go", "a", "a/b/in.go"},
		{"*/*.ts", "a", ""},
		{"app/[id]/*.js", "", "app/[id]/page.js"},
		{"./*.js", "app/[id]", "app/[id]/page.js"},
		{"*.ts", "a/x.ts", "a/x.ts"},
		{"[a", "", "invalid_pattern"},
		{"../*", "a", "invalid_pattern"},
		{"*", "missing", "not_found"},
	} {
		equal(t, c[0], strings.ReplaceAll(searched(t, root, globFor(c[0], c[1])), "\n", " "), c[2])
	}
}

func TestListsOfGlobs(t *testing.T) {
	root := project(t, tree{"a.ts": "", "b.tsx": "", "b_test.ts": "", "lib/vendor/c.ts": "",
		"Me, you.md": "", "my docs/d.md": "", "(web)/e.js": "", "Shot 1.png": "", "logo.png": ""})
	const scripts = "a.ts;b.tsx;b_test.ts;lib/vendor/c.ts"
	for pattern, want := range map[string]string{
		"*.ts,*.tsx": scripts, " *.ts, **/*.tsx,": scripts, "*.ts *.tsx": scripts, "*.ts|*.tsx": scripts, "*.ts;*.tsx": scripts,
		"*.{ts, tsx}": scripts, "*.(ts|tsx)": scripts, "*.@(ts|tsx)": scripts, "*.+(ts|tsx)": scripts,
		"Shot *.png": "Shot 1.png", "**/Shot *.png": "Shot 1.png", "* *.png": "Shot 1.png", "*.js,Shot *.png": "(web)/e.js;Shot 1.png",
		"*.png,!Shot *.png": "logo.png", "lib/** *.js": "(web)/e.js;lib/vendor/c.ts", "*.{js} *.tsx": "(web)/e.js;b.tsx",
		"*.ts,!*_test.ts": "a.ts;lib/vendor/c.ts", "*.ts !vendor": "a.ts;b_test.ts", "!lib/vendor,*.ts": "a.ts;b_test.ts",
		"lib/**,my docs/*": "lib/vendor/c.ts;my docs/d.md", "(web)/*": "(web)/e.js",
		"Me, you.md": "Me, you.md", `*\, *`: "Me, you.md", "*[,]*": "Me, you.md", ",": "", "*.ts,{a": "invalid_pattern",
	} {
		equal(t, pattern, strings.ReplaceAll(searched(t, root, globFor(pattern, "")), "\n", ";"), want)
	}
}

func TestLinksInSearchesAndListings(t *testing.T) {
	top := folder(t, tree{"p/d/f": "x", "p/.git/config": "x", "secret": "x"})
	link(t, top+"/p", tree{"file": "d/f", "folder": "d", "d/loop": "..", "out": "../secret",
		"up": "..", "broken": "no", "git": ".git/config"})
	root := open(t, top+"/p")
	equal(t, "grep", searched(t, root, grepFor("x")), "d/f:1: x\nfile:1: x")
	equal(t, "named", searched(t, root, globFor("*", "folder")), "d/f")
	equal(t, "ls", searched(t, root, api.Search{Operation: api.List}), ".git/\nbroken\nd/\nfile\nfolder/\ngit\nout\nup")
	equal(t, "ls of a file", searched(t, root, api.Search{Operation: api.List, Path: "file"}), "not_directory")
}

func TestARefusedPatternNamesItsCause(t *testing.T) {
	root := project(t, nil)
	for pattern, cause := range map[string]string{
		strings.Repeat("z{1000}", 50): "too large", strings.Repeat(`[\W]`, 100): "too large",
		strings.Repeat("(", 1001) + strings.Repeat(")", 1001): "too deeply nested",
		"a{1001}": "up to 1,000", "(a{100}){100}": "up to 1,000", "(?=a)": "lookaround", `\w(`: "`\\w(`",
	} {
		if message := inspect(t, root, grepFor(pattern)).Error.Message; !strings.Contains(message, cause) {
			t.Errorf("%.20s: %s", pattern, message)
		}
	}
}
