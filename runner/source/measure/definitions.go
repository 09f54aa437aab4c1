package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"slices"
	"strings"

	"devspace/runner/source"
)

// tag is a definition as the reference gives it.
type tag struct {
	Name, Path, Kind string
	Line, End        int
}

// ctagsKinds has ctags's name for each language, and its kinds of function, method, type and heading.
var ctagsKinds = map[source.Language][2]string{
	source.C:          {"C++", "function class struct union enum typedef"}, // headers may hold either language
	source.CPP:        {"C++", "function class struct union enum typedef"},
	source.CSharp:     {"C#", "method class struct interface enum"},
	source.Java:       {"Java", "method class interface enum annotation"},
	source.JavaScript: {"JavaScript", "function method generator getter setter class"},
	source.TypeScript: {"TypeScript", "function method generator class interface enum alias"},
	source.Python:     {"Python", "function member class"},
	source.Rust:       {"Rust", "function method struct enum interface typedef"},
	source.Shell:      {"Sh", "function"},
	source.Markdown:   {"Markdown", "chapter section subsection subsubsection l4subsection l5subsection"},
}

//go:embed typescript.js
var listWithTypeScript string

// compareDefinitions returns the cells of a row. Files that are refused as minified or too large are left out.
func compareDefinitions(language source.Language, files []sourceFile, tags map[string][]tag) string {
	var outlined, total, found, exact int
	for _, f := range files {
		outline, err := source.Read(f.path, f.text)
		if err != nil {
			note("refused", f, 1, err.Error())
			continue
		}
		outlined++
		lines := strings.Split(string(f.text), "\n")
		for _, d := range outline.Definitions {
			isTagged := func(t tag) bool { return isSame(language, d, t) }
			isCompared := d.Kind == source.Function || d.Kind == source.Type
			if *verbose && isCompared && !slices.ContainsFunc(tags[f.path], isTagged) {
				note("extra", f, d.First, d.Name)
			}
		}
		for _, t := range tags[f.path] {
			if isMistake(language, t, lines[t.Line-1]) {
				continue
			}
			if language == source.Shell {
				t.End = endByBash(lines, t.Line)
			}
			if t.End == 0 {
				t.End = endByLayout(lines, t.Line)
			}
			named := slices.DeleteFunc(slices.Clone(outline.Definitions), func(d source.Definition) bool {
				return !isSame(language, d, t)
			})
			switch total++; {
			case len(named) == 0:
				note("missing", f, t.Line, t.Kind+" "+t.Name)
			case slices.ContainsFunc(named, func(d source.Definition) bool { return d.Last == t.End }):
				found, exact = found+1, exact+1
			default:
				found++
				note("end", f, t.Line, fmt.Sprintf("%s ends at %d, not %d", t.Name, t.End, named[len(named)-1].Last))
			}
		}
	}
	return fmt.Sprintf("%d | %d | %s | %s", outlined, total, percent(found, total), percent(exact, total))
}

// isMistake is true where ctags calls a JavaScript object a class, a TypeScript import a type, or a shell array
// a function.
func isMistake(language source.Language, t tag, line string) bool {
	switch {
	case language == source.JavaScript && t.Kind == "class":
		return !strings.Contains(line, "class ") && !strings.Contains(line, "function")
	case language == source.Shell:
		return strings.HasSuffix(t.Name, "=")
	case language == source.TypeScript && t.Kind == "alias":
		return !strings.ContainsAny(line, "=<")
	}
	return false
}

func isSame(language source.Language, d source.Definition, t tag) bool {
	// ctags leaves a heading's markup out, and names a GoogleTest test after its macro.
	if language == source.Markdown || strings.HasPrefix(t.Name, "TEST") && t.Line == d.First {
		return t.Line == d.First
	}
	ours, theirs := strings.ReplaceAll(d.Name, " ", ""), strings.ReplaceAll(t.Name, " ", "")
	return t.Line >= d.Lead && t.Line <= d.Last && (ours == theirs || strings.HasSuffix(theirs, "."+ours))
}

func goReference(files []sourceFile) map[string][]tag {
	tags := map[string][]tag{}
	for _, f := range files {
		tags[f.path] = goTags(f.text)
	}
	return tags
}

func ctagsReference(language source.Language, files []sourceFile) (map[string][]tag, error) {
	ctags := exec.Command("ctags", "--options=NONE", "--output-format=json", "--fields=NFKne", "--extras=-{anonymous}",
		"--sort=no", "--language-force="+ctagsKinds[language][0], "-f", "-", "-L", "-")
	return readTags(ctags, files, strings.Fields(ctagsKinds[language][1]))
}

func typeScriptReference(files []sourceFile) (map[string][]tag, error) {
	return readTags(exec.Command("node", "-e", listWithTypeScript), files, []string{"function"})
}

func readTags(program *exec.Cmd, files []sourceFile, kinds []string) (map[string][]tag, error) {
	program.Stdin = pathList(files)
	output, err := program.Output()
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", program.Path, err)
	}
	tags := map[string][]tag{}
	for line := range bytes.Lines(output) {
		var t tag
		if err := json.Unmarshal(line, &t); err != nil {
			return nil, fmt.Errorf("read the output of %s: %w", program.Path, err)
		}
		if slices.Contains(kinds, t.Kind) {
			tags[t.Path] = append(tags[t.Path], t)
		}
	}
	return tags, nil
}

func goTags(text []byte) (tags []tag) {
	set := token.NewFileSet()
	tree, err := parser.ParseFile(set, "", text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	add := func(name *ast.Ident, node ast.Node) {
		first, last := set.PositionFor(name.Pos(), false), set.PositionFor(node.End(), false)
		tags = append(tags, tag{Name: name.Name, Line: first.Line, End: last.Line})
	}
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			add(node.Name, node)
			return false
		case *ast.TypeSpec:
			add(node.Name, node)
		}
		return true
	})
	return tags
}

// endByBash returns the first line with which Bash accepts a function, or 0.
func endByBash(lines []string, first int) int {
	for n := first; n <= len(lines); n++ {
		line := strings.TrimSpace(lines[n-1])
		mayEnd := strings.HasPrefix(line, "}") || strings.HasSuffix(line, "}") || line == ")"
		if mayEnd && bashAccepts([]byte(strings.Join(lines[first-1:n], "\n"))) {
			return n
		}
	}
	return 0
}

// endByLayout stands in where ctags gives no last line. It knows no syntax, so it shares no mistake with the scanner:
// a block ends at the "}" that is indented like its first line, and anything else where its indentation does.
func endByLayout(lines []string, first int) int {
	depth := func(line string) int {
		line = strings.ReplaceAll(line, "\t", "    ")
		return len(line) - len(strings.TrimLeft(line, " "))
	}
	last, inBlock := first, false
	for n := first + 1; n <= len(lines); n++ {
		line, latest := strings.TrimSpace(lines[n-1]), strings.TrimSpace(lines[last-1])
		if inBlock = inBlock || strings.HasSuffix(latest, "{"); !inBlock && strings.HasSuffix(latest, ";") {
			break
		}
		switch deeper := depth(lines[n-1]) - depth(lines[first-1]); {
		case line == "" || line[0] == '#' || strings.HasPrefix(line, "//"):
		case deeper > 0, deeper == 0 && (strings.IndexByte("{)]>", line[0]) >= 0 || strings.HasPrefix(line, "where")):
			last = n
		case deeper == 0 && line[0] == '}' && strings.IndexByte("{(", line[len(line)-1]) >= 0:
			last = n
		case deeper == 0 && line[0] == '}':
			return n
		case !inBlock:
			return last
		}
	}
	return last
}
