package source

import (
	"strings"
	"unicode/utf8"
)

// quoting describes one form of string.
type quoting struct {
	closer    string
	multiline bool
	// raw strings have no escapes. In a doubled one, two closers stand for the character.
	raw, doubled bool
	// code starts an expression inside the string: "${" in JavaScript, or "{" in Python and C#.
	code string
}

var (
	pythonPrefixes = wordSet("r b u f t br rb fr rf tr rt")
	rawCPrefixes   = wordSet("R LR uR UR u8R")
)

// isStringPrefix reports whether the word that was just read changes how the string after it is read.
func (l *lexer) isStringPrefix(prefix string) bool {
	switch {
	case len(prefix) > 3:
		return false
	case l.language == Python:
		return l.peek(0) != '#' && pythonPrefixes[strings.ToLower(prefix)]
	case l.language == Rust:
		isRaw := prefix == "r" || prefix == "br" || prefix == "cr"
		return isRaw && strings.HasPrefix(strings.TrimLeft(l.text[l.at:], "#"), `"`)
	}
	return l.language.isC() && l.peek(0) == '"' && rawCPrefixes[prefix] && l.rawDelimiterEnd() > 0
}

// rawDelimiterEnd returns the distance to the "(" of a C++ raw string, whose delimiter has 16 characters at most.
func (l *lexer) rawDelimiterEnd() int {
	return strings.IndexByte(l.text[l.at:min(l.at+18, len(l.text))], '(')
}

// quoted reads the string at the current offset. Its token begins at start, with the prefix.
func (l *lexer) quoted(start int, prefix string) {
	quote := l.text[l.at]
	q, opener := quoting{closer: l.text[l.at : l.at+1]}, 1
	switch {
	case quote == '`' && l.language == Go:
		q.multiline, q.raw = true, true
	case quote == '`' && l.language.isScript():
		q.multiline, q.code = true, "${"
	case quote == '`', quote == '\'' && l.language == Rust && !l.isRustCharacter():
		l.punctuation(quote)
		return
	case l.language == Python:
		if l.peek(1) == quote && l.peek(2) == quote {
			q.closer, q.multiline, opener = l.text[l.at:l.at+3], true, 3
		}
		if strings.ContainsAny(prefix, "fFtT") {
			q.code = "{"
		}
	case l.language == Rust:
		if q.multiline = quote != '\''; prefix != "" {
			opener = strings.IndexByte(l.text[l.at:], '"') + 1
			q.closer, q.raw = `"`+l.text[l.at:l.at+opener-1], true
		}
	case l.language == Java && l.has(`"""`):
		q.closer, q.multiline, opener = `"""`, true, 3
	case l.language == CSharp && l.has(`"""`) && !strings.Contains(prefix, "@"):
		opener = len(l.text[l.at:]) - len(strings.TrimLeft(l.text[l.at:], `"`))
		q = quoting{closer: l.text[l.at : l.at+opener], multiline: true, raw: true}
	case l.language == CSharp:
		if strings.Contains(prefix, "@") {
			q.multiline, q.raw, q.doubled = true, true, true
		}
		if strings.Contains(prefix, "$") {
			q.code = "{"
		}
	case prefix != "":
		opener = l.rawDelimiterEnd() + 1
		q = quoting{closer: ")" + l.text[l.at+1:l.at+opener-1] + `"`, multiline: true, raw: true}
	}
	if len(q.closer) > maxDepth {
		l.stop(ErrTooDeep)
		return
	}
	l.at += opener
	l.stringBody(start, q)
}

// isRustCharacter tells 'a' from the lifetime 'a.
func (l *lexer) isRustCharacter() bool {
	_, size := utf8.DecodeRuneInString(l.text[l.at+1:])
	return l.peek(1) == '\\' || l.peek(1+size) == '\''
}

// sharpString reads a C# string that starts with $ or @, if there is one.
func (l *lexer) sharpString() bool {
	start, n := l.at, 0
	for n < 8 && (l.peek(n) == '$' || l.peek(n) == '@') {
		n++
	}
	if l.peek(n) != '"' {
		return false
	}
	l.at += n
	l.quoted(start, l.text[start:l.at])
	return true
}

func (l *lexer) stringBody(start int, q quoting) {
	piece := start
	for l.at < len(l.text) && (q.multiline || l.text[l.at] != '\n') {
		switch b := l.text[l.at]; {
		case b == '\\' && !q.raw && (q.code != "{" || l.peek(1) != '{'):
			l.at += 2
		case b == q.closer[0] && q.doubled && l.peek(1) == b, b == '{' && q.code == "{" && l.peek(1) == b:
			l.at += 2
		case b == q.closer[0] && l.has(q.closer):
			l.at += len(q.closer)
			l.emit(literal, piece)
			return
		case q.code != "" && b == q.code[0] && l.has(q.code):
			l.emit(literal, piece)
			l.embedded(len(q.code), q.code == "{")
			piece = l.at
		default:
			l.at++
		}
	}
	l.emit(literal, piece)
	l.fail(start, "The string that starts here is never closed.")
}

// embedded reads code in braces inside a string or an element. If hasFormat is set, a format may follow a colon.
func (l *lexer) embedded(openerBytes int, hasFormat bool) {
	if l.depth++; l.depth > maxDepth {
		l.stop(ErrTooDeep)
	}
	defer func() { l.depth-- }()
	if l.err != nil {
		return
	}
	l.openBracket('(', openerBytes)
	base := len(l.open)
	l.code(base, hasFormat)
	for nested := 0; l.at < len(l.text) && l.peek(0) != '\n' && (nested > 0 || l.peek(0) != '}'); l.at++ {
		switch l.peek(0) {
		case '{':
			nested++
		case '}':
			nested--
		}
	}
	if l.peek(0) == '}' {
		l.closeBracket(')', base-1)
	} else if l.problem == nil && l.err == nil {
		l.failUnclosed()
	}
}
