package source

import (
	"fmt"
	"strings"
)

// A token's kind is one of these, or else the punctuation mark itself.
const (
	none      byte = iota // outside the file
	word                  // a name or a keyword
	literal               // a number, a regular expression, or a piece of a string or of JSX
	fatArrow              // =>
	thinArrow             // ->
	scope                 // ::
	operator              // a comparison or an assignment of two characters, such as == or +=
	increment             // ++ or --
)

const (
	maxTokens    = 1 << 20
	maxWordBytes = 512
	// JavaScript is minified if it has more than minifiedTokens for each line, and enough of them for that to matter.
	minifiedTokens    = 200
	minMinifiedTokens = 2000
	// maxDepth bounds recursion: strings within strings, elements within elements, and types within types.
	maxDepth = 200
)

type token struct {
	start, end int32
	// partner is the index of a bracket's other half. For any other token it is the token's own.
	partner int32
	kind    byte
	// first is set if the token starts a line that does not continue the one before by a backslash.
	first bool
}

// lexer splits a file into tokens. Comments and preprocessor lines give none.
// Code inside a string or a JSX element is enclosed in tokens of the kinds ( and ).
type lexer struct {
	*file
	at      int
	tokens  []token
	limit   int // the most tokens
	newLine bool
	// open are the indexes of the brackets that are not closed yet.
	open  []int32
	depth int
	// problem is the first fault in the syntax. After err, the tokens are incomplete.
	problem *Problem
	err     error

	conditionals []conditional
	macros       []Definition
	hasJSX       bool
	closingTags  map[string]bool
	// noSlashBefore is the end of a line on which a regular expression found no end, so that it is not read again.
	noSlashBefore int
}

var isWordByte = func() (table [256]bool) {
	for b := range table {
		table[b] = b >= 0x80 || b == '_' || b == '$' || b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9'
	}
	return table
}()

func lex(f *file) *lexer {
	// A no-break space is a space, and so is a BOM that was left in the middle of a file. Offsets stay as they are.
	plain := *f
	plain.text = strings.ReplaceAll(strings.ReplaceAll(f.text, "\u00A0", "  "), "\uFEFF", "   ")
	l := &lexer{file: &plain, newLine: true, limit: maxTokens}
	if f.language.isScript() {
		l.limit = min(max(minMinifiedTokens, minifiedTokens*len(f.starts)), maxTokens)
	}
	l.tokens = make([]token, 0, min(len(f.text)/5, l.limit))
	l.hasJSX = f.language == JavaScript || strings.HasSuffix(strings.ToLower(f.name), ".tsx")
	if strings.HasPrefix(f.text, "#!") && !strings.HasPrefix(f.text, "#![") {
		l.at = l.lineEnd(0)
	}
	l.code(-1, false)
	l.closeAll()
	return l
}

// code reads tokens. Inside a string or an element, base is the number of brackets that were open at its start,
// and it stops before the "}" that ends it, or before the ":" of a format if colonEnds is set.
func (l *lexer) code(base int, colonEnds bool) {
	for l.at < len(l.text) {
		switch b := l.text[l.at]; {
		case b == '\n':
			l.at, l.newLine = l.at+1, true
		case b <= ' ':
			l.at++
		case b >= '0' && b <= '9':
			l.number()
		case b == '"' || b == '\'' || b == '`':
			l.quoted(l.at, "")
		case (b == '$' || b == '@') && l.language == CSharp && l.sharpString():
		case isWordByte[b]:
			l.word()
		case len(l.open) <= base && (b == '}' || b == ':' && colonEnds && l.peek(1) != ':'):
			return
		case b == '(' || b == '[' || b == '{':
			l.openBracket(b, 1)
		case b == ')' || b == ']' || b == '}':
			l.closeBracket(b, base)
		case b == '\\' && l.peek(1) == '\n':
			l.at += 2
		case b == '#' && l.hash():
		case b == '/' && (l.comment() || l.regularExpression()):
		case b == '<' && l.hasJSX && l.startsElement():
			l.element()
		default:
			l.punctuation(b)
		}
	}
}

func (l *lexer) peek(ahead int) byte {
	if l.at+ahead < len(l.text) {
		return l.text[l.at+ahead]
	}
	return 0
}

func (l *lexer) has(prefix string) bool { return strings.HasPrefix(l.text[l.at:], prefix) }

// emit adds the token that lies between start and the current offset.
func (l *lexer) emit(kind byte, start int) {
	l.at = min(l.at, len(l.text))
	l.tokens = append(l.tokens, token{int32(start), int32(l.at), int32(len(l.tokens)), kind, l.newLine})
	if l.newLine = false; len(l.tokens) > maxTokens {
		l.stop(ErrTooLarge)
	} else if len(l.tokens) > l.limit {
		l.stop(ErrMinified)
	}
}

func (l *lexer) stop(err error) { l.err, l.at = err, len(l.text) }

func (l *lexer) fail(offset int, format string, arguments ...any) {
	if l.problem == nil {
		l.problem = &Problem{Line: l.lineAt(offset), Message: fmt.Sprintf(format, arguments...)}
	}
}

func (l *lexer) wordEnd(at int) int {
	for at < len(l.text) && isWordByte[l.text[at]] {
		at++
	}
	return at
}

func (l *lexer) word() {
	start := l.at
	l.at = l.wordEnd(l.at + 1)
	next := l.peek(0)
	if (next == '"' || next == '\'' || next == '#') && l.isStringPrefix(l.text[start:l.at]) {
		l.quoted(start, l.text[start:l.at])
		return
	}
	l.emit(word, start)
}

func (l *lexer) number() {
	start := l.at
	l.at = l.wordEnd(l.at)
	for l.language.isC() && l.peek(0) == '\'' && isWordByte[l.peek(1)] {
		l.at = l.wordEnd(l.at + 1) // 1'000
	}
	if l.peek(0) == '.' && l.peek(1) != '.' && l.language != Rust {
		l.at++
	}
	l.emit(literal, start)
}

func (l *lexer) punctuation(b byte) {
	start, kind, next := l.at, b, l.peek(1)
	switch {
	case b == '=' && next == '>':
		kind = fatArrow
	case b == '-' && next == '>':
		kind = thinArrow
	case b == ':' && next == ':' && l.language != Python:
		kind = scope
	case next == '=' && strings.IndexByte("=!<>+-*/%&|^", b) >= 0:
		kind = operator
	case next == b && (b == '+' || b == '-'):
		kind = increment
	}
	if l.at++; kind != b {
		l.at++
	}
	if kind == operator && l.peek(0) == '=' {
		l.at++ // ===
	}
	l.emit(kind, start)
}

// hash reads what starts with "#", unless it is plain punctuation.
func (l *lexer) hash() bool {
	switch {
	case l.language == Python:
		l.at = l.lineEnd(l.at)
	case l.newLine && (l.language.isC() || l.language == CSharp):
		l.directive()
	case l.language.isScript() && isWordByte[l.peek(1)]:
		l.word()
	default:
		return false
	}
	return true
}

// comment skips a comment that starts with "/", if there is one.
func (l *lexer) comment() bool {
	switch {
	case l.language == Python:
		return false
	case l.peek(1) == '/':
		l.at = l.lineEnd(l.at)
		for l.language.isC() && l.at < len(l.text) && l.text[l.at-1] == '\\' {
			l.at = l.lineEnd(l.at + 1)
		}
	case l.peek(1) == '*':
		l.blockComment()
	default:
		return false
	}
	return true
}

func (l *lexer) blockComment() {
	start := l.at
	l.at += 2
	for depth := 1; l.at < len(l.text); l.at++ {
		switch b := l.text[l.at]; {
		case b == '\n':
			l.newLine = true
		case b == '/' && l.language == Rust && l.peek(1) == '*':
			depth, l.at = depth+1, l.at+1
		case b == '*' && l.peek(1) == '/':
			if depth, l.at = depth-1, l.at+1; depth == 0 {
				l.at++
				return
			}
		}
	}
	l.fail(start, "The comment that starts here is never closed.")
}

// kind returns a token's kind. Like the methods after it, it takes any index.
func (l *lexer) kind(i int) byte {
	if i < 0 || i >= len(l.tokens) {
		return none
	}
	return l.tokens[i].kind
}

// textOf returns a token's text.
func (l *lexer) textOf(i int) string {
	if l.kind(i) == none {
		return ""
	}
	return l.text[l.tokens[i].start:l.tokens[i].end]
}

// wordAt returns a token's text if it is a word. It cuts an absurdly long one, which rules may read many times.
func (l *lexer) wordAt(i int) string {
	if l.kind(i) != word {
		return ""
	}
	text := l.textOf(i)
	return text[:min(len(text), maxWordBytes)]
}

func (l *lexer) startsLine(i int) bool { return l.kind(i) == none || l.tokens[i].first }

func (l *lexer) partner(i int) int {
	if l.kind(i) == none {
		return i
	}
	return int(l.tokens[i].partner)
}

func isOpener(kind byte) bool { return kind == '(' || kind == '[' || kind == '{' }

func isCloser(kind byte) bool { return kind == ')' || kind == ']' || kind == '}' }

// endsOperand reports whether an expression may end with a token of this kind.
func endsOperand(kind byte) bool {
	return kind == word || kind == literal || kind == increment || isCloser(kind)
}
