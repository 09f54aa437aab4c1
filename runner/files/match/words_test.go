package match

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
)

func TestWordsInEveryScript(t *testing.T) {
	for _, c := range []struct{ pattern, line, want string }{
		{`\bcafé\b`, "un café noir", "café"},
		{`\bcaf\b`, "un café noir", ""},
		{`\bcafe\b`, "un cafe\u0301 noir", ""},
		{`(?i)\bЖУК\b`, "жуки, это жук.", "жук"},
		{`\Bук`, "ук жук", "ук"},
		{`^\w+ жук`, "это жук", "это жук"},
		{`\b\w+\b`, "«नमस्ते»", "नमस्ते"},
		{`[\w.-]+@`, "à józef.k-1@x", "józef.k-1@"},
		{`[\w-.]+`, "é-.é,", "é-.é"},
		{`\W+`, "é — é", " — "},
		{`[\W_]+`, "é_—é", "_—"},
		{`[^\W\d]+`, "12éa3", "éa"},
		{`[]\w]+`, " ]é ", "]é"},
		{`[[:space:]\w]+`, ",é é,", "é é"},
		{`\[\w\]`, "[é]", "[é]"},
		{`\\w`, `é\w`, `\w`},
		{`\Q\w\E\w`, `\wé`, `\wé`},
		{`\bparse\b`, "调用parse函数", "parse"},
		{`\bparse\b`, "parse를 ユーザー", "parse"},
		{`\b函数\b`, "调用函数时", "函数"},
		{`\bparse\b`, "调用parser函数", ""},
	} {
		m, err := Compile(c.pattern, false, false)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for line := range m.Lines(t.Context(), []byte(c.line)) {
			got = string(line.Text[line.From:line.To])
		}
		if got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.pattern, c.line, got, c.want)
		}
	}
}

// Where the only letters are ASCII, the regexp package has the right answer.
func TestWordsAgreeWithRegexpOnASCIILetters(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(5, 5))}
	for range 1500 {
		pattern := d.pick("", "(?i)") + d.pattern(d.IntN(3))
		tree, err := syntax.Parse(widenWords(pattern), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		program, err := syntax.Compile(tree.Simplify())
		if err != nil {
			t.Fatal(err)
		}
		plain := regexp.MustCompile(pattern)
		for range 20 {
			var line strings.Builder
			for range d.IntN(12) {
				line.WriteString(d.pick("a", "b", "ab", "k", "S", "1", "_", " ", "😀", "\uFFFD"))
			}
			got, want := findWithWords(t.Context(), program, []byte(line.String()), 0, 1), plain.FindStringIndex(line.String())
			if !slices.Equal(got, want) {
				t.Fatalf("%q in %q: got %v, want %v", pattern, line.String(), got, want)
			}
		}
	}
}
