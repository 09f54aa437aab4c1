package files

import (
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/api/paths"
	"devspace/runner/files/glob"
)

// filter selects files by a model's globs. A file must match an include rule, if there is one, and no exclude rule.
type filter struct {
	include, exclude rules
	// namedFolders and namedFiles match the names that an include rule spells without wildcards.
	// Those are searched even if they are ignored or are links.
	namedFolders, namedFiles rules
}

// rule is one glob. It is matched against the file name if byName is set, and else against the path in the Project.
type rule struct {
	*glob.Pattern
	source string
	byName bool
	// folded is set if the glob went through foldName, so names must go through it too.
	folded bool
}

func (r rule) fold(name string) string {
	if r.folded {
		return foldName(name)
	}
	return name
}

type rules []rule

func (all rules) match(dir, name string) bool {
	return slices.ContainsFunc(all, func(r rule) bool {
		if r.byName {
			return r.Match(r.fold(name))
		}
		return r.Match(r.fold(join(dir, name)))
	})
}

// maxNamed limits namedFolders and namedFiles, because every entry of a walk may be matched against them all.
const maxNamed = 256

// withParts adds a rule for each of sources, which are parts of the rule whole.
func (all rules) withParts(whole rule, sources []string) rules {
	for _, source := range sources {
		if len(all) == maxNamed {
			break
		}
		part := rule{source: source, byName: whole.byName, folded: whole.folded}
		var err error
		// A part is invalid only if it ends inside a class or an escape, and then it names nothing.
		if part.Pattern, err = glob.Compile(source, glob.Search); err == nil {
			all = append(all, part)
		}
	}
	return all
}

// globList splits a model's text into globs. A file name may contain a separator such as a comma,
// so the unsplit text is kept as a glob too.
func globList(text string) []string {
	if text == "" {
		return nil
	}
	globs := glob.Split(text)
	if len(globs) == 0 || globs[0] != text && !slices.ContainsFunc(globs, func(g string) bool { return g[0] == '!' }) {
		globs = append(globs, text)
	}
	return globs
}

// includeList is globList for grep's include, where a name without wildcards may also mean a folder.
func includeList(text string) []string {
	globs := globList(text)
	for _, pattern := range globs {
		if !strings.ContainsAny(pattern, "*?!") && !strings.HasSuffix(pattern, "/") {
			globs = append(globs, pattern+"/")
		}
	}
	return globs
}

var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`)

// newFilter compiles globs that are relative to the folder start.
func (r *Root) newFilter(globs []string, start string) (*filter, error) {
	f := &filter{}
	for _, pattern := range globs {
		pattern, negated := strings.CutPrefix(pattern, "!")
		compiled, err := r.compileGlob(pattern, start)
		if err != nil {
			return nil, err
		}
		if negated {
			f.exclude = append(f.exclude, compiled...)
		} else {
			f.include = append(f.include, compiled...)
		}
	}
	for _, whole := range f.include {
		folders, files := glob.Named(whole.source)
		f.namedFolders, f.namedFiles = f.namedFolders.withParts(whole, folders), f.namedFiles.withParts(whole, files)
	}
	return f, nil
}

// compileGlob compiles one glob. A glob that begins with the path of start is also tried from the root,
// because models copy paths from results, which are relative to the root.
func (r *Root) compileGlob(pattern, start string) (rules, error) {
	if strings.HasPrefix(pattern, "~/") {
		return nil, refuseTilde(pattern)
	}
	if inside, ok := paths.Cut(pattern, r.dir); ok {
		pattern, start = "/"+inside, "."
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if slices.Contains(strings.Split(pattern, "/"), "..") {
		return nil, api.Errorf(api.InvalidPattern, `A glob cannot hold ".."; name the folder to search in path.`)
	}
	spellings := []string{strings.TrimPrefix(pattern, "**/")}
	byName := !strings.Contains(spellings[0], "/")
	if !byName {
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		if spellings[0] = join(escapeGlob.Replace(start), pattern); strings.HasPrefix(pattern, start+"/") {
			spellings = append(spellings, pattern)
		}
	}
	var all rules
	for _, spelling := range spellings {
		all = append(all, rule{source: spelling, byName: byName})
		if mayHaveLookalike(spelling) {
			all = append(all, rule{source: foldName(spelling), byName: byName, folded: true})
		}
	}
	for i := range all {
		var err error
		if all[i].Pattern, err = glob.Compile(all[i].source, glob.Search); err != nil {
			return nil, api.Errorf(api.InvalidPattern,
				`The glob is not valid, because %v; put a \ before a character to take it literally.`, err)
		}
	}
	return all, nil
}

func (f *filter) accepts(dir, name string) bool {
	return (len(f.include) == 0 || f.include.match(dir, name)) && !f.exclude.match(dir, name)
}

// mayAcceptUnder reports whether a folder could hold a file that the filter accepts.
func (f *filter) mayAcceptUnder(dir, name string) bool {
	if f.exclude.match(dir, name) {
		return false
	}
	folder := join(dir, name) + "/"
	return len(f.include) == 0 || slices.ContainsFunc(f.include, func(r rule) bool {
		return r.byName || strings.HasPrefix(r.fold(folder), r.Prefix()) || strings.HasPrefix(r.Prefix(), r.fold(folder))
	})
}
