package patch

import (
	"slices"
	"strings"

	"devspace/runner/api"
)

// These bound a Report, and the time that it takes: each entry may need a pass over the file.
const (
	maxHunksListed = 50
	maxWarnings    = 20
)

// Report says how the hunks of one file were applied.
type Report struct {
	// Fuzzy is set if any hunk matched only loosely.
	Fuzzy bool
	// Hunks are the first of the HunkCount hunks that changed something.
	Hunks     []api.HunkPlace
	HunkCount int
	// Warnings say what may not be as the author meant. MoreWarnings counts those left out.
	Warnings     []string
	MoreWarnings int
}

func newReport(placements []*placement, edited *document) Report {
	var r Report
	budget := 1_000_000 + 8*len(edited.text)
	blocks, shift := newBlocks(edited, &budget), 0
	for _, p := range placements {
		r.Fuzzy = r.Fuzzy || p.run.level != exact
		listed, warned := p.changes() && len(r.Hunks) < maxHunksListed, p.doubt != nil && len(r.Warnings) < maxWarnings
		var went api.HunkPlace
		if listed || warned {
			offset, depth := p.firstChange()
			at := p.start + shift + offset
			// A hunk that only removes the last lines is reported at the line that is now last.
			went = api.HunkPlace{Line: max(1, min(at+1, edited.count())), Under: blocks.enclosing(at, depth)}
		}
		if listed {
			r.Hunks = append(r.Hunks, went)
		}
		if p.changes() {
			r.HunkCount++
		}
		if warned {
			r.Warnings = append(r.Warnings, p.doubtWarning(went, shift))
		} else if p.doubt != nil {
			r.MoreWarnings++
		}
		shift += p.growth()
	}
	return r
}

// firstChange gives the number of context lines before the hunk's first change, and that change's indentation.
func (p *placement) firstChange() (offset, depth int) {
	offset = max(0, slices.IndexFunc(p.lines, func(line string) bool { return line[0] != ' ' }))
	for _, line := range p.lines[offset:] {
		if strings.TrimSpace(line[1:]) != "" {
			depth, _ = splitIndent(line[1:])
			break
		}
	}
	return offset, depth
}
