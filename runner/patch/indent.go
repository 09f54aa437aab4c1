package patch

import (
	"maps"
	"slices"
	"strings"
)

// These bound the work for each added line, and its growth.
const (
	maxIndents     = 32
	maxIndentBytes = 64
)

// indentStyle is how the lines that a hunk matched are indented, in the hunk and in the file.
type indentStyle struct {
	// actual maps each indentation in the hunk to the file's. unclear are those that stand for more than one.
	actual  map[string]string
	unclear map[string]bool
	// misjudged are the hunk's indentations that a removed line has wrong.
	misjudged map[string]bool
	// tabs and spaces say what the file's lines start with. differs is set if the hunk indents any of them otherwise.
	tabs, spaces, differs bool
	// irregular is set if actual is too large or too unclear to reindent by.
	irregular bool
}

func (p *placement) indentStyle(doc *document) indentStyle {
	s := indentStyle{actual: map[string]string{}, unclear: map[string]bool{}, misjudged: map[string]bool{}}
	oldLines := slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return line[0] == '+' })
	for i, line := range oldLines {
		if strings.TrimSpace(line[1:]) == "" {
			continue
		}
		written, inFile := indentOf(line[1:]), indentOf(doc.line(p.start+i))
		if known, seen := s.actual[written]; seen && known != inFile {
			s.unclear[written] = true
		}
		s.irregular = len(s.unclear) > 0 || len(s.actual) > maxIndents
		s.actual[written] = inFile
		s.misjudged[written] = s.misjudged[written] || line[0] == '-' && written != inFile
		s.tabs, s.spaces = s.tabs || strings.HasPrefix(inFile, "\t"), s.spaces || strings.HasPrefix(inFile, " ")
		s.differs = s.differs || written != inFile
	}
	return s
}

// inFileIndentation returns the hunk's lines, with the added ones indented as the file is. It fails if an added line
// has spaces where the file has tabs, or the reverse, and its right indentation cannot be worked out.
func (p *placement) inFileIndentation(doc *document) (_ []string, ok bool) {
	if p.run.level < noOuterSpace {
		return p.lines, true
	}
	s := p.indentStyle(doc)
	if !s.differs {
		return p.lines, true
	}
	lines := slices.Clone(s.reindent(p.lines))
	for i, line := range lines {
		text := strings.TrimLeft(line[1:], " \t")
		written := indentOf(p.lines[i][1:])
		if line[0] != '+' || text == "" || !s.isForeign(written, indentOf(line[1:])) {
			continue
		}
		indent, ok := s.convert(written)
		if !ok && text[0] == '*' { // the lines of a block comment are one space further in
			indent, ok = s.convert(strings.TrimSuffix(written, " "))
			indent += " "
		}
		if !ok || len(indent) > maxIndentBytes {
			return nil, false
		}
		lines[i] = "+" + indent + text
	}
	return lines, true
}

// reindent gives the added lines the file's indentation if the author indented the removed lines wrongly, and
// clearly wrote the added ones the same way. In any doubt they stay as written.
func (s indentStyle) reindent(original []string) []string {
	if s.irregular {
		return original
	}
	lines, first := slices.Clone(original), true
	for i, line := range lines {
		text := line[1:]
		if line[0] != '+' || strings.TrimSpace(text) == "" {
			continue
		}
		longest := -1
		for written := range s.actual {
			if strings.HasPrefix(text, written) {
				longest = max(longest, len(written))
			}
		}
		if longest < 0 || len(s.actual[text[:longest]]) > maxIndentBytes || first && !s.misjudged[indentOf(text)] {
			return original
		}
		lines[i], first = "+"+s.actual[text[:longest]]+text[longest:], false
	}
	return lines
}

// isForeign reports whether an added line, written with one indentation, would get another that the file does not use.
func (s indentStyle) isForeign(written, result string) bool {
	inFile, known := s.actual[written]
	switch {
	case known && inFile == result:
		return false
	case s.tabs && !s.spaces:
		// Spaces after the author's own tabs align the line.
		return strings.Contains(result, " ") && !strings.HasPrefix(written, "\t")
	case s.spaces && !s.tabs:
		return strings.Contains(result, "\t")
	}
	return known && written != "" && inFile != "" && written[0] != inFile[0]
}

// convert gives the file's indentation for the author's. One that the hunk's old lines lack is worked out from
// those that they have, if all agree on how many spaces make a tab.
func (s indentStyle) convert(written string) (string, bool) {
	if inFile, known := s.actual[written]; known {
		return inFile, !s.unclear[written]
	}
	if len(s.unclear) > 0 || len(s.actual) > maxIndents {
		return "", false
	}
	from, to := " ", "\t"
	if s.spaces {
		from, to = to, from
	}
	samples := slices.Sorted(maps.Keys(s.actual))
	if len(samples) == 1 {
		samples = []string{"", samples[0]}
	}
	base := samples[0]
	run, rise := len(samples[1])-len(base), len(s.actual[samples[1]])-len(s.actual[base])
	if run <= 0 || rise <= 0 {
		return "", false
	}
	scale := func(indent string) (string, bool) {
		steps := (len(indent) - len(base)) * rise
		count := len(s.actual[base]) + steps/run
		if strings.Trim(indent, from) != "" || steps%run != 0 || count < 0 || count > maxIndentBytes {
			return "", false
		}
		return strings.Repeat(to, count), true
	}
	for _, sample := range samples {
		if scaled, ok := scale(sample); !ok || scaled != s.actual[sample] {
			return "", false
		}
	}
	return scale(written)
}
