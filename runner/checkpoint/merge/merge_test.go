package merge

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestLines(t *testing.T) {
	// A space stands for a line end.
	for name, c := range map[string]struct {
		base, ours, theirs, want string
		conflict                 bool
	}{
		"far apart":              {"a b c d ", "A b c d ", "a b c D ", "A b c D ", false},
		"neighbours":             {"a b ", "A b ", "a B ", "A B ", false},
		"the same change":        {"a b c d ", "A b c D ", "A b c d ", "A b c D ", false},
		"the same line":          {"a b c ", "1 b c ", "2 b C ", "1 b C ", true},
		"insertions at one spot": {"a b ", "a 1 b ", "a 2 b ", "a 1 b ", true},
		"insertion before edit":  {"a b ", "a B ", "a 1 b ", "a 1 B ", false},
		"inserted before edit":   {"a b ", "a 1 B ", "a 1 b ", "a 1 B ", true},
		"inserted after edit":    {"a b ", "A 1 b ", "a 1 b ", "A 1 b ", true},
		"insertion in removal":   {"a b c d ", "a b 1 c d ", "a d ", "a b 1 c d ", true},
		"repeated lines":         {"a } b } c } ", "A } b } c } ", "a } B } C } ", "A } B } C } ", false},
		"no final newline":       {"a b c", "A b c", "a b C", "A b C", false},
		"lines after the end":    {"a b ", "a b c ", "a b", "a b c ", true},
		"CRLF":                   {"a\r b\r ", "A\r b\r ", "a\r B\r ", "A\r B\r ", false},
		"binary":                 {"\x00 a b ", "\x00 A b ", "\x00 a B ", "\x00 A b ", true},
		"UTF-16": {
			"\xff\xfea\x00 \x00b\x00", "\xff\xfeA\x00 \x00b\x00", "\xff\xfea\x00 \x00B\x00", "\xff\xfeA\x00 \x00B\x00", false,
		},
		"another encoding": {"a b ", "\xff\xfea\x00 \x00", "a B ", "\xff\xfea\x00 \x00", true},
	} {
		text := func(s string) []byte { return []byte(strings.ReplaceAll(s, " ", "\n")) }
		got, clean := Lines(text(c.base), text(c.ours), text(c.theirs))
		if string(got) != string(text(c.want)) || clean == c.conflict {
			t.Errorf("%s: got %q, clean %v", name, got, clean)
		}
	}
}

func TestHunksRebuildTheOtherSide(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		a := make([]int, random.IntN(40))
		for i := range a {
			a[i] = random.IntN(30)
		}
		b := slices.Clone(a)
		for range random.IntN(5) {
			at := random.IntN(len(b) + 1)
			b = slices.Replace(b, at, min(at+random.IntN(3), len(b)), random.Perm(40)[:random.IntN(3)]...)
		}
		if got, clean := combine(a, a, b); !clean || !slices.Equal(got, b) {
			t.Fatalf("%v to %v gave %v", a, b, got)
		}
	}
}
