package patch

import (
	"maps"
	"slices"
	"strings"
)

// indentStyle is how the lines that a hunk matched are indented, in the hunk and in the file.
type indentStyle struct {
	// actual maps each indentation in the hunk to the file's. unclear are those that stand for more than one.
	actual  map[string]string
	unclear map[string]bool
	// tabs and spaces say what the file's lines start with, and differs that the hunk has any of them otherwise.
	tabs, spaces, differs bool
}

func (p *placement) indentStyle(doc *document) indentStyle {
	s := indentStyle{actual: map[string]string{}, unclear: map[string]bool{}}
	for i, line := range p.old() {
		if strings.TrimSpace(line) == "" {
			continue
		}
		written, inFile := indentOf(line), indentOf(doc.line(p.start+i))
		if known, seen := s.actual[written]; seen && known != inFile {
			s.unclear[written] = true
		}
		s.actual[written] = inFile
		s.tabs, s.spaces = s.tabs || strings.HasPrefix(inFile, "\t"), s.spaces || strings.HasPrefix(inFile, " ")
		s.differs = s.differs || written != inFile
	}
	return s
}

// inFileStyle gives lines, which reindented made of the hunk's own, with no added line left in spaces where the
// file has tabs, or the reverse. It fails if the right indentation of such a line cannot be told.
func (p *placement) inFileStyle(doc *document, lines []string) (_ []string, ok bool) {
	if p.run.level < noOuterSpace {
		return lines, true
	}
	s := p.indentStyle(doc)
	if !s.differs {
		return lines, true
	}
	lines = slices.Clone(lines)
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
