package process

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

// No other output has Q or Z, so either letter is a leak.
const hiddenValue = "QZQZQZQZZZQQQZQZZQ"

func TestNoCutOrPageShowsAPartOfASecret(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.workspace.HideSecrets = true
	key := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat(strings.Repeat("QZaz", 16)+"\n", 20) + "-----END PRIVATE KEY-----\n"
	coloured := "error: " + hiddenValue[:5] + "\x1b[1m" + hiddenValue[5:] + "\n"
	session := c.start("cat " + c.save("output", strings.Repeat(hiddenValue+" ", 40)+"\n"+coloured+key, 0o644))
	masked := func(text string) {
		t.Helper()
		if strings.ContainsAny(text, "QZ") {
			t.Fatalf("got %q", text)
		}
	}
	for size := 200; size < 230; size++ {
		masked(c.wait(session, api.PollRequest{From: new(int64(size)), MaxBytes: size}).Output.Text)
		for _, mode := range []string{api.OutputPaged, api.OutputTail} {
			for offset := int64(size - 200); ; {
				page, err := c.read(session, api.OutputRequest{Mode: mode, Offset: offset, MaxBytes: size})
				must(t, err)
				if masked(page.Output.Text); page.NextOffset == 0 {
					break
				}
				offset = page.NextOffset
			}
		}
	}
	for query, want := range map[string]int{"QZ": 0, "error": 1} {
		page, err := c.read(session, api.OutputRequest{Mode: api.OutputSearch, Query: query})
		must(t, err)
		equal(t, len(page.Search.Matches), want)
		for _, match := range page.Search.Matches {
			masked(match.Text)
		}
	}
}

func TestHalfASecretWaitsForItsOtherHalf(t *testing.T) {
	t.Parallel()
	c := newChat(t)
	c.workspace.HideSecrets = true
	session := c.start("printf 'key: " + hiddenValue[:9] + "'; read; echo " + hiddenValue[9:])
	equal(t, c.wait(session, api.PollRequest{WaitFor: "key"}).Output.Text, "key: ")
	must(t, c.write(session, api.InputRequest{Chars: "\n"}))
	if text := c.finish(session).Output.Text; !strings.HasPrefix(text, "[hidden-secret:") || strings.ContainsAny(text, "QZ") {
		t.Errorf("got %q", text)
	}
}
