package source

import (
	"errors"
	"go/parser"
	"go/scanner"
	gotoken "go/token"
	"strings"
)

// goDefinitions uses the shared scanner and not go/parser, which is slower and loses its place in a broken file.
func (f *finder) goDefinitions() {
	for i := 0; i < len(f.tokens); {
		last := f.goStatementEnd(i)
		switch keyword := f.wordAt(i); keyword {
		case "func":
			f.goFunction(i, last)
		case "type", "var", "const":
			if f.kind(i+1) != '(' {
				f.goSpec(keyword, i, i+1, last)
				break
			}
			for at := i + 2; at < f.partner(i+1); {
				end := f.goStatementEnd(at)
				f.goSpec(keyword, at, at, end)
				at = end + 1
			}
		}
		i = last + 1
	}
}

func (f *finder) goStatementEnd(i int) int {
	for {
		after := f.next(i)
		if f.kind(i) == ';' || !f.inside(after) || f.startsLine(after) && endsOperand(f.kind(after-1)) {
			return after - 1
		}
		i = after
	}
}

func (f *finder) goFunction(start, last int) {
	if f.kind(start+1) != '(' {
		f.add(Function, f.wordAt(start+1), start, start, last)
		return
	}
	receiver := ""
	for i := start + 2; i < f.partner(start+1); i = f.next(i) {
		if f.kind(i) == word {
			receiver = f.wordAt(i)
		}
	}
	f.add(Function, f.wordAt(f.next(start+1)), start, start, last, receiver)
}

func (f *finder) goSpec(keyword string, start, name, last int) {
	if keyword == "type" {
		f.add(Type, f.wordAt(name), start, name, last)
		return
	}
	for ; ; name += 2 {
		if f.wordAt(name) != "_" {
			f.add(Value, f.wordAt(name), start, name, last)
		}
		if f.kind(name+1) != ',' {
			return
		}
	}
}

// maxGoDepth is the deepest nesting that go/parser is given. Its own limit comes after some 200 MB of stack.
const maxGoDepth = 5000

// tooDeepForGo also counts the brackets in strings, so it is only an estimate.
func tooDeepForGo(text string) bool {
	depth := 0
	for i := 0; i < len(text) && depth <= maxGoDepth; i++ {
		if isOpener(text[i]) {
			depth++
		} else if isCloser(text[i]) {
			depth = max(depth-1, 0)
		}
	}
	return depth > maxGoDepth
}

func checkGo(f *file) *Problem {
	_, err := parser.ParseFile(gotoken.NewFileSet(), "", f.text, parser.SkipObjectResolution)
	list, _ := errors.AsType[scanner.ErrorList](err)
	for _, e := range list {
		// A later Go may allow more type parameters than this parser does, and the limit on depth is the parser's own.
		if !strings.Contains(e.Msg, "type parameters") && !strings.Contains(e.Msg, "max nesting depth") {
			// The offset is used because a //line comment changes the line.
			return &Problem{Line: f.lineAt(e.Pos.Offset), Message: e.Msg}
		}
	}
	return nil
}
