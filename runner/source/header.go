package source

import (
	"slices"
	"strings"
)

// header is the start of a declaration in C, C++, Java or C#. A part that it lacks is -1.
type header struct {
	// end is the "{", "=", "=>" or ";" after it, or the ":" of a label such as "public:".
	start, end int
	// keyword is class, namespace or the like, and typeName the name after it.
	keyword, typeName int
	typedef           int
	// name and parameters are those of a function.
	name, parameters int
	delegate         bool
}

var (
	typeKeywords = map[Language]map[string]bool{
		C: cTypeKeywords, CPP: cTypeKeywords,
		Java:   wordSet("class interface enum record"),
		CSharp: wordSet("class interface enum record struct namespace"),
	}
	cTypeKeywords = wordSet("class struct union enum namespace")
	// notFunctions are the words that "(" may follow in a header without being a function's name.
	notFunctions = wordSet("__attribute__ __attribute __declspec alignas _Alignas decltype noexcept throw typeof " +
		"__typeof__ __typeof sizeof asm __asm __asm__ static_assert _Static_assert _Pragma __pragma _Atomic explicit " +
		"if for while switch catch return foreach requires")
	// typeWords come before the brackets of a pointer to a function, or of a tuple.
	typeWords = wordSet("void int char long short unsigned signed float double bool const static public private " +
		"protected internal override virtual readonly async abstract")
	// afterParameters are the words that end the search for a function's name.
	afterParameters = wordSet("throws where requires default")
	afterTypeName   = wordSet("extends implements permits where")
)

// isMacroName reports whether a name has capitals and no small letters.
func isMacroName(name string) bool { return len(name) > 1 && name == strings.ToUpper(name) }

func (f *finder) readHeader(start, to int, in holder) header {
	h := header{start: start, keyword: -1, typeName: -1, typedef: -1, name: -1, parameters: -1}
	// After the name is settled come base classes, initializers, exceptions or constraints.
	settled := false
	i := start
	for ; i < to; i = f.step(i) {
		text := f.wordAt(i)
		switch kind := f.kind(i); {
		case kind == '{' && settled && h.name >= 0 && f.isInitializer(i):
		case kind == '{' || kind == ';' || kind == '=' || kind == fatArrow:
			h.end = i
			return h
		case kind == ':' && f.language.isC() && accessLabels[f.wordAt(i-1)]:
			h.end = i
			return h
		case settled:
		case kind == ':' || kind == thinArrow:
			settled = h.name >= 0 || h.keyword >= 0
		case kind == '@' && f.wordAt(i+1) != "interface":
			i = f.annotationEnd(i)
		case kind != word:
			f.pointerToFunction(&h, i)
		case h.name >= 0 && afterParameters[text], h.typeName >= 0 && !f.language.isC() && afterTypeName[text]:
			settled = true
		case text == "typedef" && f.language.isC():
			h.typedef = i
		case text == "delegate" && f.language == CSharp:
			h.delegate = true
		case f.startsType(i):
			if f.wordAt(i-1) != "enum" && f.wordAt(i-1) != "record" {
				h.keyword, h.typeName, h.name = i, -1, -1
			}
		case text == "operator" && f.language != Java && f.operatorEnd(i) > i:
			h.name, h.parameters, h.keyword = i, f.operatorEnd(i), -1
			i = h.parameters
		default:
			f.headerWord(&h, i, in)
		}
	}
	h.end = i
	return h
}

// startsType tells a keyword from a variable that has its name, as C allows for "class" and Java for "record".
func (f *finder) startsType(i int) bool {
	keyword, after := f.wordAt(i), f.kind(i+1)
	if !typeKeywords[f.language][keyword] || f.kind(i-1) == '.' {
		return false
	}
	if keyword == "record" {
		return after == word && (f.language == CSharp || f.kind(f.afterAngles(i+2)) == '(')
	}
	return after == word || after == '{' || after == '[' || after == ':' || after == scope
}

// headerWord decides whether a word names the type or the function.
func (f *finder) headerWord(h *header, i int, in holder) {
	text, open := f.wordAt(i), f.afterAngles(i+1)
	isCall := f.kind(open) == '('
	switch {
	case notFunctions[text] || isCall && typeWords[text] && f.language != Java:
	case h.keyword >= 0 && !f.language.isC():
		if h.typeName < 0 || f.kind(i-1) == '.' {
			h.typeName = i
		}
	case !isCall:
		// A macro may stand before or after the name of a type.
		if h.keyword >= 0 && text != "final" && (h.typeName < 0 || f.kind(i-1) == scope || !isMacroName(text) ||
			isMacroName(f.wordAt(h.typeName))) {
			h.typeName = i
		}
	case h.keyword >= 0 && h.typeName < 0:
		// It is an attribute, or a macro that makes the name.
		if f.kind(f.next(open)) != word {
			h.typeName = i
		}
	case f.language.isC() && f.kind(open+1) == '*' && f.kind(f.next(open)) == '(':
	case h.name < 0 || !f.language.isC() || text == in.name || f.replacesName(h, i):
		h.name, h.parameters, h.keyword = i, open, -1
	}
}

// replacesName chooses between two words with brackets in a C or C++ header. One of them is a macro, which
// stands before the declaration without a semicolon, or is an attribute after it.
func (f *finder) replacesName(h *header, i int) bool {
	earlier, later := f.wordAt(h.name), f.wordAt(i)
	if f.kind(i-1) == '*' || f.kind(i-1) == scope {
		return true
	}
	if isMacroName(earlier) && isMacroName(later) {
		return h.name == h.start || f.startsLine(h.name) && f.startsLine(i)
	}
	return isMacroName(earlier) || !isMacroName(later) && !strings.HasPrefix(later, "__")
}

// pointerToFunction finds the name in "void (*name(parameters))(int)" and in "int (name)(parameters)".
func (f *finder) pointerToFunction(h *header, i int) {
	if f.kind(i) != '(' || !f.language.isC() || f.kind(f.next(i)) != '(' || h.name >= 0 && h.parameters != i {
		return
	}
	switch name := f.lastWord(i); {
	case name >= 0 && f.kind(name+1) == '(':
		h.name, h.parameters, h.keyword = name, name+1, -1
	case name == i+1 && h.name < 0:
		h.name, h.parameters, h.keyword = name, f.next(i), -1
	}
}

// isInitializer tells the braces in "A() : b{1} {}" from the body.
func (f *finder) isInitializer(open int) bool {
	after := f.kind(f.next(open))
	return f.language.isC() && (f.kind(open-1) == word || f.kind(open-1) == '>') &&
		(after == ',' || after == '{' || after == '.')
}

// annotationEnd returns the token at which a Java annotation's last step starts.
func (f *finder) annotationEnd(i int) int {
	for i++; f.kind(i+1) == '.'; {
		i += 2
	}
	if f.kind(i+1) == '(' && f.language == Java {
		i++
	}
	return i
}

// operatorEnd returns the "(" of an operator's parameters, or -1.
func (f *finder) operatorEnd(i int) int {
	for at := i + 2; at < i+16 && f.kind(at-1) != ';' && f.kind(at-1) != '{'; at++ {
		if f.kind(at) == '(' {
			return at
		}
	}
	return -1
}

func (f *finder) addFunction(kind Kind, h *header, last int) {
	name, qualifiers := f.qualifiedName(h.name)
	switch {
	case name == "operator" && h.parameters > h.name+1:
		for i := h.name + 1; i < h.parameters; i++ {
			if f.kind(i) == word && f.kind(i-1) == word {
				name += " "
			}
			name += f.textOf(i)
		}
	case f.language.isC() && strings.HasPrefix(name, "TEST") && f.kind(h.parameters+2) == ',' && h.name == h.start:
		// GoogleTest's TEST(Suite, Name).
		name, qualifiers = f.textOf(h.parameters+3), []string{f.textOf(h.parameters + 1)}
	}
	f.add(kind, name, h.start, h.name, last, qualifiers...)
}

// qualifiedName returns the name that ends at a token, and what "A<T>::B::" or "A.B." puts before it.
func (f *finder) qualifiedName(i int) (name string, qualifiers []string) {
	if name = f.wordAt(i); f.kind(i-1) == '~' {
		name, i = "~"+name, i-1
	}
	for f.kind(i-1) == scope || f.kind(i-1) == '.' {
		i -= 2
		for depth := 0; i >= 0 && (depth > 0 || f.kind(i) == '>'); i = f.previous(i) {
			switch f.kind(i) {
			case '>':
				depth++
			case '<':
				depth--
			}
		}
		if f.kind(i) != word {
			break
		}
		qualifiers = append(qualifiers, f.wordAt(i))
	}
	slices.Reverse(qualifiers)
	return name, qualifiers
}
