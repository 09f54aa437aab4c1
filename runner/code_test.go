package runner

import (
	"slices"
	"testing"

	"devspace/runner/api"
)

func TestASymbolCountsAsReadAndAnOutlineDoesNot(t *testing.T) {
	e := newEditor(t, map[string]string{"a.py": "def f():\n    return 1\n", "uses.py": "f()\n"})
	inspect := func(search api.Search) {
		_, err := e.runner.inspect(t.Context(), api.InspectRequest{Workspace: e.ws, Searches: []api.Search{search}})
		e.must(err)
	}
	const change = "*** Update File: a.py\n-    return 1\n+    return 2"
	inspect(api.Search{Operation: api.Outline, Path: "a.py"})
	e.refused(e.patch(change), api.IfMatchRequired, "a.py")
	inspect(api.Search{Operation: api.Symbol, Pattern: "f"})
	e.refused(e.patch("*** Delete File: a.py"), api.IfMatchRequired, "a.py")
	e.refused(e.patch("*** Update File: uses.py\n-f()\n+g()"), api.IfMatchRequired, "uses.py")
	e.must(e.patch(change))
}

func TestAPatchNamesTheFilesThatItBroke(t *testing.T) {
	files := map[string]string{
		"a.go": "package a\r\n\r\nfunc f() {\r\n}\r\n", "moved.py": "f(\n)\n", "was-broken.py": "f(\n1\n",
		"shift-jis.c": "char *a = \"\x95\\\";\nint b;\n",
	}
	e := newEditor(t, files)
	for name := range files {
		e.read(name)
	}
	result, err := e.send(api.PatchRequest{Patch: envelope("*** Update File: a.go\n-func f() {\n+func f( {\n" +
		"*** Update File: moved.py\n*** Move to: b.py\n-)\n" +
		"*** Update File: was-broken.py\n*** Move to: c.py\n-1\n+2\n" +
		"*** Update File: shift-jis.c\n-int b;\n+int c;\n" +
		"*** Add File: new.json\n+{\n+\"a\" 1}\n*** Add File: fine.json\n+{}")})
	e.must(err)
	for i := range result.Diagnostics {
		result.Diagnostics[i].Message = ""
	}
	if want := []api.Diagnostic{{Path: "a.go", Line: 3}, {Path: "b.py", Line: 1}, {Path: "new.json", Line: 2}}; !slices.Equal(result.Diagnostics, want) {
		t.Errorf("got %v", result.Diagnostics)
	}
	e.holds("b.py", "f(\n")
}
