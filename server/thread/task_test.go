package thread

import (
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestTaskSizesFromBothSides(t *testing.T) {
	overhead := len(`{"progress":"","title":"t"}`)
	atJSONLimit := strings.Repeat("\n", 5000) + strings.Repeat("<", maxTaskJSONBytes-overhead-10_000)
	for name, c := range map[string]struct{ fits, tooLarge Progress }{
		"title":    {Progress{Title: strings.Repeat("é", 128)}, Progress{Title: strings.Repeat("é", 128) + "x"}},
		"progress": {Progress{Text: strings.Repeat("x", 8192)}, Progress{Text: strings.Repeat("x", 8193)}},
		"JSON":     {Progress{Title: "t", Text: atJSONLimit}, Progress{Title: "t", Text: atJSONLimit + "x"}},
	} {
		if fits, tooLarge := c.fits.CheckSize(), c.tooLarge.CheckSize(); fits != nil || api.CodeOf(tooLarge) != api.TaskTooLarge {
			t.Errorf("%s: %v, then %v", name, fits, tooLarge)
		}
	}
}
