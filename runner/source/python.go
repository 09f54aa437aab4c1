package source

func (f *finder) pythonDefinitions() {
	type block struct {
		kind                Kind
		start, name, indent int
	}
	var open []block
	closeTo := func(indent, last int) {
		for ; len(open) > 0 && open[len(open)-1].indent >= indent; open = open[:len(open)-1] {
			b := open[len(open)-1]
			f.add(b.kind, f.wordAt(b.name), b.start, b.name, last)
		}
	}
	decorator := -1
	for i, end := 0, 0; i < len(f.tokens); i = end {
		for end = f.next(i); !f.startsLine(end); {
			end = f.next(end)
		}
		indent, start, keyword := f.indentOf(i), i, i
		closeTo(indent, i-1)
		if decorator >= 0 {
			start, decorator = decorator, -1
		}
		if f.wordAt(i) == "async" {
			keyword++
		}
		inFunction := len(open) > 0 && open[len(open)-1].kind == Function
		switch name := f.wordAt(keyword); {
		case f.kind(i) == '@':
			decorator = start
		case name == "def":
			open = append(open, block{Function, start, keyword + 1, indent})
		case name == "class":
			open = append(open, block{Type, start, keyword + 1, indent})
		case name == "type" && (f.kind(i+2) == '=' || f.kind(i+2) == '['):
			f.add(Type, f.wordAt(i+1), i, i, end-1)
		case f.kind(i+1) == '=' && f.wordAt(i+2) == "lambda":
			f.add(Function, name, i, i, end-1)
		case inFunction:
		case f.kind(i+1) == '=', f.kind(i+1) == ':' && i+2 < end && !pythonClauses[name]:
			f.add(Value, name, i, i, end-1)
		}
	}
	closeTo(0, len(f.tokens)-1)
}

var pythonClauses = wordSet("else try except finally lambda")
