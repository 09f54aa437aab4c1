package source

// This file and header.go read C, C++, Java and C#, where no keyword marks a function. A scope is split into
// declarations, and the header of each, up to its block, "=" or ";", says what it is.

// holder describes the scope whose members are read.
type holder struct {
	depth int
	// name is that of the class, if the scope is one.
	name string
}

var accessLabels = wordSet("public private protected signals slots Q_SIGNALS Q_SLOTS")

// members reads the declarations between two tokens.
func (f *finder) members(from, to int, in holder) {
	if in.depth++; in.depth > maxDepth {
		f.stepsLeft = -1
		return
	}
	// oldStyle is the last function whose parameters may be declared between its header and its block.
	var oldStyle *header
	for i := from; i < to && f.stepsLeft >= 0; {
		h := f.readHeader(i, to, in)
		last := h.end
		switch kind := f.kind(h.end); {
		case h.end >= to:
			return
		case kind == ':':
		case kind == '{' && h.end == i && oldStyle != nil:
			last = f.partner(h.end)
			f.dropPrototype(oldStyle.name)
			f.addFunction(Function, oldStyle, last)
		case kind == '{':
			last = f.block(&h, to, in)
		default:
			last = f.statementEnd(h.end, to)
			f.declaration(&h, last, in)
		}
		if f.kind(h.end) != ';' {
			oldStyle = nil
		} else if h.name >= 0 && f.language.isC() && f.kind(f.next(h.parameters)) == word {
			oldStyle = &h
		}
		i = max(last, i) + 1
	}
}

// dropPrototype takes back the prototype that turned out to be the header of a definition.
func (f *finder) dropPrototype(name int) {
	start := int(f.tokens[name].start)
	for len(f.found) > len(f.macros) && len(f.found) <= maxDefinitions && f.found[len(f.found)-1].start >= start {
		f.found = f.found[:len(f.found)-1]
	}
}

func (f *finder) statementEnd(i, to int) int {
	for i < to && f.kind(i) != ';' {
		i = f.next(i)
	}
	return min(i, to-1)
}

// block reads a declaration whose header ends in "{", and returns its last token.
func (f *finder) block(h *header, to int, in holder) int {
	last := f.partner(h.end)
	switch keyword := f.wordAt(h.keyword); {
	case keyword == "namespace":
		name, qualifiers := f.qualifiedName(h.typeName)
		f.add(Section, name, h.start, h.keyword, last, qualifiers...)
		f.members(h.end+1, last, holder{depth: in.depth})
	case f.wordAt(h.start) == "case": // in the body of a function that a macro starts
	case h.name >= 0:
		// A function may be one try block with its handlers.
		for f.wordAt(last+1) == "catch" && f.kind(f.next(last+2)) == '{' {
			last = f.partner(f.next(last + 2))
		}
		f.addFunction(Function, h, last)
		f.localTypes(h.end+1, last, in)
	case keyword != "":
		return f.typeBlock(h, to, in)
	case f.language == CSharp && in.name != "":
		own := h.end - 1
		if f.kind(last+1) == '=' {
			last = f.statementEnd(last+1, to)
		}
		if f.kind(own) == ']' {
			own = f.partner(own) - 1
		}
		f.add(Function, f.wordAt(own), h.start, own, last)
	case f.language == Java && f.wordAt(h.end-1) == in.name:
		f.add(Function, in.name, h.start, h.end-1, last) // a record's constructor
	case f.language.isC() && f.kind(last+1) == ';' && f.kind(h.end-1) == word:
		f.add(Value, f.wordAt(h.end-1), h.start, h.end-1, last)
	case f.language.isC():
		f.members(h.end+1, last, in) // extern "C", or a macro that opens a namespace
	}
	return last
}

func (f *finder) typeBlock(h *header, to int, in holder) int {
	end := f.partner(h.end)
	name, qualifiers := f.qualifiedName(h.typeName)
	f.add(Type, name, h.start, h.keyword, end, qualifiers...)
	last := end
	if h.typedef >= 0 {
		last = f.statementEnd(end+1, to)
		f.typedefNames(h, end+1, last)
	} else if name == "" && f.language.isC() && f.kind(end+1) == word {
		last = f.statementEnd(end+1, to)
		f.add(Value, f.wordAt(end+1), h.start, h.keyword, last)
	}
	from := h.end + 1
	if f.wordAt(h.keyword) == "enum" {
		from = f.enumerators(from, end, in)
	}
	if name == "" {
		name = "_"
	}
	f.members(from, end, holder{in.depth, name})
	return last
}

// enumerators reads an enum's constants, and returns the token after them. Only Java has more there.
func (f *finder) enumerators(i, to int, in holder) int {
	for ; i < to && f.kind(i-1) != ';'; i++ {
		start, name := i, -1
		for ; i < to && f.kind(i) != ',' && f.kind(i) != ';'; i = f.next(i) {
			if name < 0 && f.kind(i) == word && f.kind(i-1) != '@' && f.kind(i-1) != '.' {
				name = i
			}
			if f.kind(i) == '{' && f.language == Java {
				f.members(i+1, f.partner(i), holder{in.depth, "_"})
			}
		}
		f.add(Value, f.wordAt(name), start, name, min(i, to)-1)
	}
	return i
}

// localTypes finds the types that a function or a value holds, and the methods of Java's anonymous classes.
func (f *finder) localTypes(from, to int, in holder) {
	for i := from; i < to && f.language != CSharp; i++ {
		before := f.kind(i - 1)
		startsStatement := before == ';' || before == '{' || before == '}' || f.wordAt(i-1) == "final"
		switch text := f.wordAt(i); {
		case text == "new" && f.language == Java:
			at := i + 1
			for f.kind(at) == word || f.kind(at) == '.' || f.kind(at) == '<' {
				at = f.step(at)
			}
			if body := f.next(at); f.kind(at) == '(' && f.kind(body) == '{' {
				f.members(body+1, f.partner(body), holder{in.depth, "_"})
				i = f.partner(body)
			}
		case !startsStatement:
		case f.startsType(i) || f.language.isC() && (text == "typedef" || text == "using"):
			switch h := f.readHeader(i, to, in); {
			case h.end >= to:
			case h.keyword >= 0 && f.kind(h.end) == '{':
				i = f.typeBlock(&h, to, in)
			case text == "typedef" || text == "using":
				i = f.statementEnd(h.end, to)
				f.declaration(&h, i, in)
			}
		}
	}
}

var notDeclarations = wordSet("import package using friend return goto extern namespace")

// declaration reads a declaration without a block of its own, which ends at last.
func (f *finder) declaration(h *header, last int, in holder) {
	keyword, name := f.wordAt(h.keyword), h.end-1
	for f.kind(name) == ']' {
		name = f.previous(name)
	}
	switch {
	case h.typedef >= 0:
		f.typedefNames(h, h.typedef+1, last)
	case f.language.isC() && f.kind(h.end) == '=' && (f.wordAt(name-1) == "using" || f.wordAt(name-1) == "concept"):
		f.add(Type, f.wordAt(name), h.start, name, last)
	case f.language == CSharp && keyword == "namespace":
		name, qualifiers := f.qualifiedName(h.typeName)
		f.add(Section, name, h.start, h.keyword, len(f.tokens)-1, qualifiers...)
	case f.language == CSharp && keyword != "":
		f.add(Type, f.wordAt(h.typeName), h.start, h.keyword, last)
	case h.name >= 0 && !f.language.isC():
		if in.name != "" || h.delegate {
			f.addFunction(Function, h, last)
		}
	case h.name >= 0:
		// Without a type before it, this is a call of a macro, unless it is a constructor.
		if h.name > h.start && !isMacroName(f.wordAt(h.name)) || f.wordAt(h.name) == in.name {
			f.addFunction(Prototype, h, last)
		}
	case name <= h.start || notDeclarations[f.wordAt(h.start)] || name == h.keyword+1:
	case !f.language.isC() && in.name == "": // a statement at the top level
	case f.kind(h.end) == fatArrow:
		f.add(Function, f.wordAt(name), h.start, name, last) // a property of C#
	default:
		text, qualifiers := f.qualifiedName(name)
		f.add(Value, text, h.start, name, last, qualifiers...)
		f.localTypes(h.end, last, in)
	}
}

// typedefNames adds each name that a typedef declares between two tokens.
func (f *finder) typedefNames(h *header, i, last int) {
	for ; i < last; i++ {
		name, settled := -1, false
		for ; i < last && f.kind(i) != ','; i = f.step(i) {
			switch {
			case settled || notFunctions[f.wordAt(i)] || notFunctions[f.wordAt(i-1)] && f.kind(i) == '(':
			case f.kind(i) == word && (name < 0 || !isMacroName(f.wordAt(i)) || f.kind(i+1) != '(' || name == i-1):
				name = i
			case f.kind(i) == '(' && (f.kind(f.next(i)) == '(' || f.kind(f.next(i)) == '['):
				name, settled = f.lastWord(i), true // (*name)(parameters)
			case f.kind(i) == '(':
				settled = f.kind(f.next(i)) != word && f.kind(f.next(i)) != '*'
			}
		}
		if f.kind(name) == word && len(f.found) <= maxDefinitions {
			f.add(Type, f.wordAt(name), h.start, h.typedef, last)
			d := &f.found[len(f.found)-1]
			d.namedLater = f.lineAt(int(f.tokens[name].start)) > d.First
		}
	}
}

// lastWord returns the last word directly inside a pair of brackets, or -1.
func (f *finder) lastWord(open int) int {
	found := -1
	for i := open + 1; i < f.partner(open); i = f.next(i) {
		if f.kind(i) == word {
			found = i
		}
	}
	return found
}
