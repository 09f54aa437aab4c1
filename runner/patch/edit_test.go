package patch

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"devspace/runner/api"
)

func envelope(body string) string { return "*** Begin Patch\n" + body + "\n*** End Patch\n" }

func update(hunks string) string { return envelope("*** Update File: f\n" + hunks) }

func unified(hunks string) string { return "--- a/f\n+++ b/f\n" + hunks + "\n" }

func apply(text, before string) (after string, fuzzy bool, err error) {
	p, err := Parse(text)
	if err != nil {
		return "", false, err
	}
	edited, report, err := p.Files[0].Edit([]byte(before), Options{})
	return string(edited), report.Fuzzy, err
}

func refusal(t *testing.T, err error, words string) *api.Error {
	t.Helper()
	public, ok := errors.AsType[*api.Error](err)
	if !ok || public.Code != api.InvalidPatch || !strings.Contains(public.Message, words) {
		t.Fatalf("got %v, want invalid_patch with %q", err, words)
	}
	return public
}

const twoClasses = "class A:\n  def f():\n    return 1\nclass B:\n  def f():\n    return 1\n"

var edits = []struct {
	name, before, patch, after string
	fuzzy                      bool
}{
	{"no first @@", "a\nb\n", update("-a\n+A"), "A\nb\n", false},
	{"ends as the replaced line", "a\r\nb\nc\r\n", update("-a\n-b\n+A\n+B\n+B2"), "A\r\nB\nB2\nc\r\n", false},
	{"ends as the first line at the top", "a\r\nb\n", update("+top\n a"), "top\r\na\r\nb\n", false},
	{"CR alone", "a\rb\r", update(" a\n-b\n+B\n+C"), "a\rB\rC\r", false},
	{"empty file", "", update("+a"), "a\n", false},
	{"emptied file", "\uFEFFa\n", update("-a"), "\uFEFF", false},
	{"noFinalNewline stays so", "a\r\nb", update(" b\n+c"), "a\r\nb\r\nc", false},
	{"noFinalNewline loses its last line", "a\nb", update("-b"), "a", false},
	{"diff ends the last line", "a", unified("@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a"), "a\n", false},
	{"diff unends the last line", "a\n", unified("@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file"), "a", false},
	{"diff shows the BOM", "\uFEFFa\n", unified("@@ -1 +1 @@\n-\uFEFFa\n+\uFEFFb"), "\uFEFFb\n", false},
	{"lone surrogate and odd byte", "\xfe\xff\xd8\x00\x00\n\x00a\x00\n!", update("-a\n+😀"), "\xfe\xff\xd8\x00\x00\n\xd8\x3d\xde\x00\x00\n!", false},
	{"stray bytes as context", "caf\xe9\xe9\nn=1\n", update(" caf\uFFFD\uFFFD\n-n=1\n+n=2"), "caf\xe9\xe9\nn=2\n", false},
	{"stray bytes in a changed line", "caf\xe9 = th\xe8\n", update("-caf\uFFFD = th\uFFFD\n+th\uFFFD = caf\uFFFD!"), "th\xe8 = caf\xe9!\n", false},
	{"exact beats loose", "x \nx\n", update("-x\n+y"), "x \ny\n", false},
	{"trailing beats outer space", " x\nx \n", update("-x\n+y"), " x\ny\n", true},
	{"folded", "“a”\u00a0—\nb\n", update(" \"a\" -\n-b\n+B"), "“a”\u00a0—\nB\n", true},
	{"stacked anchors", twoClasses, update("@@ class B\n@@ def f():\n-    return 1\n+    return 2"), twoClasses[:len(twoClasses)-2] + "2\n", false},
	{"nested anchor stays in its class", "class A:\n  def f():\n    x\ndef f():\n    x\n", update("@@ class A\n@@ def f():\n-    x\n+    y"), "class A:\n  def f():\n    y\ndef f():\n    x\n", false},
	{"anchor prefers a whole word", "def foo():\n x\ndef f():\n x\n", update("@@ def f\n- x\n+ y"), "def foo():\n x\ndef f():\n y\n", false},
	{"anchor repeated as context", "f:\n x\nf:\n x\n", update("@@ f:\n f:\n- x\n+ y"), "f:\n y\nf:\n x\n", false},
	{"anchor named twice", "f:\n a\n b\n", update("@@ f:\n- a\n+ A\n@@ f:\n- b\n+ B"), "f:\n A\n B\n", false},
	{"anchor between @@s", "a\nb\n", update("@@ a @@\n+x"), "a\nx\nb\n", false},
	{"a later anchor decides", "x\nf:\nx\ny\n", update("-x\n+X\n@@ f:\n-y\n+Y"), "X\nf:\nx\nY\n", false},
	{"order decides", "x\nm\nx\n", update("@@\n-x\n+y\n@@\n-x\n+z"), "y\nm\nz\n", false},
	{"a context hunk locates", "x\nm\nx\n", update("@@\n m\n@@\n-x\n+z"), "x\nm\nz\n", false},
	{"shared context", "a\nb\nc\n", update("@@\n-a\n+A\n b\n@@\n b\n-c\n+C"), "A\nb\nC\n", false},
	{"appended first", "a\nb\n", update("@@\n+end\n@@\n-a\n+A"), "A\nb\nend\n", false},
	{"end of file", "x\nx\n", update("-x\n+y\n*** End of File"), "x\ny\n", false},
	{"empty line as context", "a\n\nb\n", update(" a\n\n-b\n+B"), "a\n\nB\n", false},
	{"empty lines between hunks", "a\nb\n", update("@@\n-a\n+A\n\n@@\n-b\n+B\n"), "A\nB\n", false},
	{"phantom last line", "a\n", update("-a\n+A\n "), "A\n", false},
	{"context that quotes markers", "*** Update File: x\n*** End Patch\na\n", update("@@\n *** Update File: x\n *** End Patch\n-a\n+A"), "*** Update File: x\n*** End Patch\nA\n", false},
	{"numbers break a tie", "x\nx\nx\n", unified("@@ -2 +2 @@\n-x\n+y"), "x\ny\nx\n", false},
	{"the nearest wins", "x\na\nb\nc\nx\n", unified("@@ -40,9 +40,9 @@\n-x\n+y"), "x\na\nb\nc\ny\n", false},
	{"numbers never beat content", "a\nb\n", unified("@@ -1 +1 @@ func\n-b\n+B"), "a\nB\n", false},
	{"diff without context", "a\nb\n", unified("@@ -0,0 +1 @@\n+top\n@@ -1,0 +3 @@\n+mid"), "top\na\nmid\nb\n", false},
	{"numbers put hunks in order", "x\nm\nx\n", unified("@@ -2 +2 @@\n-m\n+M\n@@ -1 +1 @@\n-x\n+y"), "y\nM\nx\n", false},
	{"numbers that deny the true order", "a\nb\n", unified("@@ -9 +9 @@\n-a\n+A\n@@ -1 +1 @@\n-b\n+B"), "A\nB\n", false},
	{"context above its anchor", "a\nf:\nx\na\nf:\nx\n", update("@@ f:\n a\n f:\n-x\n+y"), "a\nf:\ny\na\nf:\nx\n", false},
	{"context without its space", "f {\n\tx\n}\n", update("@@\nf {\n-\tx\n+\ty\n}"), "f {\n\ty\n}\n", false},
	{"empty line among additions alone", "a\n\nb\n", update("+x\n\n+y"), "a\n\nb\nx\n\ny\n", false},
	{"empty line among additions", "a\nb\n", update(" a\n+x\n\n+y\n b"), "a\nx\n\ny\nb\n", false},
	{"empty line among additions that the file has", "a\n\nb\n", update(" a\n+x\n\n+y\n b"), "a\nx\n\ny\nb\n", false},
	{"hunk indented too little", "  f:\n    x\n", update(" f:\n-  x\n+  if y:\n+\n+    x\n+g:"), "  f:\n    if y:\n\n      x\n  g:\n", true},
	{"spaces for tabs", "\tif {\n\t\tx\n", update("     if {\n-        x\n+        y\n+    }"), "\tif {\n\t\ty\n\t}\n", true},
	{"a space after each sign", "a\nb\n", update("  a\n- b\n+ B"), "a\nB\n", true},
	{"only the context is misindented", "  a\n  b\n", update("  a\n-  b\n+  B"), "  a\n  B\n", true},
	{"only the removed line is misindented", "  a\n", update("-a\n+  A"), "  A\n", true},
	{"indentation that follows no rule", " a\n  b\n", update("-a\n-b\n+c"), "c\n", true},
	{"lines like a header", "-- a\nb\n", unified("@@ -1 +1 @@\n--- a\n+++ c\n@@ -2 +2 @@\n-b\n+B"), "++ c\nB\n", false},
	{"mail", "a\n", "From 1 Mon\nSubject: x\n\n---\n f | 2\n\ndiff --git a/f b/f\nindex 1..2 100644\n" + unified("@@ -1 +1 @@\n-a\n+A") + "-- \n2.39.5\n", "A\n", false},
	{"a diff in an envelope", "a\n", envelope(unified("@@ -1 +1 @@\n-a\n+A")), "A\n", false},
	{"CRLF patch", "a\n", strings.ReplaceAll(update("-a\n+A"), "\n", "\r\n"), "A\n", false},
	{"fence and heredoc", "a\n", "```sh\napply_patch <<'EOF'\n" + update("-a\n+A") + "EOF\n```\n", "A\n", false},
	{"indented patch", "a\nb\n", "  " + strings.ReplaceAll(update("@@\n a\n-b\n+B"), "\n", "\n  "), "a\nB\n", false},
	{"padded markers", "a\n", " *** Begin Patch \n  *** Update File: f \n @@ \n-a\n+A\n *** End of File\n *** End Patch ", "A\n", false},
}

func TestEdits(t *testing.T) {
	for _, c := range edits {
		t.Run(c.name, func(t *testing.T) {
			after, fuzzy, err := apply(c.patch, c.before)
			if err != nil || after != c.after || fuzzy != c.fuzzy {
				t.Errorf("got %q, fuzzy %v, %v; want %q, fuzzy %v", after, fuzzy, err, c.after, c.fuzzy)
			}
		})
	}
}

func TestRefusedHunks(t *testing.T) {
	type details = map[string]any
	for _, c := range []struct {
		name, before, patch, words string
		details                    details
	}{
		{"ambiguous", "x\nm\nx\n", update("-x\n+y"), "lines 1, 3", details{"candidateLines": []int{1, 3}, "hunk": 1}},
		{"ambiguous in order", "x\nx\nx\nm\nx\n", update("-x\n+y\n@@\n-m"), "more than one", details{"candidateLines": []int{1, 2, 3}}},
		{"ambiguous loosely", " x\n  x\n", update("-x\n+y"), "more than one", details{"candidateLines": []int{1, 2}}},
		{"numbers that break no tie", "x\nm\nx\n", unified("@@ -2 +2 @@\n-x\n+y"), "more than one", details{"candidateLines": []int{1, 3}}},
		{"one line differs", "z\none\ntwo = 2\n", update("-z\n@@\n one\n-two = 9"), `expects "two = 9", but line 3 is "two = 2"`,
			details{"path": "f", "hunk": 2, "nearest": Nearest{2, "one\ntwo = 2"}}},
		{"a line left out", "a\n\nb\nc\n", update(" a\n b\n-c"), `expects "b", but line 2 is ""`, details{"nearest": Nearest{1, "a\n\nb\nc"}}},
		{"a plus left out", "z\na\nb\n", update(" a\n+f(\n  1)\n b"), `expects " 1)", but line 3 is "b"`, nil},
		{"no line is the same", "alpha\nreturn total\n", update("-return totals"), "fits nowhere", details{"nearest": Nearest{2, "return total"}}},
		{"past the end", "a\n", update(" a\n-b"), "the file ends", nil},
		{"out of order", "a\nb\n", update("-b\n@@\n-a"), "file's order", details{"nearest": Nearest{1, "a"}}},
		{"anchor out of order", "f:\n x\ng:\n y\n x\n", update("@@ g:\n- y\n@@ f:\n- x"), "file's order", nil},
		{"unknown anchor", "a\ndef run():\n", update("@@ def ran():\n+x"), "is not a line", details{"nearest": Nearest{2, "def run():"}}},
		{"shortened anchor", "x = Usage(f)\nfunc Usage(f *Flag) (name string, usage string) {\n", update("@@ func Usage(f) {\n+x"), "is not a line",
			details{"nearest": Nearest{2, "func Usage(f *Flag) (name string, usage string) {"}}},
		{"a name for an anchor", "usage = f.Usage\nfunc UnquoteUsage(f *Flag) (name string) {\n", update("@@ UnquoteUsage\n+x"), "is not a line",
			details{"nearest": Nearest{2, "func UnquoteUsage(f *Flag) (name string) {"}}},
		{"not at the end", "a\nb\n", update("-a\n*** End of File"), "end of the file", nil},
		{"empty file", "", update("-a"), "is empty", nil},
		{"binary", "a\n\x00", update("-a"), "NUL", nil},
		{"stray bytes that cannot be told", "caf\xe9\n", update("-caf\uFFFD\n+caf\uFFFDs"), "would be lost", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, _, err := apply(c.patch, c.before)
			got := refusal(t, err, c.words).Details
			for key, want := range c.details {
				if !reflect.DeepEqual(got[key], want) {
					t.Errorf("%s is %#v, want %#v", key, got[key], want)
				}
			}
		})
	}
}

func TestAddedFileKeepsTheFormOfTheOneItReplaces(t *testing.T) {
	p, err := Parse(envelope("*** Add File: f\n+a"))
	if err != nil {
		t.Fatal(err)
	}
	for replaced, want := range map[string]string{"": "a\n", "\uFEFFx\r\n": "\uFEFFa\r\n", "\xff\xfex\x00": "\xff\xfea\x00\n\x00", "\x00\r\n": "a\n"} {
		if got, _, _ := p.Files[0].Content([]byte(replaced)); string(got) != want {
			t.Errorf("over %q: got %q, want %q", replaced, got, want)
		}
	}
}

// manyHunks edits every tenth line of a file, each loosely, which is the slowest way.
func manyHunks(lines int) (before, patch string) {
	var file, hunks strings.Builder
	for i := range lines {
		fmt.Fprintf(&file, "“%d”\n}\n", i)
		if i%10 == 0 {
			fmt.Fprintf(&hunks, "@@\n \"%d\"\n-}\n+};\n", i)
		}
	}
	return file.String(), update(hunks.String())
}

func TestManyHunksFitWithinTheBudget(t *testing.T) {
	before, text := manyHunks(100_000)
	for _, header := range []string{"@@\n", "@@ class A\n"} {
		after, _, err := apply(strings.ReplaceAll(text, "@@\n", header), "class A:\n"+before)
		if err != nil || strings.Count(after, ";") != 10_000 {
			t.Errorf("%d hunks under %q applied, %v", strings.Count(after, ";"), header, err)
		}
	}
}

func TestRepetitiveFileIsRefusedRatherThanSearchedForMinutes(t *testing.T) {
	before := strings.Repeat(strings.Repeat("x\n", 9_999)+"y\n", 10)
	_, _, err := apply(update(strings.Repeat("-x\n", 10_000)), before)
	_ = refusal(t, err, "too repetitive")
}

func BenchmarkManyHunks(b *testing.B) {
	for _, lines := range []int{10_000, 100_000} {
		before, text := manyHunks(lines)
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				if _, _, err := apply(text, before); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
