package runner

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func (e editor) patchIn(encoding, body string) error {
	_, err := e.send(api.PatchRequest{Patch: envelope(body), Encoding: encoding})
	return err
}

func (e editor) reads(name, encoding, want, wantEncoding string) {
	e.Helper()
	item := e.readWindow(api.FileWindow{Path: name, Encoding: encoding})
	if item.Content == nil || *item.Content != want || item.Encoding != wantEncoding {
		e.Fatalf("%s reads as %+v (%v), want %q in %q", name, item, item.Error, want, wantEncoding)
	}
}

func TestOnlyChangedLinesAreEncodedAnew(t *testing.T) {
	// The first and third lines are two spellings of one character, and the last line is not valid.
	e := newEditor(t, map[string]string{"f": "\x81\xe0\r\n\x95\x5c\r\n\x87\x90\r\n\xff"})
	e.reads("f", "cp932", "≒\r\n表\r\n≒\r\n\uFFFD", "invalid-shift_jis")
	e.must(e.patchIn("sjis", "*** Update File: f\n-≒\n-表\n+示\n ≒"))
	e.holds("f", "\x8e\xa6\r\n\x87\x90\r\n\xff")

	// The encoding of the read goes on to apply.
	e.must(e.patch("*** Update File: f\n*** Move to: g\n-示\n+a表"))
	e.must(e.replace(rule{Find: "a", With: "示", Count: 1}))
	e.holds("g", "\x8e\xa6\x95\x5c\r\n\x87\x90\r\n\xff")
	e.refused(e.patch("*** Update File: g\n+ok 한"), api.InvalidPatch, `'한' (U+D55C), which its encoding shift_jis lacks`)
	e.refused(e.patch("*** Update File: g\n-\uFFFD\n+\uFFFD!"), api.InvalidPatch, "bytes would be lost")
	e.must(e.patch("*** Delete File: g\n*** Add File: g\n+表"))
	e.holds("g", "表\n")
}

func TestEachKindOfEncodingIsReadPatchedAndAdded(t *testing.T) {
	for encoding, c := range map[string]struct{ text, raw, added string }{
		"windows-1252": {"5 €\n", "5 \x80\n", "x\n"},
		"gb18030":      {"你😀\n", "\xc4\xe3\x94\x39\xfc\x36\n", "x\n"},
		"iso-2022-jp":  {"表\n", "\x1b$BI=\x1b(B\n", "x\n"},
		"utf-16be":     {"é\n", "\x00\xe9\x00\n", "\x00x\x00\n"},
	} {
		e := newEditor(t, map[string]string{"f": c.raw})
		e.reads("f", encoding, c.text, encoding)
		e.must(e.patchIn(encoding, "*** Update File: f\n-"+c.text+"+x\n+"+c.text+"*** Add File: new\n+"+c.text))
		e.holds("f", c.added+c.raw)
		e.holds("new", c.raw)
	}
}

func TestAnEncodingThatDoesNotFit(t *testing.T) {
	e := newEditor(t, map[string]string{"utf8": "é\n", "bom": "\uFEFFé\n", "chance": "\xc4\xbf\xc2\xbc\n"})
	e.reads("bom", "gbk", "é\n", "")
	e.must(e.patchIn("gbk", "*** Update File: bom\n+你"))
	e.holds("bom", "\uFEFFé\n你\n")
	e.read("utf8")
	e.refused(e.patchIn("gbk", "*** Update File: utf8\n+你"), api.InvalidPatch, "two encodings")
	e.reads("chance", "gbk", "目录\n", "gbk")
	e.must(e.patchIn("gbk", "*** Update File: chance\n+你"))
	for _, label := range []string{"klingon", "iso-2022-kr"} {
		e.refused(e.patchIn(label, "*** Add File: a\n+a"), api.InvalidInput, label)
		if item := e.readWindow(api.FileWindow{Path: "utf8", Encoding: label}); item.Error == nil || item.Version != nil {
			t.Errorf("%s gave %+v", label, item)
		}
	}
}

func TestGitAttributesDeclareAnEncoding(t *testing.T) {
	const hello = "\xc4\xe3\xba\xc3"
	e := newEditor(t, map[string]string{
		"../.git/info/attributes": "forced.c working-tree-encoding=ISO-8859-1\n",
		"../.gitattributes":       "*.c text working-tree-encoding=GBK\r\n*.ps1 working-tree-encoding=UTF-16LE-BOM\n",
		"sub/.gitattributes":      "\"/a b.c\" -working-tree-encoding\n# *.c !working-tree-encoding\n",
		"a.c":                     "void f() {\r\n\tputs(\"" + hello + "\");\r\n}\r\n",
		"sub/a b.c":               "é", "sub/b.c": hello + "\r", "sub/forced.c": "\xe9",
		"nested/.git/HEAD": "", "nested/c.c": "é", "plain.ps1": "é",
	})
	e.reads("sub/b.c", "", "你好\r", "gbk")
	e.reads("sub/b.c", "windows-1252", "ÄãºÃ\r", "windows-1252")
	e.reads("sub/forced.c", "", "é", "iso-8859-1")
	for _, name := range []string{"sub/a b.c", "nested/c.c", "plain.ps1"} {
		e.reads(name, "", "é", "")
	}
	if found := *e.grep(api.Search{Pattern: "你"}).Result; found != "a.c:2: \tputs(\"你好\");\nsub/b.c:1: 你好" {
		t.Errorf("grep found %q", found)
	}
	e.must(e.replace(rule{Find: "你好", With: "好", Count: 1, Path: "a.c"}))
	e.holds("a.c", "void f() {\r\n\tputs(\""+hello[2:]+"\");\r\n}\r\n")
	result, err := e.send(api.PatchRequest{Patch: envelope("*** Update File: a.c\n \tputs(\"好\");\n-}\n*** Add File: n.ps1\n+é")})
	if e.must(err); len(result.Diagnostics) != 1 {
		t.Errorf("the lost brace gave %+v", result.Diagnostics)
	}
	e.holds("n.ps1", "\xff\xfe\xe9\x00\n\x00")
	e.refused(e.patch("*** Update File: sub/forced.c\n+€"), api.InvalidPatch, "iso-8859-1 lacks")
}

func TestAHiddenSecretStaysInALegacyFile(t *testing.T) {
	body := strings.Repeat(strings.Repeat("Ab3", 20)+"\n", 3)
	key := "-----BEGIN PRIVATE" + " KEY-----\n" + body + "-----END PRIVATE KEY-----\n"
	e := newEditor(t, map[string]string{"f": "\xe9\n" + key + "old\nlast\n"})
	e.ws.HideSecrets = true
	if shown := *e.readWindow(api.FileWindow{Path: "f", Encoding: "latin1"}).Content; strings.Contains(shown, "Ab3") {
		t.Fatalf("the read gave %q", shown)
	}
	e.must(e.patch("*** Update File: f\n-old\n+è"))
	e.holds("f", "\xe9\n"+key+"\xe8\nlast\n")
}

func TestAPatchsEncodingStaysOutOfAFileInAnother(t *testing.T) {
	const hello = "\xc4\xe3\xba\xc3\n"
	e := newEditor(t, map[string]string{"f": hello})
	e.reads("f", "gbk", "你好\n", "gbk")
	e.refused(e.patchIn("sjis", "*** Update File: f\n+表"), api.InvalidPatch, "read or declared as gbk")
	e.must(e.patchIn("gb18030", "*** Update File: f\n+你好"))
	e.must(e.patchIn("sjis", "*** Update File: f\n+plain"))
	e.must(e.patch("*** Update File: f\n+你好"))
	e.holds("f", hello+hello+"plain\n"+hello)
}

func TestDiffsUseTheEncodingThatTheChatReadAFileIn(t *testing.T) {
	e := newChat(t, map[string]string{"f": "caf\xe9\n"})
	e.reads("f", "latin1", "café\n", "windows-1252")
	e.must(e.patch("*** Update File: f\n-café\n+cafè"))
	review, err := e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	diff, err := e.runner.diffSteps(t.Context(), api.DiffRequest{Workspace: e.ws})
	e.must(err)
	preview, err := e.runner.previewUndo(t.Context(), api.PreviewRequest{Workspace: e.ws})
	e.must(err)
	const start = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1,1 +1,1 @@\n"
	e.same([]string{review.Patch, diff.Files[0].Patch, preview.Files[0].Patch},
		[]string{start + "-café\n+cafè\n", start + "-café\n+cafè\n", start + "-cafè\n+café\n"})
	e.same([]int{review.Summary.Additions, diff.Summary.Additions}, []int{1, 1})

	e.commandAs("convert", func() { e.write("f", "cafè\n") })
	review, err = e.runner.reviewSteps(t.Context(), api.ReviewRequest{Workspace: e.ws})
	e.must(err)
	e.same(review.Patch, start+"-café\n+cafè\n")
}
