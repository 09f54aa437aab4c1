package match

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
)

func TestAllAgreesWithRegexpOnASCII(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "b*", "(a|ab)", "(b)?", "(a*)*", `\b`, `\B`, "^", "$", ".", `(\w+?)`, " ", "|"}
	for range 1000 {
		pattern, line := "", []byte("a")
		for range 1 + random.IntN(4) {
			pattern += parts[random.IntN(len(parts))]
		}
		for range random.IntN(8) {
			line = append(line, "ab "[random.IntN(3)])
		}
		m, err := Compile(pattern, false, false)
		if err != nil {
			t.Fatal(err)
		}
		got, want := slices.Collect(m.All(t.Context(), line)), regexp.MustCompile(pattern).FindAllSubmatchIndex(line, -1)
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q in %q: got %v, want %v", pattern, line, got, want)
		}
	}
}
