package source

import (
	"slices"
	"strings"
)

var (
	scriptModifiers = wordSet("export default declare abstract async static public private protected readonly " +
		"override accessor get set const let var")
	notMethods = wordSet("if for while switch catch with function return await typeof super import new")
	testCalls  = wordSet("describe context suite it test")
)

// scriptBlock is an open bracket of JavaScript or TypeScript.
type scriptBlock struct {
	end  int
	kind byte
	// members is set for the body of a class or an interface, and outer for one that no function holds.
	members, outer bool
}

// scriptDefinitions looks at every token, since JavaScript defines things at any depth of an expression.
func (f *finder) scriptDefinitions() {
	blocks := []scriptBlock{{end: len(f.tokens), outer: true}}
	// bodies has the blocks that a definition above has announced.
	bodies := map[int]scriptBlock{}
	f.declaredNames = map[int]bool{}
	for i := 0; i < len(f.tokens) && f.stepsLeft >= 0; i++ {
		for blocks[len(blocks)-1].end < i {
			blocks = blocks[:len(blocks)-1]
		}
		in := blocks[len(blocks)-1]
		switch kind := f.kind(i); {
		case kind == word && !in.members && f.kind(i-1) != '.' && f.scriptKeyword(i, in, bodies):
		case kind == word || kind == literal || kind == '[' && f.startsMember(i):
			f.scriptName(i, in)
		}
		if isOpener(f.kind(i)) {
			block := bodies[i]
			block.end, block.kind = f.partner(i), f.kind(i)
			blocks = append(blocks, block)
		}
	}
}

// scriptKeyword reads the definition that a keyword starts. It reports whether the word is such a keyword.
func (f *finder) scriptKeyword(i int, in scriptBlock, bodies map[int]scriptBlock) bool {
	name := i + 1
	switch keyword := f.wordAt(i); keyword {
	case "function":
		if f.kind(name) == '*' {
			name++
		}
		text := f.wordAt(name)
		if text != "" {
			name++
		} else if f.wordAt(f.scriptStart(i)) == "export" {
			text = "default"
		}
		if last, _ := f.functionEnd(name); last > 0 && !f.isNamedAgain(text, last) {
			f.add(Function, text, f.scriptStart(i), i, last)
		}
	case "class", "interface", "enum", "namespace", "module", "global":
		return f.scriptType(i, keyword, bodies)
	case "type":
		if f.kind(name) != word || f.startsLine(name) || f.kind(f.afterAngles(name+1)) != '=' {
			return false
		}
		f.add(Type, f.wordAt(name), f.scriptStart(i), i, f.expressionEnd(f.afterAngles(name+1)+1))
	case "const", "let", "var":
		for f.inside(name) && f.wordAt(name) != "enum" {
			last := f.scriptVariable(name, in.outer)
			if name = last + 2; f.kind(last+1) != ',' {
				break
			}
		}
	default:
		return false
	}
	return true
}

// isNamedAgain reports whether a function was just added under the same name, as in "a.f = function f() {}".
func (f *finder) isNamedAgain(name string, last int) bool {
	n := len(f.found)
	return n > 0 && f.found[n-1].Name == name && f.kind(last) != none && f.found[n-1].end >= int(f.tokens[last].end) &&
		f.found[n-1].end <= int(f.tokens[last].end)+1
}

func (f *finder) scriptType(i int, keyword string, bodies map[int]scriptBlock) bool {
	name := f.wordAt(i + 1)
	switch {
	case keyword == "class" && (name == "extends" || name == "implements" || f.kind(i+1) == '{'):
		if name = ""; f.wordAt(i-1) == "default" {
			name = "default"
		}
	case keyword == "module" && f.kind(i+1) == literal && f.wordAt(i-1) == "declare":
		name = strings.Trim(f.textOf(i+1), `"'`)
	case keyword == "global" && f.kind(i+1) == '{':
		name = keyword
	case name == "" || keyword == "global" || f.startsLine(i+1) || continuesLine[name]:
		return false
	}
	body := i + 1
	for f.inside(body) && f.kind(body) != '{' && f.kind(body) != ';' && f.kind(body) != '=' {
		body = f.step(body)
	}
	if f.kind(body) != '{' {
		return false
	}
	kind := Type
	if keyword == "namespace" || keyword == "module" || keyword == "global" {
		kind = Section
	}
	bodies[body] = scriptBlock{members: keyword == "class" || keyword == "interface", outer: kind == Section}
	if !f.isNamedAgain(name, f.partner(body)) {
		f.add(kind, name, f.scriptStart(i), i, f.partner(body))
	}
	return true
}

// scriptVariable reads one declarator, and returns its last token.
func (f *finder) scriptVariable(name int, outer bool) int {
	equals := f.afterAnnotation(f.next(name))
	last := equals - 1
	kind, isDefinition := Value, outer
	if f.kind(equals) == '=' {
		last = f.expressionEnd(equals + 1)
		if kind = f.valueKind(equals + 1); kind != Value {
			isDefinition = true
		} else if f.wordAt(equals+1) == "require" {
			isDefinition = false
		}
	}
	if isDefinition {
		f.add(kind, f.wordAt(name), f.scriptStart(name), name, last)
		f.declaredNames[name] = true
	}
	return last
}

// scriptName reads the method, property, assignment or test that a name starts, if any.
func (f *finder) scriptName(i int, in scriptBlock) {
	after := f.next(i)
	if f.kind(after) == '?' || f.kind(after) == '!' {
		after++
	}
	switch kind := f.kind(after); {
	case kind != '(' && kind != '<' && kind != ':' && kind != '=', f.declaredNames[i]:
	case (kind == '(' || kind == '<') && in.kind == '{' && f.startsMember(i) && f.scriptMethod(i, after, in.members):
	case kind == '(':
		f.scriptTest(i)
	case in.members && f.startsMember(i):
		if equals := f.afterAnnotation(after); f.kind(equals) == '=' {
			f.add(f.valueKind(equals+1), f.memberName(i), f.scriptStart(i), i, f.expressionEnd(equals+1))
		} else {
			f.add(Value, f.memberName(i), f.scriptStart(i), i, equals-1)
		}
	case kind == ':' && in.kind == '{' && (f.kind(i-1) == '{' || f.kind(i-1) == ','):
		if kind := f.valueKind(after + 1); kind != Value {
			f.add(kind, f.memberName(i), i, i, f.expressionEnd(after+1))
		}
	case kind == '=' && f.kind(i) == word && f.kind(i-1) != ':' && f.kind(i-1) != fatArrow && !in.members:
		f.scriptAssignment(i, in.outer)
	}
}

func (f *finder) scriptMethod(name, parameters int, inMembers bool) bool {
	if !inMembers && notMethods[f.wordAt(name)] && f.kind(name-1) != ',' {
		return false
	}
	last, hasBody := f.functionEnd(parameters)
	if last == 0 || !hasBody && !inMembers {
		return false
	}
	f.add(Function, f.memberName(name), f.scriptStart(name), name, last)
	return true
}

// scriptAssignment reads "a.b = function", and "exports.b = value" outside any function.
func (f *finder) scriptAssignment(name int, outer bool) {
	kind := f.valueKind(name + 2)
	if kind == Value && (!outer || f.kind(name-1) != '.' || f.wordAt(name-2) != "exports" && f.kind(name+2) != '{') {
		return
	}
	start := name
	var qualifiers []string
	for ; f.kind(start-1) == '.' && f.kind(start-2) == word; start -= 2 {
		qualifiers = append(qualifiers, f.wordAt(start-2))
	}
	slices.Reverse(qualifiers)
	f.add(kind, f.wordAt(name), start, name, f.expressionEnd(name+2), qualifiers...)
}

// scriptTest reads describe("name", ...) and its kin, which are all the structure that a file of tests has.
func (f *finder) scriptTest(i int) {
	start := i
	if f.kind(i-1) == '.' && (f.wordAt(i) == "only" || f.wordAt(i) == "skip" || f.wordAt(i) == "describe") {
		start = i - 2
	}
	if testCalls[f.wordAt(start)] && f.startsLine(start) && f.kind(i+2) == literal && f.kind(i+3) == ',' {
		f.add(Section, strings.Trim(f.textOf(i+2), "\"'`"), start, start, f.partner(i+1))
	}
}

func (f *finder) memberName(i int) string {
	return strings.Trim(f.text[f.tokens[i].start:f.tokens[max(f.partner(i), i)].end], `"'`)
}

// startsMember reports whether a name stands where a member of a class or an object may start.
func (f *finder) startsMember(i int) bool {
	switch before := f.kind(i - 1); before {
	case '{', '}', ';', ',':
		return true
	case '*':
		return f.kind(i-2) != '*' && f.startsMember(i-1)
	default:
		return scriptModifiers[f.wordAt(i-1)] || f.startsLine(i) && endsType(before) || f.decoratorBefore(i) < i
	}
}

// scriptStart goes back over modifiers and decorators.
func (f *finder) scriptStart(i int) int {
	for range maxDepth {
		if scriptModifiers[f.wordAt(i-1)] && !f.startsLine(i) || f.kind(i-1) == '*' {
			i--
		} else if at := f.decoratorBefore(i); at < i {
			i = at
		} else {
			break
		}
	}
	return i
}

// decoratorBefore returns the "@" of the decorator that ends before i, or else i.
func (f *finder) decoratorBefore(i int) int {
	at := i - 1
	if f.kind(at) == ')' {
		at = f.partner(at) - 1
	}
	if f.kind(at-1) == '.' {
		at -= 2
	}
	if f.kind(at) == word && f.kind(at-1) == '@' {
		return at - 1
	}
	return i
}
