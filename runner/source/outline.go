package source

import (
	"cmp"
	"slices"
	"sync"
)

// MaxBytes is the size of the largest file that is outlined or checked.
const MaxBytes = 4 << 20

// maxDefinitions bounds the memory of an outline.
const maxDefinitions = 100_000

// Refusal says why a file has no outline. It completes a sentence that starts with the file's name.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// The refusals.
const (
	ErrLanguage = Refusal("is in none of the languages that have an outline (" + Outlined + ")")
	ErrTooLarge = Refusal("is too large to outline, as minified and generated files often are " +
		"(the limits are 4 MiB, 1 MiB for shell, a million tokens and 100,000 definitions)")
	ErrMinified = Refusal("is minified, with most of its code on a few very long lines")
	ErrTooDeep  = Refusal("is nested too deeply, or is too far from its language's syntax, to outline")
)

// Kind is what a definition defines.
type Kind uint8

// The kinds of definition.
const (
	Function Kind = iota
	Type
	// Section is a namespace, a module, an impl block, a group of tests or a heading.
	Section
	// Value is a constant, a variable, a field or a macro, outside any function.
	Value
	// Prototype declares a C or C++ function that is defined elsewhere.
	Prototype
)

// Definition is a named range of lines, counted from 1.
type Definition struct {
	Name string
	Kind Kind
	// First is the definition's own line. Lead is the first line of the comments and decorators above it, or First.
	Lead, First, Last int

	// qualifiers are the names that the definition itself puts before its own, such as a Go method's receiver.
	qualifiers []string
	parent     *Definition
	namedLater bool
	// start and end are offsets, which tell what holds what.
	start, end int
}

// Outline is the definitions of a file.
type Outline struct {
	// Definitions are in the order of their first lines.
	Definitions []Definition
	// Problem is set if the file does not parse. Definitions may then be missing, or have a wrong last line.
	Problem *Problem
	file    *file
}

// Read outlines a file. Its text must be decoded.
func Read(name string, text []byte) (*Outline, error) {
	if len(text) > MaxBytes {
		return nil, ErrTooLarge
	}
	defer waitForTurn(text)()
	o := &Outline{file: newFile(name, text)}
	var err error
	switch language := o.file.language; {
	case !language.HasOutline():
		err = ErrLanguage
	case language == Markdown:
		o.Definitions = headings(o.file)
	case language == Shell:
		o.Definitions, o.Problem, err = shellFunctions(o.file)
	default:
		o.Definitions, o.Problem, err = findDefinitions(o.file)
	}
	if err == nil && len(o.Definitions) > maxDefinitions {
		err = ErrTooLarge
	}
	if err != nil {
		return nil, err
	}
	o.nest()
	return o, nil
}

// largeBytes is the size from which only one file is parsed at a time, so that parallel searches do not multiply
// the memory that it takes.
const largeBytes = 256 << 10

var parsingLarge sync.Mutex

func waitForTurn(text []byte) (done func()) {
	if len(text) < largeBytes {
		return func() {}
	}
	parsingLarge.Lock()
	return parsingLarge.Unlock
}

// nest sorts the definitions, and gives each the one that holds it.
func (o *Outline) nest() {
	slices.SortStableFunc(o.Definitions, func(a, b Definition) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var holder *Definition
	for i := range o.Definitions {
		d := &o.Definitions[i]
		for holder != nil && holder.end <= d.start {
			holder = holder.parent
		}
		d.parent, holder = holder, d
	}
}

// Line returns a line of the file, without its end.
func (o *Outline) Line(number int) string { return o.file.line(number) }

// NamedLater reports whether the name is not on the first line, as in C's "typedef struct {".
func (d *Definition) NamedLater() bool { return d.namedLater }

// Listed reports whether a definition belongs in an overview of its file.
// Values of one line would crowd it, and so would what a function defines in one line.
func (d *Definition) Listed() bool {
	return d.Last > d.First || d.Kind != Value && (d.parent == nil || d.parent.Kind != Function)
}
