package source

// maxSkipped is how many unclosed brackets a closing one may pass over to reach its own kind.
const maxSkipped = 4

func (l *lexer) openBracket(kind byte, size int) {
	l.open = append(l.open, int32(len(l.tokens)))
	l.at += size
	l.emit(kind, l.at-size)
}

// closeBracket pairs a closing bracket with an open one, other than the first base of them.
// One that fits none gives no token.
func (l *lexer) closeBracket(kind byte, base int) {
	start, base := l.at, max(base, 0)
	l.at++
	opener := kind - 2
	if kind == ')' {
		opener = '('
	}
	top := len(l.open) - 1
	match := top
	for match >= base && top-match < maxSkipped && l.tokens[l.open[match]].kind != opener {
		match--
	}
	found := match >= base && l.tokens[l.open[match]].kind == opener
	if l.problem == nil && (!found || match < top) {
		if top < 0 {
			l.fail(start, "This %s closes nothing: a bracket above it is missing, or closes too early.",
				l.text[start:l.at])
		} else {
			unclosed := l.repair(int(l.open[top]), len(l.tokens))
			l.fail(int(l.tokens[unclosed].start), "The %s here is still open at the %s on line %d.",
				l.textOf(unclosed), l.text[start:l.at], l.lineAt(start))
		}
	}
	if !found {
		return
	}
	pair := l.open[match]
	l.open = l.open[:match]
	l.tokens[pair].partner = int32(len(l.tokens))
	l.emit(kind, start)
	l.tokens[len(l.tokens)-1].partner = pair
}

// closeAll deals with the brackets that are open at the end of the file.
func (l *lexer) closeAll() {
	if len(l.open) == 0 || l.err != nil {
		return
	}
	l.failUnclosed()
	for _, i := range l.open[:len(l.open)-1] {
		l.tokens[i].partner = int32(len(l.tokens) - 1)
	}
}

func (l *lexer) failUnclosed() {
	unclosed := l.repair(int(l.open[len(l.open)-1]), len(l.tokens))
	l.fail(int(l.tokens[unclosed].start), "The %s here is never closed.", l.textOf(unclosed))
}

// repair returns the bracket that really lacks its other half, given the one that was left open before end.
//
// When an inner block loses its bracket, it takes that of the block around it, and so on outwards. Indentation shows
// this. Each bracket is given back, and the block that has none is made to end where its indentation does.
func (l *lexer) repair(open, end int) int {
	for range maxDepth {
		inner := l.takerOf(open, end)
		if inner < 0 {
			break
		}
		end = l.partner(inner)
		l.tokens[open].partner, l.tokens[end].partner = int32(end), int32(open)
		open = inner
	}
	last, indent := open, l.indentOf(open)
	for last+1 < end && !(l.startsLine(last+1) && l.indentOf(last+1) <= indent) {
		last = max(l.partner(last+1), last+1)
	}
	l.tokens[open].partner = int32(last)
	return open
}

// takerOf returns the bracket directly inside open whose closing one is indented like open's line, or -1.
func (l *lexer) takerOf(open, end int) int {
	indent := l.indentOf(open)
	for i := open + 1; i < end; i = max(l.partner(i), i) + 1 {
		closer := l.partner(i)
		if closer > i && l.kind(i) == l.kind(open) && l.startsLine(closer) &&
			l.indentOf(closer) == indent && l.indentOf(i) > indent {
			return i
		}
	}
	return -1
}

// indentOf returns the indentation of a token's line. A block after a list of parameters has that of the list's start.
func (l *lexer) indentOf(i int) int {
	if l.kind(i) == '{' && l.kind(i-1) == ')' && !l.startsLine(i) {
		i = l.partner(i - 1)
	}
	return l.indentAt(int(l.tokens[i].start))
}
