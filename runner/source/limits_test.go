package source

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestLimitsFromBothSides(t *testing.T) {
	outlines := func(name, text string, refusal error) bool {
		_, err := Read(name, []byte(text))
		if err != nil && !errors.Is(err, refusal) {
			t.Errorf("%s: got %v, want %v", name, err, refusal)
		}
		return err == nil
	}
	finds := func(name, text string) bool { return Broken(name, nil, []byte(text)) != nil }
	nested := func(opening, closing string, n int) string {
		return strings.Repeat(opening, n) + strings.Repeat(closing, n)
	}
	for _, c := range []struct {
		name string
		most int
		fits func(n int) bool
	}{
		{"levels, with the file's own", 200, func(n int) bool { return outlines("a.cs", nested("class A {\n", "}\n", n-1), ErrTooDeep) }},
		{"tokens in 100 lines", 200 * 100, func(n int) bool {
			return outlines("a.js", strings.Repeat(";", n)+strings.Repeat("\n", 99)+"// end", ErrMinified)
		}},
		{"functions", 100_000, func(n int) bool { return outlines("a.c", strings.Repeat("int f() {}\n", n), ErrTooLarge) }},
		{"bytes for go/parser", 1 << 20, func(n int) bool { return finds("a.go", "no package"+strings.Repeat(" ", n-10)) }},
		{"depth for go/parser", 5000, func(n int) bool { return finds("a.go", "no package"+nested("(", ")", n)) }},
		{"brackets of YAML", 20_000, func(n int) bool { return finds("a.yaml", strings.Repeat("- []\n", n)+"- 'a") }},
		{"TOML keys that are compared", 2000, func(n int) bool {
			var text strings.Builder
			for i := range n - 1 {
				fmt.Fprintf(&text, "a%d = 1\n", i)
			}
			return finds("a.toml", text.String()+"a0 = 1\n")
		}},
	} {
		if below, above := c.fits(c.most), c.fits(c.most+1); !below || above {
			t.Errorf("%s: %d gives %v, and one more %v", c.name, c.most, below, above)
		}
	}
}
