package runner

import (
	"context"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

func TestAnOverviewFitsItsRoom(t *testing.T) {
	names := func(count int) []string { return slices.Repeat([]string{`a "name"`}, count) }
	for _, room := range []int{1000, overviewBytes} {
		for _, sizes := range [][2]int{{3, 3}, {900, 3}, {3, 900}, {900, 900}} {
			o := api.Overview{
				Entries: names(sizes[0]), Changed: names(sizes[1]),
				Commits: slices.Repeat([]string{strings.Repeat("s", 108)}, overviewCommits),
			}
			fitOverview(&o, room)
			counted := [2]int{len(o.Entries) + o.MoreEntries, len(o.Changed) + o.MoreChanged}
			if clip.JSONSize(o) > room || counted != sizes || min(len(o.Entries), len(o.Changed)) < 3 || len(o.Commits) == 0 {
				t.Errorf("%v in %d bytes: %+v", sizes, room, o)
			}
		}
	}
}

func TestAnOverviewLeavesOutOnlyWhatIsLate(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	ready := make(chan []string, 1)
	for range 20 {
		if ready <- []string{"a"}; await(ctx, ready) == nil || await(ctx, ready) != nil {
			t.Fatal("after the deadline, a list that is ready must be kept, and no other waited for")
		}
	}
}
