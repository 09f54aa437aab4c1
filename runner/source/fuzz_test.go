package source

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
)

var fuzzedNames = []string{
	"a.go", "a.py", "a.js", "a.ts", "a.tsx", "a.rs", "a.java", "a.cs", "a.c", "a.cpp", "a.sh", "a.zsh", "a.md",
	"a.json", "a.yaml", "a.toml",
}

// FuzzSource checks that any text gives lines that exist, and the same ones with CRLF.
func FuzzSource(f *testing.F) {
	texts := samples(f)
	for i, fuzzed := range fuzzedNames {
		f.Add(uint8(i), []byte("# a\n[a]\nb = {c: [\"d\"]}\n"))
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			if strings.HasSuffix(name, fuzzed[1:]) {
				// Short inputs are mutated to better effect.
				for part := range strings.SplitSeq(marks.ReplaceAllString(texts[name], ""), "\n\n") {
					f.Add(uint8(i), []byte(part))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, language uint8, text []byte) {
		name := fuzzedNames[int(language)%len(fuzzedNames)]
		lines := len(newFile(name, text).starts)
		if p := Broken(name, nil, text); p != nil && (p.Line < 1 || p.Line > lines || p.Message == "") {
			t.Fatalf("%+v in %d lines", p, lines)
		}
		outline, err := Read(name, text)
		if err != nil {
			return
		}
		for _, d := range outline.Definitions {
			if d.Lead < 1 || d.Lead > d.First || d.First > d.Last || d.Last > lines {
				t.Fatalf("%+v in %d lines", d, lines)
			}
		}
		outline.Find(ParseQuery("Cart.total"))
		if !bytes.Contains(text, []byte("\r")) {
			crlf := read(t, name, strings.ReplaceAll(string(text), "\n", "\r\n"))
			if !slices.Equal(ranges(outline), ranges(crlf)) {
				t.Fatalf("%q with LF, %q with CRLF", ranges(outline), ranges(crlf))
			}
		}
	})
}
