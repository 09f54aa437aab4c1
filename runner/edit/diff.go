package edit

import (
	"cmp"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"devspace/runner/api"
	"devspace/runner/files"
)

const (
	maxDiffBytes = 1 << 20
	// maxDiffLines bounds the memory that comparing one file takes.
	maxDiffLines = 500_000
	contextLines = 3
)

// movedPaths returns the paths that files are moved away from.
func (p *Plan) movedPaths() map[string]bool {
	moved := map[string]bool{}
	for _, s := range p.Steps {
		moved[s.MovedFrom] = true
	}
	return moved
}

// fileSteps yields one step for each changed file, joining the two steps of a move.
func (p *Plan) fileSteps() iter.Seq[step] {
	return func(yield func(step) bool) {
		moved, before := p.movedPaths(), map[string]node{}
		// Removals come first, so a moved file's old state is known in time.
		for _, s := range p.Steps {
			if moved[s.Path] && s.Before.hasContent() {
				before[s.Path] = s.Before
				continue
			}
			if s.MovedFrom != "" {
				s.Before = before[s.MovedFrom]
			}
			if !s.onFolder() && !yield(s) {
				return
			}
		}
	}
}

func (p *Plan) changes() []api.FileChange {
	changes := []api.FileChange{}
	for s := range p.fileSteps() {
		change := api.FileChange{Path: s.Path, PreviousPath: s.MovedFrom, Change: api.Modified}
		switch {
		case s.MovedFrom != "":
			change.Change = api.Renamed
		case s.Before.Kind == absent:
			change.Change = api.Added
		case s.After.Kind == absent:
			change.Change = api.Deleted
		}
		c := p.compare(s)
		change.Additions, change.Removals = c.additions, c.removals
		changes = append(changes, change)
	}
	return changes
}

// Diff gives what the plan changes as a Git diff, cut at 1 MiB.
func (p *Plan) Diff() (text string, truncated bool) {
	var out strings.Builder
	for s := range p.fileSteps() {
		from := cmp.Or(s.MovedFrom, s.Path)
		oldName, newName := gitName("a/"+from), gitName("b/"+s.Path)
		fmt.Fprintf(&out, "diff --git %s %s\n", oldName, newName)
		switch oldMode, newMode := s.Before.gitMode(), s.After.gitMode(); {
		case s.Before.Kind == absent:
			oldName = "/dev/null"
			fmt.Fprintf(&out, "new file mode %s\n", newMode)
		case s.After.Kind == absent:
			newName = "/dev/null"
			fmt.Fprintf(&out, "deleted file mode %s\n", oldMode)
		case oldMode != newMode:
			fmt.Fprintf(&out, "old mode %s\nnew mode %s\n", oldMode, newMode)
		}
		if s.MovedFrom != "" {
			fmt.Fprintf(&out, "rename from %s\nrename to %s\n", gitName(from), gitName(s.Path))
		}
		c := p.compare(s)
		if truncated = truncated || c.tooLong; c.binary {
			fmt.Fprintf(&out, "Binary files %s and %s differ\n", oldName, newName)
		} else if c.hunks != "" {
			fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldName, newName)
			c.writeHunks(&out)
		}
		if out.Len() > maxDiffBytes {
			text = out.String()[:maxDiffBytes]
			return text[:strings.LastIndexByte(text, '\n')+1], true
		}
	}
	return out.String(), truncated
}

func (n node) gitMode() string {
	switch {
	case n.Kind == link:
		return "120000"
	case n.Mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

func gitName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return strconv.Quote(name)
	}
	return name
}

type comparison struct {
	// hunks are numbered as if the first skipped lines were not there.
	hunks               string
	skipped             int
	additions, removals int
	binary, tooLong     bool
}

// compare diffs only the part between the first and last difference, which for most patches is a few lines.
func (p *Plan) compare(s step) comparison {
	if s.Before.Hash == s.After.Hash {
		return comparison{}
	}
	before, _ := files.Text(p.contents[s.Before.Hash])
	after, _ := files.Text(p.contents[s.After.Hash])
	if isBinary(before) || isBinary(after) {
		return comparison{binary: true}
	}
	head, tail, shorter := 0, 0, min(len(before), len(after))
	for head < shorter && before[head] == after[head] {
		head++
	}
	head = strings.LastIndexByte(before[:head], '\n') + 1
	for tail < shorter-head && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	for range contextLines {
		head = strings.LastIndexByte(before[:max(head-1, 0)], '\n') + 1
	}
	for range contextLines + 1 {
		_, rest, _ := strings.Cut(before[len(before)-tail:], "\n")
		tail = len(rest)
	}
	c := comparison{skipped: strings.Count(before[:head], "\n")}
	before, after = before[head:len(before)-tail], after[head:len(after)-tail]
	removals, additions := strings.Count(before, "\n"), strings.Count(after, "\n")
	if removals+additions > maxDiffLines {
		return comparison{additions: additions, removals: removals, tooLong: true}
	}
	_, c.hunks, _ = strings.Cut(string(diff.Diff("a", []byte(before), "b", []byte(after))), "\n+++ b\n")
	c.additions, c.removals = strings.Count(c.hunks, "\n+"), strings.Count(c.hunks, "\n-")
	return c
}

func isBinary(text string) bool { return strings.Contains(text[:min(len(text), 8000)], "\x00") }

func (c comparison) writeHunks(out *strings.Builder) {
	for line := range strings.Lines(c.hunks) {
		var from, removed, to, added int
		if line[0] == '@' {
			if _, err := fmt.Sscanf(line, "@@ -%d,%d +%d,%d @@", &from, &removed, &to, &added); err == nil {
				line = fmt.Sprintf("@@ -%d,%d +%d,%d @@\n", from+c.skipped, removed, to+c.skipped, added)
			}
		}
		out.WriteString(line)
	}
}
