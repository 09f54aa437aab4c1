package source

import (
	"errors"
	"io"
	"path"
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

// parseShell passes each statement to visit, up to the first fault.
func parseShell(f *file, visit func(*syntax.Stmt)) (*Problem, error) {
	if len(f.text) > maxTreeBytes {
		return nil, ErrTooLarge
	}
	parser := syntax.NewParser(syntax.Variant(shellVariant(f)))
	var failure error
	for statement, err := range parser.StmtsSeq(shallowReader{strings.NewReader(f.text)}) {
		if failure == nil && err == nil {
			visit(statement)
		} else if failure == nil {
			failure = err
		}
	}
	if bad, ok := errors.AsType[syntax.ParseError](failure); ok {
		return &Problem{Line: f.lineAt(int(bad.Pos.Offset())), Message: bad.Text}, nil
	}
	if bad, ok := errors.AsType[syntax.LangError](failure); ok {
		return &Problem{Line: f.lineAt(int(bad.Pos.Offset())), Message: bad.Feature + otherShell}, nil
	}
	return nil, failure
}

func shellFunctions(f *file) (found []Definition, problem *Problem, err error) {
	depth := 0
	visit := func(node syntax.Node) bool {
		if node == nil {
			depth--
			return true
		}
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil && function.Body != nil {
			d := Definition{Name: function.Name.Value, start: int(function.Pos().Offset()), end: int(function.End().Offset())}
			d.First, d.Last = f.lineAt(d.start), f.lineAt(max(d.end-1, d.start))
			d.Lead = f.leadOf(d.First, 0, func(line string) bool {
				return strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "#!")
			})
			found = append(found, d)
		}
		// A long chain of && is a deep tree.
		if depth == maxDepth {
			return false
		}
		depth++
		return true
	}
	problem, err = parseShell(f, func(statement *syntax.Stmt) { syntax.Walk(statement, visit) })
	return found, problem, err
}

func checkShell(f *file) *Problem {
	// The parser knows only part of zsh and ksh, and a script may be for another program altogether.
	variant, program := shellVariant(f), interpreter([]byte(f.line(1)))
	if variant != syntax.LangBash && variant != syntax.LangBats || program != "" && byInterpreter[program] != Shell {
		return nil
	}
	// A shell reads no further than it runs, so anything may follow an exit: an archive, or a program in Tcl.
	ended := false
	problem, _ := parseShell(f, func(statement *syntax.Stmt) { // a script past the limits is not judged
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			ended = ended || call.Args[0].Lit() == "exit" || call.Args[0].Lit() == "exec" && len(call.Args) > 1
		}
	})
	if problem == nil || ended || strings.HasSuffix(problem.Message, otherShell) {
		return nil
	}
	// Bash reads "((" as two subshells if it is no arithmetic, which the parser does not try.
	if line := f.line(problem.Line); strings.Contains(line, "((") && strings.Count(line, "(") == strings.Count(line, ")") &&
		(strings.Contains(problem.Message, "arithmetic") || strings.Contains(problem.Message, "((")) {
		return nil
	}
	return problem
}
