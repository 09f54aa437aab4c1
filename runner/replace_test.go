package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/files"
	"devspace/runner/replace"
)

type rule = api.Replacement

func (e editor) replace(rules ...rule) error {
	_, err := e.send(api.PatchRequest{Replace: rules})
	return err
}

func TestReplaceInOneFile(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		rules         []rule
	}{
		"plain text":      {"a.b $1 axb", "$0 $1 axb", []rule{{Find: "a.b", With: "$0", Count: 1}}},
		"words":           {"café cafés écafé café(", "x cafés écafé x(", []rule{{Find: "café", With: "x", Count: 2, Word: true}}},
		"a word and more": {"f() gf()", "h() gf()", []rule{{Find: "f(", With: "h(", Count: 1, Word: true}}},
		"a swap":          {"a b\n", "b a\n", []rule{{Find: "a", With: "b", Count: 1}, {Find: "b", With: "a", Count: 1}}},
		"several lines":   {"a\r\nb\r\nc\nd", "x\r\ny\r\nz\r\nc\nd", []rule{{Find: "a\nb", With: "x\ny\nz", Count: 1}}},
		"whole lines":     {"a\r\nb\r\nc\r\n", "a\r\nc\r\n", []rule{{Find: "b\r\n", Count: 1}}},
		"CR alone":        {"a\rb\r", "a\rb\rc\r", []rule{{Find: "^b$", With: "b\nc", Count: 1, Regex: true}}},
		"groups": {"é=1, b=\r\n", "1_é$, _b$\r\n",
			[]rule{{Find: `\b(?P<key>\w+)=(\d)?`, With: "$2_${key}$$", Count: 2, Regex: true}}},
		"alternatives": {"get getAll getter", "x x getter", []rule{{Find: "get|getAll", With: "x", Count: 2, Regex: true, Word: true}}},
		"line ends":    {"a \r\n\r\nb\n", "a;\r\n;\r\nb;\n", []rule{{Find: `\s*$`, With: ";", Count: 3, Regex: true}}},
		"a sigil":      {"$a $ab b$a", "x $ab bx", []rule{{Find: `\$a`, With: "x", Count: 2, Regex: true, Word: true}}},
		"calls": {"f() gf() f(a)b", "h() gf() h(a)b",
			[]rule{{Find: `f(\(\w*\))`, With: "h$1", Count: 2, Regex: true, Word: true}}},
		"legacy bytes in a group": {"a=caf\xe9\n", "b=caf\xe9\n", []rule{{Find: "a(=.*)", With: "b$1", Count: 1, Regex: true}}},
		"a BOM":                   {"\uFEFFa\n", "\uFEFFé\n", []rule{{Find: "^a", With: "é", Count: 1, Regex: true}}},
		"UTF-16":                  {"\xff\xfea\x00\n\x00", "\xff\xfe\xe9\x00\n\x00", []rule{{Find: "a", With: "é", Count: 1}}},
		"invalid bytes":           {"caf\xe9 a\n", "caf\xe9 b\n", []rule{{Find: " a", With: " b", Count: 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEditor(t, map[string]string{"f": c.before})
			e.must(e.replace(c.rules...))
			e.holds("f", c.after)
		})
	}
}

func TestReplaceCoversWhatGrepSearches(t *testing.T) {
	e := newEditor(t, map[string]string{
		"a.py": "load\n", "~/b.py": "load load\n", "notes": "load\n", "binary.py": "\x00load",
		".gitignore": "out/\n", "out/c.py": "load\n", ".git/d.py": "load\n",
	})
	e.must(os.Symlink("a.py", e.at("link.py")))
	e.read("a.py")
	rename := rule{Find: "load", With: "fetch", Include: "*.py", Count: 2}
	err := e.replace(rename)
	e.refused(err, api.InvalidPatch, "replace[0] has count 2, but finds 3")
	refusal, _ := errors.AsType[*api.Error](err)
	if counts, _ := json.Marshal(refusal.Details["counts"]); !strings.Contains(string(counts), `["~/b.py: 2","a.py: 1"]`) {
		t.Errorf("the counts are %s", counts)
	}
	rename.Count = 3
	result, err := e.send(api.PatchRequest{Replace: []rule{rename}})
	if e.must(err); len(result.Files) != 2 || result.Files[0].Path != "a.py" {
		t.Errorf("the effects are %+v", result.Files)
	}
	e.holds("~/b.py", "fetch fetch\n")
	e.holds("out/c.py", "load\n")

	// Only the file that the chat had read counts as seen afterwards.
	e.must(e.patch("*** Delete File: a.py"))
	e.refused(e.patch("*** Delete File: ./~/b.py"), api.IfMatchRequired, "has not read")
	e.refused(e.replace(rule{Find: "load", Path: ".git", Count: 1}), api.PathDenied, ".git")
}

func TestABadReplacementChangesNothing(t *testing.T) {
	e := newEditor(t, map[string]string{"a": "one\n", "b": "two three\n", "latin": "caf\xe9 four\n", "many": strings.Repeat("z", 300)})
	for words, bad := range map[string]rule{
		"missing closing )":              {Find: "(two", Regex: true},
		"needs a line break":             {Find: `two\n`, Regex: true},
		"$2, which names no group":       {Find: "(two)", With: "$2", Regex: true},
		"$, which names no group":        {Find: "two", With: "$&", Regex: true},
		"a group is written $1":          {Find: "(two)", With: `\1`, Regex: true},
		"needs some text":                {Find: "\n"},
		"count 1, but finds 0":           {Find: "1"},
		"does not exist":                 {Find: "two", Path: "missing"},
		"glob is not valid":              {Find: "two", Include: "{"},
		"both replace[0] and replace[1]": {Find: "ne"},
		"would hold two":                 {Find: "four", With: "é"},
		"puts UTF-8":                     {Find: "caf(.)", With: "é$1", Regex: true},
		"more than 500,000 matches":      {Find: "z", Count: 500_000},
		"count 499999, but finds 300":    {Find: "z", Count: 499_999},
		"larger than 16 MiB":             {Find: "z", With: strings.Repeat("y", 64<<10), Count: 300},
	} {
		bad.Count = max(bad.Count, 1)
		e.refused(e.replace(rule{Find: "one", With: "1", Count: 1}, bad), api.InvalidPatch, words)
		e.holds("a", "one\n")
	}
	e.refused(e.replace(rule{Find: "one", With: "one", Count: 1}), api.InvalidPatch, "change nothing")
	e.refused(e.replace(rule{Find: "one", Path: "..", Count: 1}), api.PathDenied, "outside")
	e.write("sub/AGENTS.md", "Be careful.")
	e.write("sub/f", "five")
	e.refused(e.replace(rule{Find: "five", Count: 1}), api.InstructionsRequired, "instructions")
}

func TestAReplacementThatRunsOutOfTimeIsRefused(t *testing.T) {
	e := newEditor(t, map[string]string{"dir/a": "one\n"})
	root, err := files.Open(e.ws.Project, nil)
	e.must(err)
	defer root.Close()
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	for _, path := range []string{"", "dir/a"} {
		_, _, err := replace.Plan(late, root, []rule{{Find: "one", With: "1", Count: 1, Path: path}}, e.ws.Room())
		e.refused(err, api.InvalidPatch, "narrow path or include")
	}
}

func TestReplaceUsesTheEncodingThatTheChatReadAFileIn(t *testing.T) {
	const table = "\x95\\" // 表 in Shift-JIS, whose second byte is a backslash
	e := newEditor(t, map[string]string{"old": table + " \\\n", "new": "表\n"})
	slashes := rule{Find: `\`, With: "/", Count: 2}
	e.refused(e.replace(slashes), api.InvalidPatch, "inside a character")

	e.readWindow(api.FileWindow{Path: "old", Encoding: "shift_jis"})
	slashes.Count = 1
	e.must(e.replace(slashes))
	e.holds("old", table+" /\n")
	e.must(e.replace(rule{Find: "表", With: "表示", Count: 2}))
	e.holds("old", table+"\x8e\xa6 /\n")

	e.write("old", "表\n") // the user has converted it
	e.must(e.replace(rule{Find: "表", With: "x", Count: 2}))
	e.holds("old", "x\n")
}
