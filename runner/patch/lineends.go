package patch

import (
	"fmt"
	"slices"
	"strings"
)

// side gives the lines that the hunk removes (kind '-') or adds ('+'), and which of them the patch ends with CRLF.
func (h hunk) side(kind byte) (texts []string, crlf []bool) {
	for i, line := range h.lines {
		if line[0] == kind {
			texts, crlf = append(texts, line[1:]), append(crlf, h.crlf[i])
		}
	}
	return texts, crlf
}

// convertsLineEnds reports whether the hunks change line ends and nothing else. Only then are the patch's own line ends
// used: among other changes, a CR on one side only is usually an accident.
func (f File) convertsLineEnds() bool {
	converts := false
	for _, h := range f.hunks {
		removed, oldEnds := h.side('-')
		added, newEnds := h.side('+')
		if !slices.Equal(removed, added) {
			return false
		}
		converts = converts || !slices.Equal(oldEnds, newEnds)
	}
	return converts
}

// rewritesLineEnd reports whether a hunk removes a line and adds the same one with another end.
func (h hunk) rewritesLineEnd() bool {
	removed := map[string]bool{}
	for i, line := range h.lines {
		if line[0] == '-' {
			removed[line[1:]] = h.crlf[i]
		} else if crlf, same := removed[line[1:]]; line[0] == '+' && same && crlf != h.crlf[i] {
			return true
		}
	}
	return false
}

// checkLineEnds gives a warning or a refusal for hunks that seem to ask for line ends that the edited text lacks.
func (f File) checkLineEnds(doc *document, placed []*placement, edited string, converted bool) (string, error) {
	const advice = "To change line ends, delete and add the file in one patch, or use a command."
	// A hunk that removes and adds the same lines, where the file has a CR, can only be meant to drop that CR.
	dropsCR := func(p *placement) bool {
		removed, _ := p.side('-')
		added, _ := p.side('+')
		return len(removed) > 0 && slices.Equal(removed, added) && strings.Contains(doc.span(p.start, p.end()), "\r")
	}
	switch unchanged := edited == doc.text && f.Operation == Update && f.Executable == nil; {
	case unchanged && !converted && slices.ContainsFunc(placed, dropsCR):
		return "", invalid("The hunks leave %s as it is, since a new line ends as the line that it replaces.",
			Quote(f.Path)).With("path", f.Path).Advise(advice)
	case unchanged:
		return fmt.Sprintf("The hunks left %s as it was; check that they say what was meant.", Quote(f.Path)), nil
	case !converted && slices.ContainsFunc(f.hunks, hunk.rewritesLineEnd):
		return fmt.Sprintf("%s kept its line ends, although the patch gives others. %s", Quote(f.Path), advice), nil
	}
	return "", nil
}
