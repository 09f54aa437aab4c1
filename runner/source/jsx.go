package source

import "strings"

var (
	// beforeOperand are the keywords of JavaScript that an expression follows.
	beforeOperand = wordSet("return typeof instanceof in of new delete void throw case do else yield await default")
	conditions    = wordSet("if while for with")
)

// expectsOperand tells, in JavaScript, whether "/" and "<" here would start a value or be operators.
func (l *lexer) expectsOperand() bool {
	last := len(l.tokens) - 1
	switch kind := l.kind(last); kind {
	case word:
		return beforeOperand[l.wordAt(last)] && l.kind(last-1) != '.'
	case ')':
		return conditions[l.wordAt(l.partner(last)-1)] && l.kind(l.partner(last)-2) != '.'
	case '}':
		return l.newLine
	case '!': // TypeScript's "a! / b"
		return !endsOperand(l.kind(last-1)) || l.tokens[last-1].end != l.tokens[last].start ||
			beforeOperand[l.wordAt(last-1)] || int(l.tokens[last].end) == l.at
	case '<', '>', '.':
		return l.peek(0) == '/' && kind != '<'
	default:
		return !endsOperand(kind)
	}
}

// regularExpression reads a JavaScript regular expression, if one starts here.
func (l *lexer) regularExpression() bool {
	if !l.language.isScript() || l.at < l.noSlashBefore || !l.expectsOperand() {
		return false
	}
	at := l.at + 1
	for inClass := false; at < len(l.text) && l.text[at] != '\n'; at++ {
		switch b := l.text[at]; {
		case b == '\\':
			at++
		case b == '[' || b == ']':
			inClass = b == '['
		case b == '/' && !inClass:
			start := l.at
			l.at = l.wordEnd(at + 1)
			l.emit(literal, start)
			return true
		}
	}
	l.noSlashBefore = at
	return false
}

func (l *lexer) tagNameEnd(at int) int {
	for at < len(l.text) && (isWordByte[l.text[at]] || l.text[at] == '.' || l.text[at] == '-') {
		at++
	}
	return at
}

// startsElement tells a JSX element from a comparison, and from the type parameters of an arrow function.
func (l *lexer) startsElement() bool {
	if !l.expectsOperand() {
		return false
	}
	end := l.tagNameEnd(l.at + 1)
	name, rest := l.text[l.at+1:end], strings.TrimLeft(l.text[end:], " \t\n")
	switch {
	case rest == "":
		return false
	case rest[0] == '>' || rest[0] == '<':
		return l.isClosed(name) || rest[0] == '<' && name != ""
	case name == "" || name == "const" || strings.HasPrefix(rest, "extends "):
		return false
	case rest[0] == ':':
		return len(rest) > 1 && isWordByte[rest[1]]
	}
	return rest[0] == '/' || rest[0] == '{' || isWordByte[rest[0]]
}

// isClosed reports whether the file has a closing tag of that name.
func (l *lexer) isClosed(name string) bool {
	if l.closingTags == nil {
		l.closingTags = map[string]bool{}
		for at := 0; ; {
			n := strings.Index(l.text[at:], "</")
			if n < 0 {
				break
			}
			at += n + len("</")
			l.closingTags[l.text[at:l.tagNameEnd(at)]] = true
		}
	}
	return l.closingTags[name]
}

// element reads a JSX element with all that it holds.
func (l *lexer) element() {
	start, piece := l.at, l.at
	code := func() {
		l.emit(literal, piece)
		l.embedded(1, false)
		piece = l.at
	}
	for depth := 0; l.at < len(l.text); {
		switch l.text[l.at] {
		case '{':
			code()
		case '<':
			if depth += l.tag(code); depth <= 0 {
				l.emit(literal, piece)
				return
			}
		default:
			l.at++
		}
	}
	l.emit(literal, piece)
	l.fail(start, "The JSX element that starts here, or one inside it, is never closed.")
}

// tag reads one tag, and returns by how much it changes the number of open elements.
func (l *lexer) tag(code func()) int {
	change := 1
	if l.at++; l.peek(0) == '/' && l.peek(1) != '/' && l.peek(1) != '*' {
		change, l.at = -1, l.at+1
	}
	for angles, newLine := 1, l.newLine; l.at < len(l.text); l.newLine = newLine {
		switch b := l.text[l.at]; {
		case b == '{':
			code()
			newLine = false
		case b == '"' || b == '\'':
			if n := strings.IndexByte(l.text[l.at+1:], b); n >= 0 {
				l.at += n + 2
			} else {
				l.at = len(l.text)
			}
		case b == '/' && l.comment():
		case l.has("/>") && angles == 1:
			l.at += 2
			return 0
		case l.has("=>"):
			l.at += 2
		case b == '<':
			angles, l.at = angles+1, l.at+1
		case b == '>':
			if angles, l.at = angles-1, l.at+1; angles == 0 {
				return change
			}
		default:
			l.at++
		}
	}
	return 1
}
