package source

import "strings"

// stepsPerToken bounds the work of the rules, some of which look ahead.
const stepsPerToken = 40

// finder holds what the rules of all languages share. Its methods take and return indexes of tokens.
type finder struct {
	*lexer
	found     []Definition
	stepsLeft int
	// declaredNames are the variables of JavaScript that were added at their keyword.
	declaredNames map[int]bool
}

func findDefinitions(file *file) ([]Definition, *Problem, error) {
	f := finder{lexer: lex(file)}
	if f.err != nil {
		return nil, nil, f.err
	}
	f.found, f.stepsLeft = f.macros, stepsPerToken*(len(f.tokens)+100)
	switch f.language {
	case Go:
		f.goDefinitions()
	case Python:
		f.pythonDefinitions()
	case Rust:
		f.rustDefinitions()
	case JavaScript, TypeScript:
		f.scriptDefinitions()
	default:
		f.members(0, len(f.tokens), holder{})
	}
	if f.stepsLeft < 0 {
		return nil, nil, ErrTooDeep
	}
	return f.found, f.problem, nil
}

// next returns the token after i, or after its closing bracket. Once the steps are used up, it returns the end.
func (f *finder) next(i int) int {
	if f.stepsLeft--; f.stepsLeft < 0 {
		return max(len(f.tokens), i+1)
	}
	return max(f.partner(i), i) + 1
}

// previous is next, backwards: it returns the token before i, or before its opening bracket.
func (f *finder) previous(i int) int {
	if f.stepsLeft--; f.stepsLeft < 0 {
		return -1
	}
	return min(f.partner(i), i) - 1
}

// inside reports whether a scan that steps over brackets is still within those that it started in.
func (f *finder) inside(i int) bool { return f.kind(i) != none && !isCloser(f.kind(i)) }

// maxAngleTokens is how far a "<" may be from its ">".
const maxAngleTokens = 300

// afterAngles returns the token after the type arguments that start at i, or i if there are none.
func (f *finder) afterAngles(i int) int {
	if f.kind(i) != '<' {
		return i
	}
	for at, depth, n := i, 0, 0; f.inside(at) && f.kind(at) != ';' && n < maxAngleTokens; at, n = f.next(at), n+1 {
		switch f.kind(at) {
		case '<':
			depth++
		case '>':
			if depth--; depth == 0 {
				return at + 1
			}
		case '{':
			if f.language.isC() && f.kind(at-1) == ')' {
				return i
			}
		}
	}
	return i
}

// step is next, but it also steps over type arguments.
func (f *finder) step(i int) int {
	if after := f.afterAngles(i); after > i {
		return after
	}
	return f.next(i)
}

// add records a definition that spans the tokens from start to last. Its own line is that of the token own.
func (f *finder) add(kind Kind, name string, start, own, last int, qualifiers ...string) {
	if name == "" || f.kind(own) == none || len(f.found) > maxDefinitions {
		return
	}
	start, last = max(min(start, own), 0), max(min(last, len(f.tokens)-1), own)
	if f.language.isScript() && f.kind(last+1) == ';' && f.startsLine(last+1) && f.startsLine(last+2) {
		last++
	}
	d := Definition{Name: name, Kind: kind, qualifiers: qualifiers}
	d.start, d.end = int(f.tokens[own].start), int(f.tokens[last].end)
	d.First, d.Last = f.lineAt(d.start), f.lineAt(d.end-1)
	floor := 0
	if start > 0 {
		floor = f.lineAt(int(f.tokens[start-1].end) - 1)
	}
	// No token lies between the floor and the start, so what is there is a comment or a directive.
	d.Lead = f.leadOf(f.lineAt(int(f.tokens[start].start)), floor, func(line string) bool {
		return line != "" && (f.language == Python || !strings.HasPrefix(line, "#") && !strings.HasSuffix(line, `\`))
	})
	d.Lead = max(d.Lead, d.First-maxLeadLines)
	f.found = append(f.found, d)
}
