package files

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"devspace/runner/api"
)

func TestReadsAndSearchesAgreeOnLines(t *testing.T) {
	long := strings.Repeat("x", chunkBytes)
	for name, c := range map[string]struct {
		raw, line     string
		number, total int
	}{
		"CR":                 {"id\rbolt\rnut\r", "bolt\r", 2, 3},
		"CR, none at end":    {"id\r\rbolt", "bolt", 3, 3},
		"CR in UTF-16":       {utf16(unicode.LittleEndian, "Ċ\rbolt\r"), "bolt\r", 2, 2},
		"CR after a BOM":     {"\uFEFFbolt\rnut", "bolt\r", 1, 2},
		"CR in many chunks":  {strings.Repeat("id\r", 100_000) + "bolt\r", "bolt\r", 100_001, 100_001},
		"CR past a chunk":    {long + "\rbolt\r", "bolt\r", 2, 2},
		"CR inside a line":   {"10%\r99%\nbolt\n", "bolt\n", 2, 2},
		"LF past a chunk":    {"a\rb\r" + long + "\nbolt\n", "bolt\n", 2, 2},
		"other line breaks":  {"a\u2028b\fc\vd\u0085\nbolt\n", "bolt\n", 2, 2},
		"CR in a large file": {strings.Repeat(long+"\r", 128) + "bolt\r", "bolt\r", 129, 0},
	} {
		root := project(t, tree{"f": c.raw})
		equal(t, name, searched(t, root, grepFor("^bolt$")), fmt.Sprintf("f:%d: bolt", c.number))
		item := read(t, root, api.FileWindow{Path: "f", Offset: c.number, Limit: 1})
		equal(t, name, *item.Content, c.line)
		if c.total > 0 {
			equal(t, name, *item.TotalLines, c.total)
		}
	}
	root := project(t, tree{"f": "a\rb\rc"})
	equal(t, "a search for CR", searched(t, root, grepFor(`\r`)), "f:1: a\nf:2: b")
	equal(t, "context", searched(t, root, api.Search{Operation: api.Grep, Pattern: "b", Context: 1}), "f-1- a\nf:2: b\nf-3- c")
}
