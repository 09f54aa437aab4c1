package source

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// samples returns the files of testdata by name, without the ".txt" that keeps other tools from reading them.
func samples(t testing.TB) map[string]string {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no samples: ", err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[strings.TrimSuffix(filepath.Base(path), ".txt")] = string(text)
	}
	return texts
}

func read(t testing.TB, name, text string) *Outline {
	t.Helper()
	outline, err := Read(name, []byte(text))
	if err != nil {
		t.Fatal(name, err)
	}
	return outline
}

func ranges(o *Outline) []string {
	var all []string
	for _, d := range o.Definitions {
		all = append(all, fmt.Sprintf("%s %d-%d", d.Name, d.First, d.Last))
	}
	slices.Sort(all)
	return all
}

// marks are in a sample's comments: «name» for a definition of one line, or «name+3» if three more follow.
var marks = regexp.MustCompile(`«(.+?)(?:\+(\d+))?»`)

func TestEachSampleHasTheDefinitionsThatItMarks(t *testing.T) {
	for name, text := range samples(t) {
		var want []string
		for i, line := range strings.Split(text, "\n") {
			for _, mark := range marks.FindAllStringSubmatch(line, -1) {
				more := 0
				_, _ = fmt.Sscan(mark[2], &more)
				want = append(want, fmt.Sprintf("%s %d-%d", mark[1], i+1, i+1+more))
			}
		}
		for form, changed := range map[string]string{
			"LF": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"),
			"no-break spaces": strings.ReplaceAll(text, "class ", "class\u00A0"),
			"BOM":             "\uFEFF" + text, "a later BOM": strings.Replace(text, "\nnamespace", "\n\uFEFFnamespace", 1),
			"no last line end": strings.TrimSuffix(text, "\n"),
		} {
			outline := read(t, name, changed)
			got := ranges(outline)
			missing := slices.DeleteFunc(slices.Clone(want), func(s string) bool { return slices.Contains(got, s) })
			extra := slices.DeleteFunc(slices.Clone(got), func(s string) bool { return slices.Contains(want, s) })
			if len(got) != len(want) || len(missing) > 0 || outline.Problem != nil {
				t.Errorf("%s, %s: %d of %d, missing %q, extra %q, %v", name, form, len(got), len(want), missing, extra, outline.Problem)
				break
			}
		}
	}
}

func TestHeadings(t *testing.T) {
	text := "---\ntitle: x\n# no\n---\nTitle\n=====\n````md\n```\n# no\n```\n````\n## Part ##\n<!--\n# no\n-->\n- item\n---\n" +
		"    # no\n#no\n### Deep\n\nOther\n-----\n# Last\n"
	want := []string{"Deep 20-21", "Last 24-24", "Other 22-23", "Part 12-21", "Title 5-23"}
	if got := ranges(read(t, "a.md", text)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFind(t *testing.T) {
	texts := samples(t)
	texts["doc.md"] = "# Use v1.2 (beta)\n"
	for _, c := range []struct {
		file, pattern string
		want          int
	}{
		{"shop.go", "Total", 2}, {"shop.go", "Cart.Total", 1}, {"shop.go", "(*Cart).Total", 1}, {"shop.go", "shop.New", 1},
		{"shop.go", "Other.Total", 0}, {"shop.go", "total", 0}, {"shop.go", "ErrEmpty", 1}, {"shop.go", "New()", 1},
		{"shop.rs", "Cart", 1}, {"shop.rs", "Cart::fmt", 1}, {"shop.rs", "Display::fmt", 1},
		{"shop.cpp", "Cart::total", 1}, {"shop.cpp", "shop::Cart::total", 1}, {"shop.cpp", "Cart::shop::total", 0},
		{"shop.cpp", "operator()", 1}, {"shop.cpp", "Cart::operator==", 1}, {"shop.cpp", "CartTest.Adds", 1},
		{"Shop.java", "Shop#total", 1}, {"Shop.java", "Shop", 1}, {"shop.c", "point", 1},
		{"shop.js", "Old.total", 1}, {"shop.js", "Cart.secret", 1}, {"shop.js", "Cart.#secret", 1}, {"shop.js", "adds up", 1},
		{"shop.py", "Cart.total.inner", 1}, {"shop.sh", "log::warn", 1}, {"doc.md", "Use v1.2 (beta)", 1},
	} {
		query, text := ParseQuery(c.pattern), texts[c.file]
		if got := len(read(t, c.file, text).Find(query)); got != c.want {
			t.Errorf("%s in %s: %d definitions, want %d", c.pattern, c.file, got, c.want)
		}
		if c.want > 0 && (!query.MayDefine(c.file, []byte(text)) || query.Name() == "" || !strings.Contains(text, query.Name())) {
			t.Errorf("the quick tests rule out %s in %s", c.pattern, c.file)
		}
	}
}

func TestCommentsAndDecoratorsLeadADefinition(t *testing.T) {
	for name, text := range map[string]string{
		"a.go":   "package a\n// One\n// two\nfunc f() {}\n",
		"a.py":   "import x\n# One\n@two(1)\ndef f(): pass\n",
		"a.rs":   "use x;\n/// One\n#[two]\npub fn f() {}\n",
		"a.ts":   "class A {\n@One({\n})\nf() {}\n}\n",
		"a.java": "class A {\n/** One */\n@Two(a = 1)\nvoid f() {}\n}\n",
		"a.c":    "#include <x.h>\n/* One */\nstatic int\nf(void) {}\n",
		"a.sh":   "#!/bin/sh\n# One\n# two\nf() { :; }\n",
	} {
		if found := read(t, name, text).Find(ParseQuery("f")); len(found) != 1 || found[0].Lead != 2 || found[0].First != 4 {
			t.Errorf("%s: %+v", name, found)
		}
	}
}

func TestALostBracketSpoilsNoOtherRange(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		line int
		want []string
	}{
		"A.java": {"class A {\n  void f() {\n    if (x) {\n      y();\n  }\n  void g() {\n  }\n}\n", 3, []string{"A 1-8", "f 2-5", "g 6-7"}},
		"a.go":   {"package a\nfunc f() {\n\tx()\n\nfunc g() {\n}\n", 2, []string{"f 2-3", "g 5-6"}},
		"a.sh":   {"e() { :; }\nf() {\n  x\nfunction g {\n  y\n}\n", 2, []string{"e 1-1", "f 2-3", "g 4-6"}},
		"a.py":   {"def f():\n    x(1,\n      2\ndef g():\n    pass\n", 2, []string{"f 1-3", "g 4-5"}},
	} {
		outline := read(t, name, c.text)
		if got := ranges(outline); !slices.Equal(got, c.want) || outline.Problem == nil || outline.Problem.Line != c.line {
			t.Errorf("%s: %q, %v", name, got, outline.Problem)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       error
	}{
		{"a.rb", "def f\nend\n", ErrLanguage},
		{"a.json", "{}", ErrLanguage},
		{"de.ts", "<?xml version='1.0'?>", ErrLanguage},
		{"tool", "#!/usr/bin/env -S python3 -u\n", nil},
		{"a.js", strings.Repeat("function a(){return 1};", 1000), ErrMinified},
		{"a.js", "const image = '" + strings.Repeat("A", 100_000) + "';", nil},
		{"a.js", strings.Repeat(" ", MaxBytes+1), ErrTooLarge},
		{"a.js", strings.Repeat("`${\n", 1000), ErrTooDeep},
		{"a.cs", strings.Repeat("class A {\n", 1000) + strings.Repeat("}\n", 1000), ErrTooDeep},
		{"a.sh", strings.Repeat("$( ", 300_000), ErrTooDeep},
	} {
		if _, err := Read(c.name, []byte(c.text)); !errors.Is(err, c.want) {
			t.Errorf("%s %.30q: %v, want %v", c.name, c.text, err, c.want)
		}
	}
}
