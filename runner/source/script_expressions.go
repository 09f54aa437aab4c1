package source

var (
	// continuesLine are the words that join two operands.
	continuesLine = wordSet("in instanceof as satisfies extends implements")
	// beforeType are the words that a type follows.
	beforeType = wordSet("is extends keyof typeof readonly asserts new infer")
)

func endsType(kind byte) bool { return endsOperand(kind) || kind == '>' }

// breaksBefore reports whether JavaScript would put a semicolon before a token.
func (f *finder) breaksBefore(i int) bool {
	if !f.startsLine(i) || !endsType(f.kind(i-1)) && f.kind(i-1) != '!' {
		return false
	}
	before := f.wordAt(i - 1)
	if f.kind(i-2) != '.' && (continuesLine[before] || before == "new" || before == "await") {
		return false
	}
	kind := f.kind(i)
	return kind == word && !continuesLine[f.wordAt(i)] || kind == literal || kind == '@' || kind == increment
}

// expressionEnd returns the last token of the expression or the type that starts at i.
func (f *finder) expressionEnd(i int) int {
	for start := i; f.inside(i) && f.kind(i) != ';' && f.kind(i) != ',' && (i == start || !f.breaksBefore(i)); {
		// Type arguments touch the name before them, which a comparison seldom does.
		touches := f.language == TypeScript && f.tokens[i-1].end == f.tokens[i].start
		if f.kind(i) == '<' && (touches || !endsType(f.kind(i-1))) {
			i = f.step(i)
		} else {
			i = f.next(i)
		}
	}
	return i - 1
}

// afterType returns the token after ": Type", or i if that is no colon. Unless arrowEnds is set, a function type
// may hold an arrow.
func (f *finder) afterType(i int, arrowEnds bool) int {
	if f.kind(i) != ':' {
		return i
	}
	for i++; f.inside(i) && !f.breaksBefore(i); i = f.step(i) {
		complete := endsType(f.kind(i-1)) && !beforeType[f.wordAt(i-1)]
		switch kind := f.kind(i); {
		case kind == ';', kind == ',', kind == '=', kind == '{' && complete,
			kind == fatArrow && (arrowEnds || f.kind(i-1) != ')'),
			(kind == '(' || kind == '[' || kind == '*') && complete && f.startsLine(i):
			return i
		}
	}
	return i
}

func (f *finder) afterAnnotation(i int) int { return f.afterType(i, false) }

// functionEnd returns the last token of a function, given the start of its parameters, or 0 if there are none.
func (f *finder) functionEnd(i int) (last int, hasBody bool) {
	if i = f.afterAngles(i); f.kind(i) != '(' {
		return 0, false
	}
	if i = f.afterAnnotation(f.next(i)); f.kind(i) == '{' {
		return f.partner(i), true
	}
	return i - 1, false
}

// valueKind tells whether the expression at i is a function, a class or another value.
func (f *finder) valueKind(i int) Kind {
	if f.wordAt(i) == "async" && f.kind(i+1) != fatArrow {
		i++
	}
	switch f.wordAt(i) {
	case "function":
		return Function
	case "class":
		return Type
	}
	if i = f.afterAngles(i); f.kind(i) == word && f.kind(i+1) == fatArrow ||
		f.kind(i) == '(' && f.kind(f.afterType(f.next(i), true)) == fatArrow {
		return Function
	}
	return Value
}
