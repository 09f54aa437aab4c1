package files

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"devspace/runner/api"
	"devspace/runner/api/clip"
)

var costlyText = []string{"x", `"`, "\t", "\x01", "汉", "\u2028", "\xff", "<"}

func TestReadsAndSearchesFitTheirRoom(t *testing.T) {
	if testing.Short() {
		t.Skip("takes over 2 s")
	}
	random := rand.New(rand.NewPCG(4, 4))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	files := tree{}
	paths := []string{".", "missing", strings.Repeat("\x01", 255), strings.Repeat("\x01/", 2000)}
	for i, longest := range []int{2, 80, 80, 3000, 20_000, 100_000} {
		var text strings.Builder
		for text.Len() < 120_000 {
			text.WriteString("hit" + strings.Repeat(pick(costlyText...), random.IntN(longest)) + pick("\n", "\r\n"))
		}
		name := fmt.Sprint(i, strings.Repeat(`"`, 40*i))
		files[name], paths = text.String(), append(paths, name, name)
	}
	for i := range 200 {
		files[fmt.Sprint(strings.Repeat(pick(costlyText[:6]...), 60), "-", i)] = ""
	}
	root := project(t, files)
	for round := range 60 {
		room := []int{7000, 14_500, 30_500, 200_000}[round%4] + random.IntN(100)
		var windows []api.FileWindow
		var searches []api.Search
		for range 1 + random.IntN(8) {
			path := pick(paths...)
			windows = append(windows, api.FileWindow{Path: path, Offset: random.IntN(3), Limit: 2000})
			searches = append(searches, []api.Search{
				{Operation: api.Grep, Pattern: "hit", Path: path, Limit: 5000, Context: random.IntN(3)},
				{Operation: api.Grep, Pattern: "(" + strings.Repeat("\x01", 4000)},
				{Operation: api.Glob, Pattern: "*"}, {Operation: api.List},
			}[random.IntN(4)])
		}
		read := Read(t.Context(), windows, room, root.Source)
		found := must(Inspect(t.Context(), root, searches, room))
		if size := max(clip.JSONSize(read), clip.JSONSize(found)); size > room {
			t.Fatalf("round %d: %d bytes in a room of %d", round, size, room)
		}
		paged := slices.ContainsFunc(read, func(item api.FileItem) bool { return item.NextOffset > 0 })
		shown := slices.ContainsFunc(read, func(item api.FileItem) bool { return item.Content != nil && *item.Content != "" })
		if paged && !shown {
			t.Fatalf("round %d: repeating this read would never get further", round)
		}
	}
}

func TestALargerRoomShowsALongerLineWhole(t *testing.T) {
	line := strings.Repeat("x", 300_000) + "\n"
	item := Read(t.Context(), []api.FileWindow{{Path: "f"}}, 400_000, project(t, tree{"f": line}).Source)[0]
	equal(t, "content", *item.Content, line)
	equal(t, "cut lines", len(item.CutLines), 0)
}
