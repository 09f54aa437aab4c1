package files

import (
	"slices"
	"strings"

	"devspace/runner/api"
	"devspace/runner/files/glob"
)

// filter picks files by a model's globs: those that one of take matches, or all if there is none, less those of skip.
type filter struct {
	take, skip rules
	// namedFolders and namedFiles match what take spells out. That is searched even if it is ignored or a link.
	namedFolders, namedFiles rules
}

// rule is one glob, which looks at a name alone or at the whole path in the Project.
type rule struct {
	*glob.Pattern
	source string
	byName bool
	// folded is set if the glob went through foldName, and so must what it is matched against.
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

// maxNamed bounds the rules for named folders, and those for named files, as each entry of a walk may meet them all.
const maxNamed = 256

// withParts adds a rule for each of sources, which are parts of the rule whole.
func (all rules) withParts(whole rule, sources []string) rules {
	for _, source := range sources {
		if len(all) == maxNamed {
			break
		}
		part := rule{source: source, byName: whole.byName, folded: whole.folded}
		var err error
		// Only a part that ends inside a class or an escape is invalid, and it names nothing.
		if part.Pattern, err = glob.Compile(source, glob.Search); err == nil {
			all = append(all, part)
		}
	}
	return all
}

// globList reads a model's text as one glob or several. A name may hold what
// separates them, so the text also counts as it stands.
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

// includeList is globList for grep's include, where a plain name may as well be a folder's.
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

// newFilter reads globs that are relative to the folder start.
func (r *Root) newFilter(globs []string, start string) (*filter, error) {
	f := &filter{}
	for _, pattern := range globs {
		pattern, negated := strings.CutPrefix(pattern, "!")
		compiled, err := r.compileGlob(pattern, start)
		if err != nil {
			return nil, err
		}
		if negated {
			f.skip = append(f.skip, compiled...)
		} else {
			f.take = append(f.take, compiled...)
		}
	}
	for _, whole := range f.take {
		folders, files := glob.Named(whole.source)
		f.namedFolders, f.namedFiles = f.namedFolders.withParts(whole, folders), f.namedFiles.withParts(whole, files)
	}
	return f, nil
}

// compileGlob compiles one glob. One that spells start out again is also tried
// from the root, as that is how results are shown.
func (r *Root) compileGlob(pattern, start string) (rules, error) {
	if strings.HasPrefix(pattern, "~/") {
		return nil, refuseTilde(pattern)
	}
	if inside, ok := cutFolder(pattern, r.dir); ok {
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

func (f *filter) takes(dir, name string) bool {
	return (len(f.take) == 0 || f.take.match(dir, name)) && !f.skip.match(dir, name)
}

func (f *filter) mayTakeUnder(dir, name string) bool {
	if f.skip.match(dir, name) {
		return false
	}
	folder := join(dir, name) + "/"
	return len(f.take) == 0 || slices.ContainsFunc(f.take, func(r rule) bool {
		return r.byName || strings.HasPrefix(r.fold(folder), r.Prefix()) || strings.HasPrefix(r.Prefix(), r.fold(folder))
	})
}
