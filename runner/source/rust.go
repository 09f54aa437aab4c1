package source

var (
	rustKinds = map[string]Kind{
		"fn": Function, "struct": Type, "enum": Type, "union": Type, "trait": Type, "type": Type,
		"mod": Section, "const": Value, "static": Value, "macro": Function,
	}
	rustModifiers = wordSet("pub async unsafe safe extern const default auto")
)

// rustDefinitions looks at every token, so it also finds what is defined in a function or in a macro's arguments.
func (f *finder) rustDefinitions() {
	functionEnd := -1
	for i := range f.tokens {
		keyword := f.wordAt(i)
		kind, isItem := rustKinds[keyword]
		name := i + 1
		switch {
		case keyword == "impl":
			f.rustImpl(i)
			continue
		case keyword == "macro_rules" && f.kind(i+1) == '!':
			f.add(Function, f.wordAt(i+2), f.rustItemStart(i), i, f.partner(i+3))
			continue
		case !isItem || f.kind(i-1) == '\'' || f.kind(i-1) == '.':
			continue
		case f.wordAt(name) == "mut":
			name++
		case f.wordAt(name) == "r" && f.kind(name+1) == '#':
			name += 2
		}
		isParameter := f.kind(i-1) == '<' || f.kind(i-1) == ',' || f.kind(i-1) == '*'
		if f.kind(name) != word || kind == Value && (f.kind(name+1) != ':' || isParameter || i < functionEnd) ||
			keyword == "union" && f.kind(f.afterAngles(name+1)) != '{' {
			continue
		}
		last := f.rustItemEnd(name, kind != Value && keyword != "type")
		if f.add(kind, f.wordAt(name), f.rustItemStart(i), i, last); kind == Function {
			functionEnd = max(functionEnd, last)
		}
	}
}

// rustItemStart goes back over an item's modifiers and attributes.
func (f *finder) rustItemStart(i int) int {
	for {
		switch before := f.previous(i - 1); {
		case rustModifiers[f.wordAt(i-1)]:
			i--
		case f.kind(i-1) == ']' && f.kind(before) == '#', f.kind(i-1) == ')' && f.wordAt(before) == "pub",
			f.kind(i-1) == literal && f.wordAt(before) == "extern":
			i = before
		default:
			return i
		}
		if f.stepsLeft < 0 {
			return i
		}
	}
}

func (f *finder) rustItemEnd(i int, blockEnds bool) int {
	for f.inside(i) && f.kind(i) != ';' {
		if blockEnds && f.kind(i) == '{' {
			return f.partner(i)
		}
		if blockEnds {
			i = f.step(i)
		} else {
			i = f.next(i)
		}
	}
	if f.kind(i) != ';' {
		i--
	}
	return i
}

// rustImpl adds an impl block under the name of its type. Its qualifier is the trait, or else empty.
func (f *finder) rustImpl(i int) {
	start := f.rustItemStart(i)
	before := f.kind(start - 1)
	if before != none && before != ';' && before != '{' && before != '}' && before != ']' &&
		!(f.startsLine(start) && (before == '(' || before == '*' || before == ')')) {
		return // it is a type, as in "-> impl Trait"
	}
	name, trait := "", ""
	at := f.afterAngles(i + 1)
	for ; f.inside(at) && f.kind(at) != '{' && f.kind(at) != ';' && f.wordAt(at) != "where"; at = f.step(at) {
		switch {
		case f.wordAt(at) == "for" && f.kind(at+1) != '<':
			name, trait = "_", name
		case f.kind(at) == word && f.kind(at-1) != '\'' && f.kind(at-1) != '+':
			name = f.wordAt(at)
		}
	}
	if last := f.rustItemEnd(at, true); f.kind(last) == '}' {
		f.add(Section, name, start, i, last, trait)
	}
}
