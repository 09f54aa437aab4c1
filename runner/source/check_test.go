package source

import (
	"strings"
	"testing"
)

func TestBroken(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		line                int // 0 for no warning
	}{
		{"a.go", "", "package a\n\nfunc f() {\n\tx := \n}\n", 5},
		{"a.go", "", "package a\n//line other.y:90\nvar = 1\n", 3},
		{"a.go", "package a\nfunc f( {\n", "package a\nfunc g( {\n", 0},
		{"a.go", "", "package a\nvar a = " + strings.Repeat("(", 110_000), 2},
		{"a.json", `{"a": 1}`, "{\n\"a\": 1,\n}", 3},
		{"a.json", `{"a": 1}`, "{\n// why\n\"a\": 1}", 2},
		{"a.json", "", "{\n// why\n\"a\": 1,}", 0},
		{"a.json", "", "{\"a\": 1}\n{\"a\": 2}\n", 0},
		{"a.json", "", "{\"a\": 1}\n{\"a\" 2}\n", 2},
		{"a.json", "", "{\"a\": {{ value }}}", 0},
		{"package.json", "", "{\n// why\n\"a\": 1}", 2},
		{"tsconfig.json", `{"a": 1}`, "{\n// why\n\"a\": \"//\",\n}", 0},
		{"tsconfig.json", "{ // why\n\"a\": 1}", "{ /* why\n*/\"a\": 1\n\"b\": 2}", 3},
		{"a.yaml", "", "a: 1\n---\nb: 1\n c: 2\n", 4},
		{"a.yaml", "", "a: !Ref b\nc: ${{ d }}\n", 0},
		{"a.yaml", "", "{{- if .Values.a }}\na: 1\n{{- end }}\n", 0},
		{"a.yaml", "", "%YAML 1.2\n---\na: 1\n", 0},
		{"a.toml", "a = 1\n", "a = 1\nb = [\n2 3]\n", 3},
		{"a.toml", "[a]\n", "[a]\n[b]\n[a]\n", 3},
		{"a.toml", "", strings.Repeat("[[a]]\nb = 1\n", 2000) + "c = [1 2]\nd = 1\n", 4001},
		{"a.sh", "", "true\nif true; then\n  echo\n", 2},
		{"run", "", "#!/bin/bash\necho 'a\n", 2},
		{"a.sh", "", "exec tclsh \"$0\"\nproc f {} {\n}\n", 0},
		{"a.sh", "", "echo $((ls -a $*) 2>&1)\n", 0},
		{"a.zsh", "", "if [[ a ]] {\n", 0},
		{"a.py", "", "a = 1\nb = 'c\n", 2},
		{"a.py", "", "a = f'{b'\n", 1},
		{"a.js", "", "a();\n});\n", 2},
		{"a.jsx", "", "a = <p>\n  {b\n</p>;\n", 2},
		{"a.rs", "", "fn a() {}\n/* /* */\n", 2},
		{"a.c", "", "int a[] = {1,\n(2};\n", 2},
		{"a.md", "", "(", 0},
		{"a.txt", "", "(", 0},
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			problem := Broken(c.name, []byte(c.before), []byte(strings.ReplaceAll(c.after, "\n", lineEnd)))
			if (problem == nil) != (c.line == 0) || problem != nil && (problem.Line != c.line || problem.Message == "") {
				t.Errorf("%s %.80q: %v, want line %d", c.name, c.after, problem, c.line)
			}
		}
	}
}

func TestSamplesParseUntilTheyLoseTheirLastBracket(t *testing.T) {
	for name, text := range samples(t) {
		if problem := Broken(name, nil, []byte(text)); problem != nil {
			t.Errorf("%s: %v", name, problem)
		}
		at := strings.LastIndexAny(text, ")}")
		if Broken(name, []byte(text), []byte(text[:at]+text[at+1:])) == nil {
			t.Errorf("%s: no warning", name)
		}
	}
}
