package source

import "strings"

// conditional is an #if that has not met its #endif.
//
// Every branch is read as long as each closes the brackets that it opens. Once one does not, the others are skipped,
// since they would open or close the same brackets again.
type conditional struct {
	// open is the number of open brackets at the #if.
	open int
}

// directive reads a preprocessor line of C, C++ or C#.
func (l *lexer) directive() {
	start := l.at
	name, rest := l.directiveLine()
	top := len(l.conditionals) - 1
	switch name {
	case "if", "ifdef", "ifndef":
		l.conditionals = append(l.conditionals, conditional{open: len(l.open)})
		if condition := rest[:min(len(rest), 6)]; name == "if" && isNever(condition) {
			l.skipBranch(true)
		}
	case "else", "elif", "elifdef", "elifndef":
		if top >= 0 && l.conditionals[top].open != len(l.open) {
			l.skipBranch(false)
		}
	case "endif":
		l.conditionals = l.conditionals[:max(top, 0)]
	case "define":
		end := strings.IndexFunc(rest+" ", func(r rune) bool { return r < 0x80 && !isWordByte[r] })
		if first := l.lineAt(start); end > 0 && l.language != CSharp && len(l.macros) <= maxDefinitions {
			l.macros = append(l.macros, Definition{
				Name: rest[:end], Kind: Value, Lead: first, First: first, Last: l.lineAt(l.at - 1),
				start: start, end: l.at,
			})
		}
	}
}

func isNever(condition string) bool {
	value, _, _ := strings.Cut(strings.ReplaceAll(condition, "\t", " "), " ")
	return value == "0" || value == "false"
}

// directiveLine moves to the end of a directive, and returns its name and the rest of its first line.
func (l *lexer) directiveLine() (name, rest string) {
	line := strings.TrimLeft(l.text[l.at+1:l.lineEnd(l.at)], " \t")
	rest = strings.TrimLeft(line, "abcdefghijklmnopqrstuvwxyz")
	name, rest = line[:len(line)-len(rest)], strings.TrimSpace(rest)
	if l.language == CSharp {
		l.at = l.lineEnd(l.at)
	} else {
		l.skipLine()
	}
	return name, rest
}

// skipLine moves to the end of a line that need not be valid code, past its continuations and comments.
func (l *lexer) skipLine() {
	var quote byte
	for l.at < len(l.text) && l.text[l.at] != '\n' {
		switch b := l.text[l.at]; {
		case b == '\\':
			l.at = min(l.at+2, len(l.text))
			continue
		case quote == 0 && b == '/' && l.comment():
			continue
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		case b == quote:
			quote = 0
		}
		l.at++
	}
}

// skipBranch moves past the #endif of the innermost conditional or, if toElse is set, past an earlier #else.
func (l *lexer) skipBranch(toElse bool) {
	for nested := 0; l.at < len(l.text); {
		if l.text[l.at] <= ' ' {
			l.at++
			continue
		}
		if l.text[l.at] != '#' {
			l.skipLine()
			continue
		}
		switch name, _ := l.directiveLine(); {
		case strings.HasPrefix(name, "if"):
			nested++
		case name == "endif" && nested > 0:
			nested--
		case name == "endif":
			l.conditionals = l.conditionals[:len(l.conditionals)-1]
			return
		case toElse && nested == 0 && strings.HasPrefix(name, "el"):
			return
		}
	}
}
