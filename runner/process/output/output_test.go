package output

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"devspace/runner/api"
	"devspace/runner/api/clip"
	"devspace/runner/process/spool"
)

const testRoom = 30_000

func stored(t testing.TB, raw string, limit int64) Source {
	folder := t.TempDir()
	reader, err := spool.Open(folder, spool.NewWriter(folder, limit).Append([]byte(raw)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reader.Close)
	return Source{Reader: reader, Final: true, Room: testRoom}
}

func TestTextReadsAsOnATerminal(t *testing.T) {
	for raw, want := range map[string]string{
		"\x1b[1;31mred\x1b[0m\r\nnext\r\n":                   "red\nnext\n",
		"\r1%\r50%\r100%\ndone":                              "100%\ndone",
		"downloading\rdone":                                  "doneloading",
		"downloading\r\x1b[Kdone":                            "done",
		"downloading\x1b[2K\x1b[1Gdone":                      "done",
		"a 1%\nb 1%\n\x1b[2Aa 99%\nb 99%\n":                  "a 99%\nb 99%\n",
		"kept\none\ntwo\n\x1b[2F\x1b[Jnew\n":                 "kept\nnew\n",
		"kept\n\x1b[2J\x1b[3J\x1b[Hnew":                      "kept\nnew",
		"spin |\b/\b-\b \b":                                  "spin  ",
		"\x1b]0;title\a\x1b]8;;http://x\x1b\\link\x1b]8;;\a": "link",
		"\x1b(B\x1b[?25l\x1b=日本語\a\tü":                       "日本語\tü",
		"caf\xe9 \x9b1 a\x00b":                               "caf\uFFFD \uFFFD1 a\uFFFDb",
		"\x1b]never ended\nstill here":                       "never ended\nstill here",
		"a\n\n\r\n":                                          "a\n\n\n",
	} {
		if got := string(render([]byte(raw))); got != want {
			t.Errorf("%q shows as %q, want %q", raw, got, want)
		}
	}
}

func TestASnapshotAtAnyMomentBreaksNothing(t *testing.T) {
	const raw, want = "é\x1b[31m日本\x1b[0m\r\n\x1b]0;title\x1b\\🙂 end", "é日本\n🙂 end"
	whole := stored(t, raw, 1000)
	for cut := range len(raw) {
		early := stored(t, raw[:cut], 1000)
		early.Final = false
		first, next, _ := early.Since(0)
		second, _, _ := whole.Since(next)
		if first.Text+second.Text != want {
			t.Errorf("cut at %d: %q then %q", cut, first.Text, second.Text)
		}
	}
}

func numbered(size int) string {
	var text strings.Builder
	for n := 0; text.Len() < size; n++ {
		fmt.Fprintln(&text, "line", n)
	}
	return text.String()[:size]
}

func TestASnapshotKeepsHeadAndTailAndCountsTheRest(t *testing.T) {
	marker := regexp.MustCompile(`\[\.\.\. \d+ bytes omitted \.\.\.\]\n`)
	for _, size := range []int{testRoom / 2, testRoom, minWindow + 1, 2 * minWindow, 2*minWindow + 1, 3 << 20} {
		raw := numbered(size)
		got, next, err := stored(t, raw, 1<<20).Since(0)
		parts := marker.Split(got.Text, -1)
		head, tail := parts[0], parts[len(parts)-1]
		if err != nil || next != int64(size) || clip.Size(got.Text) > testRoom ||
			got.Truncated != (clip.Size(raw) > testRoom) ||
			!strings.HasPrefix(raw, head) || !strings.HasSuffix(raw, tail) || clip.Size(head) < testRoom/headShare-lineSlack ||
			len(strings.Join(parts, ""))+int(got.OmittedBytes) != size {
			t.Errorf("%d bytes: head %d, tail %d, omitted %d, %v", size, len(head), len(tail), got.OmittedBytes, err)
		}
	}
}

func TestTextUsesItsRoomToTheLastByte(t *testing.T) {
	source := stored(t, strings.Repeat(`"`, testRoom/2), 1<<20)
	if got, _, _ := source.Since(0); got.Truncated || len(got.Text) != testRoom/2 {
		t.Errorf("text that just fits was cut to %d bytes", len(got.Text))
	}
	source.Room--
	if got, _, _ := source.Since(0); !got.Truncated {
		t.Error("text that is a byte too long was not cut")
	}
	source = stored(t, numbered(5<<20), 64<<20)
	for _, source.Room = range []int{testRoom, 1 << 20} {
		for name, read := range map[string]func(int64) (api.OutputText, int64, error){
			"snapshot": source.Since, "tail": source.Tail, "page": source.Page,
		} {
			if got, _, _ := read(0); clip.Size(got.Text) > source.Room || clip.Size(got.Text) < source.Room*9/10 {
				t.Errorf("a %s takes %d of %d bytes", name, clip.Size(got.Text), source.Room)
			}
		}
	}
}

func TestASnapshotAndATailMarkAnEndThatWasNotStored(t *testing.T) {
	source := stored(t, "kept\nhal", 1000)
	source.Size += 70
	want := api.OutputText{
		OmittedBytes: 70, DroppedBytes: 70, Text: "kept\nhal\n[... 70 bytes omitted ...]\n", Truncated: true,
	}
	for _, read := range []func(int64) (api.OutputText, int64, error){source.Since, source.Tail} {
		if got, next, err := read(0); err != nil || got != want || next != 78 {
			t.Errorf("got %+v, next %d, %v", got, next, err)
		}
	}
}

func TestPagesJoinIntoTheWholeText(t *testing.T) {
	for _, raw := range []string{numbered(200_000), strings.Repeat("日本語", 30_000), strings.Repeat("\x1b[1mé\x1b[0m", 20_000), strings.Repeat("a\xff", 50_000)} {
		source, text := stored(t, raw, 1<<20), ""
		for offset, more := int64(0), true; more; more = offset != 0 {
			page, next, err := source.Page(offset)
			if err != nil {
				t.Fatal(err)
			}
			text, offset = text+page.Text, next
		}
		if text != string(render([]byte(raw))) {
			t.Errorf("the pages of %.12q differ from it", raw)
		}
	}
}

func TestAnyBytesGiveBoundedTextAndPagingEnds(t *testing.T) {
	pieces := []string{"\x1b", "[", "]", "\x1b[999C", "\x1b[9A", "\x1b[1K", "\x1b[2K", "\x1b[J",
		"\r", "\n", "\b", "\x00", "é", "\xe6\x97", "\x80", "word ", `"`, `\`, "\t", "\u2028"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		var raw strings.Builder
		some := random.Perm(len(pieces))[:1+random.IntN(5)]
		for range random.IntN(30_000) {
			raw.WriteString(pieces[some[random.IntN(len(some))]])
		}
		source := stored(t, raw.String(), 8+random.Int64N(100_000))
		source.Final, source.Room = random.IntN(2) == 0, 1024+random.IntN(40_000)
		check := func(text api.OutputText, next int64, err error) int64 {
			if err != nil || clip.Size(text.Text) > source.Room || !utf8.ValidString(text.Text) ||
				strings.ContainsAny(text.Text, "\x1b\r\x00") {
				t.Fatalf("pieces %v: %d bytes, %v", some, len(text.Text), err)
			}
			return next
		}
		check(source.Since(random.Int64N(source.Size + 2)))
		check(source.Tail(0))
		for offset, more := int64(0), true; more; more = offset != 0 {
			next := check(source.Page(offset))
			if next != 0 && next <= offset {
				t.Fatalf("pieces %v: paging is stuck at %d", some, offset)
			}
			offset = next
		}
	}
}

func TestSearchFindsEachLineOnceAcrossPagesAndTheGap(t *testing.T) {
	raw := strings.Repeat("hay\n\x1b[31mÜber\x1b[0m Needle\r\n", 2000)
	source := stored(t, raw, 40*25*8)
	found := 0
	for offset, more := int64(0), true; more; more = offset != 0 {
		page, next, err := source.Search(t.Context(), offset, Containing("über needle", true))
		if err != nil || page.Truncated != (next != 0) {
			t.Fatal(err, page.Truncated, next)
		}
		for _, match := range page.Matches {
			if match.Text != "Über Needle" || !strings.Contains(raw[match.OffsetBytes:][:8], "Ü") {
				t.Fatalf("%+v", match)
			}
		}
		found, offset = found+len(page.Matches), next
	}
	want := 0
	for _, span := range source.Kept(0) {
		want += strings.Count(raw[span.Start:span.End], "Über\x1b[0m Needle")
	}
	if found != want || want <= maxMatches {
		t.Errorf("found %d of %d", found, want)
	}
}

func TestSearchReachesIntoALongLine(t *testing.T) {
	for _, before := range []int{partBytes - 3, 3 * partBytes} {
		source := stored(t, "first\n"+strings.Repeat("x", before)+"needle"+strings.Repeat("é", partBytes)+"\nneedle", 8<<20)
		page, _, err := source.Search(t.Context(), 0, Containing("needle", false))
		if err != nil || len(page.Matches) != 2 {
			t.Fatal(err, len(page.Matches))
		}
		if first := page.Matches[0]; first.OffsetBytes != 6 || !strings.Contains(first.Text, "xneedleé") || len(first.Text) > matchBytes || !utf8.ValidString(first.Text) {
			t.Errorf("%+v", first)
		}
	}
}

func BenchmarkSearch(b *testing.B) {
	source := stored(b, strings.Repeat("a line of build output\n", 1<<20), 64<<20)
	for name, match := range map[string]Matcher{"literal": Containing("needle", false), "any case": Containing("needle", true), "errors": Failures} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(source.Size)
			for b.Loop() {
				_, _, _ = source.Search(b.Context(), 0, match)
			}
		})
	}
}
