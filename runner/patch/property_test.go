package patch

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

type sampleLine struct{ text, end string }

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// TestNoOtherByteMoves makes random edits to random files, and works out the right bytes line by line.
func TestNoOtherByteMoves(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		form := pick(r, "utf-8", "bom", "latin-1", "utf-16le", "utf-16be")
		ends := pick(r, []string{"\n"}, []string{"\r\n"}, []string{"\n", "\r\n"})
		var before, after []sampleLine
		for i := range 1 + r.IntN(30) {
			word := pick(r, "x", "\tdé ", "漢字😀", "-- ", "@@ ", "\u0a0d\u010a")
			if i > 0 { // in a file without LF, a CR ends a line
				word = pick(r, word, word, "a\rb")
			}
			if form == "latin-1" {
				word = pick(r, word, "caf\xe9", "\xf0\x9f")
			}
			before = append(before, sampleLine{fmt.Sprintf("%s %d%s", word, i, pick(r, "", " ")), pick(r, ends...)})
		}
		noFinalNewline := r.IntN(3) == 0
		if noFinalNewline {
			before[len(before)-1].end = ""
		}

		var hunks strings.Builder
		push := func(text, end string) {
			if len(after) > 0 {
				end = cmp.Or(end, after[len(after)-1].end)
			}
			after = append(after, sampleLine{text, cmp.Or(end, before[0].end, "\n")})
		}
		old := func(kind string, i int) {
			hunks.WriteString(kind + strings.ToValidUTF8(before[i].text, replacement) + "\n")
		}
		for i := 0; i < len(before); {
			if hunks.Len() > 0 && r.IntN(3) > 0 {
				push(before[i].text, before[i].end)
				i++
				continue
			}
			hunks.WriteString("@@\n")
			removed := r.IntN(min(3, len(before)-i) + 1)
			for n := range removed {
				old("-", i+n)
			}
			for n := range max(r.IntN(4), 1-removed) {
				text, end := pick(r, "new", "", "ñ😀"), ""
				if n < removed {
					end = before[i+n].end
				}
				if form == "latin-1" && text == "ñ😀" {
					text = "ascii"
				}
				hunks.WriteString("+" + text + "\n")
				push(text, end)
			}
			if i += removed; i < len(before) && (removed == 0 || r.IntN(2) == 0) {
				old(" ", i)
				push(before[i].text, before[i].end)
				i++
			}
		}
		if noFinalNewline && len(after) > 0 {
			after[len(after)-1].end = ""
		}

		text := pick(r, update, unified)(hunks.String())
		got, _, err := apply(text, save(t, form, before))
		if want := save(t, form, after); err != nil || got != want {
			t.Fatalf("seed %d: %q on %q\n got %q, %v\nwant %q", seed, text, save(t, form, before), got, err, want)
		}
	}
}

func save(t *testing.T, form string, lines []sampleLine) string {
	text := ""
	for _, line := range lines {
		text += line.text + line.end
	}
	if form == "utf-8" || form == "latin-1" {
		return text
	}
	if text = byteOrderMark + text; form == "bom" {
		return text
	}
	order := unicode.LittleEndian
	if form == "utf-16be" {
		order = unicode.BigEndian
	}
	wide, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

// TestHunksNeverOverlap throws every kind of hunk at files of few distinct lines, where ties abound.
// Whatever is accepted must have removed and added exactly the lines that it names.
func TestHunksNeverOverlap(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	accepted := 0
	for range 40_000 {
		var before, hunks string
		for range r.IntN(9) {
			before += pick(r, "a\n", "b\n", "a \n", "\n")
		}
		want := map[string]int{"a": strings.Count(before, "a"), "b": strings.Count(before, "b"), "\n": strings.Count(before, "\n")}
		for range 1 + r.IntN(3) {
			hunks += pick(r, "@@\n", "@@\n", "@@ a\n", "@@ a\n@@ b\n", fmt.Sprintf("@@ -%d,%d +1 @@\n", r.IntN(9), r.IntN(2)))
			for range 1 + r.IntN(3) {
				kind, text := pick(r, " ", "-", "+"), pick(r, "a", "b", "")
				hunks += kind + text + "\n"
				change := map[string]int{"-": -1, "+": 1}[kind]
				want[text] += change
				want["\n"] += change
			}
			hunks += pick(r, "", "", "", "*** End of File\n")
		}
		after, _, err := apply(update(hunks), before)
		if err != nil {
			continue
		}
		accepted++
		for _, text := range []string{"a", "b", "\n"} {
			if strings.Count(after, text) != want[text] {
				t.Fatalf("%q on %q gave %q", hunks, before, after)
			}
		}
	}
	if accepted < 4000 {
		t.Errorf("only %d patches were accepted", accepted)
	}
}
