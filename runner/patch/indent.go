package patch

import (
	"slices"
	"strings"
)

// These bound the work for each added line, and its growth.
const (
	maxIndents     = 32
	maxIndentBytes = 64
)

// reindented gives the hunk's lines. If its author misjudged the indentation of
// the removed lines, and plainly wrote the added ones alike, those get the
// file's indentation. In any doubt they stay as written.
func (p *placement) reindented(doc *document) []string {
	if p.run.level < noOuterSpace {
		return p.lines
	}
	// actual maps the author's indentation to the file's.
	actual, misjudged := map[string]string{}, map[string]bool{}
	at := p.start
	for _, line := range p.lines {
		if line[0] == '+' {
			continue
		}
		written, inFile := indentOf(line[1:]), indentOf(doc.line(at))
		if at++; strings.TrimSpace(line[1:]) == "" {
			continue
		}
		if known, seen := actual[written]; seen && known != inFile || len(actual) > maxIndents {
			return p.lines
		}
		actual[written] = inFile
		misjudged[written] = misjudged[written] || line[0] == '-' && written != inFile
	}
	lines, first := slices.Clone(p.lines), true
	for i, line := range lines {
		text := line[1:]
		if line[0] != '+' || strings.TrimSpace(text) == "" {
			continue
		}
		longest := -1
		for written := range actual {
			if strings.HasPrefix(text, written) {
				longest = max(longest, len(written))
			}
		}
		if longest < 0 || len(actual[text[:longest]]) > maxIndentBytes || first && !misjudged[indentOf(text)] {
			return p.lines
		}
		lines[i], first = "+"+actual[text[:longest]]+text[longest:], false
	}
	return lines
}
