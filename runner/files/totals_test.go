package files

import (
	"fmt"
	"strings"
	"testing"

	"devspace/runner/api"
)

func TestACutGrepCountsEveryMatch(t *testing.T) {
	twoChunks := strings.Repeat("hit hit"+strings.Repeat(" ", 400)+"\r\n", 400)
	files := tree{"z/most": twoChunks, "y/cr": "hit\rmiss\rhit\r", "none": "\n", "binary": "hit\x00"}
	for n := range 200 {
		files[fmt.Sprintf("m/%03d", n)] = "miss\nhit\n"
	}
	root, all := project(t, files), api.GrepTotal{Files: 202, Lines: 602}
	for _, c := range []struct {
		search api.Search
		lines  int
		want   api.GrepTotal
	}{
		{api.Search{}, 100, all},
		{api.Search{Limit: 1, Context: 1}, 2, all},
		{api.Search{Path: "z/most", Limit: 3}, 3, api.GrepTotal{Files: 1, Lines: 400}},
		{api.Search{Output: api.OutputFiles}, 100, all},
	} {
		c.search.Operation, c.search.Pattern = api.Grep, "hit"
		item := inspect(t, root, c.search)
		equal(t, fmt.Sprint(c.search), *item.Total, c.want)
		equal(t, fmt.Sprint(c.search), strings.Count(*item.Result, "\n")+1, c.lines)
	}
	byFile := api.Search{Operation: api.Grep, Pattern: "hit", Output: api.OutputFiles, Limit: 4}
	equal(t, "by file", searched(t, root, byFile), "z/most: 400\ny/cr: 2\nm/000: 1\nm/001: 1")
	equal(t, "not cut", inspect(t, root, api.Search{Operation: api.Grep, Pattern: "hit", Path: "y"}).Total, nil)
}

func TestLineNumbersAndLimits(t *testing.T) {
	root := project(t, tree{"crlf": "\uFEFFa\r\n\r\nc", "long": strings.Repeat("\n", 3000)})
	equal(t, "numbered", *read(t, root, api.FileWindow{Path: "crlf", LineNumbers: true}).Content, "1\ta\r\n2\t\r\n3\tc")
	equal(t, "from 3", *read(t, root, api.FileWindow{Path: "crlf", Offset: 3, LineNumbers: true}).Content, "3\tc")
	equal(t, "too high", read(t, root, api.FileWindow{Path: "long", Limit: 1 << 40}).NextOffset, maxLines+1)
}
