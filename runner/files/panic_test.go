package files

import (
	"fmt"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/panics"
	"devspace/runner/files/match"
)

// Each case leaves out a value that one of the goroutines needs.
func TestAPanicInASearchBecomesAnError(t *testing.T) {
	files := tree{}
	for i := range 3 * batchFiles {
		files[fmt.Sprint(i)] = "x\n"
	}
	root, matcher := project(t, files), must(match.Compile("x", false, false))
	grep := func(f *filter, m *match.Matcher) error {
		out := &result{limit: 1000, room: room}
		return panics.Catch(func() error {
			return grepFolder(t.Context(), &walker{root: root, filter: f}, ".", scanner{root: root, matcher: m}, out)
		})
	}
	_, inSearch := Inspect(t.Context(), nil, []api.Search{grepFor("x")}, room)
	for where, err := range map[string]error{
		"search": inSearch, "walk": grep(nil, matcher), "worker": grep(&filter{}, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), "nil pointer") || !strings.Contains(err.Error(), "goroutine") {
			t.Errorf("%s: %v", where, err)
		}
	}
}
