package source

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"regexp"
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
		checkAnyText(t, fuzzedNames[int(language)%len(fuzzedNames)], text)
	})
}

var rounds = flag.Int("rounds", 300, "how many damaged copies of each sample to read")

// Moving whole tokens reaches the rules sooner than a fuzzer's changes to single bytes do.
func TestSamplesWithTokensOutOfPlace(t *testing.T) {
	for name, text := range samples(t) {
		random := rand.New(rand.NewPCG(1, 2))
		tokens := regexp.MustCompile(`(?s)\w+ ?|.`).FindAllString(marks.ReplaceAllString(text, ""), -1)
		for range *rounds {
			damaged := slices.Clone(tokens[random.IntN(len(tokens)):])
			damaged = damaged[:1+random.IntN(len(damaged))]
			for range random.IntN(20) {
				damaged[random.IntN(len(damaged))] = tokens[random.IntN(len(tokens))]
			}
			checkAnyText(t, name, []byte(strings.Join(damaged, "")))
		}
	}
}

func checkAnyText(t *testing.T, name string, text []byte) {
	lines := len(newFile(name, text).starts)
	if p := Broken(name, nil, text); p != nil && (p.Line < 1 || p.Line > lines || p.Message == "") {
		t.Fatalf("%+v in %q", p, text)
	}
	outline, err := Read(name, text)
	if err != nil {
		return
	}
	for _, d := range outline.Definitions {
		if d.Lead < 1 || d.Lead > d.First || d.First > d.Last || d.Last > lines {
			t.Fatalf("%+v in %q", d, text)
		}
	}
	outline.Find(ParseQuery("Cart.total"))
	if !bytes.Contains(text, []byte("\r")) {
		crlf := read(t, name, strings.ReplaceAll(string(text), "\n", "\r\n"))
		if !slices.Equal(ranges(outline), ranges(crlf)) {
			t.Fatalf("%q with LF, %q with CRLF", ranges(outline), ranges(crlf))
		}
	}
}
