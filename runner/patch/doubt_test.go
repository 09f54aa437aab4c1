package patch

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
)

func edit(t *testing.T, text, before string, options Options) (string, Report, error) {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	after, report, err := p.Files[0].Edit([]byte(before), options)
	return string(after), report, err
}

func TestHunksInDoubt(t *testing.T) {
	const (
		funcs   = "func a() {\n\tx\n}\n\nfunc ab() {\n\tx\n\tonly\n}\n\nfunc c() {\n\tx\n\tm\n\tx\n}\n"
		x       = "\n-\tx\n+\ty"
		returns = "\n-    return 1\n+    return 2"
	)
	for _, c := range []struct {
		name, before, patch string
		// line is where the last hunk goes. candidates are empty unless a hunk is in doubt.
		line       int
		candidates []int
	}{
		{"exact numbers beat a heading", funcs, unified("@@ -6 +6 @@ func a() {" + x), 6, nil},
		{"off like the hunk before", funcs, unified("@@ -27 +27 @@\n-\tonly\n+\tone\n@@ -33 +33 @@" + x), 13, nil},
		{"heading", funcs, unified("@@ -12 +12 @@ func a" + x), 2, nil},
		{"heading where numbers tie", funcs, unified("@@ -4 +4 @@ func ab() {" + x), 6, nil},
		{"heading of a method", twoClasses + "  def g():\n    return 1\n", unified("@@ -2 +2 @@ def g():" + returns), 8, nil},
		{"Git's heading", "a:\n x\nb:\n x\nc:\n x\nb:\n x\n", unified("@@ -9,2 +9,2 @@ a:\n b:\n- x\n+ y"), 4, nil},
		{"two places under a heading", funcs, unified("@@ -1 +1 @@ func c() {" + x), 11, []int{11, 13}},
		{"unknown heading", funcs, unified("@@ -7 +7 @@ func z() {" + x), 6, []int{2, 6, 11, 13}},
		{"wrong numbers but one place", funcs, unified("@@ -1 +1 @@\n-\tonly\n+\tone"), 7, nil},
		{"additions past the end", "a\n", unified("@@ -9,0 +10 @@\n+b"), 2, []int{2}},
		{"within its block", funcs, update("@@ func c" + x), 11, nil},
		{"past its block", funcs, update("@@ func a\n-\tonly\n+\tone"), 7, []int{7}},
		{"from the closing brace", funcs, update("@@ func a\n }\n+var v"), 4, nil},
		{"past the outer block", twoClasses + "  def g():\n    z\n", update("@@ class A\n@@ def g\n-    z\n+    y"), 8, []int{8}},
		{"anchor without a block", "import a\n\ndef f():\n  x\n", update("@@ import a\n-  x\n+  y"), 4, nil},
		{"repeated anchor", twoClasses, update("@@ def f():" + returns), 3, []int{3, 6}},
		{"repeated start of a line", twoClasses, update("@@ class" + returns), 3, []int{3, 6}},
		{"repeated anchor of additions", twoClasses, update("@@ def f\n+    z"), 3, []int{3, 6}},
		{"repeated heading in prose", "# A\nx\n# A\nx\n", update("@@ # A\n-x\n+y"), 2, []int{2, 4}},
		{"stacked anchors settle it", twoClasses, update("@@ class A\n@@ def f():" + returns), 3, nil},
		{"order settles it", twoClasses, update("@@ def f():" + returns + "\n@@ def f():" + returns), 6, nil},
		{"content settles it", "f:\n a\nf:\n b\n c\n", update("@@ f:\n- b\n+ B\n@@ f:\n- c\n+ C"), 5, nil},
		{"the same block or the next", "f:\n a\n b\nf:\n b\n", update("@@ f:\n- a\n+ A\n@@ f:\n- b\n+ B"), 5, []int{3, 5}},
		{"long signature", "def f(\n  a,\n):\n  x\n", update("@@ def f\n-  x\n+  y"), 4, nil},
		{"brace on its own line", "int f()\n{\n a\n#if A\n x\n}\n", update("@@ int f\n- x\n+ y"), 5, nil},
		{"past such a block", "int f()\n{\n a\n}\nint g()\n{\n x\n}\n", update("@@ int f\n- x\n+ y"), 7, []int{7}},
		{"label and raw string", "func f() {\n\ts := `\nraw\n`\nloop:\n\tx\n}\n", update("@@ func f" + x), 6, nil},
		{"code in a raw string", "func f() {\n\ts := `\nfunc g() {\n}\nvar v\n`\n\tx\n}\n", update("@@ func f" + x), 7, nil},
		{"long string", "def f():\n  s = '''\nraw\n'''\n  x\n", update("@@ def f\n-  x\n+  y"), 5, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, report, err := edit(t, c.patch, c.before, Options{})
			if err != nil || report.Hunks[len(report.Hunks)-1].Line != c.line || len(report.Warnings) != min(1, len(c.candidates)) {
				t.Fatalf("got %+v, %v", report, err)
			}
			_, _, err = edit(t, c.patch, c.before, Options{RefuseDoubtful: true})
			if c.candidates == nil {
				if err != nil {
					t.Fatal(err)
				}
			} else if got := refusal(t, err, "in doubt").Details["candidateLines"]; !reflect.DeepEqual(got, c.candidates) {
				t.Errorf("candidateLines is %v, want %v", got, c.candidates)
			}
		})
	}
}

func TestAHunkWhoseAnchorsTakeTooLongToCheckIsInDoubt(t *testing.T) {
	var nested strings.Builder
	for depth := range 200 {
		nested.WriteString(strings.Repeat(" ", depth) + "a:\n")
	}
	text := update(strings.Repeat("@@ a:\n", 6) + "-x\n+y")
	after, report, err := edit(t, text, nested.String()+"x\n", Options{})
	if err != nil || after != nested.String()+"y\n" || !strings.Contains(fmt.Sprint(report.Warnings), "too repetitive") {
		t.Errorf("got %q, %v", report.Warnings, err)
	}
	_, _, err = edit(t, text, nested.String()+"x\n", Options{RefuseDoubtful: true})
	_ = refusal(t, err, "too repetitive")
}

func TestAWarningCountsLinesInTheNewFile(t *testing.T) {
	_, report, err := edit(t, update("+# top\n class A:\n@@ def f():\n     return 1\n+    more"), twoClasses, Options{})
	want := []string{`Hunk 2 of "f" went to line 5, under "def f():"; check that this is the right place, because it fits ` +
		`under more than one line that matches its anchor "def f():". It also fits at line 8.`}
	if err != nil || !slices.Equal(report.Warnings, want) {
		t.Errorf("got %q, %v", report.Warnings, err)
	}
}

func TestTheEnclosingDefinition(t *testing.T) {
	for before, want := range map[string]string{
		"func f() {\n\tif a {\n\t} else {\n\t\tX\n\t}\n}\n":              "func f() {",
		"func f(\n\ta int,\n) error {\n\tX\n}\n":                         "func f(",
		"func f() {\n\tt.Run(a, func() {\n\t\tX\n\t})\n}\n":              "func f() {",
		"func f() {\n\ts := `\nraw\n`\nloop:\n\tX\n}\n":                  "func f() {",
		"func f() {\n\ta\n}\nX\n":                                        "",
		"class A:\n  async def f():\n# note\n    for a in b:\n      X\n": "async def f():",
		"class A:\n  def f():\n    a\n  X\n":                             "class A:",
		"class A {\n  public int f(int a) {\n    while (a) {\n      X\n": "public int f(int a) {",
		"class A\n{\n  void F()\n  {\n    X\n  }\n}\n":                   "void F()",
		"impl A {\n    pub(crate) fn f() -> B {\n        X\n":            "pub(crate) fn f() -> B {",
		"const f = () => {\n  run(a, function () {\n    X\n  })\n}\n":    "const f = () => {",
		"func f() {\n\ts := `\nfunc g() {\n\ta\n}`\n\tX\n}\n":            "func f() {",
		"jobs:\n  test:\n    X\n":                                        "jobs:",
		"if a:\n  X\n":                                                   "",
		"def " + strings.Repeat("é", 200) + "():\r\n  X\r\n":             "def " + strings.Repeat("é", 116) + "…",
	} {
		at := strings.Index(before, "X")
		line := before[strings.LastIndex(before[:at], "\n")+1 : at+1]
		_, report, err := edit(t, update("-"+line+"\n+"+line+"2"), before, Options{})
		if place := (api.HunkPlace{Line: strings.Count(before[:at], "\n") + 1, Under: want}); err != nil || report.Hunks[0] != place {
			t.Errorf("%q: got %+v, %v; want %+v", before, report.Hunks, err, place)
		}
	}
}

func TestEveryBadHunkIsNamed(t *testing.T) {
	_, _, err := edit(t, update("-x\n@@\n-m\n@@ nowhere\n+a\n@@\n-q"), "x\nx\nm\n", Options{})
	bad, _ := errors.AsType[*BadHunks](err)
	var numbers []any
	for _, e := range bad.Explained {
		numbers = append(numbers, e.Details["hunk"])
	}
	if fmt.Sprint(numbers) != "[1 3 4]" || bad.More != 0 {
		t.Errorf("got hunks %v and %d more", numbers, bad.More)
	}
	_, _, err = edit(t, update(strings.Repeat("@@\n-q\n", 100)), "x\n", Options{EarlierProblems: 5})
	if bad, _ = errors.AsType[*BadHunks](err); len(bad.Explained) != MaxProblems-5 || bad.More != 85 {
		t.Errorf("got %d hunks and %d more", len(bad.Explained), bad.More)
	}
}
