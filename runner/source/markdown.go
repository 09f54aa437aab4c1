package source

import (
	"regexp"
	"strings"
)

var (
	hashHeading = regexp.MustCompile(`^(#{1,6})(?:[ \t]+(.*?))?(?:[ \t]+#+)?$`)
	// notParagraph matches the start of a list item, a quote, a table's row or HTML.
	notParagraph = regexp.MustCompile(`^(?:[-*+][ \t]|\d+[.)][ \t]|[>|<])`)
)

// headings gives each heading the lines up to the next one of its level or a higher one.
func headings(f *file) []Definition {
	var found []Definition
	var open, levels []int
	closeTo := func(level, last int) {
		for n := len(open) - 1; n >= 0 && levels[n] >= level; n-- {
			d := &found[open[n]]
			d.Last, d.end = last, int(f.starts[last-1])+len(f.line(last))
			open, levels = open[:n], levels[:n]
		}
	}
	add := func(level, line int, name string) {
		closeTo(level, line-1)
		open, levels = append(open, len(found)), append(levels, level)
		start := int(f.starts[line-1])
		found = append(found, Definition{Name: name, Kind: Section, Lead: line, First: line, start: start})
	}
	// paragraph is the first line of the text that an underline would make a heading: 0 for none yet, -1 in other text.
	paragraph := 0
	for n := afterFrontMatter(f); n <= len(f.starts) && len(found) <= maxDefinitions; n++ {
		line := strings.TrimSpace(f.line(n))
		indented := f.indentAt(int(f.starts[n-1])) > 3
		switch end := verbatimEnd(f, n, line, indented); {
		case end > 0:
			n, paragraph = end, 0
		case line == "":
			paragraph = 0
		case indented:
		case line[0] == '#' && hashHeading.MatchString(line):
			match := hashHeading.FindStringSubmatch(line)
			add(len(match[1]), n, match[2])
			paragraph = 0
		case strings.Trim(line, "=") == "" || strings.Trim(line, "-") == "":
			if paragraph > 0 {
				add(1+strings.Count(line[:1], "-"), paragraph, strings.TrimSpace(f.line(paragraph)))
			}
			paragraph = 0
		case notParagraph.MatchString(line):
			paragraph = -1
		case paragraph == 0:
			paragraph = n
		}
	}
	closeTo(0, len(f.starts))
	return found
}

// afterFrontMatter returns the first line after the settings that a site generator reads.
func afterFrontMatter(f *file) int {
	if mark := strings.TrimSpace(f.line(1)); mark == "---" || mark == "+++" {
		for n := 2; n <= len(f.starts); n++ {
			if strings.TrimSpace(f.line(n)) == mark {
				return n + 1
			}
		}
	}
	return 1
}

// verbatimEnd returns the last line of the fenced code or the comment that starts on line n, or 0.
func verbatimEnd(f *file, n int, line string, indented bool) int {
	if strings.HasPrefix(line, "<!--") && !indented {
		for n < len(f.starts) && !strings.Contains(f.line(n), "-->") {
			n++
		}
		return n
	}
	line = strings.TrimLeft(line, "-*+0123456789. ") // a list item may start with a fence
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return 0
	}
	label := strings.TrimLeft(line, line[:1])
	fence := line[:len(line)-len(label)]
	if fence[0] == '`' && strings.Contains(label, "`") {
		return 0
	}
	for n++; n <= len(f.starts); n++ {
		line := strings.TrimSpace(f.line(n))
		if strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == "" {
			break
		}
		// A fence in a list item ends with the item.
		if indented && line != "" && f.indentAt(int(f.starts[n-1])) == 0 {
			return n - 1
		}
	}
	return min(n, len(f.starts))
}
