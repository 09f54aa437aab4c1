package clip

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestCutsAreTheLongestThatFit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("a<\"\\\n\x01é汉\u2028😀\ufffd")
	for range 2000 {
		letters := make([]rune, random.IntN(12))
		for i := range letters {
			letters[i] = alphabet[random.IntN(len(alphabet))]
		}
		text, limit := string(letters), random.IntN(40)
		if got, want := Size(text), JSONSize(text)-2; got != want {
			t.Fatalf("Size(%q) = %d, want %d", text, got, want)
		}
		var head, tail, fit, fitTail string
		for i := range len(letters) + 1 {
			start, end := string(letters[:i]), string(letters[len(letters)-i:])
			if len(start) <= limit {
				head = start
			}
			if len(end) <= limit {
				tail = end
			}
			if JSONSize(start)-2 <= limit {
				fit = start
			}
			if JSONSize(end)-2 <= limit {
				fitTail = end
			}
		}
		got := [...]string{Head(text, limit), Tail(text, limit), Fit(text, limit), string(FitTail([]byte(text), limit))}
		if want := [...]string{head, tail, fit, fitTail}; got != want {
			t.Fatalf("%q at %d: got %q, want %q", text, limit, got, want)
		}
	}
}

func TestBytesThatAreNotUTF8(t *testing.T) {
	if got := Size("a\xff"); got != 7 {
		t.Errorf("Size = %d, want 7", got)
	}
	if got := Head(strings.Repeat("\x80", 20), 10); len(got) != 10-(utf8.UTFMax-1) {
		t.Errorf("Head kept %d bytes", len(got))
	}
}

func TestLabelMarksACut(t *testing.T) {
	if got := Label("汉汉", 4) + Label("汉", 3); got != "汉…汉" {
		t.Errorf("got %q", got)
	}
}

func TestCharactersCountsCharactersAndNotBytes(t *testing.T) {
	for limit, want := range []string{"…", "é…", "é汉…", "é汉a", "é汉a"} {
		if got := Characters("é汉a", limit); got != want {
			t.Errorf("limit %d: got %q, want %q", limit, got, want)
		}
	}
}
