package patch

import (
	"regexp"
	"strings"

	"devspace/runner/api/clip"
)

// maxUnderColumns bounds the line that names a hunk's enclosing definition.
const maxUnderColumns = 120

// blocks finds the blocks of a file by indentation, whatever its language.
type blocks struct {
	doc  *document
	ends map[int]int
	// budget is charged for each line that is read.
	budget *int
}

func newBlocks(doc *document, budget *int) *blocks {
	return &blocks{doc: doc, ends: map[int]int{}, budget: budget}
}

// splitIndent gives a line's indentation in columns, and its text without space at either end.
func splitIndent(line string) (depth int, text string) {
	for _, c := range indentOf(line) {
		if depth++; c == '\t' {
			depth = (depth + 7) &^ 7
		}
	}
	return depth, strings.TrimSpace(line)
}

// isComment also accepts a preprocessor line. Both may be unindented inside any block.
func isComment(text string) bool {
	return text[0] == '#' || strings.HasPrefix(text, "//") || strings.HasPrefix(text, "/*")
}

// continuesBlock reports whether a line belongs to the block above without being indented, like "}" or ") error {".
func continuesBlock(text string) bool {
	switch word, _, _ := strings.Cut(text, " "); word {
	case "end", "fi", "done", "esac", "where":
		return true
	}
	return strings.IndexByte(")]}", text[0]) >= 0 || text == "{" || strings.HasPrefix(text, "</")
}

// togglesLongString reports whether a line opens or closes a string of several lines.
func togglesLongString(text string) bool {
	backticks := strings.Count(text, "`") - strings.Count(text, "'`'") - strings.Count(text, "\"`\"")
	return (backticks+strings.Count(text, `"""`)+strings.Count(text, "'''"))%2 == 1
}

// end gives the index after the block that a line opens, with its closing line and the blank lines after that.
// It gives -1 for a line that opens no block.
func (b *blocks) end(opener int) int {
	end, known := b.ends[opener]
	if !known {
		end = b.scan(opener)
		b.ends[opener] = end
	}
	return end
}

func (b *blocks) scan(opener int) int {
	depth, first := splitIndent(b.doc.line(opener))
	inBraces, inString, hasBody, end := strings.HasSuffix(first, "{"), false, false, opener+1
lines:
	for i := opener + 1; i < b.doc.count() && *b.budget > 0; i++ {
		line := b.doc.line(i)
		*b.budget -= 1 + len(line)/8
		indent, text := splitIndent(line)
		switch {
		case text == "":
			if end == i {
				end++
			}
		case inString || indent > depth:
			if inString || !isComment(text) {
				inString = inString != togglesLongString(text)
			}
			hasBody, end = true, i+1
		case togglesLongString(text) && !isComment(text):
			break lines // the opener was only text in a string, which ends here
		case indent == depth && continuesBlock(text):
			inBraces, end = strings.HasSuffix(text, "{"), i+1
		case isComment(text):
		case inBraces && text[0] != '}' && !strings.HasSuffix(text, "{"):
			// A label, for example. The closing brace is still to come.
		default:
			break lines
		}
	}
	if !hasBody {
		return -1
	}
	return end
}

var (
	controlStatement = regexp.MustCompile(`^(?:if|else|elif|elsif|unless|for|foreach|while|until|do|loop|switch|select|` +
		`match|case|when|default|try|catch|except|finally|with|using|lock|synchronized|return|defer|go|await|new)` +
		`(?:$|[ ({:])`)
	keywordDefinition = regexp.MustCompile(`^(?:[a-z]+(?:\([a-z]+\))? )*` +
		`(?:func|def|fn|fun|function|sub|class|struct|enum|interface|trait|impl|type|module|namespace)[ <*]`)
	// methodDefinition is a name with parameters, as in C, Java or a JavaScript class. A call that is given a
	// function leaves its parenthesis open, so it does not match.
	methodDefinition = regexp.MustCompile(`^[\pL_~][^=(.]*\(.*\)[^()=]*\{$`)
)

func (b *blocks) isDefinition(at int, text string) bool {
	if controlStatement.MatchString(text) {
		return false
	}
	if at+1 < b.doc.count() && strings.TrimSpace(b.doc.line(at+1)) == "{" {
		text += " {"
	}
	return keywordDefinition.MatchString(text) ||
		methodDefinition.MatchString(text) && strings.Count(text, "(") == strings.Count(text, ")")
}

// enclosing gives the first line of the innermost definition around a line that has the given index and indentation.
// With no definition around it, that is the outermost block, such as a top-level key in YAML.
func (b *blocks) enclosing(at, depth int) string {
	outermost := ""
	for i := min(at, b.doc.count()) - 1; i >= 0 && depth > 0 && *b.budget > 0; i-- {
		*b.budget--
		indent, text := splitIndent(b.doc.line(i))
		if text == "" || indent >= depth || isComment(text) || continuesBlock(text) || b.isFalseOpener(i, text) ||
			b.end(i) < at {
			continue
		}
		if depth = indent; b.isDefinition(i, clip.Characters(text, 1000)) {
			return collapseInvalid(clip.Characters(text, maxUnderColumns))
		}
		if outermost = text; controlStatement.MatchString(text) {
			outermost = ""
		}
	}
	return collapseInvalid(clip.Characters(outermost, maxUnderColumns))
}

// isFalseOpener reports whether a line only seems to open a block: a label, or the end of a long string.
func (b *blocks) isFalseOpener(at int, text string) bool {
	if togglesLongString(text) {
		return true
	}
	// A key in YAML looks like a label, but no closing brace follows its block.
	if !strings.HasSuffix(text, ":") || strings.ContainsAny(text, " (") {
		return false
	}
	for i := b.end(at) - 1; i > at; i-- {
		if last := b.doc.line(i); strings.TrimSpace(last) != "" {
			return strings.HasPrefix(last, indentOf(b.doc.line(at))+"}")
		}
	}
	return false
}
