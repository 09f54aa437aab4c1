package match

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type dice struct{ *rand.Rand }

func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

func (d dice) pattern(depth int) string {
	var pattern strings.Builder
	for range 1 + d.IntN(4) {
		if depth > 0 && d.IntN(3) == 0 {
			pattern.WriteString(d.pick("(", "(?:", "(?i:", "(?-i:") + d.pattern(depth-1))
			for range d.IntN(3) {
				pattern.WriteString("|" + d.pick("", d.pattern(depth-1), d.pattern(0)))
			}
			pattern.WriteString(")")
		} else {
			pattern.WriteString(d.pick("a", "b", "ab", "k", "S", "ſ", "é", "Ж", "σ", "😀", "\uFFFD", " ", "1", ".", "[ab]", "[^a]", "[Kk]",
				"[à-ê]", `[\x{FFF0}-\x{FFFF}]`, `\d`, `\w`, `\s`, `\pL`, `\b`, `\B`, "^", "$"))
		}
		pattern.WriteString(d.pick("", "", "", "", "", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{2,}"))
	}
	return pattern.String()
}

func (d dice) text() string {
	var text strings.Builder
	for range 400 {
		text.WriteString(d.pick("a", "a", "b", "ab", "A", "B", "k", "K", "\u212A", "s", "S", "ſ", "é", "É", "ж", "Ж", "σ", "ς", "Σ", "😀",
			"\uFFFD", "\xff", "\xe2\x82", "\xa9", " ", "1", "\n", "\n", "\r\n"))
	}
	return text.String()
}

func TestThePrefilterNeverChangesAResult(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	d := dice{rand.New(rand.NewPCG(4, 4))}
	const rounds = 6000
	filtered := 0
	for range rounds {
		pattern, text := d.pick("", "", "(?i)")+d.pattern(d.IntN(3)), d.text()
		m, err := Compile(pattern, false, false)
		if err != nil {
			t.Fatal(err)
		}
		var got, want []string
		plain, at := *m, 0
		plain.probes = nil
		for raw := range strings.Lines(text) {
			for line := range plain.Lines(t.Context(), []byte(raw)) {
				want = append(want, fmt.Sprint(at, at+len(raw), string(line.Text), []int{line.From, line.To}))
			}
			at += len(raw)
		}
		for line := range m.Lines(t.Context(), []byte(text)) {
			got = append(got, fmt.Sprint(line.Start, line.Next, string(line.Text), []int{line.From, line.To}))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q in %q:\n got %q\nwant %q", pattern, text, got, want)
		}
		if len(m.probes) > 0 && len(want) > 0 {
			filtered++
		}
	}
	if filtered < rounds/4 {
		t.Errorf("only %d rounds put a match through the prefilter", filtered)
	}
}

func TestThePrefilterSparesTheRegexp(t *testing.T) {
	const ordinary = "func (s *server) listen(port int) error { return s.Close(80) }"
	for pattern, line := range map[string]string{
		"ErrServerClosed": "ErrServerClosed", `func \(\w+ \*Server\) \w+TLS`: "func (s *Server) ServeTLS", "(?i)kiss": "\u212Aiſs",
		"TODO|FIXME|TOFU": "FIXME", "(?i)привет": "ПРИВЕТ", `\d{4}-\d\d`: "2026-12", `(get|set)s?\b`: "sets",
		"a literal that is longer than any needle can be": "a literal that is longer than any needle can be",
	} {
		m, err := Compile(pattern, false, false)
		if err != nil {
			t.Fatal(err)
		}
		text := []byte(ordinary + "\n" + line)
		if hit := newHits(m.probes, text).next(0); hit <= len(ordinary) || hit == len(text) {
			t.Errorf("%s: first candidate at %d", pattern, hit)
		}
	}
}

func TestACutIsNoEdge(t *testing.T) {
	for _, c := range []struct {
		pattern           string
		first, last, want bool
	}{
		{"^a", true, false, true}, {"^a", false, true, false}, {"c$", false, true, true}, {"c$", true, false, false},
		{`\bb|\ba|c\b`, false, false, false}, {"b.*", false, false, true}, {`\Qb`, false, false, true}, {"^abc$", true, true, true},
	} {
		m, err := Compile(c.pattern, false, false)
		if err != nil {
			t.Fatal(err)
		}
		if _, got := m.Piece(t.Context(), []byte("abc"), c.first, c.last); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestOnlyAPatternThatNeedsALineBreakIsRefused(t *testing.T) {
	for pattern, want := range map[string]bool{`a\nb`: true, "(a\n)+": true, `a\n?`: false, `[^\n]*`: false, `a\s`: false} {
		if _, err := Compile(pattern, false, false); errors.Is(err, ErrMultiline) != want {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}
