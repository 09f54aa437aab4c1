package source

import (
	"cmp"
	"errors"
	"io"
	"path"
	"regexp"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxFrames bounds the stack of the shell parser. It recurses without a limit, and an overflow would end the runner.
const maxFrames = 3000

const otherShell = " belong to another shell"

// shallowReader fails once its caller is nested too deeply. The parser reads a kilobyte at a time.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, ErrTooDeep
	}
	return r.Reader.Read(p)
}

func shellVariant(f *file) syntax.LangVariant {
	switch extension, program := path.Ext(f.name), interpreter([]byte(f.line(1))); {
	case extension == ".zsh" || program == "zsh":
		return syntax.LangZsh
	case extension == ".ksh" || program == "ksh":
		return syntax.LangMirBSDKorn
	case extension == ".bats" || program == "bats":
		return syntax.LangBats
	}
	return syntax.LangBash
}

// parseShell passes each statement after an offset to visit, up to the first fault. Their offsets count from there.
func parseShell(f *file, from int, visit func(*syntax.Stmt)) (*Problem, error) {
	if len(f.text) > maxTreeBytes {
		return nil, ErrTooLarge
	}
	parser := syntax.NewParser(syntax.Variant(shellVariant(f)))
	var failure error
	for statement, err := range parser.StmtsSeq(shallowReader{strings.NewReader(f.text[from:])}) {
		if failure == nil && err == nil {
			visit(statement)
		} else if failure == nil {
			failure = err
		}
	}
	if bad, ok := errors.AsType[syntax.ParseError](failure); ok {
		return &Problem{Line: f.lineAt(from + int(bad.Pos.Offset())), Message: bad.Text}, nil
	}
	if bad, ok := errors.AsType[syntax.LangError](failure); ok {
		return &Problem{Line: f.lineAt(from + int(bad.Pos.Offset())), Message: bad.Feature + otherShell}, nil
	}
	return nil, failure
}

// functionStart matches a function that is not indented. Its name is in one of the two groups.
var functionStart = regexp.MustCompile(`(?m)^(?:function +([\w:.-]+)|([\w:.-]+) *\(\))`)

// maxRestarts bounds the time for a broken script, since each attempt may read to its end.
const maxRestarts = 10

// shellFunctions starts again after a fault, at the next function. A function that does not parse reaches up to there.
func shellFunctions(f *file) (found []Definition, first *Problem, err error) {
	add := func(name string, start, end int) {
		d := Definition{Name: name, start: start, end: end, First: f.lineAt(start), Last: f.lineAt(max(end-1, start))}
		d.Lead = f.leadOf(d.First, 0, func(line string) bool {
			return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!")
		})
		found = append(found, d)
	}
	for from, restarts := 0, 0; restarts <= maxRestarts; restarts++ {
		parsed := from
		problem, err := parseShell(f, from, func(statement *syntax.Stmt) {
			parsed = min(from+int(statement.End().Offset()), len(f.text))
			eachFunction(statement, func(function *syntax.FuncDecl) {
				add(function.Name.Value, from+int(function.Pos().Offset()), from+int(function.End().Offset()))
			})
		})
		if first = cmp.Or(first, problem); problem == nil || err != nil {
			return found, first, err
		}
		rest := f.text[parsed:]
		starts := functionStart.FindAllStringSubmatchIndex(rest, 2)
		if len(starts) > 0 && f.lineAt(parsed+starts[0][0]) <= problem.Line {
			at, end := starts[0], len(rest)
			if starts = starts[1:]; len(starts) > 0 {
				end = starts[0][0]
			}
			if n := strings.Index(rest[at[0]:end], "\n}"); n >= 0 {
				end = at[0] + n + len("\n}")
			}
			add(string(functionStart.ExpandString(nil, "$1$2", rest, at)), parsed+at[0], parsed+end)
		}
		if len(starts) == 0 {
			break
		}
		from = parsed + starts[0][0]
	}
	return found, first, nil
}

func eachFunction(statement *syntax.Stmt, visit func(*syntax.FuncDecl)) {
	depth := 0
	syntax.Walk(statement, func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil && function.Body != nil {
			visit(function)
		}
		// A long chain of && is a deep tree.
		if depth == maxDepth {
			return false
		}
		depth++
		return true
	})
}

func checkShell(f *file) *Problem {
	// The parser knows only part of zsh and ksh, and a script may be for another program altogether.
	variant, program := shellVariant(f), interpreter([]byte(f.line(1)))
	if variant != syntax.LangBash && variant != syntax.LangBats || program != "" && byInterpreter[program] != Shell {
		return nil
	}
	// A shell reads no further than it runs, so anything may follow an exit: an archive, or a program in Tcl.
	ended := false
	problem, _ := parseShell(f, 0, func(statement *syntax.Stmt) { // a script past the limits is not judged
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			ended = ended || call.Args[0].Lit() == "exit" || call.Args[0].Lit() == "exec" && len(call.Args) > 1
		}
	})
	if problem == nil || ended || strings.HasSuffix(problem.Message, otherShell) {
		return nil
	}
	// Bash reads "((" as two subshells if it is no arithmetic, which the parser does not try.
	line := f.line(problem.Line)
	if strings.Contains(line, "((") && strings.Count(line, "(") == strings.Count(line, ")") &&
		(strings.Contains(problem.Message, "arithmetic") || strings.Contains(problem.Message, "((")) {
		return nil
	}
	return problem
}
