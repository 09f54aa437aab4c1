package files

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
)

const cartSource = "package shop\n\nconst size = 1\n\n// Total adds up.\nfunc (c Cart) Total() int {\n\treturn 41\n}\n"

func symbolFor(pattern string) api.Search { return api.Search{Operation: api.Symbol, Pattern: pattern} }

func TestOutline(t *testing.T) {
	root := project(t, tree{
		"a.go": cartSource, "wide.go": utf16(unicode.BigEndian, strings.ReplaceAll(cartSource, "\n", "\r\n")),
		"a.h": "typedef struct {\n\tint x;\n} point;\n", "broken.rs": "fn a() {\n", "a.rb": "def a\nend\n", "nul.c": "\x00",
		"dir/a.go": "", "app.min.js": strings.Repeat("function a(){};", 700_000),
	})
	for path, want := range map[string]string{
		"a.go": "6-8: func (c Cart) Total() int {", "wide.go": "6-8: func (c Cart) Total() int {", "dir/a.go": "",
		"a.h": "1-3: typedef struct { … point",
		"broken.rs": "(The file does not parse at line 1, so ranges may be wrong or missing: The { here is never closed.)\n" +
			"1-1: fn a() {",
		"a.rb": "no_outline", "app.min.js": "no_outline", "nul.c": "binary_file", "dir": "is_directory", "none.go": "not_found",
	} {
		equal(t, path, searched(t, root, api.Search{Operation: api.Outline, Path: path}), want)
	}
}

func TestSymbol(t *testing.T) {
	root := project(t, tree{
		"a.go": cartSource, "b.py": "def Total():\n    pass\n", "uses.go": "package shop\nvar n = c.Total()\n",
		"notes.txt": "func Total() {}\n", ".gitignore": "out/\n", "out/c.py": "class Cart:\n  def Total(): pass\n",
		"bin/tool": "#!/bin/sh\nusage() { :; }\n", "app.min.js": strings.Repeat("function usage(){};", 1000),
		"long.py": "def long():\n" + strings.Repeat("    pass\n", 500),
	})
	const inGo = "a.go:6-8\n// Total adds up.\nfunc (c Cart) Total() int {\n\treturn 41\n}"
	const inPython = "b.py:1-2\ndef Total():\n    pass"
	equal(t, "a name", searched(t, root, symbolFor("Total")), inGo+"\n"+inPython)
	equal(t, "a method", searched(t, root, symbolFor("Cart.Total")), inGo)
	equal(t, "a constant", searched(t, root, symbolFor("size")), "a.go:3-3\nconst size = 1")
	equal(t, "include", searched(t, root, api.Search{Operation: api.Symbol, Pattern: "Total", Include: "*.py"}), inPython)
	equal(t, "one file", searched(t, root, api.Search{Operation: api.Symbol, Pattern: "Total", Path: "b.py"}), inPython)
	equal(t, "no language", searched(t, root, api.Search{Operation: api.Symbol, Pattern: "Total", Path: "notes.txt"}), "no_outline")
	equal(t, "a minified file", searched(t, root, symbolFor("usage")), "bin/tool:2-2\nusage() { :; }\n"+
		"(The name is also in files that are minified, too large or too deeply nested to outline; use grep on: app.min.js)")

	item := inspect(t, root, api.Search{Operation: api.Symbol, Pattern: "Total", Limit: 1})
	equal(t, "a limit", *item.Result == inGo && item.Truncated, true)
	item = inspect(t, root, symbolFor("long"))
	equal(t, "a long definition", item.Truncated && strings.HasSuffix(*item.Result, "pass\n(Lines 401-501 are left out; "+
		"read them with read_files.)"), true)
}

func TestSymbolAtItsLimits(t *testing.T) {
	for past := range 2 {
		root := project(t, tree{
			"long.py": "def long():\n" + strings.Repeat("    pass\n", 399+past),
			"many.py": strings.Repeat("def many(): pass\n", 20+past),
		})
		equal(t, "400 lines", inspect(t, root, symbolFor("long")).Truncated, past == 1)
		equal(t, "20 definitions", inspect(t, root, symbolFor("many")).Truncated, past == 1)
	}
}
